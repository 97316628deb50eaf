// SPDX-License-Identifier: Apache-2.0
#include <math.h>
#include <stdbool.h>

#include "agent/analysis/common/table.h"
#include "agent/cli/common/command.h"
#include "agent/cli/common/output.h"
#include "agent/daemon/bus_client.h"

static bool json;

static const struct flag flags[] = {
	FLAG_JSON(&json),
	{},
};

static const char *text_at(json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static double number_at(json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

static bool bool_at(json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

static void add_error(struct table *table, const char *heading, const char *error)
{
	if (!*error)
		return;
	table_add(table, "%s", heading);
	table_add(table, "%s", error);
}

static void print_service(json_t *status)
{
	json_t *traced = json_object_get(status, "traced"),
	       *flight = json_object_get(status, "flight_recorder"), *item;
	struct table table = { "ll" };
	size_t index;

	table_add(&table, "Daemon");
	table_add(&table, "version %s, up %.0f s, %.2f s of CPU time%s", text_at(status, "version"),
		  number_at(status, "uptime_s"), number_at(status, "cpu_s"),
		  bool_at(status, "simulated") ? ", simulated board" : "");
	table_add(&table, "traced");
	table_add(&table, "%s at %s", bool_at(traced, "connected") ? "connected" : "waiting for it",
		  text_at(traced, "address"));
	table_add(&table, "Streams");
	table_add(&table, "%.0f", number_at(status, "streams"));
	table_add(&table, "Flight recorder");
	if (bool_at(flight, "on"))
		table_add(&table, "%.0f of %.0f KiB%s%s", number_at(flight, "used_bytes") / 1024,
			  number_at(flight, "size_bytes") / 1024,
			  *text_at(flight, "file") ? ", kept in " : "", text_at(flight, "file"));
	else
		table_add(&table, "off");
	add_error(&table, "Flight file", text_at(flight, "file_error"));
	add_error(&table, "Snapshots", text_at(status, "snapshot_error"));
	add_error(&table, "Metrics", text_at(status, "metrics_error"));
	json_array_foreach(json_object_get(status, "triggers"), index, item) {
		table_add(&table, "Trigger");
		table_add(&table, "%s, times fired: %.0f", text_at(item, "name"),
			  number_at(item, "fired"));
	}
	json_array_foreach(json_object_get(status, "unreadable"), index, item) {
		table_add(&table, "Unreadable");
		table_add(&table, "%s: %s", text_at(item, "device"), text_at(item, "reason"));
	}
	add_error(&table, "Configuration", text_at(status, "config_error"));
	if (bool_at(status, "reload_failed"))
		add_error(&table, "Reload", "failed, so the old configuration is still in use");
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
		table_add(&table, "%s", text_at(rail, "name"));
		table_add(&table, "%s", text_at(rail, "state"));
		table_add_amount(
			&table, json_object_get(rail, "power_w") ? number_at(rail, "power_w") : NAN,
			"W");
		table_add_amount(&table, number_at(rail, "energy_j"), "J");
		table_add(&table, "%.0f", number_at(rail, "gaps"));
	}
	table_print(&table, stdout);
}

static int run(char **arguments, size_t count)
{
	json_t *status = bus_client_status();

	if (!status)
		return EXIT_FAILURE;
	if (json) {
		output_json(status);
		return EXIT_SUCCESS;
	}
	print_service(status);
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
