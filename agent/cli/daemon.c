// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/commands.h"
#include "agent/cli/common/meter_options.h"
#include "agent/daemon/service.h"
#include "agent/daemon/supervisor.h"
#include "proto/traced/address.h"

enum {
	KEY_SOCKET = 0x200,
	KEY_FLIGHT_RECORDER,
	KEY_SNAPSHOT_DIR,
	KEY_MARKS,
	KEY_CHECK,
};

struct call {
	struct service_flags flags;
	bool check;
};

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
	struct call *call = state->input;

	switch (key) {
	case KEY_SOCKET:
		option_parse(state, "--socket", value_address, text, &call->flags.socket);
		return 0;
	case KEY_FLIGHT_RECORDER:
		option_parse(state, "--flight-recorder", value_flight_size, text,
			     &call->flags.flight_size);
		return 0;
	case KEY_SNAPSHOT_DIR:
		option_parse(state, "--snapshot-dir", value_text, text, &call->flags.snapshot_dir);
		return 0;
	case KEY_MARKS:
		option_parse(state, "--marks", value_text, text, &call->flags.marks);
		return 0;
	case KEY_CHECK:
		call->check = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int command_daemon(int argc, char **argv)
{
	static const struct argp_option flags[] = {
		{ "socket", KEY_SOCKET, "ADDRESS", 0,
		  "traced's producer socket: " ADDRESS_FORMS
		  " (default: where Perfetto's tools look)" },
		{ "flight-recorder", KEY_FLIGHT_RECORDER, "SIZE", 0,
		  "Always record, and keep the newest 256K, 8M or so in memory" },
		{ "snapshot-dir", KEY_SNAPSHOT_DIR, "DIR", 0,
		  "Save the snapshots of triggers and of SIGUSR1 here" },
		{ "marks", KEY_MARKS, "PATH", 0,
		  "Listen for marks here (default: $RAILTRACE_MARKS, else /run/railtrace/marks)" },
		{ "check", KEY_CHECK, NULL, 0, "Only check the configuration" },
		{},
	};
	static const struct argp parser = {
		flags,
		parse_flag,
		NULL,
		"Serve the rails to traced as the Perfetto data source \"railtrace\", and on the "
		"system bus. SIGHUP reloads the configuration, SIGUSR1 saves a snapshot, and "
		"SIGTERM ends it.",
		meter_options_children,
	};
	struct call call = { .flags.flight_size = -1 };
	struct context context;

	argp_parse(&parser, argc, argv, 0, NULL, &call);
	call.flags.rate_hz = meter_options()->rate_hz;
	supervisor_adopt_log();

	int error = meter_options_context(&context, call.check);

	if (!error && call.check)
		service_check(&context, &call.flags);
	else if (!error)
		error = service_run(&context, &call.flags);
	context_done(&context);
	free(call.flags.socket);
	free(call.flags.marks);
	free(call.flags.snapshot_dir);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
