// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/message_bus.h"

#include "agent/daemon/status.h"
#include "agent/daemon/systemd/bus_json.h"
#include "agent/daemon/systemd/bus_names.h"
#include "agent/daemon/systemd/transfers.h"
#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"

#define DEFAULT_ADDRESS "unix:path=/run/dbus/system_bus_socket"

struct message_bus {
	struct watch watch;
	struct listener listener;
	struct transfers transfers;
	/* NULL while disconnected. */
	sd_bus *connection;
	bool name_refused;
	struct backoff backoff;
};

/* Takes ownership of the value. */
static int reply_with_json(sd_bus_message *call, json_t *value)
{
	sd_bus_message *reply = NULL;
	int result = sd_bus_message_new_method_return(call, &reply);

	if (result >= 0)
		result = bus_json_append(reply, value);
	if (result >= 0)
		result = sd_bus_send(NULL, reply, NULL);
	sd_bus_message_unref(reply);
	json_decref(value);
	return result;
}

static int get_status(sd_bus_message *call, void *transfers, sd_bus_error *error)
{
	return reply_with_json(call, status_of_service(((struct transfers *)transfers)->service));
}

static int list_rails(sd_bus_message *call, void *transfers, sd_bus_error *error)
{
	return reply_with_json(call, status_of_rails(((struct transfers *)transfers)->service));
}

/* The D-Bus interface. The bus policy limits calls, but signals are public, so hold no readings. */
static const sd_bus_vtable interface[] = {
	SD_BUS_VTABLE_START(0),
	SD_BUS_METHOD_WITH_ARGS("GetStatus", SD_BUS_NO_ARGS, SD_BUS_RESULT("a{sv}", status),
				get_status, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("ListRails", SD_BUS_NO_ARGS, SD_BUS_RESULT("aa{sv}", rails),
				list_rails, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("StartRecording", SD_BUS_ARGS("h", output, "a{sv}", options),
				SD_BUS_RESULT("t", id), transfers_start_recording,
				SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("StopRecording", SD_BUS_ARGS("t", id), SD_BUS_RESULT("t", bytes),
				transfers_stop_recording, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("Snapshot", SD_BUS_ARGS("h", output), SD_BUS_RESULT("t", bytes),
				transfers_snapshot, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_SIGNAL_WITH_ARGS("RailAdded", SD_BUS_ARGS("s", name), 0),
	SD_BUS_SIGNAL_WITH_ARGS("RailRemoved", SD_BUS_ARGS("s", name), 0),
	SD_BUS_VTABLE_END,
};

static void emit_rail_added_or_removed(struct listener *listener, const struct rail *rail)
{
	struct message_bus *bus = CONTAINER_OF(listener, struct message_bus, listener);

	if (bus->connection && sd_bus_is_ready(bus->connection) > 0)
		sd_bus_emit_signal(bus->connection, BUS_PATH, BUS_NAME,
				   rail->present ? "RailAdded" : "RailRemoved", "s", rail->name);
}

static int on_name_request_reply(sd_bus_message *reply, void *data, sd_bus_error *unused)
{
	enum {
		PRIMARY_OWNER = 1
	};
	struct message_bus *bus = data;
	uint32_t outcome = 0;

	if (sd_bus_message_is_method_error(reply, SD_BUS_ERROR_ACCESS_DENIED))
		log_warning("the system bus does not let this user own " BUS_NAME
			    ", so status and snapshot cannot reach this daemon; install the bus "
			    "policy, and run it as the service");
	else if (sd_bus_message_is_method_error(reply, NULL) ||
		 sd_bus_message_read(reply, "u", &outcome) < 0)
		return 0;
	else if (outcome == PRIMARY_OWNER)
		log_info("joined the system bus as " BUS_NAME);
	else
		log_warning("another daemon is " BUS_NAME
			    " on the system bus, so status and snapshot reach that one");
	bus->name_refused = outcome != PRIMARY_OWNER;
	backoff_reset(&bus->backoff);
	return 0;
}

static int request_bus_name(struct message_bus *bus)
{
	bus->name_refused = false;
	return sd_bus_request_name_async(bus->connection, NULL, BUS_NAME, 0, on_name_request_reply,
					 bus);
}

/* With watch_bind, sd-bus waits through inotify for a socket that is not there yet. */
static int connect_to_bus(struct message_bus *bus)
{
	int result = sd_bus_new(&bus->connection);

	if (result < 0)
		return result;
	sd_bus_set_address(bus->connection,
			   secure_getenv("DBUS_SYSTEM_BUS_ADDRESS") ?: DEFAULT_ADDRESS);
	sd_bus_set_bus_client(bus->connection, true);
	sd_bus_set_watch_bind(bus->connection, true);
	result = sd_bus_add_object_vtable(bus->connection, NULL, BUS_PATH, BUS_NAME, interface,
					  &bus->transfers);
	if (result >= 0)
		result = sd_bus_start(bus->connection);
	if (result >= 0)
		result = request_bus_name(bus);
	return result;
}

static void connect_or_process_messages(struct watch *watch)
{
	struct message_bus *bus = CONTAINER_OF(watch, struct message_bus, watch);
	int result = bus->connection ? sd_bus_process(bus->connection, NULL) : connect_to_bus(bus);

	if (result >= 0)
		return;
	transfers_end_all(&bus->transfers);
	bus->connection = sd_bus_close_unref(bus->connection);
	watch->fd = -1;
	watch->deadline_ns = now_ns() + backoff_next(&bus->backoff);
}

static void update_poll_events_and_timeout(struct watch *watch)
{
	const struct message_bus *bus = CONTAINER_OF(watch, struct message_bus, watch);
	uint64_t monotonic_us = 0;

	if (!bus->connection)
		return;

	int events = sd_bus_get_events(bus->connection);

	/* On error the timeout stays 0, so sd_bus_process() runs at once and reports the error. */
	sd_bus_get_timeout(bus->connection, &monotonic_us);
	watch->fd = sd_bus_get_fd(bus->connection);
	watch->events = (short)(events < 0 ? 0 : events);
	watch->deadline_ns =
		monotonic_us == UINT64_MAX
			? NEVER
			: (int64_t)monotonic_us * NS_PER_US + now_ns() - clock_ns(CLOCK_MONOTONIC);
}

struct message_bus *message_bus_new(struct service *service)
{
	struct message_bus *bus = xcalloc(1, sizeof(*bus));

	bus->transfers.service = service;
	bus->backoff = (struct backoff){ 100 * NS_PER_MS, 60 * NS_PER_S };
	bus->listener.presence_changed = emit_rail_added_or_removed;
	recorder_listen(service->recorder, &bus->listener);
	loop_add(&service->loop, &bus->watch, -1, connect_or_process_messages);
	bus->watch.prepare = update_poll_events_and_timeout;
	connect_or_process_messages(&bus->watch);
	return bus;
}

void message_bus_stop(struct message_bus *bus)
{
	loop_remove(&bus->watch);
	transfers_end_all(&bus->transfers);
}

void message_bus_free(struct message_bus *bus)
{
	recorder_unlisten(bus->transfers.service->recorder, &bus->listener);
	transfers_done(&bus->transfers);
	sd_bus_close_unref(bus->connection);
	free(bus);
}

void message_bus_claim_name(struct message_bus *bus)
{
	if (bus->connection && bus->name_refused)
		request_bus_name(bus);
}
