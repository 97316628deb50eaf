// SPDX-License-Identifier: Apache-2.0
#include "agent/system/perf_ring.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/clock.h"

#define PROBE_DELAY_NS NS_PER_MS
/* PERF_FORMAT_LOST, which headers before Linux 6.0 lack. */
#define FORMAT_LOST (1 << 4)
/* The longest record has a cgroup's path. */
#define MAX_RECORD_SIZE (PATH_MAX + 64)

/* Who was running, and when. It starts a sample, and ends every other record. */
struct sample_id {
	int32_t pid, tid;
	uint64_t time;
};

/* What follows the header, in the types of record that we ask for. */
union record_body {
	struct {
		struct sample_id id;
		uint64_t cgroup;
	} sample;
	struct {
		int32_t pid, tid;
	} subject;
	struct {
		int32_t pid, ppid, tid;
	} task;
	struct {
		uint64_t id, count;
	} lost;
	uint64_t cgroup;
	char bytes[MAX_RECORD_SIZE];
};

struct event_counts {
	uint64_t value, time_enabled, lost;
};

static int open_event(struct perf_event_attr *attr, pid_t pid, int cpu)
{
	attr->type = PERF_TYPE_SOFTWARE;
	attr->size = sizeof(*attr);

	long fd = syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : (int)fd;
}

/* Events that share a ring need the same clock and layout. */
static struct perf_event_attr shared_attributes(const struct perf_ring_setup *setup)
{
	return (struct perf_event_attr){
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       (setup->with_cgroups ? PERF_SAMPLE_CGROUP : 0),
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_BOOTTIME,
		.disabled = true,
	};
}

static int open_switch_event(const struct perf_ring *ring)
{
	const struct perf_ring_setup *setup = ring->setup;
	struct perf_event_attr attr = shared_attributes(setup);

	/* Only a sample can have a cgroup. Neither event needs a timer, so no CPU is woken. */
	attr.config = setup->with_cgroups ? PERF_COUNT_SW_CONTEXT_SWITCHES : PERF_COUNT_SW_DUMMY;
	attr.sample_period = 1;
	attr.cgroup = setup->with_cgroups;
	attr.context_switch = attr.task = attr.comm = attr.comm_exec = true;
	attr.inherit = attr.enable_on_exec = attr.exclude_kernel = setup->only_children;
	attr.watermark = true;
	attr.wakeup_watermark = (uint32_t)(setup->size / 4);
	attr.read_format =
		PERF_FORMAT_TOTAL_TIME_ENABLED | (setup->with_lost_count ? FORMAT_LOST : 0);
	return open_event(&attr, setup->only_children ? 0 : -1, (int)ring->cpu);
}

/* Takes a single sample of the CPU's clock, which says who is running. */
static int start_probe(struct perf_ring *ring)
{
	struct perf_event_attr attr = shared_attributes(ring->setup);

	attr.config = PERF_COUNT_SW_CPU_CLOCK;
	attr.sample_period = PROBE_DELAY_NS;
	ring->probe_fd = open_event(&attr, -1, (int)ring->cpu);
	if (ring->probe_fd < 0)
		return ring->probe_fd;
	return ioctl(ring->probe_fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0 ||
			       ioctl(ring->probe_fd, PERF_EVENT_IOC_REFRESH, 1) < 0
		       ? -errno
		       : 0;
}

static size_t mapped_size(const struct perf_ring *ring)
{
	return (size_t)getpagesize() + ring->setup->size;
}

int perf_ring_open(struct perf_ring *ring, const struct perf_ring_setup *setup, uint32_t cpu)
{
	*ring = (struct perf_ring){ setup, cpu, .probe_fd = -1 };
	ring->fd = open_switch_event(ring);
	if (ring->fd < 0)
		return ring->fd;

	void *map = mmap(NULL, mapped_size(ring), PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);

	if (map == MAP_FAILED) {
		close_descriptor(&ring->fd);
		return -ENOMEM;
	}
	ring->page = map;
	if (setup->only_children)
		return 0;

	int error = ioctl(ring->fd, PERF_EVENT_IOC_ENABLE, 0) < 0 ? -errno : start_probe(ring);

	if (error)
		perf_ring_close(ring);
	return error;
}

void perf_ring_close(struct perf_ring *ring)
{
	if (!ring->page)
		return;
	munmap(ring->page, mapped_size(ring));
	close_descriptor(&ring->probe_fd);
	close_descriptor(&ring->fd);
	ring->page = NULL;
}

static void copy_from_ring(const struct perf_ring *ring, uint64_t position, void *to, size_t size)
{
	const char *data = (const char *)ring->page + getpagesize();
	size_t start = (size_t)position % ring->setup->size;
	size_t first = MIN(size, ring->setup->size - start);

	memcpy(to, data + start, first);
	memcpy((char *)to + first, data, size - first);
}

/* In both kinds of record that have text, it follows 8 bytes. */
static char *copy_text(const union record_body *body, size_t size)
{
	return xasprintf("%.*s", (int)MAX(size, 8) - 8, body->bytes + 8);
}

static void convert_body(struct sched_record *record, const struct perf_event_header *header,
			 const union record_body *body, size_t size)
{
	bool is_out = header->misc & PERF_RECORD_MISC_SWITCH_OUT;

	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		record->value = size >= sizeof(body->sample) ? body->sample.cgroup : 0;
		break;
	case PERF_RECORD_SWITCH_CPU_WIDE:
		record->subject_pid = body->subject.pid;
		record->subject_tid = body->subject.tid;
		/* fall through */
	case PERF_RECORD_SWITCH:
		record->type = is_out ? RECORD_SWITCH_OUT : RECORD_SWITCH_IN;
		record->is_preempted = header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		record->type = header->type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
		record->subject_pid = body->task.pid;
		record->subject_tid = body->task.tid;
		break;
	case PERF_RECORD_COMM:
		record->type =
			header->misc & PERF_RECORD_MISC_COMM_EXEC ? RECORD_EXEC : RECORD_RENAME;
		record->subject_pid = body->subject.pid;
		record->subject_tid = body->subject.tid;
		record->text = copy_text(body, size);
		break;
	case PERF_RECORD_CGROUP:
		record->type = RECORD_NEW_CGROUP;
		record->value = body->cgroup;
		record->text = copy_text(body, size);
		break;
	case PERF_RECORD_LOST:
		record->type = RECORD_LOST;
		record->value = body->lost.count;
		break;
	default:
		break;
	}
}

/* Returns where the records end. A 32-bit kernel's position wraps, so only the distance counts. */
static uint64_t read_head(const struct perf_ring *ring)
{
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);

	return ring->page->data_tail + (uint32_t)(head - ring->page->data_tail);
}

void perf_ring_read(struct perf_ring *ring, int64_t until_ns, struct sched_records *records)
{
	uint64_t head = read_head(ring), first = ring->page->data_tail, tail = first;
	struct perf_event_header header;
	union record_body body;
	struct sample_id id;

	for (; tail < head; tail += header.size) {
		copy_from_ring(ring, tail, &header, sizeof(header));

		size_t size = MIN(header.size - sizeof(header), sizeof(body));
		size_t id_at = header.type == PERF_RECORD_SAMPLE ? sizeof(header)
								 : header.size - sizeof(id);

		copy_from_ring(ring, tail + id_at, &id, sizeof(id));

		struct sched_record record = {
			RECORD_RUNNING, ring->cpu, (int64_t)id.time + ring->setup->offset_ns,
			id.pid,		id.tid,	   .order = records->count
		};

		if (record.time_ns > until_ns)
			break;
		copy_from_ring(ring, tail + sizeof(header), &body, size);
		convert_body(&record, &header, &body, size);
		ring->lost += record.type == RECORD_LOST ? record.value : 0;
		PUSH(records->all, records->count, records->capacity) = record;
	}
	__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_SEQ_CST);
	head = read_head(ring);
	if (head - first > ring->setup->size - MAX_RECORD_SIZE)
		ring->full_at = head;
	if (tail > first)
		close_descriptor(&ring->probe_fd);
}

static struct event_counts read_counts(const struct perf_ring *ring)
{
	struct event_counts counts;

	return read(ring->fd, memset(&counts, 0, sizeof(counts)), sizeof(counts)) > 0
		       ? counts
		       : (struct event_counts){};
}

int64_t perf_ring_unreported_loss(const struct perf_ring *ring)
{
	if (!ring->full_at || ring->page->data_tail > ring->full_at)
		return 0;
	return ring->setup->with_lost_count ? MAX((int64_t)(read_counts(ring).lost - ring->lost), 0)
					    : -1;
}

bool perf_ring_has_stopped(const struct perf_ring *ring)
{
	uint64_t before = read_counts(ring).time_enabled;

	return read_counts(ring).time_enabled == before;
}

/*
 * If a child has copies of all our events, the kernel may swap the two sets at a context switch.
 * The child's exec would then use up our `enable_on_exec`. An event that is not inherited stops it.
 */
int perf_keep_events_from_children(void)
{
	struct perf_event_attr attr = { .config = PERF_COUNT_SW_DUMMY,
					.disabled = true,
					.exclude_kernel = true };

	return open_event(&attr, 0, -1);
}
