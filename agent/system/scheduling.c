// SPDX-License-Identifier: Apache-2.0
#include "agent/system/scheduling.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "agent/system/kernel_files.h"
#include "agent/system/perf_ring.h"
#include "agent/system/switches.h"
#include "base/clock.h"
#include "base/order.h"

/* For each CPU. It holds about 11,000 switches. */
#define RING_SIZE ((size_t)1024 * 1024)
/* An ordinary user may lock 516 KiB for each CPU, and `perf` needs some for --stacks. */
#define COMMAND_RING_SIZE ((size_t)256 * 1024)
#define MIN_RING_SIZE ((size_t)64 * 1024)
/* Perfetto refuses a trace with a higher CPU number. */
#define MAX_CPUS 1024
/* The inode number of the machine's own pid namespace. */
#define FIRST_PID_NAMESPACE 0xeffffffc
/* Two clocks cannot be read at once, so a shorter difference between them is no suspend. */
#define MIN_SUSPEND_NS (100 * NS_PER_MS)

struct cpu_ring {
	struct perf_ring ring;
	struct watch watch;
	struct scheduling *scheduling;
};

struct scheduling {
	struct loop *loop;
	struct scheduling_status status;
	struct perf_ring_setup setup;
	/* Indexed by the CPU's number. */
	struct cpu_ring *cpus;
	uint32_t cpu_slots;
	long open_count;
	int guard_fd;
	struct sched_records records;
	struct switches switches;
	/* How long the machine has been suspended since it booted. */
	int64_t suspended_ns;
	/* When we last looked for CPUs that have gone offline or come online. */
	int64_t checked_ns;
	bool has_resumed;
};

static int64_t total_suspended_ns(void)
{
	int64_t before = now_ns();

	return before - clock_ns(CLOCK_MONOTONIC);
}

static int compare_records(const void *first, const void *second)
{
	const struct sched_record *a = first, *b = second;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->order, b->order);
}

/* Takes all CPUs up to the same time, since a thread may be made on one and run on another. */
static int64_t take_records(struct scheduling *self)
{
	int64_t until_ns = now_ns(), slept_ns = total_suspended_ns() - self->suspended_ns;
	struct sched_records *records = &self->records;

	if (slept_ns >= MIN_SUSPEND_NS) {
		self->suspended_ns += self->switches.suspended_ns = slept_ns;
		self->switches.resumed_ns = now_ns();
		self->has_resumed = true;
	}
	records->count = 0;
	FOR_EACH(cpu, self->cpus, self->cpu_slots)
		if (cpu->ring.page)
			perf_ring_read(&cpu->ring, until_ns, records);
	SORT(records->all, records->count, compare_records);
	FOR_EACH(record, records->all, records->count) {
		switches_add_record(&self->switches, record);
		free(record->text);
	}
	return until_ns;
}

static void update_status(struct scheduling *self, int64_t written_ns)
{
	self->status.written_ns = written_ns;
	self->status.lost_records = self->switches.lost_records;
}

static void write_records(struct scheduling *self)
{
	int64_t until_ns = take_records(self);

	switches_write(&self->switches, until_ns);
	update_status(self, until_ns);
}

static void on_ring_filling(struct watch *watch)
{
	write_records(CONTAINER_OF(watch, struct cpu_ring, watch)->scheduling);
}

static int open_ring(struct scheduling *self, uint32_t number)
{
	struct cpu_ring *cpu = &self->cpus[number];
	int error = perf_ring_open(&cpu->ring, &self->setup, number);

	if (error)
		return error;
	cpu->scheduling = self;
	loop_add(self->loop, &cpu->watch, cpu->ring.fd, on_ring_filling);
	self->open_count++;
	self->status.cpu_count = MAX(self->status.cpu_count, number + 1);
	return 0;
}

static void close_ring(struct scheduling *self, struct cpu_ring *cpu)
{
	self->open_count -= cpu->ring.page != NULL;
	loop_remove(&cpu->watch);
	perf_ring_close(&cpu->ring);
}

static void close_rings(struct scheduling *self)
{
	FOR_EACH(cpu, self->cpus, self->cpu_slots)
		close_ring(self, cpu);
}

/* Opens a ring for each CPU that is online, or none. */
static int open_rings(struct scheduling *self)
{
	for (uint32_t cpu = 0; cpu < self->cpu_slots; cpu++) {
		int error = open_ring(self, cpu);

		/* A number above the last possible CPU is invalid. */
		if (error && error != -ENODEV && (error != -EINVAL || !self->open_count)) {
			close_rings(self);
			return error;
		}
	}
	return self->open_count ? 0 : -ENODEV;
}

/* Asks for less until the kernel and the limit on locked memory allow it. */
static int open_rings_with_fallbacks(struct scheduling *self, bool only_children)
{
	struct perf_ring_setup *setup = &self->setup;

	setup->only_children = only_children;
	setup->with_cgroups = !only_children && cgroups_are_reported_by_perf();
	setup->with_lost_count = true;
	setup->size = only_children ? COMMAND_RING_SIZE : RING_SIZE;
	for (;;) {
		int error = open_rings(self);

		if (error == -ENOMEM && setup->size > MIN_RING_SIZE)
			setup->size /= 2;
		else if (error == -EINVAL && setup->with_lost_count)
			setup->with_lost_count = false;
		else if (error == -EINVAL && setup->with_cgroups)
			setup->with_cgroups = false;
		else
			return error;
	}
}

/* Returns the reason for an error of perf_event_open(), and the cure. */
static char *explain_error(int error)
{
	double paranoid = kernel_file_number("/proc/sys/kernel/perf_event_paranoid");

	if (error == -ENOMEM)
		return xstrdup("too little memory may be locked; raise 'ulimit -l'");
	if (error == -EMFILE || error == -ENFILE)
		return xstrdup("too few files may be open; raise 'ulimit -n'");
	if (error != -EACCES && error != -EPERM)
		return xasprintf("perf_event_open() failed: %s; it needs Linux 4.3 or later, with "
				 "CONFIG_PERF_EVENTS",
				 strerror(-error));
	if (error == -EACCES && paranoid > 0)
		return xasprintf(
			"kernel.perf_event_paranoid is %.0f; to record all processes, run as "
			"root on the host, or run 'sysctl kernel.perf_event_paranoid=0'",
			paranoid);
	return xstrdup("a security policy forbids perf_event_open(); allow that system call, and "
		       "give a container or a service CAP_PERFMON");
}

static bool is_in_pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != FIRST_PID_NAMESPACE;
}

static void open_widest_scope(struct scheduling *self, bool has_command)
{
	struct scheduling_status *status = &self->status;
	int error = open_rings_with_fallbacks(self, false);
	AUTO_FREE char *why = error ? explain_error(error) : NULL;

	if (!error && !is_in_pid_namespace()) {
		status->scope = SYSTEM_SCOPE_MACHINE;
	} else if (!error) {
		status->scope = SYSTEM_SCOPE_NAMESPACE;
		status->missing = xstrdup(
			"processes outside this pid namespace cannot be told from idle time; "
			"run railtrace on the host, or start the container with --pid=host");
	} else if (has_command && (self->guard_fd = perf_keep_events_from_children()) >= 0 &&
		   open_rings_with_fallbacks(self, true) == 0) {
		status->scope = SYSTEM_SCOPE_COMMAND;
		status->missing = xasprintf("only the command's processes are recorded: %s", why);
	} else {
		status->scope = SYSTEM_SCOPE_COUNTERS;
		status->missing =
			xasprintf("only counters are recorded, and no processes: %s", why);
	}
}

struct scheduling *scheduling_start(struct loop *loop, struct writer *writer, bool has_command)
{
	struct scheduling *self = xcalloc(1, sizeof(*self));
	/* The numbers may have gaps, so the count of CPUs is not enough. */
	AUTO_FREE char *possible = kernel_file_text("/sys/devices/system/cpu/possible");
	const char *last = possible ? possible + strlen(possible) : NULL;

	while (last > possible && !strchr(",-", last[-1]))
		last--;

	long slots = last ? strtol(last, NULL, 10) + 1 : MAX_CPUS;

	self->loop = loop;
	self->guard_fd = -1;
	self->cpu_slots = (uint32_t)MIN(MAX(slots, 1), MAX_CPUS);
	self->cpus = xcalloc(self->cpu_slots, sizeof(*self->cpus));
	self->setup.offset_ns = time_namespace_offset_ns();
	self->suspended_ns = total_suspended_ns();
	open_widest_scope(self, has_command);
	self->status.written_ns = self->checked_ns = now_ns();
	self->switches = (struct switches){
		.writer = writer,
		.cpu_count = self->cpu_slots,
		.start_ns = self->checked_ns,
		.sees_all = !self->status.missing,
		.only_children = self->setup.only_children,
		.threads = { writer, self->setup.with_cgroups },
	};
	for (uint32_t cpu = 0; self->open_count && cpu < self->status.cpu_count; cpu++)
		switches_start_cpu(&self->switches, cpu, self->cpus[cpu].ring.page);
	if (self->open_count)
		threads_start(&self->switches.threads, !self->setup.only_children);
	return self;
}

/* A suspend takes all CPUs but one offline, too. */
static bool cpus_may_have_changed(const struct scheduling *self)
{
	for (uint32_t cpu = 0; cpu < self->cpu_slots; cpu++)
		if (switches_cpu_may_be_offline(&self->switches, cpu))
			return true;
	return self->has_resumed || sysconf(_SC_NPROCESSORS_ONLN) != self->open_count;
}

static void reopen_rings_of_changed_cpus(struct scheduling *self)
{
	for (uint32_t number = 0; number < self->cpu_slots; number++) {
		struct cpu_ring *cpu = &self->cpus[number];
		bool was_open = cpu->ring.page;

		if (was_open && !perf_ring_has_stopped(&cpu->ring))
			continue;
		if (was_open) {
			write_records(self);
			close_ring(self, cpu);
			switches_stop_cpu(&self->switches, number);
		}
		if (open_ring(self, number) != 0)
			continue;
		switches_restart_cpu(&self->switches, number, was_open ? 0 : self->checked_ns,
				     now_ns());
	}
}

void scheduling_drain(struct scheduling *self)
{
	int64_t now = now_ns();

	write_records(self);
	/* Events that follow our children do not depend on a CPU being online. */
	if (self->open_count && !self->setup.only_children && cpus_may_have_changed(self))
		reopen_rings_of_changed_cpus(self);
	self->has_resumed = false;
	self->checked_ns = now;
}

void scheduling_stop(struct scheduling *self)
{
	int64_t end_ns = take_records(self);

	FOR_EACH(cpu, self->cpus, self->cpu_slots) {
		int64_t lost = cpu->ring.page ? perf_ring_unreported_loss(&cpu->ring) : 0;

		if (lost)
			switches_add_record(
				&self->switches,
				&(struct sched_record){ RECORD_LOST, cpu->ring.cpu, end_ns,
							.value = (uint64_t)MAX(lost, 1) });
	}
	close_rings(self);
	switches_finish(&self->switches, end_ns);
	update_status(self, end_ns);
}

void scheduling_free(struct scheduling *self)
{
	close_rings(self);
	close_descriptor(&self->guard_fd);
	switches_done(&self->switches);
	free(self->status.missing);
	free(self->records.all);
	free(self->cpus);
	free(self);
}

const struct scheduling_status *scheduling_status(const struct scheduling *self)
{
	return &self->status;
}
