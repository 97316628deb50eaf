// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/attribute/usage.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"

struct cpu_use {
	bool is_fed;
	uint32_t key;
	/* Its time up to here has been counted. */
	int64_t since_ns;
};

/* In the spool, it is followed by `key_count` times struct cpu_time. */
struct record {
	struct window window;
	double unknown_s;
	size_t key_count;
};

void time_sums_add(struct time_sums *sums, size_t id, double seconds)
{
	if (id >= sums->id_count) {
		size_t count = 2 * id + 1;

		sums->indexes = xreallocarray(sums->indexes, count, sizeof(*sums->indexes));
		memset(sums->indexes + sums->id_count, 0,
		       (count - sums->id_count) * sizeof(*sums->indexes));
		sums->id_count = count;
	}

	uint32_t *index = &sums->indexes[id];

	if (*index < sums->count && sums->all[*index].id == id) {
		sums->all[*index].seconds += seconds;
	} else {
		*index = (uint32_t)sums->count;
		PUSH(sums->all, sums->count, sums->capacity) = (struct cpu_time){ id, seconds };
	}
}

void time_sums_done(struct time_sums *sums)
{
	free(sums->all);
	free(sums->indexes);
}

void window_usage_done(struct window_usage *usage)
{
	time_sums_done(&usage->keys);
	time_sums_done(&usage->rows);
}

static void open_next_window(struct usage *usage)
{
	struct window_usage *open = &usage->open;

	open->keys.count = 0;
	open->unknown_s = 0;
	if (!spool_read(usage->windows, &open->window, sizeof(open->window)))
		open->window.start_ns = open->window.end_ns = NEVER;
}

void usage_init(struct usage *usage, struct spool *windows, const bool *feeds, uint32_t cpu_limit)
{
	*usage = (struct usage){ windows, .cpus = xcalloc(cpu_limit, sizeof(struct cpu_use)),
				 .cpu_limit = cpu_limit };
	for (uint32_t cpu = 0; cpu < cpu_limit; cpu++) {
		usage->cpus[cpu] =
			(struct cpu_use){ feeds[cpu], feeds[cpu] ? KEY_UNKNOWN : KEY_IDLE };
		usage->cpu_count += feeds[cpu];
	}
	open_next_window(usage);
}

void usage_done(struct usage *usage)
{
	spool_done(&usage->spool);
	window_usage_done(&usage->open);
	free(usage->cpus);
}

static void count_time_until(struct window_usage *open, struct cpu_use *cpu, int64_t time_ns)
{
	int64_t ns = time_ns - MAX(cpu->since_ns, open->window.start_ns);

	cpu->since_ns = time_ns;
	if (ns <= 0 || cpu->key == KEY_IDLE || open->window.kind == WINDOW_SUSPEND)
		return;
	if (cpu->key == KEY_UNKNOWN)
		open->unknown_s += seconds_from_ns(ns);
	else
		time_sums_add(&open->keys, cpu->key, seconds_from_ns(ns));
}

static void close_windows_before(struct usage *usage, int64_t time_ns)
{
	for (struct window_usage *open = &usage->open; open->window.end_ns < time_ns;
	     open_next_window(usage)) {
		FOR_EACH(cpu, usage->cpus, usage->cpu_limit)
			count_time_until(open, cpu, open->window.end_ns);
		spool_write(&usage->spool,
			    &(struct record){ open->window, open->unknown_s, open->keys.count },
			    sizeof(struct record));
		if (open->keys.count)
			spool_write(&usage->spool, open->keys.all,
				    open->keys.count * sizeof(struct cpu_time));
	}
}

void usage_switch(struct usage *usage, int64_t time_ns, uint32_t cpu, uint32_t key)
{
	if (!usage->cpus[cpu].is_fed)
		return;
	close_windows_before(usage, time_ns);
	count_time_until(&usage->open, &usage->cpus[cpu], time_ns);
	usage->cpus[cpu].key = key;
}

void usage_rewind(struct usage *usage)
{
	close_windows_before(usage, NEVER);
	spool_rewind(&usage->spool);
}

bool usage_read(struct usage *usage, struct window_usage *next)
{
	struct record record = {};
	struct cpu_time key;
	bool found = spool_read(&usage->spool, &record, sizeof(record));

	next->window = record.window;
	next->unknown_s = record.unknown_s;
	next->busy_s = 0;
	next->keys.count = next->rows.count = 0;
	for (size_t i = 0; i < record.key_count && spool_read(&usage->spool, &key, sizeof(key));
	     i++) {
		PUSH(next->keys.all, next->keys.count, next->keys.capacity) = key;
		time_sums_add(&next->rows, usage->row_of_key[key.id], key.seconds);
		next->busy_s += key.seconds;
	}
	return found;
}
