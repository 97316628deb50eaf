// SPDX-License-Identifier: Apache-2.0
/* A meter is one device that measures rails, one on each of its channels. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "hal/device.h"

/* Best first. */
enum method {
	METHOD_COUNTER,
	METHOD_POWER,
	METHOD_VOLTAGE_CURRENT,
};

/* What a channel measures, as far as its driver tells. It decides what a total may add. */
enum scope {
	/* The driver is not known, so the channel may measure anything. */
	SCOPE_UNKNOWN,
	/* Whichever rail the board's designer wired a shunt monitor or regulator to. */
	SCOPE_BOARD,
	/* One part, by its own meter: a CPU, a GPU, memory. */
	SCOPE_COMPONENT,
	/* A power supply, battery or charger. The machine may have others. */
	SCOPE_SUPPLY,
	/* The whole machine. */
	SCOPE_SYSTEM,
};

struct reading {
	/* Cumulative microjoules from a counter, else nanowatts. Negative is reverse flow. */
	int64_t value;
	/* The hardware's own stamp on CLOCK_BOOTTIME, or 0. */
	int64_t time_ns;
	/* Changes when a counter is known to have started again. */
	int64_t epoch;
	/* The driver keeps this total itself, in 64 bits, so it is never a torn register. */
	bool trusted;
	/* A channel that normally gives power gave a counter's value, which may run backwards. */
	bool cumulative;
};

/* Rounds `value` into a new reading. Returns -METER_GARBAGE if it is NAN or does not fit. */
static inline int reading_set(struct reading *reading, double value)
{
	if (!(fabs(value) < 9e18))
		return -METER_GARBAGE;
	*reading = (struct reading){ .value = (int64_t)(value + copysign(0.5, value)) };
	return 0;
}

/* What lies behind a rail's power. Each is NAN if unknown. */
struct volts_amps {
	float volts, amps;
};

#define NO_VOLTS_AMPS ((struct volts_amps){ NAN, NAN })

/* All strings but `id` may be NULL. */
struct channel {
	/* Unique within the meter, and the same at every boot: "power1". */
	const char *id;
	const char *label;
	/* A string constant that names the rail where the label misleads. The label still matches.
	 */
	const char *better_label;
	const char *subsystem;
	/* What it measures, in words that other channels and meters use too: "cpu/package-0". */
	const char *role;
	/* The role of the channel whose energy contains this one's. */
	const char *within;
	enum scope scope;
	/* What it measures, for people: "one core of the package, not all of them". */
	const char *measures;
	enum method method;
	/* Each value is a mean over this time, if that is longer than the meter's update period. */
	int64_t average_ns;
	/* The smallest move of a counter, or 0 if unknown. */
	double step_uj;
	/* The value at which a counter returns to zero, or 0 if unknown. */
	int64_t wrap_uj;
	/* The shunt that the driver assumes, or 0 if it does not say. */
	double shunt_ohms;
	/* A counter that runs backwards under reverse flow. */
	bool bipolar;
	/* A counter of a part that switches itself off, so standing still is no fault. */
	bool powers_down;
	/* It probably shares energy with other rails, in a way that `within` cannot say. */
	bool may_overlap;
};

/* A chip's averaging and timing settings. */
struct meter_settings {
	/* Attribute names, each NULL if the driver lacks that setting. */
	const char *averaging, *conversions[2], *frequency;
	/* The `averaging` attribute holds the number of averaged conversions times this. */
	double averaging_step;
	/* Compute the period from the conversion times, since `frequency` is rounded. */
	bool period_from_conversions;
	/* The values at discovery, or 0 if the driver lacks that setting. */
	double averaging_found, conversion_found_s;
};

struct meter;

/* One thread at a time calls these. They may block, but never allocate or log. */
struct meter_ops {
	/* Optional. Comes once a tick, before the reads, and an error stands for all of them. */
	int (*refresh)(struct meter *meter, int64_t now_ns);
	int (*read)(struct meter *meter, size_t channel, int64_t now_ns, struct reading *reading);
	/* Optional. Releases what the backend added to the struct that starts with the meter. */
	void (*done)(struct meter *meter);
	/* Optional. Comes right after a channel's read. Its first call may open attributes. */
	struct volts_amps (*read_volts_amps)(struct meter *meter, size_t channel, int64_t now_ns);
};

struct meter {
	const struct meter_ops *ops;
	const char *backend;
	char *chip;
	/* Where the chip sits, the same at every boot: "1-0040". NULL if unknown. */
	char *address;
	/* Where to look at it today. */
	char *path;
	/* Meters on one bus take turns. NULL if it is on none that we know. */
	char *bus;
	/* Tells it from every other meter, and survives a replug. */
	char *key;
	/* How often it has a new value, or 0 if unknown. */
	int64_t update_ns;
	/* How finely it stamps its readings, if it does. */
	int64_t stamp_step_ns;
	/* Of the link to a remote one, when it was found. */
	int64_t round_trip_ns;
	bool simulated, remote;
	/* A read may set this to a string constant, for the main loop to log and put in traces. */
	const char *_Atomic warning;
	/* The user's gain for its first channel, or 0. A meter that corrects itself allows for it.
	 */
	_Atomic float gain;
	struct channel *channels;
	size_t channel_count;
	/* NULL for a simulated meter. */
	struct controls *controls;
	struct meter_settings settings;
	/* NULL if it can only be polled. */
	struct buffer *buffer;
	/* Owns the strings and the buffer. */
	struct pool pool;
};

/* Allocates `size` bytes, for a backend's struct that starts with the meter. */
void *meter_new(size_t size, const struct meter_ops *ops, const char *backend,
		const struct device *device);
void meter_free(struct meter *meter);
/* A copy that lives as long as the meter. NULL stays NULL. */
const char *meter_keep(struct meter *meter, const char *text);
/* Copies the channel and its strings. */
void meter_add_channel(struct meter *meter, const struct channel *channel);
bool meter_has_role(const struct meter *meter, const char *role);

const char *method_name(enum method method);
const char *scope_name(enum scope scope);
