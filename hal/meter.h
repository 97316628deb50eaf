// SPDX-License-Identifier: Apache-2.0
/* A meter is one device that measures rails, one on each of its channels. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "hal/device.h"

/* How a rail's energy is obtained, most accurate first. */
enum method {
	METHOD_COUNTER,
	METHOD_POWER,
	METHOD_VOLTAGE_CURRENT,
};

/* What kind of load a channel measures. This decides which rails a total may add up. */
enum scope {
	/* The driver is not known, so the channel may measure anything. */
	SCOPE_UNKNOWN,
	/* Whichever rail the board's designer wired a shunt monitor or regulator to. */
	SCOPE_BOARD,
	/* One part that has a built-in meter: a CPU, a GPU, memory. */
	SCOPE_COMPONENT,
	/* A power supply, battery or charger. The machine may have others. */
	SCOPE_SUPPLY,
	/* The whole machine. */
	SCOPE_SYSTEM,
};

struct reading {
	/* Cumulative microjoules from a counter, else nanowatts. Negative is reverse flow. */
	int64_t value;
	/* The hardware's own timestamp on CLOCK_BOOTTIME, or 0. */
	int64_t time_ns;
	/* Any number that changes when the counter is known to have restarted. */
	int64_t epoch;
	/* The driver keeps this total in software, so it is never a half-updated register. */
	bool trusted;
	/* `value` is a counter, which may fall, although this channel normally returns power. */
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

/* A rail's voltage and current. Each is NAN if unknown. */
struct volts_amps {
	float volts, amps;
};

#define NO_VOLTS_AMPS ((struct volts_amps){ NAN, NAN })

/* One rail that a meter measures. All strings except `id` may be NULL. */
struct channel {
	/* Unique within the meter, and the same at every boot: "power1". */
	const char *id;
	const char *label;
	/* A string constant to name the rail by, if the label misleads. Patterns match both. */
	const char *better_label;
	const char *subsystem;
	/* An id for the load, shared by all meters that measure it: "rapl/package-0". */
	const char *role;
	/* The `role` of the parent channel, whose energy includes this one's. */
	const char *within;
	enum scope scope;
	/* A description for people: "one core of the package, not all of them". */
	const char *measures;
	/* A string constant with the loads that this meter's rails all miss, for the total. */
	const char *excludes;
	enum method method;
	/* Each value is a mean over this time, if that is longer than the meter's update period. */
	int64_t average_ns;
	/* The smallest increment of a counter, or 0 if unknown. */
	double step_uj;
	/* The value at which a counter returns to zero, or 0 if unknown. */
	int64_t wrap_uj;
	/* The shunt resistance that the driver assumes, or 0 if unknown. */
	double shunt_ohms;
	/* A counter that runs backwards under reverse flow. */
	bool bipolar;
	/* The part switches itself off, so it is normal for its counter to stop. */
	bool powers_down;
	/* The rail probably shares energy with others, in a way that `within` cannot express. */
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
	/* The values before railtrace changed them, or 0 if the driver lacks that setting. */
	double original_averaging, original_conversion_s;
};

/* What a battery's fuel gauge has shown. A read updates it, and any thread may look at it. */
struct fuel_gauge_state {
	/* The net energy drawn so far, and the smallest change, which is at least one step. */
	_Atomic int64_t drawn_uj, step_uj;
	/* 0 until the gauge is read. It changes when the gauge is recalibrated. */
	_Atomic int64_t epoch;
};

struct meter;

/* Only one thread at a time calls these. They may block, but must not allocate or log. */
struct meter_ops {
	/* Optional. Called before each round of reads. If it fails, all those reads fail. */
	int (*refresh)(struct meter *meter, int64_t now_ns);
	/* NULL for a meter that only pushes its readings, through its buffer. */
	int (*read)(struct meter *meter, size_t channel, int64_t now_ns, struct reading *reading);
	/* Optional. Frees the backend's own fields. */
	void (*done)(struct meter *meter);
	/* Optional. Called right after read(). The first call may open attributes. */
	struct volts_amps (*read_volts_amps)(struct meter *meter, size_t channel, int64_t now_ns);
	/* Optional. Called when no rail is wanted, to close what a later read can open again. */
	void (*idle)(struct meter *meter);
};

/* How much of a meter's `read_state` is prefetched. */
#define METER_READ_STATE_SIZE 256

struct meter {
	const struct meter_ops *ops;
	/* Optional. The memory that the first channel's read uses, for the sampler to prefetch. */
	const void *read_state;
	const char *backend;
	char *chip;
	/* The chip's bus address, the same at every boot: "1-0040". NULL if unknown. */
	char *address;
	/* Its sysfs path or URI, which may change between boots. */
	char *path;
	/* The I2C or SPI bus or network link, or NULL. One thread reads all meters on a bus. */
	char *bus;
	/* A unique id that stays the same when the meter is unplugged and plugged in again. */
	char *key;
	/* If the user named the meter, a text that holds all its options. Otherwise NULL. */
	char *named_id;
	/* How often the meter has a new value, or 0 if unknown. */
	int64_t update_ns;
	/* The resolution of its timestamps, if its readings have any. */
	int64_t stamp_step_ns;
	/* For a remote meter, the network round-trip time at discovery. */
	int64_t round_trip_ns;
	bool simulated, remote;
	/* This read is for the start or the end of a stream, so it should not be put off. */
	bool point_needed;
	/* When a read last finished opening the device. A sample's time leaves the opening out. */
	int64_t opened_ns;
	/* A read may set this to a string constant, for the main loop to log and put in traces. */
	const char *_Atomic warning;
	/* The configured gain of the first channel, or 0. Backends that fix units need it. */
	_Atomic float gain;
	/* The configuration says that the first channel's current never flows backwards. */
	_Atomic bool unidirectional;
	struct fuel_gauge_state gauge;
	struct channel *channels;
	size_t channel_count;
	/* Access to its attributes. NULL for a simulated meter. */
	struct controls *controls;
	struct meter_settings settings;
	/* How it pushes its readings, or NULL if it can only be polled. */
	struct buffer *buffer;
	/* Owns the strings and the buffer. */
	struct pool pool;
};

static inline bool meter_can_be_polled(const struct meter *meter)
{
	return meter->ops->read;
}

/* Allocates `size` bytes, for a backend's struct that starts with the meter. */
void *meter_new(size_t size, const struct meter_ops *ops, const char *backend,
		const struct device *device);
void meter_free(struct meter *meter);
/* Returns a copy that the meter owns, or NULL if `text` is NULL. */
const char *meter_strdup(struct meter *meter, const char *text);
/* Copies the channel and its strings. */
void meter_add_channel(struct meter *meter, const struct channel *channel);
bool meter_has_role(const struct meter *meter, const char *role);

const char *method_name(enum method method);
const char *scope_name(enum scope scope);
