// SPDX-License-Identifier: Apache-2.0
/* The events by which a stream tells what PowerRails has no field for. docs/trace-format.md lists
 * them. */
#pragma once

#include "agent/core/mark.h"
#include "agent/core/stream.h"

#define TRACE_FORMAT_VERSION 1

/* Writes the clocks, the status, the warnings, what is left out, and an event for each rail. */
void stream_describe(struct stream *stream);
/* Only into a file, since traced writes its own. */
void stream_write_clocks(struct stream *stream);
void stream_describe_lane(struct stream *stream, struct lane *lane);
void stream_write_status(struct stream *stream, bool last);
/* Something that whoever opens the trace should know, such as a bad option. */
void stream_add_warning(struct stream *stream, const char *message);

void stream_write_mark(struct stream *stream, const struct mark *mark);

/* The lane of the nearest rail above this one that the stream records, or NULL. */
const struct lane *stream_parent_lane(const struct stream *stream, const struct lane *lane);
