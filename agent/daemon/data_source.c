// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/data_source.h"

#include <string.h>
#include <sys/socket.h>

#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "proto/traced/path_watch.h"
#include "proto/traced/producer.h"

/* inotify does not report everything that can make a socket appear, such as a mount. */
#define WATCHED_RETRY_NS (60 * NS_PER_S)

struct data_source {
	struct session_setup sessions;
	const char *socket_flag;
	struct watch watch;
	struct producer *producer;
	char *address;
	bool registered, serves_android_power, address_is_default;
	struct backoff backoff;
	/* Reports changes in the folders where traced's socket may appear, or is -1. */
	int folders_fd;
	/* Used to log a repeated error only once. */
	int last_error;
};

static const char *hint_for_connect_error(int error)
{
	if (error == -EACCES || error == -EPERM)
		return "; this user needs write permission on that socket";
	if (error == -EKEYREJECTED)
		return "; any user may listen there, so run traced as root or in the daemon's "
		       "group, or name the socket";
	if (error == -EPROTO || error == -EPROTONOSUPPORT)
		return "; is that traced's producer socket?";
	return "";
}

static void disconnect_from_traced(struct data_source *source)
{
	producer_free(source->producer);
	source->producer = NULL;
	source->registered = false;
	source->watch.fd = -1;
}

static const char *configured_address(const struct data_source *source)
{
	return source->socket_flag ?: source->sessions.context->config->socket;
}

/* Many devices never run traced, and retries would be most of their daemon's wake-ups. */
static bool can_wait_for_socket(struct data_source *source, int error)
{
	const char *paths[] = { ADDRESS_ON_ANDROID, ADDRESS_IN_RUN, source->address, NULL };
	bool may_move = source->address_is_default && text_equal(source->address, ADDRESS_IN_TMP);
	/* A socket that refuses may be about to listen, which inotify does not report. */
	bool is_stale =
		error == -ECONNREFUSED && source->backoff.delay_ns == source->backoff.max_ns;

	return (error == -ENOENT || is_stale) && address_is_path(source->address) &&
	       path_watch_update(&source->folders_fd, may_move ? paths : &paths[2]);
}

static void disconnect_and_retry_later(struct data_source *source, int error)
{
	if (source->registered)
		log_warning("lost traced: %s; waiting for it to return", strerror(-error));
	else if (error != source->last_error)
		log_info("waiting for traced at %s: %s%s", source->address,
			 error == -EKEYREJECTED ? "its owner is not trusted" : strerror(-error),
			 hint_for_connect_error(error));
	disconnect_from_traced(source);
	source->last_error = error;
	source->watch.deadline_ns = now_ns() + backoff_next(&source->backoff);
	if (can_wait_for_socket(source, error)) {
		source->watch.fd = source->folders_fd;
		source->watch.events = POLLIN;
		source->watch.deadline_ns = now_ns() + WATCHED_RETRY_NS;
	}
}

/* Whether the other end of a Unix socket is root, or has our user or our group. */
static bool is_trusted_peer(int fd)
{
	struct ucred peer;
	gid_t groups[256];
	socklen_t size = sizeof(peer);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		return false;
	if (peer.uid == 0 || peer.uid == geteuid() || peer.gid == getegid())
		return true;
	size = sizeof(groups);
	if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
		return false;
	FOR_EACH(group, groups, size / sizeof(*groups))
		if (*group == getegid())
			return true;
	return false;
}

static int connect_to_traced(struct data_source *source)
{
	static const char *const own_name[] = { DATA_SOURCE_NAME, NULL };
	static const char *const both_names[] = { DATA_SOURCE_NAME, ANDROID_POWER_NAME, NULL };
	const struct config *config = source->sessions.context->config;
	struct address address;
	struct producer_setup setup = {
		.address = &address,
		.data_sources = config->android_power ? both_names : own_name,
		.handler = &session_handler,
		.context = &source->sessions,
	};

	/* The default depends on which sockets exist, and traced may have started meanwhile. */
	free(source->address);
	source->address = xstrdup(configured_address(source)) ?: address_default();
	source->address_is_default = !configured_address(source);
	source->serves_android_power = config->android_power;
	source->watch.deadline_ns = NEVER;

	int error = address_parse(source->address, &address)
			    ?: producer_connect(&setup, &source->producer);

	if (error || !source->address_is_default || !text_equal(source->address, ADDRESS_IN_TMP))
		return error;
	return is_trusted_peer(producer_fd(source->producer)) ? 0 : -EKEYREJECTED;
}

static void connect_or_process_messages(struct watch *watch)
{
	struct data_source *source = CONTAINER_OF(watch, struct data_source, watch);
	int error = source->producer ? producer_process_messages(source->producer)
				     : connect_to_traced(source);

	if (error) {
		disconnect_and_retry_later(source, error);
	} else if (!source->registered && producer_is_registered(source->producer)) {
		log_info("connected to traced at %s, as data source " DATA_SOURCE_NAME,
			 source->address);
		source->registered = true;
		backoff_reset(&source->backoff);
		close_descriptor(&source->folders_fd);
	}
}

static void update_poll_events(struct watch *watch)
{
	const struct data_source *source = CONTAINER_OF(watch, struct data_source, watch);

	if (source->producer) {
		watch->fd = producer_fd(source->producer);
		watch->events = producer_poll_events(source->producer);
	}
}

struct data_source *data_source_new(struct loop *loop, const struct session_setup *sessions,
				    const char *socket)
{
	struct data_source *source = xcalloc(1, sizeof(*source));

	*source = (struct data_source){ *sessions, socket,
					.backoff = { 50 * NS_PER_MS, 2 * NS_PER_S },
					.folders_fd = -1 };
	loop_add(loop, &source->watch, -1, connect_or_process_messages);
	source->watch.prepare = update_poll_events;
	source->watch.deadline_ns = 0;
	return source;
}

void data_source_free(struct data_source *source)
{
	if (!source)
		return;
	producer_free(source->producer);
	loop_remove(&source->watch);
	close_descriptor(&source->folders_fd);
	free(source->address);
	free(source);
}

void data_source_reconfigure(struct data_source *source)
{
	bool same_address = configured_address(source)
				    ? text_equal(configured_address(source), source->address)
				    : source->address_is_default;

	if (same_address &&
	    source->serves_android_power == source->sessions.context->config->android_power)
		return;
	disconnect_from_traced(source);
	close_descriptor(&source->folders_fd);
	source->last_error = 0;
	source->watch.deadline_ns = 0;
}

void data_source_fire_trigger(struct data_source *source, const char *name)
{
	if (source->producer)
		producer_fire_trigger(source->producer, name);
}

bool data_source_is_connected(const struct data_source *source)
{
	return source->registered;
}

const char *data_source_address(const struct data_source *source)
{
	return source->address;
}
