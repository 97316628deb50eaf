// SPDX-License-Identifier: Apache-2.0
/* Finds the paths of cgroups, by a process or by the id that perf events report. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A zeroed struct knows no id. */
struct cgroup_paths {
	void *tree;
};

/* Returns whether perf events report cgroups of version 2. Those of version 1 are of no use. */
bool cgroups_are_reported_by_perf(void);
/* Returns the path of a process's cgroup, which the caller frees, or NULL. */
char *cgroup_of_process(int32_t pid);

/* Adds the cgroups that exist now. */
void cgroup_paths_scan(struct cgroup_paths *paths);
void cgroup_paths_add(struct cgroup_paths *paths, uint64_t id, const char *path);
/* Returns NULL if the id is unknown. */
const char *cgroup_paths_find(const struct cgroup_paths *paths, uint64_t id);
void cgroup_paths_done(struct cgroup_paths *paths);
