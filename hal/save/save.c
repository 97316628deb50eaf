// SPDX-License-Identifier: Apache-2.0
#include "hal/save/save.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/log.h"
#include "base/output_file.h"
#include "base/text.h"
#include "hal/save/serials.h"

#define README_NAME "README"

static bool is_folder_inside_root(const char *folder, const char *root)
{
	AUTO_FREE char *copy = xstrdup(folder);
	AUTO_FREE char *real = realpath(folder, NULL) ?: realpath(dirname(copy), NULL);
	const char *rest = text_after_prefix(real, root);

	return rest && (!*rest || *rest == '/');
}

/* Returns 0 if the folder is empty or does not exist. */
static int check_folder_is_empty(const char *folder)
{
	DIR *directory = opendir(folder);
	int error = 0;

	if (!directory)
		return errno == ENOENT ? 0 : -errno;
	for (struct dirent *entry; !error && (entry = readdir(directory));)
		if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
			error = -ENOTEMPTY;
	closedir(directory);
	return error;
}

static void add_readme(struct saved_tree *tree)
{
	struct utsname system = {};

	uname(&system);

	char *text = xasprintf("Meters saved by railtrace " RAILTRACE_VERSION " on Linux %s, %s.\n"
			       "To replay them: railtrace list --sysfs THIS_FOLDER%s",
			       system.release, system.machine,
			       tree->unread.count ? "\n\nSaved empty:" : "");

	FOR_EACH(line, tree->unread.all, tree->unread.count)
		text_append(&text, "\n", "%s", *line);
	text_append(&text, "", "\n");
	PUSH(tree->entries, tree->count, tree->capacity) =
		(struct saved_entry){ xstrdup(README_NAME), S_IFREG | 0644, text, strlen(text) };
}

static int write_entry(const struct saved_entry *entry, const char *path)
{
	if (entry->dropped)
		return 0;
	if (S_ISDIR(entry->mode))
		return mkdir(path, 0777) < 0 ? -errno : 0;
	if (S_ISLNK(entry->mode))
		return symlink(entry->data, path) < 0 ? -errno : 0;

	int error = output_file_save(path, entry->data, entry->size,
				     &(struct output_options){ .skip_sync = true });

	/* Ignore a failure: some file systems have no permission bits. */
	if (!error)
		(void)chmod(path, entry->mode & 0777);
	return error;
}

static int write_tree(const struct saved_tree *tree, const char *folder)
{
	bool is_new = mkdir(folder, 0777) == 0;
	int error = is_new ? 0 : errno == EEXIST ? check_folder_is_empty(folder) : -errno;
	size_t written = 0;

	while (!error && written < tree->count) {
		AUTO_FREE char *path = xasprintf("%s/%s", folder, tree->entries[written].path);

		error = output_is_interrupted() ? -EINTR
						: write_entry(&tree->entries[written], path);
		written += !error;
	}
	if (!error)
		return 0;
	while (written--) {
		AUTO_FREE char *path = xasprintf("%s/%s", folder, tree->entries[written].path);

		(void)remove(path);
	}
	if (is_new)
		rmdir(folder);
	return error;
}

/*
 * Blocks signals until the copy is complete or removed, since a partial copy would look like a
 * different machine.
 */
static int write_tree_with_signals_blocked(const struct saved_tree *tree, const char *folder)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct sigaction action;
	sigset_t fatal, before;

	sigemptyset(&fatal);
	FOR_EACH(number, signals, COUNT_OF(signals))
		if (sigaction(*number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&fatal, *number);
	pthread_sigmask(SIG_BLOCK, &fatal, &before);

	int error = write_tree(tree, folder);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error;
}

static void saved_tree_done(struct saved_tree *tree)
{
	FOR_EACH(entry, tree->entries, tree->count) {
		free(entry->path);
		free(entry->data);
	}
	free(tree->entries);
	warnings_done(&tree->unread);
}

bool save_meters(const char *sysfs, const char *folder)
{
	AUTO_FREE char *root = realpath(sysfs, NULL);
	AUTO_FREE char *target = NULL;
	struct saved_tree tree = {};

	if (!root) {
		log_error("cannot read %s: %s", sysfs, strerror(errno));
		return false;
	}

	int error = output_path_resolve(folder, false, &target);

	if (error) {
		output_log_error(folder, error);
		return false;
	}
	if (is_folder_inside_root(target, root)) {
		log_error("cannot save %s inside itself; name a folder elsewhere", sysfs);
		return false;
	}
	error = check_folder_is_empty(target);
	if (error) {
		log_error("cannot save to %s: %s; name a new or an empty folder", folder,
			  strerror(-error));
		return false;
	}
	saved_tree_read(&tree, root);
	saved_tree_remove_serials(&tree);
	add_readme(&tree);
	error = write_tree_with_signals_blocked(&tree, target);
	if (error)
		output_log_error(folder, error);
	if (!error && tree.unread.count)
		log_warning("%zu attribute%s saved empty; %s/" README_NAME " says why",
			    tree.unread.count, tree.unread.count == 1 ? " is" : "s are", folder);
	if (!error)
		log_info("saved %zu device%s in %s, with no serial numbers; replay it with --sysfs",
			 tree.device_count, plural(tree.device_count), folder);
	saved_tree_done(&tree);
	return !error;
}
