// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/status.h"

#include "base/clock.h"
#include "base/text.h"

static json_t *status_of_flight_recorder(const struct flight_recorder *flight)
{
	struct flight_file_status file = flight_file_status(flight->file);

	return json_pack("{sb sI sI so* so* so*}", "on", flight->stream != NULL, "size_bytes",
			 (json_int_t)flight->ring.size, "used_bytes",
			 (json_int_t)flight_recorder_used_bytes(flight), "file",
			 text_to_json(file.is_open ? file.path : NULL), "file_written_bytes",
			 file.is_open ? json_integer((json_int_t)file.bytes_written) : NULL,
			 "file_error", text_to_json(flight->stream ? file.error : NULL));
}

json_t *status_of_service(const struct service *service)
{
	const struct inventory *inventory = service->context->inventory;
	json_t *triggers = json_array(), *unreadable = json_array();

	recorder_drain(service->recorder);
	FOR_EACH(trigger, service->triggers, service->trigger_count)
		json_array_append_new(triggers,
				      json_pack("{ss sI}", "name", trigger_name(*trigger), "fired",
						(json_int_t)trigger_times_fired(*trigger)));
	FOR_EACH(skipped, inventory->skipped, inventory->skipped_count)
		if (skipped->fixable)
			json_array_append_new(unreadable,
					      json_pack("{so so}", "device",
							text_to_json(skipped->device), "reason",
							text_to_json(skipped->reason)));
	return json_pack("{ss sf sf sb s{sb so*} sI so* sb so* so* so so so}", "version",
			 RAILTRACE_VERSION, "uptime_s",
			 seconds_from_ns(now_ns() - service->start_ns), "cpu_s",
			 seconds_from_ns(clock_ns(CLOCK_PROCESS_CPUTIME_ID)), "simulated",
			 service->context->sources.simulated, "traced", "connected",
			 data_source_is_connected(service->data_source), "address",
			 text_to_json(data_source_address(service->data_source)), "streams",
			 (json_int_t)recorder_stream_count(service->recorder), "config_error",
			 text_to_json(service->config_error ?: service->context->rule_problem),
			 "reload_failed", service->config_error != NULL, "snapshot_error",
			 text_to_json(service->snapshots.writer.error), "metrics_error",
			 text_to_json(metrics_error(service->metrics)), "flight_recorder",
			 status_of_flight_recorder(&service->flight), "triggers", triggers,
			 "unreadable", unreadable);
}

static const char *rail_state_name(const struct rail *rail)
{
	if (!rail->present)
		return gap_name(GAP_REMOVED);
	if (!rail->status.sampled)
		return "idle";
	return rail->status.gap ? gap_name(rail->status.gap) : "ok";
}

json_t *status_of_rails(const struct service *service)
{
	json_t *rails = json_array();

	recorder_drain(service->recorder);
	FOR_EACH(each, service->context->rails.all, service->context->rails.count) {
		const struct rail *rail = *each;
		const struct rail_status *status = &rail->status;

		if (!rail->selected)
			continue;
		json_array_append_new(
			rails, json_pack("{ss ss ss ss* sb sb ss sf sf so* sI}", "name", rail->name,
					 "subsystem", rail->spec.subsystem, "method",
					 method_name(rail->spec.method), "parent",
					 rail->parent ? rail->parent->name : NULL, "simulated",
					 rail->simulated, "present", rail->present, "state",
					 rail_state_name(rail), "energy_j",
					 (double)status->forward_uj / 1e6, "reverse_energy_j",
					 (double)status->reverse_uj / 1e6, "power_w",
					 status->has_power ? json_real(status->power_w) : NULL,
					 "gaps", (json_int_t)status->gaps));
	}
	return rails;
}
