// SPDX-License-Identifier: Apache-2.0
/* Prints the progress and the result of a stream that this process is recording. */
#pragma once

#include <stdio.h>

#include "agent/record/stream.h"

/* Redraws the progress line on stderr. `duration_ns` is 0 if there is no time limit. */
void stream_show_progress(const struct stream *stream, int64_t duration_ns, uint64_t file_bytes);
/* Prints the table of each rail's energy, and the notes on it. */
void stream_show_summary(const struct stream *stream, FILE *out);
