// SPDX-License-Identifier: Apache-2.0
/* The input is a configuration file, which is then applied to the simulated board. */

#include "agent/record/rail_rules.h"
#include "base/clock.h"
#include "base/text.h"
#include "hal/backends/search.h"
#include "hal/limits.h"
#include "tests/fuzz/fuzz.h"

/* It names a line that the file has. */
static void check_problem(const char *problem, const char *path, const char *text)
{
	const char *place = text_after_prefix(text_after_prefix(problem, path), ":");
	long lines = 1;

	CHECK(place);
	for (const char *c = text; *c; c++)
		lines += *c == '\n' || (*c == '\r' && c[1] != '\n');
	CHECK(strtol(place, NULL, 10) >= 1 && strtol(place, NULL, 10) <= lines);
}

static void check_ranges(const struct config *config)
{
	const struct flight_config *flight = &config->flight;

	check_rate(config->rate_hz);
	check_rate(config->max_rate_hz);
	check_rate(config->metrics.rate_hz);
	check_rate(flight->rate_hz);
	CHECK(!flight->size ||
	      (flight->size >= MIN_FLIGHT_BYTES && flight->size <= MAX_FLIGHT_BYTES));
	CHECK(flight->write_budget > 0 && flight->keep_snapshots > 0);
	CHECK(config->metrics.period_ns >= NS_PER_S && config->trigger_count <= MAX_TRIGGERS);
	FOR_EACH(trigger, config->triggers, config->trigger_count) {
		check_name(trigger->name);
		check_rate(trigger->rate_hz);
		CHECK(!strchr(trigger->name, '/') && trigger->rails && trigger->above_w > 0);
		CHECK(trigger->duration_ns >= 0 && trigger->cooldown_ns >= NS_PER_S);
	}
}

static void check_rules(const struct config *config, const char *text)
{
	struct inventory *inventory = inventory_discover(&(struct sources){ .simulated = true });
	struct rails rails = {};

	rails_update_from_inventory(&rails, inventory);

	AUTO_FREE char *problem = rails_configure(&rails, config);

	if (problem)
		check_problem(problem, config->path, text);
	check_rails(&rails);
	rails_warn_of_unused_rules(&rails, config);
	rails_done(&rails);
	inventory_free(inventory);
}

/* Saved on Windows, the file means the same. */
static void check_as_on_windows(const char *path, const char *text, const char *problem)
{
	AUTO_FREE char *saved = xcalloc(strlen(text) + 2, 2), *again = NULL;
	char *out = stpcpy(saved, text_after_prefix(text, "\xef\xbb\xbf") ? "" : "\xef\xbb\xbf");

	for (const char *c = text; *c; *out++ = *c++)
		if (*c == '\n' && (c == text || c[-1] != '\r'))
			*out++ = '\r';
	config_free(config_from_text(path, saved, &again));
	CHECK(problem ? text_equal(problem, again) : !again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_file file = fuzz_file_new(data, size);
	AUTO_FREE char *text = fuzz_text(data, size), *problem = NULL;
	struct config *config = config_load(file.path, &problem);

	CHECK(!config != !problem);
	if (config) {
		check_ranges(config);
		check_rules(config, text);
	} else {
		check_problem(problem, file.path, text);
	}
	if (strlen(text) == size)
		check_as_on_windows(file.path, text, problem);
	config_free(config);
	close(file.fd);
	return 0;
}
