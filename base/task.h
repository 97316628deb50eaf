// SPDX-License-Identifier: Apache-2.0
/* Runs work that may block on a thread of its own, and hands the result to the main loop. */
#pragma once

#include "base/loop.h"

struct task;

struct task_ops {
	/* Called on the worker thread. It must access nothing but the job. */
	void (*run)(void *job);
	/* Called on the main loop when `run` has returned. The task is freed afterwards. */
	void (*done)(void *owner, void *job);
	/* Frees the job. Called last, on either thread. */
	void (*release)(void *job);
};

/* Takes ownership of the job. On failure, returns NULL and sets errno. */
struct task *task_start(struct loop *loop, const struct task_ops *ops, void *owner, void *job);
/* The thread keeps running, but `done` will not be called. `task` may be NULL. */
void task_abandon(struct task *task);
