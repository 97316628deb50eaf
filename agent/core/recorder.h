// SPDX-License-Identifier: Apache-2.0
/* Feeds streams from meters. It reads what they want, and nothing while there is no stream. */
#pragma once

#include "agent/core/loop.h"
#include "agent/core/stream.h"
#include "agent/core/survey.h"

struct recorder;

/* Takes the survey's meters over. The survey must outlive it. Logs why if it gives NULL. */
struct recorder *recorder_new(struct loop *loop, struct survey *survey);
/* Every stream must have been stopped. */
void recorder_free(struct recorder *recorder);

/* Gives the stream its rails and their first points. It stays the caller's. */
void recorder_start(struct recorder *recorder, struct stream *stream);
/* Gives the stream all that has been sampled, and commits it. */
int recorder_flush(struct recorder *recorder, struct stream *stream);
/* Gives the stream its last points, and finishes it. */
int recorder_stop(struct recorder *recorder, struct stream *stream);
size_t recorder_stream_count(const struct recorder *recorder);
