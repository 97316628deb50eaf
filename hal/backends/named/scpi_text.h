// SPDX-License-Identifier: Apache-2.0
/* What may be sent to an SCPI instrument, and what its replies mean. */
#pragma once

#include "hal/units.h"

/* In a query, this stands for the channel. */
#define SCPI_CHANNEL "{}"
#define SCPI_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define SCPI_MAX_QUERY_BYTES 200

enum scpi_class {
	/* Any instrument that is not in the table. */
	SCPI_SUPPLY,
	SCPI_SUPPLY_WITH_CHANNELS,
	SCPI_MULTIMETER,
	/* A source measure unit. Asking it to measure switches its output on. */
	SCPI_SMU,
};

struct scpi_model {
	/* A glob for the reply to *IDN?. */
	const char *identity;
	enum scpi_class class;
	/* The argument by which a query names a channel, or NULL if it must be selected first. */
	const char *channel_argument;
};

const struct scpi_model *scpi_find_model(const char *identity);
/* Whether the line can be the reply to *IDN?, and not one to an earlier query. */
bool scpi_is_identity(const char *line);

/*
 * Returns NULL if the text is one query that only reads, after any commands that select a channel,
 * with semicolons between. Otherwise returns why it is refused.
 */
const char *scpi_check_query(const char *text);
/* For a query that passed: whether it makes the instrument start a measurement. */
bool scpi_query_triggers(const char *text);
/* Returns the query with the channel filled in, which the caller frees. */
char *scpi_query_for_channel(const char *text, const char *channel);

/* Parses a reply, into base units. An overload is NAN. Returns false if it is not one number. */
bool scpi_parse_number(const char *reply, enum quantity quantity, double *value);
/* Whether a multimeter's reply to CONF? names the DC form of that function, such as "CURR". */
bool scpi_is_function(const char *reply, const char *function);
