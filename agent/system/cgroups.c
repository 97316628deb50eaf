// SPDX-License-Identifier: Apache-2.0
#include "agent/system/cgroups.h"

#include <fcntl.h>
#include <inttypes.h>

#include "agent/system/kernel_files.h"
#include "base/order.h"
#include "base/text.h"

struct cgroup_path {
	uint64_t id;
	char path[];
};

struct mount_scan {
	struct cgroup_paths *paths;
	/* The cgroup that is mounted, and where. */
	const char *root, *mount_point;
};

bool cgroups_are_reported_by_perf(void)
{
	AUTO_FREE char *hierarchies = kernel_file_text("/proc/self/cgroup");

	return hierarchies && !strstr(hierarchies, "perf_event");
}

char *cgroup_of_process(int32_t pid)
{
	AUTO_FREE char *text = kernel_file_text("/proc/%" PRId32 "/cgroup", pid);
	const char *path = NULL;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *after_number = strchrnul(line, ':');

		/* Version 2 comes last. Without it, systemd's own hierarchy says the same. */
		path = text_after_prefix(line, "0::")
			       ?: text_after_prefix(after_number, ":name=systemd:")
			       ?: path;
	}

	const char *removed = path ? strstr(path, " (deleted)") : NULL;

	return removed ? xasprintf("%.*s", (int)(removed - path), path) : xstrdup(path);
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void cgroup_paths_add(struct cgroup_paths *paths, uint64_t id, const char *path)
{
	if (cgroup_paths_find(paths, id))
		return;

	struct cgroup_path *entry = xcalloc(1, sizeof(*entry) + strlen(path) + 1);

	entry->id = id;
	memcpy(entry->path, path, strlen(path) + 1);
	tree_add(&paths->tree, entry, compare_ids);
}

const char *cgroup_paths_find(const struct cgroup_paths *paths, uint64_t id)
{
	const struct cgroup_path *entry = tree_find(&paths->tree, &id, compare_ids);

	return entry ? entry->path : NULL;
}

/* A cgroup's id is its folder's file handle. On 32 bits, the inode number is only half of it. */
static void add_folder(void *context, const char *folder)
{
	const struct mount_scan *scan = context;
	const char *below = folder + strlen(scan->mount_point);
	AUTO_FREE char *path =
		xasprintf("%s%s", *below && text_equal(scan->root, "/") ? "" : scan->root, below);
	AUTO_FREE struct file_handle *handle = xcalloc(1, sizeof(*handle) + sizeof(uint64_t));
	uint64_t id;

	handle->handle_bytes = sizeof(id);
	if (name_to_handle_at(AT_FDCWD, folder, handle, &(int){ 0 }, 0) < 0)
		return;
	memcpy(&id, handle->f_handle, sizeof(id));
	cgroup_paths_add(scan->paths, id, path);
}

void cgroup_paths_scan(struct cgroup_paths *paths)
{
	AUTO_FREE char *mounts = kernel_file_text("/proc/self/mountinfo");

	for (char *rest = mounts, *line; (line = strsep(&rest, "\n"));) {
		const char *fields[5];

		if (!strstr(line, " - cgroup2 "))
			continue;
		FOR_EACH(field, fields, COUNT_OF(fields))
			*field = strsep(&line, " ") ?: "";
		kernel_folders_walk(fields[4], add_folder,
				    &(struct mount_scan){ paths, fields[3], fields[4] });
	}
}

void cgroup_paths_done(struct cgroup_paths *paths)
{
	tdestroy(paths->tree, free);
}
