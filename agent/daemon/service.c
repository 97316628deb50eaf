// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/service.h"

#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sys/stat.h>

#include "agent/daemon/message_bus.h"
#include "agent/daemon/supervisor.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "include/railtrace_mark.h"

/* A trigger's snapshot is delayed, so that it also shows what followed the spike. */
#define SNAPSHOT_DELAY_NS NS_PER_S
/* How long to wait for unfinished writes when the daemon exits. */
#define SHUTDOWN_TIMEOUT_NS (3 * NS_PER_S)
/* How long to wait for the disk at start-up before telling systemd that we are ready. */
#define STARTUP_TIMEOUT_NS (3 * NS_PER_S)

/* The service, and the ways to control it: signals, systemd and D-Bus. */
struct daemon {
	struct service service;
	struct watch signals;
	struct supervisor *supervisor;
	struct message_bus *message_bus;
};

static void on_trigger_fired(void *data, const struct spike *spike)
{
	struct service *service = data;
	struct event event = event_new(EVENT_TRIGGER, spike->time_ns);

	log_event(LOG_NOTICE, "trigger", spike->rail->name, "trigger %s fired on %s",
		  spike->trigger, spike->rail->name);
	event_add(&event, ARG_TRIGGER, spike->trigger);
	event_add(&event, ARG_RAIL, spike->rail->name);
	event_add(&event, ARG_START_NS, spike->start_ns);
	event_add(&event, ARG_POWER_W, spike->power_w);
	recorder_write_event(service->recorder, &event);
	data_source_fire_trigger(service->data_source, spike->trigger);
	if (service->flight.stream)
		snapshots_request(&service->snapshots, spike->trigger, SNAPSHOT_DELAY_NS);
}

/* Removes the trigger with that name from the list and returns it, or returns NULL. */
static struct trigger *detach_trigger(struct service *service, const char *name)
{
	FOR_EACH(slot, service->triggers, service->trigger_count) {
		struct trigger *trigger = *slot;

		if (text_equal(trigger_name(trigger), name)) {
			*slot = service->triggers[--service->trigger_count];
			return trigger;
		}
	}
	return NULL;
}

static void replace_triggers(struct service *service, const struct trigger_rule *rules,
			     size_t count)
{
	struct trigger **triggers = xcalloc(count, sizeof(*triggers));

	for (size_t i = 0; i < count; i++) {
		triggers[i] = detach_trigger(service, rules[i].name);
		if (triggers[i])
			trigger_set_rule(triggers[i], &rules[i]);
		else
			triggers[i] = trigger_new(service->recorder, &rules[i], on_trigger_fired,
						  service);
	}
	FOR_EACH(trigger, service->triggers, service->trigger_count)
		trigger_free(*trigger);
	free(service->triggers);
	service->triggers = triggers;
	service->trigger_count = count;
}

static void apply_config(struct service *service)
{
	const struct service_flags *flags = service->flags;
	const struct config *config = service->context->config;
	struct flight_config flight = config->flight;
	struct metrics *old_metrics = service->metrics;

	flight.size = flags->flight_size < 0 ? flight.size : flags->flight_size;
	flight.snapshot_dir = flags->snapshot_dir ?: flight.snapshot_dir;
	flight.rate_hz = flight.rate_hz ?: flags->rate_hz;
	if (flight.file && !flight.size)
		log_warning("the flight recorder has a file but no size, so it is off");
	data_source_reconfigure(service->data_source);
	flight_recorder_configure(&service->flight, &flight);
	snapshots_configure(&service->snapshots, &flight);
	replace_triggers(service, config->triggers, config->trigger_count);
	/* Create the new metrics writer before freeing the old one, so sampling never stops. */
	service->metrics =
		metrics_new(&service->loop, service->recorder, service->context, flags->rate_hz);
	metrics_free(old_metrics, service->metrics);
}

static void reload_config(struct daemon *daemon)
{
	struct service *service = &daemon->service;

	supervisor_notify("RELOADING=1");
	/* A new trigger must not fire on the samples that are still queued. */
	recorder_drain(service->recorder);
	free(service->config_error);
	service->config_error = context_reload(service->context);
	if (service->config_error) {
		log_event(LOG_ERR, "reload_failed", NULL, "keeping the old configuration: %s",
			  service->config_error);
	} else {
		apply_config(service);
		recorder_reconfigure(service->recorder);
		log_event(LOG_INFO, "reload", NULL, "reloaded the configuration");
	}
	recorder_search(service->recorder);
	message_bus_claim_name(daemon->message_bus);
	supervisor_notify_ready(service->config_error);
}

static void on_signal(struct watch *watch)
{
	struct daemon *daemon = CONTAINER_OF(watch, struct daemon, signals);
	struct service *service = &daemon->service;
	int number = loop_take_signal(watch->fd);

	if (number == SIGHUP)
		reload_config(daemon);
	else if (number == SIGUSR1 && service->flight.stream)
		snapshots_request(&service->snapshots, "signal", 0);
	else if (number == SIGUSR1)
		log_warning("no snapshot: " FLIGHT_RECORDER_IS_OFF);
	else
		service->loop.quit = number;
}

static void shut_down(struct daemon *daemon)
{
	struct service *service = &daemon->service;

	supervisor_notify("STOPPING=1");
	loop_remove(&daemon->signals);
	replace_triggers(service, NULL, 0);
	free(service->triggers);
	data_source_free(service->data_source);
	message_bus_stop(daemon->message_bus);
	flight_recorder_stop(&service->flight);
	snapshots_save_pending_now(&service->snapshots);
	loop_run_until_idle(&service->loop, now_ns() + SHUTDOWN_TIMEOUT_NS);

	metrics_free(service->metrics, NULL);
	message_bus_free(daemon->message_bus);
	snapshots_done(&service->snapshots);
	flight_recorder_done(&service->flight);
	recorder_free(service->recorder);
	supervisor_free(daemon->supervisor);
	free(service->config_error);
}

static void listen_for_marks(struct service *service)
{
	const char *chosen = service->flags->marks ?: getenv("RAILTRACE_MARKS");
	const char *path = chosen && *chosen ? chosen : RAILTRACE_MARKS_DEFAULT;

	/* Under systemd this folder already exists. */
	if (path != chosen)
		mkdir("/run/railtrace", 0755);

	int error = recorder_configure_mark_socket(service->recorder, path, MARKS_FROM_ANYONE);

	if (error)
		log_warning("cannot listen for marks at %s: %s; name another place with --marks",
			    path, strerror(-error));
}

static void warn_if_parent_folder_missing(const char *what, const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);
	const char *folder = copy ? dirname(copy) : ".";
	AUTO_CLOSE int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

	/* Other errors, such as EACCES, may not apply to the daemon's user. */
	if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
		log_warning("there is no folder %s for %s; create or mount it", folder, what);
}

void service_check(const struct context *context, const struct service_flags *flags)
{
	const struct config *config = context->config;

	warn_if_parent_folder_missing("the flight recorder's file", config->flight.file);
	/* Only the parent must exist, since the daemon creates the snapshot folder. */
	warn_if_parent_folder_missing("the snapshots",
				      flags->snapshot_dir ?: config->flight.snapshot_dir);
	warn_if_parent_folder_missing("the metrics", config->metrics.file);
}

void service_defer_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
}

int service_run(struct context *context, const struct service_flags *flags)
{
	AUTO_CLOSE int signal_fd =
		loop_catch_signals((int[]){ SIGINT, SIGTERM, SIGHUP, SIGUSR1, 0 });
	struct daemon daemon = { { .flags = flags, .context = context, .start_ns = now_ns() } };
	struct service *service = &daemon.service;
	struct loop *loop = &service->loop;

	service->recorder = signal_fd < 0 ? NULL : recorder_new(loop, context);
	if (!service->recorder)
		return -EMFILE;
	context_warn_of_skipped(context, LOG_WARNING);
	loop_add(loop, &daemon.signals, signal_fd, on_signal);
	service->data_source = data_source_new(
		loop, &(struct session_setup){ service->recorder, context, flags->rate_hz },
		flags->socket);
	service->flight = (struct flight_recorder){ loop, service->recorder };
	snapshots_init(&service->snapshots, &service->flight);
	listen_for_marks(service);
	apply_config(service);
	daemon.message_bus = message_bus_new(service);
	daemon.supervisor = supervisor_new(loop);
	/* Rename the previous run's file before reporting readiness, so that scripts find it. */
	if (service->flight.file)
		loop_run_until_idle(loop, now_ns() + STARTUP_TIMEOUT_NS);
	/* At boot, a meter may have appeared after the first search but before udev monitoring. */
	if (recorder_has_hotplug(service->recorder))
		recorder_search(service->recorder);
	log_event(LOG_INFO, "started", NULL, "serving %zu %srail%s", context->selected_count,
		  context->sources.simulated ? "simulated " : "", plural(context->selected_count));
	supervisor_notify_ready(NULL);

	loop_run(loop);
	shut_down(&daemon);
	return 0;
}
