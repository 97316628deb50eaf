// SPDX-License-Identifier: Apache-2.0
/*
 * A simulated meter that queues its measurements (scans) in a buffer, at whatever rate is asked
 * for. Like a real one, it drops scans when the buffer is full.
 */
#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "hal/backends/backends.h"
#include "hal/backends/scan_format.h"

#define MEAN_W 1.0
#define SWING_W 0.5
#define WAVE_NS (20 * NS_PER_MS)
#define VOLTS 5

struct scan {
	int32_t power_uw, voltage_uv, current_ua;
	int64_t stamp_ns;
};

struct sim_buffer {
	struct packed_buffer packed;
	struct scan *batch;
	int64_t next_ns;
};

static double watts(int64_t time_ns)
{
	return MEAN_W + SWING_W * sin(2 * M_PI * (double)(time_ns % WAVE_NS) / (double)WAVE_NS);
}

static void set_element_format(struct element *element, size_t at, unsigned bytes)
{
	element->at = at;
	element->bytes = bytes;
	element->bits = 8 * bytes;
	element->is_signed = true;
	element->is_big_endian = BYTE_ORDER == BIG_ENDIAN;
}

static int start(struct buffer *buffer, const struct buffer_request *request, struct undo_log *undo)
{
	struct sim_buffer *sim = (struct sim_buffer *)buffer;
	struct scan_format *format = &sim->packed.format;

	buffer->run = (struct buffer_run){ .period_ns = buffer->meter->update_ns,
					   .stamps = STAMPS_LOCAL,
					   .local_clock = CLOCK_BOOTTIME,
					   .opened_ns = now_ns() };
	buffer_run_choose_batch_size(&buffer->run, 0);
	format->scan_size = sizeof(struct scan);
	for (size_t i = 0; i < format->element_count; i++)
		set_element_format(&format->elements[i], i * sizeof(int32_t), sizeof(int32_t));
	set_element_format(&format->stamp, offsetof(struct scan, stamp_ns), sizeof(int64_t));
	sim->batch = xcalloc(buffer->run.batch, sizeof(*sim->batch));
	sim->next_ns = next_multiple_of_period(buffer->run.opened_ns, buffer->run.period_ns);
	return 0;
}

static ssize_t fetch(struct buffer *buffer, const struct scans *scans)
{
	struct sim_buffer *sim = (struct sim_buffer *)buffer;
	const struct buffer_run *run = &buffer->run;
	int64_t oldest_ns = now_ns() - (int64_t)run->queue * run->period_ns;

	sim->next_ns =
		MAX(sim->next_ns, next_multiple_of_period(MAX(oldest_ns, 0), run->period_ns));

	struct timespec full =
		timespec_from_ns(sim->next_ns + (int64_t)(run->batch - 1) * run->period_ns);

	clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &full, NULL);
	FOR_EACH(scan, sim->batch, run->batch) {
		int32_t power_uw = (int32_t)lrint(watts(sim->next_ns) * 1e6);

		*scan = (struct scan){ power_uw, VOLTS * 1000000, power_uw / VOLTS, sim->next_ns };
		sim->next_ns += run->period_ns;
	}
	scan_format_decode(&sim->packed.format, (const uint8_t *)sim->batch, run->batch, scans);
	return (ssize_t)run->batch;
}

static void stop(struct buffer *buffer, struct undo_log *undo)
{
	free(((struct sim_buffer *)buffer)->batch);
}

static int read_once(struct meter *meter, size_t channel, int64_t now, struct reading *reading)
{
	*reading = (struct reading){ .value = llround(watts(now) * 1e9), .time_ns = now };
	return 0;
}

static bool can_scan(void *context, const struct term *term)
{
	return true;
}

static void discover(struct inventory *inventory, const struct sources *sources)
{
	static const struct meter_ops meter_ops = { .read = read_once };
	static const struct buffer_ops ops = { start, fetch, NULL, stop };
	static const struct formula formula = { .terms = { { "power" } },
						.unit = UNIT_MICROWATT,
						.volts = { "voltage" },
						.amps = { "current" },
						.volts_amps_unit = 1e-6 };
	struct device device = { .chip = "sim_buffer", .path = "simulated meter" };

	if (!sources->sim_buffer_hz)
		return;

	struct meter *meter = meter_new(sizeof(*meter), &meter_ops, "sim", &device);

	meter->simulated = true;
	meter->update_ns = llround(1e9 / sources->sim_buffer_hz);
	meter_add_channel(meter, &(struct channel){ .id = "power",
						    .label = "sim.buffered",
						    .subsystem = "simulated",
						    .method = METHOD_POWER });

	struct packed_buffer *packed = buffer_new(sizeof(struct sim_buffer), &ops, meter);

	meter->buffer = &packed->buffer;
	scan_format_plan(&packed->format, meter, &formula, can_scan, NULL);
	inventory_add(inventory, meter);
}

const struct backend sim_buffer_backend = { .discover = discover };
