// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/bus_client.h"

#include <errno.h>
#include <string.h>

#include "agent/daemon/systemd/bus_json.h"
#include "agent/daemon/systemd/bus_names.h"
#include "base/log.h"

/* Writing a large snapshot to slow flash takes longer than D-Bus's default timeout of 25 s. */
#define SNAPSHOT_TIMEOUT_US (UINT64_C(600) * 1000 * 1000)

#define AUTO_BUS __attribute__((cleanup(sd_bus_flush_close_unrefp)))
#define AUTO_MESSAGE __attribute__((cleanup(sd_bus_message_unrefp)))

static sd_bus *connect_to_bus(void)
{
	sd_bus *bus = NULL;
	int result = sd_bus_open_system(&bus);

	if (result < 0)
		log_error("cannot reach the system bus: %s; without one, SIGUSR1 makes the daemon "
			  "save a snapshot",
			  strerror(-result));
	return bus;
}

static void log_call_failure(const sd_bus_error *error)
{
	if (sd_bus_error_has_names(error, SD_BUS_ERROR_SERVICE_UNKNOWN,
				   SD_BUS_ERROR_NAME_HAS_NO_OWNER))
		log_error(
			"the daemon is not on the system bus; start it with 'systemctl start "
			"railtrace'. If it runs already, it needs the bus policy: install " BUS_NAME
			".conf in /etc/dbus-1/system.d, and run it as the service");
	else if (sd_bus_error_has_name(error, SD_BUS_ERROR_ACCESS_DENIED))
		log_error("permission denied: only root and the group railtrace may ask the "
			  "daemon; use sudo, or join that group");
	else
		log_error("%s", error->message ?: "the daemon did not answer");
}

/* Passes `fd` as the method's only argument, or no argument if `fd` is negative. */
static sd_bus_message *call_daemon_method(sd_bus *bus, const char *method, int fd)
{
	sd_bus_error error = SD_BUS_ERROR_NULL;
	sd_bus_message *reply = NULL;

	if (sd_bus_call_method(bus, BUS_NAME, BUS_PATH, BUS_NAME, method, &error, &reply,
			       fd < 0 ? "" : "h", fd) < 0)
		log_call_failure(&error);
	sd_bus_error_free(&error);
	return reply;
}

static json_t *call_method_for_json_reply(sd_bus *bus, const char *method)
{
	AUTO_MESSAGE sd_bus_message *reply = call_daemon_method(bus, method, -1);
	json_t *answer = reply ? bus_json_read(reply) : NULL;

	if (reply && !answer)
		log_error("the daemon's answer makes no sense to this version; restart it, or "
			  "upgrade");
	return answer;
}

json_t *bus_client_status(void)
{
	AUTO_BUS sd_bus *bus = connect_to_bus();
	json_t *status = bus ? call_method_for_json_reply(bus, "GetStatus") : NULL;

	if (status && json_object_set_new(status, "rails",
					  call_method_for_json_reply(bus, "ListRails")) < 0) {
		json_decref(status);
		return NULL;
	}
	return status;
}

int bus_client_snapshot(int fd)
{
	AUTO_BUS sd_bus *bus = connect_to_bus();

	if (!bus)
		return -ENOTCONN;
	sd_bus_set_method_call_timeout(bus, SNAPSHOT_TIMEOUT_US);

	AUTO_MESSAGE sd_bus_message *reply = call_daemon_method(bus, "Snapshot", fd);

	return reply ? 0 : -EIO;
}
