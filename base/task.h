// SPDX-License-Identifier: Apache-2.0
/* Runs work that may block on a thread of its own, and hands the result to the main loop. */
#pragma once

#include "base/loop.h"

struct task;

struct task_ops {
	/* On the thread. It must touch nothing but the job. */
	void (*run)(void *job);
	/* On the main loop, after which the task is gone. */
	void (*done)(void *owner, void *job);
	/* Last of all, on either. */
	void (*release)(void *job);
};

/* Takes the job over. NULL sets errno. */
struct task *task_start(struct loop *loop, const struct task_ops *ops, void *owner, void *job);
/* The work runs on, but `done` will not be called. Takes NULL. */
void task_abandon(struct task *task);
