// SPDX-License-Identifier: Apache-2.0
/* Values as people write them, in flags, in the configuration and in a session's options. */
#pragma once

/* A channel's name, or else a fixed value. */
struct voltage_choice {
	char *channel;
	double fixed_volts;
};

/* Gives NULL, or what is wrong and how to write it. `value` changes only on success. */
typedef const char *value_parser(const char *text, void *value);

/* Into a double: hertz, watts, a plain factor, or percent. */
value_parser value_rate, value_watts, value_positive_watts, value_gain, value_percent;
/* Into a double: ohms, a count, seconds, and a buffer's hertz. */
value_parser value_shunt, value_averaging, value_conversion_time, value_scan_rate;
/* Into an int. */
value_parser value_cpu;
/* Into an array of SETTING_TEXT_MAX characters. */
value_parser value_trigger;
/* Into an int64_t of nanoseconds. */
value_parser value_duration, value_long_duration, value_offset;
/* Into an int64_t of bytes, or a count. */
value_parser value_size, value_flight_size, value_count;
/* Into a struct voltage_choice. */
value_parser value_voltage;
/* Into a bool. */
value_parser value_switch;
/* Into a char pointer, which the caller frees. The old string is freed. */
value_parser value_text, value_name, value_patterns, value_address;
