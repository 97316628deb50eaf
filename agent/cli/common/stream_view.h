// SPDX-License-Identifier: Apache-2.0
/* Shows people a stream that this process is recording. */
#pragma once

#include <stdio.h>

#include "agent/record/stream.h"

bool stream_has_samples(const struct stream *stream);
/* Energy takes two samples of one rail. */
bool stream_has_energy(const struct stream *stream);
bool stream_is_simulated(const struct stream *stream);

/* Draws it as the line of progress, cut to the terminal's width. */
void stream_show_line(const char *text);

/* `duration_ns` is 0 if there is no end. */
void stream_show_progress(const struct stream *stream, int64_t duration_ns, uint64_t file_bytes);
/* Prints the table, and logs what weakens it. */
void stream_show_summary(const struct stream *stream, FILE *out);
/* The summary does this too. */
void stream_warn_of_loss(const struct stream *stream);
