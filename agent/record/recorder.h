// SPDX-License-Identifier: Apache-2.0
/* Passes samples from meters to streams and listeners. Only rails that they want are read. */
#pragma once

#include "agent/marks/mark_socket.h"
#include "agent/record/context.h"
#include "agent/record/requests.h"

struct recorder;

/* Takes ownership of the context's meters. The context must outlive it. Logs any failure. */
struct recorder *recorder_new(struct loop *loop, struct context *context);
/* Every stream must have been stopped. */
void recorder_free(struct recorder *recorder);

/*
 * Sets the socket for marks, which is open only while there is a stream. Call it before starting
 * the first stream. `path` must outlive the recorder. Returns an error if the socket cannot be
 * bound now.
 */
int recorder_configure_mark_socket(struct recorder *recorder, const char *path, mode_t mode);

/* Adds the rails and their first points to the stream. The caller still owns the stream. */
void recorder_start(struct recorder *recorder, struct stream *stream);
/* Brings the rails' status up to date. Otherwise it may be some seconds old. */
void recorder_drain(struct recorder *recorder);
/* Adds all pending samples to the stream, and commits it. */
int recorder_flush(struct recorder *recorder, struct stream *stream);
/* Adds the last points to the stream, and finishes it. */
int recorder_stop(struct recorder *recorder, struct stream *stream);
size_t recorder_stream_count(const struct recorder *recorder);

void recorder_listen(struct recorder *recorder, struct listener *listener);
void recorder_unlisten(struct recorder *recorder, struct listener *listener);

/* Writes the event to every stream. Unlike the other functions, a listener may call this. */
void recorder_write_event(struct recorder *recorder, const struct event *event);
/* Call when the context has a new configuration. */
void recorder_reconfigure(struct recorder *recorder);
/* Searches for meters again, soon. */
void recorder_search(struct recorder *recorder);
/* Returns whether udev reports new meters. If not, only recorder_search() finds them. */
bool recorder_has_hotplug(const struct recorder *recorder);
