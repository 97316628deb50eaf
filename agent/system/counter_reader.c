// SPDX-License-Identifier: Apache-2.0
#include "agent/system/counter_reader.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "agent/system/kernel_files.h"
#include "base/clock.h"
#include "base/text.h"
#include "proto/events.h"

#define CPU_FOLDERS "devices/system/cpu/"

struct runtime_pm_device {
	/* `driver` may be NULL. */
	char *path, *driver;
};

double counter_raw_unit(enum counter_kind kind)
{
	static const double units[COUNTER_KIND_COUNT] = {
		[COUNTER_IDLE_TIME] = 1e-6,	 [COUNTER_CPU_FREQUENCY] = 1e3,
		[COUNTER_FREQUENCY_TIME] = 1e-2, [COUNTER_TEMPERATURE] = 1e-3,
		[COUNTER_WAKEUP_TIME] = 1e-3,	 [COUNTER_DEVICE_ACTIVE_TIME] = 1e-3,
	};

	return units[kind] ?: 1;
}

/* Does nothing if the name or the number is missing. */
static void add_value(struct counter_reader *reader, enum counter_kind kind, const char *name,
		      const char *detail, int part, double raw)
{
	if (!name || !isfinite(raw) || (raw < 0 && kind != COUNTER_TEMPERATURE))
		return;
	PUSH(reader->values, reader->count, reader->capacity) = (struct counter_value){
		kind,
		text_to_valid_utf8(name, EVENT_MAX_TEXT),
		detail ? text_to_valid_utf8(detail, EVENT_MAX_TEXT) : NULL,
		part,
		.raw = raw,
	};
}

/* Reads a whole number and moves past it. Returns NAN if there is none. */
static double next_number(char **text)
{
	*text += strspn(*text, " \t\n,");
	return isdigit((unsigned char)**text) ? (double)strtoull(*text, text, 10) : NAN;
}

static int first_number_in(const char *text)
{
	return (int)strtol(text + strcspn(text, "0123456789"), NULL, 10);
}

static void add_numbered_interrupt(struct counter_reader *reader, const char *name, int number,
				   char *counts)
{
	AUTO_FREE char *detail = xasprintf("irq %d", number);
	size_t before = reader->count;
	double sum = next_number(&counts);

	for (double count; !isnan(count = next_number(&counts));)
		sum += count;
	add_value(reader, COUNTER_INTERRUPTS, name, detail, number, sum);
	if (reader->count > before)
		reader->values[before].is_numbered_interrupt = true;
}

static void read_interrupt(void *reader, const char *folder)
{
	AUTO_FREE char *handlers = kernel_file_text("%s/actions", folder);
	AUTO_FREE char *counts = handlers ? kernel_file_text("%s/per_cpu_count", folder) : NULL;

	if (counts)
		add_numbered_interrupt(reader, handlers, first_number_in(path_file_name(folder)),
				       counts);
}

/* The columns are the CPUs that are online, so each is a part of its own. */
static void add_table_row(struct counter_reader *reader, enum counter_kind kind, const char *label,
			  const char *heading, char *counts)
{
	char *words = counts;

	while (!isnan(next_number(&words)))
		;
	text_trim(words);
	for (double count;
	     (heading = strstr(heading, "CPU")) && !isnan(count = next_number(&counts));)
		add_value(reader, kind, *words ? words : label, *words ? label : NULL,
			  first_number_in(heading++), count);
}

/* Without /sys/kernel/irq, the handlers' names are what follows the last wide gap. */
static void add_numbered_row(struct counter_reader *reader, int number, char *row)
{
	const char *name = NULL;

	for (const char *gap = row; (gap = strstr(gap, "  ")); gap++)
		name = gap + 2;
	if (name && *name)
		add_numbered_interrupt(reader, name, number, row);
}

static void read_interrupt_table(struct counter_reader *reader, const char *file,
				 enum counter_kind kind, bool with_numbered)
{
	AUTO_FREE char *table = kernel_file_text("%s/../proc/%s", reader->sysfs, file);
	char *rest = table;
	const char *heading = strsep(&rest, "\n");

	for (char *row; (row = strsep(&rest, "\n"));) {
		const char *label = text_trim(strsep(&row, ":"));

		if (row && !isdigit((unsigned char)*label))
			add_table_row(reader, kind, label, heading, row);
		else if (row && with_numbered)
			add_numbered_row(reader, first_number_in(label), row);
	}
}

static void read_idle_state(void *context, const char *folder)
{
	struct counter_reader *reader = context;
	AUTO_FREE char *name = kernel_file_text("%s/name", folder);
	int cpu = first_number_in(folder + strlen(reader->sysfs));

	add_value(reader, COUNTER_IDLE_TIME, name, path_file_name(folder), cpu,
		  kernel_file_number("%s/time", folder));
	add_value(reader, COUNTER_IDLE_ENTRIES, name, path_file_name(folder), cpu,
		  kernel_file_number("%s/usage", folder));
}

static void read_time_at_frequencies(void *reader, const char *folder)
{
	AUTO_FREE char *table = kernel_file_text("%s/stats/time_in_state", folder);

	for (char *rest = table, *row; (row = strsep(&rest, "\n"));) {
		AUTO_FREE char *name =
			xasprintf("%s %.0f kHz", path_file_name(folder), next_number(&row));

		add_value(reader, COUNTER_FREQUENCY_TIME, name, NULL, 0, next_number(&row));
	}
}

static void read_wakeup_source(void *context, const char *folder)
{
	struct counter_reader *reader = context;
	AUTO_FREE char *name = kernel_file_text("%s/name", folder);
	int number = first_number_in(path_file_name(folder));
	double events = kernel_file_number("%s/event_count", folder);
	double time_ms = kernel_file_number("%s/total_time_ms", folder);

	add_value(reader, COUNTER_WAKEUP_EVENTS, name, NULL, number, events);
	add_value(reader, COUNTER_WAKEUP_TIME, name, NULL, number, time_ms);
	reader->has_wakeup_source = true;
	reader->lacks_wakeup_source |= !name || isnan(events + time_ms);
}

static void read_suspends(void *reader, const char *folder)
{
	add_value(reader, COUNTER_SUSPENDS, "success", NULL, 0,
		  kernel_file_number("%s/success", folder));
	add_value(reader, COUNTER_SUSPENDS, "fail", NULL, 0, kernel_file_number("%s/fail", folder));
}

static void read_cpu_frequency(void *reader, const char *folder)
{
	AUTO_FREE char *cpus = kernel_file_text("%s/affected_cpus", folder);
	AUTO_FREE char *detail = cpus ? xasprintf("CPUs %s", cpus) : NULL;
	double khz = cpus ? kernel_file_number("%s/scaling_cur_freq", folder) : NAN;

	for (char *rest = cpus; rest && !isnan(khz);) {
		double cpu = next_number(&rest);

		if (!(cpu < INT16_MAX))
			break;
		add_value(reader, COUNTER_CPU_FREQUENCY, path_file_name(folder), detail, (int)cpu,
			  khz);
	}
}

static void read_device_frequency(void *reader, const char *folder)
{
	add_value(reader, COUNTER_DEVICE_FREQUENCY, path_file_name(folder), NULL, 0,
		  kernel_file_number("%s/cur_freq", folder));
}

static void read_thermal_zone(void *reader, const char *folder)
{
	AUTO_FREE char *type = kernel_file_text("%s/type", folder);
	AUTO_FREE char *mode = kernel_file_text("%s/mode", folder);

	if (!text_equal(mode, "disabled"))
		add_value(reader, COUNTER_TEMPERATURE, type, path_file_name(folder),
			  first_number_in(path_file_name(folder)),
			  kernel_file_number("%s/temp", folder));
}

static void add_device_if_it_has_runtime_pm(void *context, const char *folder)
{
	struct counter_reader *reader = context;

	if (!text_equal(path_file_name(folder), "power"))
		return;

	AUTO_FREE char *status = kernel_file_text("%s/runtime_status", folder);

	if (!status || text_equal(status, "unsupported"))
		return;

	char *path = xasprintf("%.*s", (int)(strlen(folder) - strlen("/power")), folder);
	AUTO_FREE char *link = xasprintf("%s/driver", path);
	AUTO_FREE char *driver = realpath(link, NULL);

	APPEND(reader->devices, reader->device_count) =
		(struct runtime_pm_device){ path, driver ? xstrdup(path_file_name(driver)) : NULL };
}

static void read_devices(struct counter_reader *reader)
{
	FOR_EACH(device, reader->devices, reader->device_count) {
		const char *name = device->path + strlen(reader->sysfs) + strlen("/devices");

		add_value(reader, COUNTER_DEVICE_ACTIVE_TIME, *name ? name + 1 : NULL,
			  device->driver, 0,
			  kernel_file_number("%s/power/runtime_active_time", device->path));
	}
}

/* The kernel keeps these counts anyway, so reading them wakes no device. */
static void read_cumulative_counters(struct counter_reader *reader)
{
	const char *sysfs = reader->sysfs;

	kernel_folders_match(sysfs, "kernel/irq/[0-9]*", read_interrupt, reader);
	read_interrupt_table(reader, "interrupts", COUNTER_INTERRUPTS, !reader->count);
	read_interrupt_table(reader, "softirqs", COUNTER_SOFT_INTERRUPTS, false);
	kernel_folders_match(sysfs, CPU_FOLDERS "cpu[0-9]*/cpuidle/state*", read_idle_state,
			     reader);
	kernel_folders_match(sysfs, CPU_FOLDERS "cpufreq/policy*", read_time_at_frequencies,
			     reader);
	kernel_folders_match(sysfs, "class/wakeup/*", read_wakeup_source, reader);
	kernel_folders_match(sysfs, "power/suspend_stats", read_suspends, reader);
	read_devices(reader);
}

static void read_gauges(struct counter_reader *reader)
{
	const char *sysfs = reader->sysfs;

	kernel_folders_match(sysfs, CPU_FOLDERS "cpufreq/policy*", read_cpu_frequency, reader);
	kernel_folders_match(sysfs, "class/devfreq/*", read_device_frequency, reader);
	kernel_folders_match(sysfs, "class/thermal/thermal_zone*", read_thermal_zone, reader);
}

static void clear_values(struct counter_reader *reader)
{
	FOR_EACH(value, reader->values, reader->count) {
		free(value->name);
		free(value->detail);
	}
	reader->count = 0;
	reader->has_wakeup_source = reader->lacks_wakeup_source = false;
}

void counter_reader_read(struct counter_reader *reader)
{
	if (!reader->time_ns) {
		AUTO_FREE char *devices = xasprintf("%s/devices", reader->sysfs);

		kernel_folders_walk(devices, add_device_if_it_has_runtime_pm, reader);
	}

	int64_t start_ns = now_ns(), start_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	clear_values(reader);
	read_cumulative_counters(reader);
	/* The gauges may be slow, and must not spoil the time that rates are computed from. */
	reader->time_ns = (start_ns + now_ns()) / 2;
	read_gauges(reader);
	reader->cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns;
}

struct counter_reader *counter_reader_new(const char *sysfs)
{
	struct counter_reader *reader = xcalloc(1, sizeof(*reader));

	reader->sysfs = xstrdup(sysfs);
	return reader;
}

void counter_reader_free(struct counter_reader *reader)
{
	if (!reader)
		return;
	clear_values(reader);
	FOR_EACH(device, reader->devices, reader->device_count) {
		free(device->path);
		free(device->driver);
	}
	free(reader->devices);
	free(reader->values);
	free(reader->sysfs);
	free(reader);
}
