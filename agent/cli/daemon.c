// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/metadata_options.h"
#include "agent/cli/common/meter_options.h"
#include "agent/daemon/service.h"
#include "agent/daemon/supervisor.h"
#include "proto/traced/address.h"

static struct {
	struct service_flags service;
	bool check;
} args = { .service.flight_size = -1 };

static const struct flag flags[] = {
	{ "socket", 0, "ADDRESS", value_address, &args.service.socket,
	  "Connect to traced at this producer socket: " ADDRESS_FORMS
	  " (default: the one that Perfetto's tools use)" },
	{ "flight-recorder", 0, "SIZE", value_flight_size, &args.service.flight_size,
	  "Record all the time, and keep the newest SIZE bytes in memory, such as 256K or 8M" },
	{ "snapshot-dir", 0, "DIR", value_text, &args.service.snapshot_dir,
	  "Save snapshots in DIR when a trigger fires or SIGUSR1 arrives" },
	{ "marks", 0, "PATH", value_text, &args.service.marks,
	  "Receive marks on this socket (default: $RAILTRACE_MARKS, else /run/railtrace/marks)" },
	FLAG_LABEL,
	FLAG_OMIT,
	{ "check", 0, NULL, flag_set_true, &args.check, "Check the configuration and exit" },
	{},
};

static int run(char **arguments, size_t count)
{
	struct context context;

	if (!args.check)
		service_defer_signals();
	args.service.rate_hz = meter_options.rate_hz;
	/* A running daemon may be using them. */
	meter_options.sources.leave_named_closed = args.check;
	supervisor_adopt_log();

	int error = meter_options_context(&context, args.check);

	context.metadata = metadata_options_of_recording(NULL);
	if (!error && args.check)
		service_check(&context, &args.service);
	else if (!error)
		error = service_run(&context, &args.service);
	context_done(&context);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command daemon_command = {
	.name = "daemon",
	.summary = "Run as a service: Perfetto data source and flight recorder",
	.description = "Provide the rails to traced as the Perfetto data source \"railtrace\". A "
		       "build with D-Bus also provides them on the system bus. SIGHUP reloads the "
		       "configuration, SIGUSR1 saves a snapshot, and SIGTERM stops the daemon.",
	.flags = flags,
	.group = &meter_flags,
	.run = run,
};
