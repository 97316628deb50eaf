// SPDX-License-Identifier: Apache-2.0
/* The events by which a stream tells what PowerRails has no field for.
 * docs/reference/trace-format.md lists them. */
#pragma once

#include "agent/record/mark.h"
#include "agent/record/stream.h"

/* Writes the clocks, the status, the warnings, what is left out, and an event for each rail. */
void stream_describe(struct stream *stream);
/* Only into a file, since traced writes its own. */
void stream_write_clocks(struct stream *stream);
void stream_describe_rail(struct stream *stream, struct stream_rail *stream_rail);
void stream_write_status(struct stream *stream, bool last);
/* Something that whoever opens the trace should know, such as a bad option. */
void stream_add_warning(struct stream *stream, const char *message);

void stream_write_mark(struct stream *stream, const struct mark *mark);

/* The stream rail of the nearest rail above this one that the stream records, or NULL. */
const struct stream_rail *stream_parent_rail(const struct stream *stream,
					     const struct stream_rail *stream_rail);
