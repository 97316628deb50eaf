// SPDX-License-Identifier: Apache-2.0
/*
 * Turns the text of a log into rails and timed readings, from a file or from a running program.
 * It never waits or logs, so any one thread may use it. It does allocate memory.
 */
#pragma once

#include "hal/logs/log_handler.h"
#include "hal/logs/log_options.h"

struct log_reader;

/* `name` starts its messages. All arguments must outlive the reader. */
struct log_reader *log_reader_new(const char *name, const struct log_options *options,
				  const struct log_handler *handler, void *context);
void log_reader_free(struct log_reader *reader);

/*
 * The three functions below return NULL, or an error message that the reader owns, such as
 * "NAME:LINE: cause; cure". After an error they do nothing but return it again.
 */

/*
 * Takes any piece of the text. The first lines are held back until they show the layout: 1,000
 * of a file, or three rounds of readings of a live log.
 */
const char *log_reader_feed(struct log_reader *reader, const void *text, size_t size,
			    int64_t now_ns);
/*
 * Starts now if the lines so far show the layout. Call it when a live log pauses, so that a slow
 * one starts after its first round. Its error is not final: it says why more lines are needed.
 */
const char *log_reader_try_start(struct log_reader *reader);
/* With `is_cut`, an unfinished last line is dropped, since its last number may be incomplete. */
const char *log_reader_end(struct log_reader *reader, bool is_cut);

/*
 * Parses a time that a user wrote as the log does, or as +2.5s from its start. Call it only after
 * `start`. Returns NULL, or an error message that the caller frees.
 */
char *log_reader_parse_time(const struct log_reader *reader, const char *text, int64_t *time_ns);
