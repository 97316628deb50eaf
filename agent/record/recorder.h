// SPDX-License-Identifier: Apache-2.0
/* Feeds streams and listeners from meters. It reads what they want, and else nothing. */
#pragma once

#include "agent/record/context.h"
#include "agent/record/mark_socket.h"
#include "agent/record/stream.h"

struct recorder;

/* Wants rails for something other than a trace. Each callback is optional, and none may call the
 * recorder. */
struct listener {
	/* 0 for a rail that it does not want. */
	int64_t (*period_of)(struct listener *listener, const struct rail *rail);
	/* Gets the points of all rails, at whatever rate they are read. */
	void (*take)(struct listener *listener, const struct point *points, size_t count);
	void (*rail_came_or_went)(struct listener *listener, const struct rail *rail);
	LIST_ENTRY(listener) link;
};

/* Takes the context's meters over. The context must outlive it. Logs why if it gives NULL. */
struct recorder *recorder_new(struct loop *loop, struct context *context);
/* Every stream must have been stopped. */
void recorder_free(struct recorder *recorder);

/*
 * Has it listen there for marks whenever it has a stream, so that they cost nothing otherwise.
 * Call it before the first. The path must outlive it. Gives what listening there would fail with
 * now.
 */
int recorder_take_marks(struct recorder *recorder, const char *path, mode_t mode);

/* Gives the stream its rails and their first points. It stays the caller's. */
void recorder_start(struct recorder *recorder, struct stream *stream);
/* Gives the stream all that has been sampled, and commits it. */
int recorder_flush(struct recorder *recorder, struct stream *stream);
/* Gives the stream its last points, and finishes it. */
int recorder_stop(struct recorder *recorder, struct stream *stream);
size_t recorder_stream_count(const struct recorder *recorder);

void recorder_listen(struct recorder *recorder, struct listener *listener);
void recorder_unlisten(struct recorder *recorder, struct listener *listener);

/* Writes the instant into every stream. A listener may call this. */
void recorder_announce(struct recorder *recorder, const struct event *event);
/* Call when the context has a new configuration. */
void recorder_reconfigure(struct recorder *recorder);
/* Searches for meters again, soon. */
void recorder_search(struct recorder *recorder);
/* If not, a new meter is found only by a search. */
bool recorder_hears_hotplug(const struct recorder *recorder);
