// SPDX-License-Identifier: Apache-2.0
#include "agent/stacks/perf_record.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/output_file.h"
#include "base/temp_file.h"

/* A prime, so that the samples do not keep step with a timer or with the meter. */
#define DEFAULT_RATE_HZ 997
#define START_TIMEOUT_NS (20 * NS_PER_S)
#define STOP_TIMEOUT_NS (10 * NS_PER_S)
#define POLL_MS 100

void perf_record_note_problem(struct perf_record *perf, const char *format, ...)
{
	AUTO_FREE char *problem = FORMAT_ARGS(format);

	log_warning("%s", problem);
	perf->problem = perf->problem ?: xstrdup(problem);
}

static bool can_sample(uint32_t type, uint64_t event, bool with_kernel)
{
	struct perf_event_attr attr = { .type = type,
					.size = sizeof(attr),
					.config = event,
					.sample_period = INT32_MAX,
					.disabled = true,
					.exclude_kernel = !with_kernel };
	AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

	return fd >= 0;
}

/* The trace may be on the same disk, so perf must not fill it. */
static uint64_t size_limit_kib(int fd)
{
	struct statvfs disk;

	if (fstatvfs(fd, &disk) < 0 || !disk.f_blocks)
		return INT32_MAX;
	return MAX((uint64_t)disk.f_bavail * disk.f_frsize / 2 / 1024, 1);
}

/*
 * A timer that follows a task runs only while the task does, and an idle CPU counts no cycles. But
 * a timer on a whole CPU keeps waking it.
 */
static char *record_arguments(const struct perf_record *perf, bool uses_cycles)
{
	AUTO_FREE char *target =
		perf->whole_machine ? xstrdup("--all-cpus") : xasprintf("--pid %d", getpid());
	/* perf would leave out the kernel's samples by itself, but still ask for its frames. */
	bool with_kernel = can_sample(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, true);

	/* It takes commands on its standard error, which is a socket, and replies there too. */
	return xasprintf("record %s --event %s%s --freq %.0f --call-graph %s --sample-cpu "
			 "--clockid boottime --no-bpf-event --no-buildid-cache --control fd:2,2 "
			 "--max-size %" PRIu64 "K --output -",
			 target, uses_cycles ? "cycles" : "cpu-clock",
			 with_kernel ? "" : ":u --user-callchains", perf->options.rate_hz,
			 perf->options.unwinding == UNWIND_DWARF ? "dwarf" : "fp",
			 size_limit_kib(perf->data));
}

/* perf answers a command only once it is sampling. */
static bool wait_until_sampling(struct perf_process *process)
{
	static const char command[] = "enable\n", reply[] = "ack\n";
	struct bytes *messages = &process->messages;
	int64_t deadline_ns = now_ns() + START_TIMEOUT_NS;

	write_all(process->socket, command, strlen(command));
	while (now_ns() < deadline_ns && !output_is_interrupted()) {
		poll(&(struct pollfd){ process->socket, POLLIN }, 1, POLL_MS);

		bool is_open = perf_process_read_messages(process);
		uint8_t *found = messages->size ? memmem(messages->data, messages->size, reply,
							 sizeof(reply))
						: NULL;

		if (found) {
			/* Warnings from its start must not be taken for the cause of a later
			 * failure. */
			messages->size -= (size_t)(found + sizeof(reply) - messages->data);
			memmove(messages->data, found + sizeof(reply), messages->size);
			return true;
		}
		if (!is_open)
			break;
	}
	return false;
}

/* Returns NULL, or why perf is not sampling. The caller frees it. */
static char *start_sampling(struct perf_record *perf, bool uses_cycles)
{
	perf->data = scratch_open();
	if (perf->data < 0)
		return xasprintf("cannot make perf's file: %s; set TMPDIR to a folder with room",
				 strerror(-perf->data));

	AUTO_FREE char *arguments = record_arguments(perf, uses_cycles);
	int error = perf_process_start(&perf->process, arguments, -1, perf->data);

	if (error)
		return xasprintf("cannot run perf: %s", strerror(-error));
	if (wait_until_sampling(&perf->process))
		return NULL;
	return perf_process_explain_failure(&perf->process,
					    child_await(perf->process.pid, NS_PER_S));
}

void perf_record_start(struct perf_record *perf, const struct stack_options *options,
		       bool whole_machine)
{
	*perf = (struct perf_record){ *options, whole_machine };
	perf->options.rate_hz =
		options->rate_hz ? fmax(round(options->rate_hz), 1) : DEFAULT_RATE_HZ;

	bool uses_cycles =
		whole_machine && can_sample(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false);
	AUTO_FREE char *cause = start_sampling(perf, uses_cycles);

	perf->start_ns = perf->end_ns = now_ns();
	if (cause) {
		perf_record_note_problem(perf, "no stacks are recorded: %s", cause);
		perf_process_done(&perf->process);
		close_descriptor(&perf->data);
	} else if (whole_machine && !uses_cycles) {
		log_warning(
			"this CPU has no cycle counter, so --stacks wakes each idle CPU %.0f"
			" times a second, which raises idle power; to avoid that, sample only a "
			"command after --",
			perf->options.rate_hz);
	}
}

void perf_record_stop(struct perf_record *perf)
{
	pid_t pid = perf->process.pid;

	if (!pid)
		return;
	perf->end_ns = now_ns();

	int status = child_await(pid, 0);
	bool is_complete = false;

	if (status < 0) {
		kill(pid, SIGINT);
		status = child_await(pid, STOP_TIMEOUT_NS);
		is_complete = status == 0 || status == 128 + SIGINT;
	}
	if (!is_complete) {
		AUTO_FREE char *cause = perf_process_explain_failure(&perf->process, status);

		perf_record_note_problem(perf, "the stacks end early: %s", cause);
	}
	perf_process_done(&perf->process);
}

void perf_record_done(struct perf_record *perf)
{
	if (!perf->options.enabled)
		return;
	perf_process_done(&perf->process);
	close_descriptor(&perf->data);
	free(perf->problem);
	*perf = (struct perf_record){};
}
