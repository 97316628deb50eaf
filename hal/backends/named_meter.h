// SPDX-License-Identifier: Apache-2.0
/* Meters that cannot be searched for, so that the user names them: "scpi:192.0.2.7,volts=5V". */
#pragma once

#include "hal/meter.h"
#include "hal/units.h"

/* How the `key` of such a meter starts. */
#define NAMED_KEY_PREFIX "named/"

/* One KEY=VALUE that a kind of meter takes. A table ends with a NULL key. */
struct meter_key {
	const char *key, *placeholder, *help;
	/* If set, the value is an amount from `min` to `max` base units. `help` gives the range. */
	enum quantity quantity;
	double min, max;
	/* Optional. Returns NULL, or a message that says how to write the value. */
	const char *(*check)(const char *key, const char *text);
	/* How often it may be given. 0 means once. */
	size_t max_count;
};

struct named_meter;

struct meter_kind {
	/* As in "scpi", "HOST[:PORT]" and a line that says what it is for. */
	const char *name, *placeholder, *help;
	const struct meter_key *keys;
	/* All that follows the colon is the target, commas and quotes included. */
	bool takes_whole_line;
	/* Optional. Checks the target and how the keys combine. Returns NULL or a message. */
	const char *(*check)(const struct named_meter *named);
	/*
	 * Returns a meter with at least one channel, which must not refer to `named`. Or returns
	 * NULL, and sets `problem` to the cause and a fix, on the heap. It may block for seconds,
	 * must not log, and is not called while the same meter is still open.
	 */
	struct meter *(*open)(const struct named_meter *named, char **problem);
};

struct meter_option {
	const struct meter_key *key;
	char *text;
};

/* A zeroed one is empty. */
struct named_meter {
	const struct meter_kind *kind;
	char *target;
	/* The name for its rails, or NULL. */
	char *name;
	struct meter_option *options;
	size_t option_count;
};

/* These are for a kind of meter. They return NULL or NAN if the key was not given. */
const char *named_meter_text(const struct named_meter *named, const char *key);
double named_meter_amount(const struct named_meter *named, const char *key);
/* For a key that is yes or no: its value, or else `by_default`; and the key's `check`. */
bool named_meter_switch(const struct named_meter *named, const char *key, bool by_default);
const char *named_meter_check_switch(const char *key, const char *text);
/* Calls meter_new(), and gives the meter its path and a thread of its own. `chip` may be NULL. */
void *named_meter_new(const struct named_meter *named, size_t size, const struct meter_ops *ops,
		      const char *chip);

struct named_meter named_meter_copy(const struct named_meter *named);
void named_meter_done(struct named_meter *named);
/* The caller frees these. KIND:TARGET; the meter's `key`; and its `named_id`. */
char *named_meter_path(const struct named_meter *named);
char *named_meter_key(const struct named_meter *named);
char *named_meter_id(const struct named_meter *named);
/* Calls the kind's open(), and names the rails, which may change a channel's id and label. */
struct meter *named_meter_open(const struct named_meter *named, char **problem);
