// SPDX-License-Identifier: Apache-2.0
/* Replaces the systemd/ folder in a build without libsystemd. */
#include "agent/daemon/bus_client.h"
#include "agent/daemon/message_bus.h"
#include "agent/daemon/supervisor.h"
#include "base/log.h"

void supervisor_adopt_log(void)
{
}

struct supervisor *supervisor_new(struct loop *loop)
{
	return NULL;
}

void supervisor_free(struct supervisor *supervisor)
{
}

void supervisor_notify(const char *state)
{
}

void supervisor_notify_ready(const char *config_error)
{
}

struct message_bus *message_bus_new(struct service *service)
{
	return NULL;
}

void message_bus_stop(struct message_bus *bus)
{
}

void message_bus_free(struct message_bus *bus)
{
}

void message_bus_claim_name(struct message_bus *bus)
{
}

json_t *bus_client_status(void)
{
	log_error("this build has no D-Bus, which needs -DRAILTRACE_WITH_SYSTEMD=ON; the daemon's "
		  "log and its metrics file show its state");
	return NULL;
}

int bus_client_snapshot(int fd)
{
	log_error("this build has no D-Bus; send the daemon SIGUSR1, and it saves a snapshot");
	return -EOPNOTSUPP;
}
