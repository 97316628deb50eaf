// SPDX-License-Identifier: Apache-2.0
#include <math.h>
#include <stdbool.h>

#include "agent/cli/common/command.h"
#include "agent/cli/common/output.h"
#include "agent/daemon/bus_client.h"
#include "agent/output/table.h"

static bool json;

static const struct flag flags[] = {
	FLAG_JSON(&json),
	{},
};

static const char *get_string_or_empty(json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static double get_json_number(json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

static bool get_json_bool(json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

static void add_row_if_error(struct table *table, const char *heading, const char *error)
{
	if (!*error)
		return;
	table_add_cell(table, "%s", heading);
	table_add_cell(table, "%s", error);
}

static void print_daemon_status(json_t *status)
{
	json_t *traced = json_object_get(status, "traced"),
	       *flight = json_object_get(status, "flight_recorder"), *item;
	struct table table = { "ll" };
	size_t index;

	table_add_cell(&table, "Daemon");
	table_add_cell(&table, "version %s, up %.0f s, %.2f s of CPU time%s",
		       get_string_or_empty(status, "version"), get_json_number(status, "uptime_s"),
		       get_json_number(status, "cpu_s"),
		       get_json_bool(status, "simulated") ? ", simulated board" : "");
	table_add_cell(&table, "traced");
	table_add_cell(&table, "%s at %s",
		       get_json_bool(traced, "connected") ? "connected" : "waiting for it",
		       get_string_or_empty(traced, "address"));
	table_add_cell(&table, "Streams");
	table_add_cell(&table, "%.0f", get_json_number(status, "streams"));
	table_add_cell(&table, "Flight recorder");
	if (get_json_bool(flight, "on"))
		table_add_cell(&table, "%.0f of %.0f KiB%s%s",
			       get_json_number(flight, "used_bytes") / 1024,
			       get_json_number(flight, "size_bytes") / 1024,
			       *get_string_or_empty(flight, "file") ? ", kept in " : "",
			       get_string_or_empty(flight, "file"));
	else
		table_add_cell(&table, "off");
	add_row_if_error(&table, "Flight file", get_string_or_empty(flight, "file_error"));
	add_row_if_error(&table, "Snapshots", get_string_or_empty(status, "snapshot_error"));
	add_row_if_error(&table, "Metrics", get_string_or_empty(status, "metrics_error"));
	json_array_foreach(json_object_get(status, "triggers"), index, item) {
		table_add_cell(&table, "Trigger");
		table_add_cell(&table, "%s, times fired: %.0f", get_string_or_empty(item, "name"),
			       get_json_number(item, "fired"));
	}
	json_array_foreach(json_object_get(status, "unreadable"), index, item) {
		table_add_cell(&table, "Unreadable");
		table_add_cell(&table, "%s: %s", get_string_or_empty(item, "device"),
			       get_string_or_empty(item, "reason"));
	}
	add_row_if_error(&table, "Configuration", get_string_or_empty(status, "config_error"));
	if (get_json_bool(status, "reload_failed"))
		add_row_if_error(&table, "Reload",
				 "failed, so the old configuration is still in use");
	table_print(&table, stdout);
}

static void print_rails(json_t *rails)
{
	struct table table = { "llrrr" };
	json_t *rail;
	size_t index;

	if (!json_array_size(rails)) {
		puts("No rails; 'railtrace list' says why.");
		return;
	}
	table_add_headings(&table, "RAIL,STATE,POWER,ENERGY,GAPS");
	json_array_foreach(rails, index, rail) {
		table_add_cell(&table, "%s", get_string_or_empty(rail, "name"));
		table_add_cell(&table, "%s", get_string_or_empty(rail, "state"));
		table_add_amount(&table,
				 json_object_get(rail, "power_w") ? get_json_number(rail, "power_w")
								  : NAN,
				 "W");
		table_add_amount(&table, get_json_number(rail, "energy_j"), "J");
		table_add_cell(&table, "%.0f", get_json_number(rail, "gaps"));
	}
	table_print(&table, stdout);
}

static int run(char **arguments, size_t count)
{
	json_t *status = bus_client_status();

	if (!status)
		return EXIT_FAILURE;
	if (json) {
		output_print_json(status);
		return EXIT_SUCCESS;
	}
	print_daemon_status(status);
	putchar('\n');
	print_rails(json_object_get(status, "rails"));
	json_decref(status);
	return EXIT_SUCCESS;
}

const struct command status_command = {
	.name = "status",
	.summary = "Show the daemon's state",
	.description = "Ask the daemon for its state and its rails, over the system bus.",
	.flags = flags,
	.run = run,
};
