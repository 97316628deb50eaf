// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/systemd/transfers.h"

#include <inttypes.h>
#include <string.h>

#include "agent/daemon/client_sink.h"
#include "agent/daemon/session_options.h"
#include "agent/daemon/systemd/bus_names.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "hal/limits.h"

#define BUS_DRIVER "org.freedesktop.DBus"
#define COMMIT_NS (500 * NS_PER_MS)
#define MAX_RECORDINGS 16
/* Each snapshot holds a copy of the flight recorder in memory. */
#define MAX_SNAPSHOTS 2

struct transfer {
	struct client_sink output;
	struct transfers *transfers;
	/* The recording's id, or 0 if this transfer is a snapshot. */
	uint64_t id;
	/* NULL once the recording has stopped. */
	struct stream *stream;
	/* The bus name of the client that started the recording, until it stops it or leaves. */
	char *client;
	sd_bus_slot *client_left, *client_query;
	/* The method call to reply to when everything is written. */
	sd_bus_message *call;
	bool ended;
	LIST_ENTRY(transfer) link;
};

static void forget_client(struct transfer *transfer)
{
	free(transfer->client);
	transfer->client = NULL;
	transfer->client_left = sd_bus_slot_unref(transfer->client_left);
	transfer->client_query = sd_bus_slot_unref(transfer->client_query);
}

static void transfer_free(struct transfer *transfer)
{
	LIST_REMOVE(transfer, link);
	client_sink_done(&transfer->output);
	forget_client(transfer);
	sd_bus_message_unref(transfer->call);
	free(transfer);
}

static void stop_stream_and_close_output(struct transfer *transfer)
{
	if (!transfer->stream)
		return;
	transfer->output.unbounded = true;
	recorder_stop(transfer->transfers->service->recorder, transfer->stream);
	stream_free(transfer->stream);
	transfer->stream = NULL;
	client_sink_close(&transfer->output, (struct bytes){});
}

/*
 * Replies and frees the transfer. A failed recording is kept until its client stops it or
 * disconnects, so that the client can get the error.
 */
static void reply_and_free_if_finished(struct transfer *transfer)
{
	int error = transfer->output.error;

	if (!transfer->ended || transfer->client)
		return;
	if (transfer->call && error)
		sd_bus_reply_method_errorf(
			transfer->call, BUS_ERROR_WRITE_FAILED, "cannot write the trace: %s",
			error == -ETIMEDOUT ? "its reader stopped reading" : strerror(-error));
	else if (transfer->call)
		sd_bus_reply_method_return(transfer->call, "t", transfer->output.written);
	transfer_free(transfer);
}

static void on_output_ended(struct client_sink *output)
{
	struct transfer *transfer = CONTAINER_OF(output, struct transfer, output);

	if (transfer->stream)
		log_warning("recording %" PRIu64 " ended, since its output failed: %s",
			    transfer->id, strerror(-output->error));
	stop_stream_and_close_output(transfer);
	client_sink_done(output);
	transfer->ended = true;
	reply_and_free_if_finished(transfer);
}

static void stop_tracking_client_and_end(struct transfer *transfer)
{
	forget_client(transfer);
	stop_stream_and_close_output(transfer);
	reply_and_free_if_finished(transfer);
}

static int on_client_left(sd_bus_message *signal, void *transfer, sd_bus_error *unused)
{
	stop_tracking_client_and_end(transfer);
	/* Other recordings of this client need the signal too. */
	return 0;
}

/* A timeout says nothing about the client: the main loop may just have been held up. */
static int on_tracking_reply(sd_bus_message *reply, void *transfer, sd_bus_error *unused)
{
	if (sd_bus_message_is_method_error(reply, NULL) &&
	    !sd_bus_message_is_method_error(reply, SD_BUS_ERROR_NO_REPLY))
		stop_tracking_client_and_end(transfer);
	return 0;
}

/* sd_bus_track would block, and would close our connection if a reply is read late. */
static int track_client(struct transfer *transfer, sd_bus_message *call)
{
	sd_bus *bus = sd_bus_message_get_bus(call);

	transfer->client = xstrdup(sd_bus_message_get_sender(call));

	AUTO_FREE char *match = xasprintf("type='signal',sender='" BUS_DRIVER
					  "',member='NameOwnerChanged',arg0='%s'",
					  transfer->client);
	int result = sd_bus_add_match_async(bus, &transfer->client_left, match, on_client_left,
					    on_tracking_reply, transfer);

	/* It may have left before the match was added. */
	return result < 0 ? result
			  : sd_bus_call_method_async(bus, &transfer->client_query, BUS_DRIVER,
						     "/org/freedesktop/DBus", BUS_DRIVER,
						     "GetNameOwner", on_tracking_reply, transfer,
						     "s", transfer->client);
}

/* The call's first argument is the output descriptor. Sets `error` if it returns NULL. */
static struct transfer *transfer_new(struct transfers *transfers, sd_bus_message *call,
				     bool recording, sd_bus_error *error)
{
	size_t others = 0, limit = recording ? MAX_RECORDINGS : MAX_SNAPSHOTS;
	struct transfer *transfer;
	int fd = -1;

	LIST_FOREACH(transfer, &transfers->all, link)
		others += (transfer->id != 0) == recording;
	if (others >= limit ||
	    (recording && recorder_stream_count(transfers->service->recorder) >= MAX_STREAMS)) {
		sd_bus_error_setf(error, SD_BUS_ERROR_LIMITS_EXCEEDED,
				  "too many %s at once; try again when one has ended",
				  recording ? "recordings" : "snapshots");
		return NULL;
	}
	transfer = xcalloc(1, sizeof(*transfer));
	transfer->transfers = transfers;
	transfer->id = recording ? ++transfers->last_id : 0;
	LIST_INSERT_HEAD(&transfers->all, transfer, link);
	sd_bus_message_read(call, "h", &fd);

	int result =
		client_sink_open(&transfer->output, &transfers->service->loop, fd, on_output_ended);

	if (result == 0)
		return transfer;
	if (result == -EBADF)
		sd_bus_error_set(error, SD_BUS_ERROR_INVALID_ARGS,
				 "the descriptor is not open for writing");
	else
		sd_bus_error_set_errno(error, result);
	transfer_free(transfer);
	return NULL;
}

/* Returns the value as text. An unsupported type becomes "", which every option rejects. */
static char *read_option_value(sd_bus_message *call)
{
	const char *text;
	double real;
	uint32_t count;
	int32_t integer;

	/* A read of the wrong type fails, and does not advance in the message. */
	if (sd_bus_message_read(call, "v", "s", &text) > 0)
		return xstrdup(text);
	if (sd_bus_message_read(call, "v", "d", &real) > 0)
		return xasprintf("%.15g", real);
	if (sd_bus_message_read(call, "v", "u", &count) > 0)
		return xasprintf("%" PRIu32, count);
	if (sd_bus_message_read(call, "v", "i", &integer) > 0)
		return xasprintf("%" PRId32, integer);
	sd_bus_message_skip(call, "v");
	return xstrdup("");
}

static void read_options(sd_bus_message *call, struct session_options *options)
{
	const char *key;

	sd_bus_message_enter_container(call, 'a', "{sv}");
	while (sd_bus_message_enter_container(call, 'e', "sv") > 0 &&
	       sd_bus_message_read(call, "s", &key) > 0) {
		AUTO_FREE char *value = read_option_value(call);

		session_options_set(options, key, value);
		sd_bus_message_exit_container(call);
	}
}

int transfers_start_recording(sd_bus_message *call, void *data, sd_bus_error *error)
{
	struct transfers *transfers = data;
	struct service *service = transfers->service;
	struct transfer *transfer = transfer_new(transfers, call, true, error);
	__attribute__((cleanup(session_options_done))) struct session_options options = {};
	int result = 0;

	if (!transfer)
		return -sd_bus_error_get_errno(error);
	read_options(call, &options);
	session_options_check(&options, service->context);
	if (options.warnings.count)
		result =
			sd_bus_error_set(error, SD_BUS_ERROR_INVALID_ARGS, options.warnings.all[0]);
	if (result >= 0)
		result = track_client(transfer, call);
	if (result < 0) {
		transfer_free(transfer);
		return result;
	}

	struct stream_setup setup = session_options_to_stream_setup(&options, service->context,
								    service->flags->rate_hz);

	setup.sink = &transfer->output.sink;
	setup.commit_ns = COMMIT_NS;
	transfer->stream = stream_new(&setup);
	recorder_start(service->recorder, transfer->stream);
	return sd_bus_reply_method_return(call, "t", transfer->id);
}

int transfers_stop_recording(sd_bus_message *call, void *data, sd_bus_error *error)
{
	struct transfers *transfers = data;
	struct transfer *transfer;
	uint64_t id = 0;

	sd_bus_message_read(call, "t", &id);
	LIST_FOREACH(transfer, &transfers->all, link) {
		if (transfer->id != id || !transfer->client ||
		    !text_equal(transfer->client, sd_bus_message_get_sender(call)))
			continue;
		transfer->call = sd_bus_message_ref(call);
		stop_tracking_client_and_end(transfer);
		return 1;
	}
	return sd_bus_error_setf(error, BUS_ERROR_NO_SUCH_RECORDING,
				 "this connection has no recording %" PRIu64, id);
}

int transfers_snapshot(sd_bus_message *call, void *data, sd_bus_error *error)
{
	struct transfers *transfers = data;
	struct flight_recorder *flight = &transfers->service->flight;

	if (!flight->stream)
		return sd_bus_error_set(error, BUS_ERROR_NO_FLIGHT_RECORDER,
					FLIGHT_RECORDER_IS_OFF);

	struct transfer *transfer = transfer_new(transfers, call, false, error);

	if (!transfer)
		return -sd_bus_error_get_errno(error);
	transfer->call = sd_bus_message_ref(call);
	client_sink_close(&transfer->output, flight_recorder_snapshot(flight));
	return 1;
}

static void for_each_transfer(struct transfers *transfers, void (*call)(struct transfer *transfer))
{
	for (struct transfer *transfer = LIST_FIRST(&transfers->all), *next; transfer;
	     transfer = next) {
		next = LIST_NEXT(transfer, link);
		call(transfer);
	}
}

void transfers_end_all(struct transfers *transfers)
{
	for_each_transfer(transfers, stop_tracking_client_and_end);
}

void transfers_done(struct transfers *transfers)
{
	for_each_transfer(transfers, transfer_free);
}
