// SPDX-License-Identifier: Apache-2.0
#include "hal/save/saved_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/backends/backends.h"
#include "hal/pattern.h"

#define READ_TIMEOUT_MS 2000
/* After this long on one device, read only its names and labels. */
#define DEVICE_TIMEOUT_NS (5 * NS_PER_S)

/*
 * Only attributes that match NAMES or their backend's patterns are read, and the others are saved
 * empty. A read can clear a latched alarm, spin up a disk, or show who owns the machine.
 */
#define NAMES "name|label|*_label|rail_name_*"
#define NEVER_READ "*alarm*|*fault*|*reset*|*trigger_input"
#define SERIALS "serial_number|power[0-9]*_serial_number"
/* Attributes to read in the chip's own folder, which the device's `device` link points to. */
#define CHIP "modalias|vendor|device|class|numa_node|local_cpulist"
#define LINKS "device|driver|subsystem|of_node"
/*
 * Attributes that hold measurements. They are read last, so that a timeout on a slow chip loses
 * those rather than its scales and settings.
 */
#define READINGS "*_@(input|average|raw|now|avg|uj|uw|value)"

static const char *const machine_files[] = {
	"firmware/devicetree/base/compatible",
	"firmware/devicetree/base/model",
	"devices/system/cpu/modalias",
};

struct tree_reader {
	struct saved_tree *tree;
	const char *root;
	/* Whether the device being read is suspended, and when to stop reading its attributes. */
	bool asleep;
	int64_t deadline_ns;
};

struct read_result {
	/* Negative errno on failure. */
	ssize_t length;
	char text[ATTRIBUTE_MAX];
};

/* Reads in a child process, since a read that hangs in a driver cannot be cancelled. */
static void read_with_timeout(const char *path, struct read_result *result)
{
	int ends[2];
	pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -2 : fork();

	if (child == 0) {
		/* A hung child must not keep our output pipes open. */
		close(STDOUT_FILENO);
		close(STDERR_FILENO);

		int fd = open(path, O_RDONLY | O_NONBLOCK);
		ssize_t length = fd < 0 ? -1 : read(fd, result->text, sizeof(result->text) - 1);

		result->length = length < 0 ? -errno : length;
		_exit(write(ends[1], result, sizeof(*result)) < 0);
	}
	result->length = child < 0 ? -errno : -ETIMEDOUT;
	if (child == -2)
		return;
	close(ends[1]);
	if (child > 0 && poll(&(struct pollfd){ ends[0], POLLIN }, 1, READ_TIMEOUT_MS) > 0) {
		/* Once the child has gone, the pipe holds all of its result. */
		waitpid(child, NULL, 0);
		if (read(ends[0], result, sizeof(*result)) != sizeof(*result))
			result->length = -EIO;
	} else if (child > 0) {
		kill(child, SIGKILL);
	}
	close(ends[0]);
}

/* Maps a resolved path to its path in the copy. Links may lead outside a --sysfs tree. */
static char *path_in_copy(const struct tree_reader *reader, const char *real)
{
	const char *rest =
		text_equal(reader->root, "/") ? real : text_after_prefix(real, reader->root);

	if (rest && (!*rest || *rest == '/'))
		return xstrdup(rest + (*rest == '/'));
	return xasprintf("outside%s", real);
}

static bool has_entry(const struct saved_tree *tree, const char *path)
{
	for (size_t i = tree->count; i--;)
		if (strcmp(tree->entries[i].path, path) == 0)
			return true;
	return false;
}

static void add_entry_if_missing(struct saved_tree *tree, const char *path, mode_t mode,
				 const char *data, size_t size)
{
	if (!*path || has_entry(tree, path))
		return;
	PUSH(tree->entries, tree->count, tree->capacity) =
		(struct saved_entry){ xstrdup(path), mode, memcpy(xcalloc(size + 1, 1), data, size),
				      size };
}

static void add_entry_with_parents(struct saved_tree *tree, const char *path, mode_t mode,
				   const char *data, size_t size)
{
	AUTO_FREE char *copy = xstrdup(path);

	for (char *slash = copy; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		add_entry_if_missing(tree, copy, S_IFDIR, "", 0);
	}
	add_entry_if_missing(tree, path, mode, data, size);
}

/* The link is relative so that the copy can be moved. */
static void add_relative_symlink(struct saved_tree *tree, const char *path, const char *target)
{
	const char *from = path, *to = target;
	char *text;

	for (size_t i = 0; path[i] && path[i] == target[i]; i++) {
		if (path[i] == '/') {
			from = path + i + 1;
			to = target + i + 1;
		}
	}
	text = xstrdup(*to ? to : ".");
	for (; (from = strchr(from, '/')); from++) {
		AUTO_FREE char *shorter = text;

		text = xasprintf("../%s", shorter);
	}
	add_entry_with_parents(tree, path, S_IFLNK, text, strlen(text));
	free(text);
}

/* Saves a folder or a link to one, with no content. Returns its real path, or NULL. */
static char *save_folder_or_link(const struct tree_reader *reader, const char *parent,
				 const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", parent, name);
	AUTO_FREE char *place = path_in_copy(reader, path);
	AUTO_FREE char *real = realpath(path, NULL);
	char text[PATH_MAX] = "";
	bool is_link = readlink(path, text, sizeof(text) - 1) > 0;
	struct stat status;

	/* Keep a dangling link as it is: a container shows links to folders that it hides. */
	if (!real && is_link && *text != '/') {
		add_entry_with_parents(reader->tree, place, S_IFLNK, text, strlen(text));
		return NULL;
	}
	if (real ? stat(real, &status) < 0 || !S_ISDIR(status.st_mode) : !is_link)
		return NULL;

	AUTO_FREE char *target = path_in_copy(reader, real ?: text);

	if (real)
		add_entry_with_parents(reader->tree, target, S_IFDIR, "", 0);
	if (is_link)
		add_relative_symlink(reader->tree, place, target);
	return xstrdup(real);
}

static char *save_each_path_component(const struct tree_reader *reader, const char *parent,
				      const char *path)
{
	AUTO_FREE char *steps = xstrdup(path);
	char *real = xstrdup(parent);

	for (char *rest = steps; rest && real;) {
		AUTO_FREE char *above = real;

		real = save_folder_or_link(reader, above, strsep(&rest, "/"));
	}
	return real;
}

static const char *reason_not_to_read(const struct tree_reader *reader, const char *name)
{
	if (pattern_matches(NAMES "|runtime_status", name))
		return NULL;
	if (reader->asleep)
		return "not read, as that would wake the device";
	return now_ns() > reader->deadline_ns ? "not read, as the device is too slow" : NULL;
}

static void save_file(const struct tree_reader *reader, const char *folder, const char *name,
		      bool with_content)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	AUTO_FREE char *place = path_in_copy(reader, path);
	struct read_result result = {};
	struct stat status;

	if (stat(path, &status) < 0 || S_ISDIR(status.st_mode) || has_entry(reader->tree, place))
		return;

	mode_t mode = status.st_mode & 0777;
	/* A file that this user cannot read must be unreadable in the copy too. */
	bool denied = (mode & 0444 || !(mode & 0222)) && access(path, R_OK) < 0;
	const char *reason = denied ? strerror(EACCES) : reason_not_to_read(reader, name);

	with_content &= S_ISREG(status.st_mode);
	if (with_content && !reason)
		read_with_timeout(path, &result);
	if (result.length < 0)
		reason = strerror((int)-result.length);
	if (with_content && reason)
		warnings_add(&reader->tree->unread, "%s: %s", place, reason);
	/* Other files stay readable by their owner, so that the copy can be archived. */
	if (with_content && denied)
		mode &= ~(mode_t)0444;
	else if (mode)
		mode |= S_IRUSR;
	add_entry_with_parents(reader->tree, place, S_IFREG | mode, result.text,
			       reason ? 0 : (size_t)result.length);
}

static int is_not_dot_file(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

struct folder_listing {
	struct dirent **all;
	size_t count;
};

static struct folder_listing list_folder(const char *folder)
{
	struct folder_listing listing = {};
	int count = folder ? scandir(folder, &listing.all, is_not_dot_file, versionsort) : 0;

	listing.count = count > 0 ? (size_t)count : 0;
	return listing;
}

static void listing_done(struct folder_listing *listing)
{
	FOR_EACH(entry, listing->all, listing->count)
		free(*entry);
	free(listing->all);
}

/*
 * Saves the attributes that match the patterns. With `all`, saves the others too, as empty files.
 */
static void save_attributes(const struct tree_reader *reader, const char *folder,
			    const char *patterns, bool all)
{
	struct folder_listing listing = list_folder(folder);

	for (int readings = 0; readings <= 1; readings++) {
		FOR_EACH(entry, listing.all, listing.count) {
			const char *name = (*entry)->d_name;
			bool wanted = pattern_matches(NAMES, name) ||
				      (*patterns && pattern_matches(SERIALS, name)) ||
				      (pattern_matches(patterns, name) &&
				       !pattern_matches(NEVER_READ, name));

			if (pattern_matches(READINGS, name) != readings)
				continue;
			if (pattern_matches(LINKS, name))
				free(save_folder_or_link(reader, folder, name));
			if (wanted || all)
				save_file(reader, folder, name, wanted);
		}
	}
	listing_done(&listing);
}

static void save_file_with_parents(const struct tree_reader *reader, const char *parent,
				   const char *path)
{
	const char *name = strrchr(path, '/');
	AUTO_FREE char *steps = xasprintf("%.*s", (int)(name - path), path);
	AUTO_FREE char *whole = xasprintf("%s/%s", parent, path);
	AUTO_FREE char *folder =
		access(whole, F_OK) ? NULL : save_each_path_component(reader, parent, steps);

	if (folder)
		save_file(reader, folder, name + 1, true);
}

static bool is_runtime_suspended(const char *chip)
{
	AUTO_FREE char *path = xasprintf("%s/power/runtime_status", chip);
	struct read_result result = {};

	read_with_timeout(path, &result);
	return text_after_prefix(result.text, "suspend");
}

static void save_device(struct tree_reader *reader, const struct backend *backend,
			const char *folder)
{
	bool is_hwmon = text_equal(backend->directory, HWMON_DIRECTORY);
	/* An IIO device has no link to its chip, but lies in the chip's folder. */
	AUTO_FREE char *chip = save_folder_or_link(
		reader, folder, text_equal(backend->directory, IIO_DIRECTORY) ? ".." : "device");
	AUTO_FREE char *scan_elements = save_folder_or_link(reader, folder, "scan_elements");

	/* IIO drivers sleep between reads by design, but a GPU must be left asleep. */
	reader->asleep = is_hwmon && chip && is_runtime_suspended(chip);
	reader->deadline_ns = now_ns() + DEVICE_TIMEOUT_NS;
	save_attributes(reader, folder, backend->attributes, true);
	save_attributes(reader, scan_elements, backend->attributes, true);
	/* A powercap zone's `device` is its parent zone, which is saved separately. */
	if (!chip || strstr(backend->directory, "powercap"))
		return;
	save_file_with_parents(reader, chip, "power/runtime_status");
	save_attributes(reader, chip, is_hwmon ? backend->attributes : "", false);
	/* The kernel serves these from memory, without touching the device. */
	reader->asleep = false;
	reader->deadline_ns = NEVER;
	save_attributes(reader, chip, CHIP, false);
}

void saved_tree_read(struct saved_tree *tree, const char *root)
{
	struct tree_reader reader = { tree, root, .deadline_ns = NEVER };
	const struct backend *backend;

	FOR_EACH(path, machine_files, COUNT_OF(machine_files))
		save_file_with_parents(&reader, root, *path);
	for (size_t i = 0; (backend = backend_at(i)); i++) {
		/*
		 * Skip a backend that reads no attributes: on replay, it would open this machine's
		 * real device.
		 */
		if (!backend->attributes || backend->required_attribute)
			continue;

		AUTO_FREE char *folder =
			save_each_path_component(&reader, root, backend->directory);
		struct folder_listing listing = list_folder(folder);

		FOR_EACH(entry, listing.all, listing.count) {
			if (!text_after_prefix((*entry)->d_name, backend->prefix ?: ""))
				continue;

			AUTO_FREE char *device =
				save_folder_or_link(&reader, folder, (*entry)->d_name);

			tree->device_count++;
			if (device)
				save_device(&reader, backend, device);
		}
		listing_done(&listing);
	}
}
