// SPDX-License-Identifier: Apache-2.0
#include "agent/system/kernel_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/text.h"
#include "hal/attribute.h"

#define READ_SIZE 4096
/* /proc/interrupts has some megabytes on the largest machines. */
#define MAX_FILE_SIZE ((size_t)64 * 1024 * 1024)

char *kernel_file_text(const char *format, ...)
{
	AUTO_FREE char *path = FORMAT_ARGS(format);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct bytes text = {};
	ssize_t size = -1;

	while (fd >= 0 && text.size < MAX_FILE_SIZE &&
	       (size = read(fd, bytes_reserve(&text, READ_SIZE), READ_SIZE)) > 0)
		text.size += (size_t)size;
	bytes_append(&text, "", 1);
	if (size == 0 && *text_trim((char *)text.data))
		return (char *)text.data;
	bytes_done(&text);
	return NULL;
}

double kernel_file_number(const char *format, ...)
{
	AUTO_FREE char *path = FORMAT_ARGS(format);
	struct attribute attribute = {};
	double number;
	int error = attribute_open(&attribute, path) ?: attribute_read_number(&attribute, &number);

	attribute_close(&attribute);
	return error ? NAN : number;
}

static void close_folder(DIR **folder)
{
	if (*folder)
		closedir(*folder);
}

#define AUTO_CLOSE_FOLDER __attribute__((cleanup(close_folder)))

/* NOLINTNEXTLINE(misc-no-recursion): once for each part of the pattern. */
void kernel_folders_match(const char *root, const char *pattern, folder_visitor *visit,
			  void *context)
{
	const char *wildcard = strpbrk(pattern, "*[");

	if (!wildcard) {
		AUTO_FREE char *path = xasprintf("%s%s%s", root, *pattern ? "/" : "", pattern);

		visit(context, path);
		return;
	}

	const char *slash = memrchr(pattern, '/', (size_t)(wildcard - pattern));
	const char *start = slash ? slash + 1 : pattern, *end = strchrnul(wildcard, '/');
	AUTO_FREE char *parent = xasprintf("%s/%.*s", root, (int)(start - pattern), pattern);
	AUTO_FREE char *part = xasprintf("%.*s", (int)(end - start), start);
	AUTO_CLOSE_FOLDER DIR *folder = opendir(parent);

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (fnmatch(part, entry->d_name, FNM_PERIOD) != 0)
			continue;

		AUTO_FREE char *path = xasprintf("%s%s", parent, entry->d_name);

		kernel_folders_match(path, *end ? end + 1 : end, visit, context);
	}
}

static bool is_subfolder(DIR *folder, const struct dirent *entry)
{
	struct stat status;

	if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
		return false;
	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;
	return fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISDIR(status.st_mode);
}

/* NOLINTNEXTLINE(misc-no-recursion): the longest path limits the depth. */
void kernel_folders_walk(const char *root, folder_visitor *visit, void *context)
{
	AUTO_CLOSE_FOLDER DIR *folder = opendir(root);

	visit(context, root);
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (!is_subfolder(folder, entry))
			continue;

		AUTO_FREE char *path = xasprintf("%s/%s", root, entry->d_name);

		kernel_folders_walk(path, visit, context);
	}
}

int64_t time_namespace_offset_ns(void)
{
	AUTO_FREE char *offsets = kernel_file_text("/proc/self/timens_offsets");
	char *line = offsets ? strstr(offsets, "boottime") : NULL;
	int64_t seconds = line ? strtoll(line + strlen("boottime"), &line, 10) : 0;

	return line ? seconds * NS_PER_S + strtoll(line, NULL, 10) : 0;
}
