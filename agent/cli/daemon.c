// SPDX-License-Identifier: Apache-2.0
#include <signal.h>

#include "agent/cli/commands.h"
#include "agent/cli/meter_options.h"
#include "agent/service/data_source.h"
#include "base/log.h"
#include "proto/address.h"

enum {
	KEY_SOCKET = 0x200
};

struct daemon {
	struct loop loop;
	struct watch signals;
};

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
	if (key != KEY_SOCKET)
		return ARGP_ERR_UNKNOWN;
	option_parse(state, "--socket", value_address, text, state->input);
	return 0;
}

static void on_signal(struct watch *watch)
{
	CONTAINER_OF(watch, struct daemon, signals)->loop.quit = loop_take_signal(watch->fd);
}

static int serve(struct survey *survey, const char *socket)
{
	AUTO_CLOSE int signal_fd = loop_catch_signals((int[]){ SIGINT, SIGTERM, 0 });
	struct daemon daemon = {};
	struct recorder *recorder = signal_fd < 0 ? NULL : recorder_new(&daemon.loop, survey);

	if (!recorder)
		return EXIT_FAILURE;
	survey_warn_of_skipped(survey, LOG_WARNING);
	log_info("serving %zu %srails", survey->chosen_count,
		 survey->sources->simulated ? "simulated " : "");
	loop_add(&daemon.loop, &daemon.signals, signal_fd, on_signal);

	struct data_source *source = data_source_new(&(struct data_source_setup){
		&daemon.loop, recorder, survey, socket, meter_options()->rate_hz });

	loop_run(&daemon.loop);
	data_source_free(source);
	recorder_free(recorder);
	return EXIT_SUCCESS;
}

int command_daemon(int argc, char **argv)
{
	static const struct argp_option flags[] = {
		{ "socket", KEY_SOCKET, "ADDRESS", 0,
		  "traced's producer socket: " ADDRESS_FORMS
		  " (default: where Perfetto's tools look)" },
		{},
	};
	static const struct argp parser = {
		flags,
		parse_flag,
		NULL,
		"Serve the rails to traced as the Perfetto data source \"railtrace\", until SIGINT "
		"or SIGTERM.",
		meter_options_children,
	};
	AUTO_FREE char *socket = NULL;
	struct survey survey;

	argp_parse(&parser, argc, argv, 0, NULL, &socket);

	int status = meter_options_survey(&survey, false) ? EXIT_FAILURE : serve(&survey, socket);

	survey_done(&survey);
	return status;
}
