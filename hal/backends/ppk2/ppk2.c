// SPDX-License-Identifier: Apache-2.0
/* Nordic's Power Profiler Kit II, which sends 100,000 currents a second over a USB serial port. */
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "hal/backends/backends.h"
#include "hal/backends/named_meter.h"
#include "hal/backends/ppk2/ppk2_port.h"
#include "hal/limits.h"

/* Allows for the meter's own buffer and for USB. Less loss than this may go unnoticed at first. */
#define LATENCY_NS (4 * NS_PER_MS)
#define TIMEOUT_NS NS_PER_S
/* The least current that it measures, and how long that must last to suggest an open circuit. */
#define LEAST_AMPS 200e-9
#define IDLE_SAMPLES 20000

/* What to do with the output that feeds the measured device. */
enum power {
	POWER_UNTOUCHED,
	POWER_ON,
	POWER_KEEP,
};

struct ppk2 {
	struct buffer buffer;
	const char *path;
	enum ppk2_mode mode;
	enum power power;
	double volts;
	bool filters_spikes;
	/* While `is_changed`, the settings to restore. They outlast a lost connection. */
	bool is_changed;
	double found_mode, found_millivolts;
	/* It was unplugged since the last start, so its path may now be another device's. */
	bool was_unplugged;
	/* The sum and the number of the first samples. */
	double first_nw;
	size_t first_count;
	struct ppk2_decoder decoder;
};

static int fail(struct buffer *buffer, int error)
{
	((struct ppk2 *)buffer)->was_unplugged |= error == -METER_GONE;
	return buffer_report(buffer, error, "%s", ppk2_port_explain(error));
}

static int start(struct buffer *buffer, const struct buffer_request *request, struct undo_log *undo)
{
	struct ppk2 *self = (struct ppk2 *)buffer;
	const struct ppk2_metadata *metadata = &self->decoder.metadata;

	self->decoder = (struct ppk2_decoder){ .volts = self->volts,
					       .filters_spikes = self->filters_spikes };
	self->first_nw = 0;
	self->first_count = 0;

	int fd = ppk2_port_open(self->path, &self->decoder.metadata);

	buffer->run = (struct buffer_run){ PPK2_PERIOD_NS,	     PPK2_BATCH,
					   .stamps = STAMPS_COUNTED, .fd = fd,
					   .latency_ns = LATENCY_NS, .timeout_ns = TIMEOUT_NS };
	if (fd < 0)
		return fail(buffer, fd);
	self->was_unplugged = false;
	if (!self->is_changed) {
		self->found_mode = metadata->mode;
		self->found_millivolts = metadata->millivolts;
		self->is_changed = true;
	}
	if (metadata->uncalibrated)
		buffer_report(buffer, 0,
			      "its calibration is incomplete, so nominal resistances are "
			      "used and the current may be off by tens of percent; check it on a "
			      "known load");

	int error = ppk2_port_set_mode(fd, self->mode, (unsigned)lround(self->volts * 1000));

	if (!error && self->power != POWER_UNTOUCHED)
		error = ppk2_port_set_output(fd, true);
	buffer->run.opened_ns = now_ns();
	error = error ?: ppk2_port_set_sampling(fd, true);
	return error ? fail(buffer, error) : 0;
}

/* Warns if no current flows at first, since the meter does not report that its output is off. */
static void check_for_current(struct ppk2 *self, const int64_t *values, size_t count)
{
	if (self->power != POWER_UNTOUCHED || self->first_count >= IDLE_SAMPLES)
		return;
	FOR_EACH(value, values, count)
		self->first_nw += (double)*value;
	self->first_count += count;
	if (self->first_count >= IDLE_SAMPLES &&
	    self->first_nw * 1e-9 / (double)self->first_count < LEAST_AMPS * self->volts)
		buffer_report(&self->buffer, 0,
			      "no current flows, so its output may be off; add "
			      "power=on to connect VIN to VOUT while it records");
}

static ssize_t fetch(struct buffer *buffer, const struct scans *scans)
{
	struct ppk2 *self = (struct ppk2 *)buffer;
	struct ppk2_decoder *decoder = &self->decoder;
	ssize_t size;

	do {
		size = ppk2_port_read(buffer->run.fd, decoder->bytes + decoder->size,
				      sizeof(decoder->bytes) - decoder->size);
		decoder->size += size > 0 ? (size_t)size : 0;
	} while (size > 0 && decoder->size < sizeof(decoder->bytes));

	/* After the last samples, the next call gets the error again. */
	ssize_t count = ppk2_decode(decoder, scans) ?: MIN(size, 0);

	if (count < 0)
		return fail(buffer, (int)count);
	check_for_current(self, scans->values, (size_t)count);
	return count;
}

static int restore(const struct ppk2 *self, int fd)
{
	bool is_known = (self->found_mode == PPK2_AMMETER || self->found_mode == PPK2_SOURCE) &&
			self->found_millivolts >= PPK2_MIN_MILLIVOLTS &&
			self->found_millivolts <= PPK2_MAX_MILLIVOLTS;
	int error = self->power == POWER_ON ? ppk2_port_set_output(fd, false) : 0;

	if (error || !is_known || self->power == POWER_KEEP)
		return error;
	return ppk2_port_set_mode(fd, (enum ppk2_mode)self->found_mode,
				  (unsigned)self->found_millivolts);
}

/* This leaves the output on, so that a fault of the link does not restart the measured device. */
static void stop(struct buffer *buffer, struct undo_log *undo)
{
	if (buffer->run.fd < 0)
		return;
	ppk2_port_set_sampling(buffer->run.fd, false);
	ppk2_port_close(buffer->run.fd);
	buffer->run.fd = -1;
}

static void release(struct buffer *buffer)
{
	struct ppk2 *self = (struct ppk2 *)buffer;
	struct ppk2_metadata metadata;

	if (!self->is_changed)
		return;

	/* A meter that sends nothing may still obey, so it need not identify itself. */
	int fd = buffer->run.fd >= 0
			 ? buffer->run.fd
			 : ppk2_port_open(self->path, self->was_unplugged ? &metadata : NULL);

	if (fd < 0)
		return;
	ppk2_port_set_sampling(fd, false);
	self->is_changed = restore(self, fd) != 0;
	ppk2_port_close(fd);
	buffer->run.fd = -1;
}

/* If any input is named, the others are ignored. */
static void name_inputs(struct buffer *buffer, const struct named_meter *named)
{
	static const char *const keys[] = { "d0", "d1", "d2", "d3", "d4", "d5", "d6", "d7" };
	static const char *const pins[] = { "D0", "D1", "D2", "D3", "D4", "D5", "D6", "D7" };

	for (size_t i = 0; i < MAX_LOGIC_INPUTS; i++)
		buffer->input_names[i] =
			meter_strdup(buffer->meter, named_meter_text(named, keys[i]));
	if (!buffer_has_inputs(buffer) && named_meter_switch(named, "inputs", true))
		memcpy(buffer->input_names, pins, sizeof(pins));
}

static struct meter *open_meter(const struct named_meter *named, char **problem)
{
	static const struct meter_ops meter_ops = {};
	static const struct buffer_ops ops = { start, fetch, NULL, stop, release };
	int fd = ppk2_port_open(named->target, &(struct ppk2_metadata){});

	if (fd < 0) {
		*problem = xstrdup(ppk2_port_explain(fd));
		return NULL;
	}
	ppk2_port_close(fd);

	struct meter *meter = named_meter_new(named, sizeof(*meter), &meter_ops, "ppk2");
	struct ppk2 *self = buffer_new(sizeof(*self), &ops, meter);
	bool is_source = named_meter_text(named, "source");
	const char *power = named_meter_text(named, "power");

	self->path = meter_strdup(meter, named->target);
	self->mode = is_source ? PPK2_SOURCE : PPK2_AMMETER;
	self->volts = named_meter_amount(named, is_source ? "source" : "volts");
	self->power = !power && !is_source		       ? POWER_UNTOUCHED
		      : power && text_is_one_of(power, "keep") ? POWER_KEEP
							       : POWER_ON;
	self->filters_spikes = named_meter_switch(named, "spike_filter", true);
	self->buffer.silence_hint = "check its cable, or switch it off and on";
	name_inputs(&self->buffer, named);
	meter->buffer = &self->buffer;
	meter->update_ns = PPK2_PERIOD_NS;
	meter_add_channel(
		meter,
		&(struct channel){ .id = "power",
				   .label = "ppk2",
				   .scope = SCOPE_BOARD,
				   .measures = is_source ? "the device that it supplies"
							 : "its current, times the stated voltage",
				   .method = METHOD_VOLTAGE_CURRENT });
	return meter;
}

static const char *check(const struct named_meter *named)
{
	bool is_source = named_meter_text(named, "source");

	if (is_source == !named_meter_text(named, "volts"))
		return NULL;
	return is_source ? "give either volts or source, not both"
			 : "a PPK2 measures no voltage; add volts=3V to state the supply's, or "
			   "source=3V to have the PPK2 supply it";
}

static const char *check_power(const char *key, const char *text)
{
	return text_is_one_of(text, "on keep") ? NULL : "write on or keep";
}

static const char *check_name(const char *key, const char *text)
{
	bool is_valid = *text && strlen(text) <= MAX_NAME_BYTES && text_is_utf8(text) &&
			!strpbrk(text, "\t\r\n");

	return is_valid ? NULL : "write one line of UTF-8, with no tab and at most 200 bytes";
}

#define VOLTS_RANGE QUANTITY_VOLTAGE, PPK2_MIN_MILLIVOLTS / 1e3, PPK2_MAX_MILLIVOLTS / 1e3
#define INPUT_KEY(n)                                                                          \
	{                                                                                     \
		"d" #n, "NAME", "The name of the regions in which the input D" #n " is high", \
			.check = check_name                                                   \
	}

static const struct meter_key keys[] = {
	{ "volts", "VOLTS", "Be an ammeter in a supply of this voltage, from 0.8V to 5V",
	  VOLTS_RANGE },
	{ "source", "VOLTS", "Supply the device with this voltage, from 0.8V to 5V", VOLTS_RANGE },
	{ "power", "on|keep",
	  "Switch the output on while recording, as source does, or also keep it on afterwards",
	  .check = check_power },
	{ "spike_filter", "yes|no",
	  "Smooth the samples after a change of range. The default is yes",
	  .check = named_meter_check_switch },
	{ "inputs", "yes|no",
	  "If no logic input is named, record all as D0 to D7. The default is yes",
	  .check = named_meter_check_switch },
	INPUT_KEY(0),
	INPUT_KEY(1),
	INPUT_KEY(2),
	INPUT_KEY(3),
	INPUT_KEY(4),
	INPUT_KEY(5),
	INPUT_KEY(6),
	INPUT_KEY(7),
	{},
};

static const struct meter_kind kind = {
	"ppk2", "DEVICE",	"A Nordic Power Profiler Kit II on that serial port",
	keys,	.check = check, .open = open_meter
};

const struct backend ppk2_backend = { .kind = &kind };
