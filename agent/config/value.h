// SPDX-License-Identifier: Apache-2.0
/* Parsers for the values of flags, configuration keys and session options. */
#pragma once

/* The voltage of a [pair]: either a channel's name or a fixed value. */
struct voltage_choice {
	char *channel;
	double fixed_volts;
};

/*
 * Returns NULL on success, or a message that says how to write the value. `value` changes only on
 * success. The comments below say what `value` must point to.
 */
typedef const char *value_parser(const char *text, void *value);

/* A double, in hertz: for polling, for a simulated buffer, and for the rows of a log. */
value_parser value_rate, value_scan_rate;
/* A double: watts, a factor, percent, a count, and seconds. */
value_parser value_watts, value_positive_watts, value_gain, value_percent, value_averaging,
	value_conversion_time;
/* A double, in ohms. Only value_shunt insists on a unit. */
value_parser value_shunt;
/* A double: a clock's drift as a fraction. The text is in parts per million. */
value_parser value_drift;
/* An int64_t, in nanoseconds: at least 1 ns, at least 1 ms, and at least 1 s. */
value_parser value_short_duration, value_duration, value_long_duration;
/* An int64_t, in nanoseconds: a duration or 0, and any time, negative ones included. */
value_parser value_offset, value_signed_time;
/* An int64_t: bytes, or a count. */
value_parser value_size, value_flight_size, value_count;
/* An int. */
value_parser value_cpu;
/* An array of SETTING_TEXT_MAX characters. */
value_parser value_trigger;
/* A struct voltage_choice. */
value_parser value_voltage;
/* A bool. */
value_parser value_switch;
/* A char pointer. The parser frees the old string, and the caller frees the new one. */
value_parser value_text, value_name, value_patterns, value_address;

/* Frees what that parser allocated in `value`, if anything. */
void value_done(value_parser *parse, void *value);
