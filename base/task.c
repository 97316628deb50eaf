// SPDX-License-Identifier: Apache-2.0
#include "base/task.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/thread.h"

/* The worker thread and the main loop each hold a reference, and the last one frees it. */
struct task {
	struct watch watch;
	struct loop *loop;
	const struct task_ops *ops;
	void *owner, *job;
	int done_fd;
	pthread_t thread;
	atomic_int references;
};

static void task_unref(struct task *task)
{
	if (atomic_fetch_sub(&task->references, 1) > 1)
		return;
	task->ops->release(task->job);
	close_descriptor(&task->done_fd);
	free(task);
}

static void *run_job_on_thread(void *context)
{
	struct task *task = context;

	task->ops->run(task->job);
	eventfd_write(task->done_fd, 1);
	task_unref(task);
	return NULL;
}

static void remove_task_from_loop(struct task *task)
{
	loop_remove(&task->watch);
	task->loop->task_count--;
}

static void on_thread_finished(struct watch *watch)
{
	struct task *task = CONTAINER_OF(watch, struct task, watch);

	pthread_join(task->thread, NULL);
	remove_task_from_loop(task);
	task->ops->done(task->owner, task->job);
	task_unref(task);
}

struct task *task_start(struct loop *loop, const struct task_ops *ops, void *owner, void *job)
{
	struct task *task = xcalloc(1, sizeof(*task));

	*task = (struct task){
		.loop = loop, .ops = ops, .owner = owner, .job = job, .references = 2
	};
	task->done_fd = eventfd(0, EFD_CLOEXEC);

	int error = task->done_fd < 0
			    ? -errno
			    : thread_start(&task->thread, "task", run_job_on_thread, task);

	if (error) {
		task->references = 1;
		task_unref(task);
		errno = -error;
		return NULL;
	}
	loop_add(loop, &task->watch, task->done_fd, on_thread_finished);
	loop->task_count++;
	return task;
}

void task_abandon(struct task *task)
{
	if (!task)
		return;
	pthread_detach(task->thread);
	remove_task_from_loop(task);
	task_unref(task);
}
