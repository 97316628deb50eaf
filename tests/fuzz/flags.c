// SPDX-License-Identifier: Apache-2.0
/*
 * Each line of the input is a value for the flags that options.c leaves out: --battery, --label,
 * --meter and those of import. The lines together are a command, whose secrets are hidden,
 * and a name, which is escaped.
 */
#include <math.h>

#include "agent/analysis/battery/capacity.h"
#include "agent/cli/analysis/import_options.h"
#include "agent/cli/common/metadata_options.h"
#include "agent/config/command_line.h"
#include "agent/config/meter_rule.h"
#include "agent/output/spreadsheet.h"
#include "base/text.h"
#include "tests/fuzz/fuzz.h"

#define MAX_LINES 4

static void check_capacity(const char *text)
{
	struct capacity capacity = {};

	if (value_capacity(text, &capacity))
		CHECK(!capacity.joules);
	else
		CHECK(capacity.joules > 0 && isfinite(capacity.joules) && !(capacity.volts <= 0));
}

/* Only parsed and checked: no meter is opened. */
static void check_meter(const char *text)
{
	struct named_meter named = {};
	AUTO_FREE char *problem = meter_rule_parse(&named, text) ?: meter_rule_check(&named, 0);

	FOR_EACH(option, named.options, problem ? 0 : named.option_count) {
		double amount = amount_parse(option->text, option->key->quantity);

		CHECK(!option->key->quantity ||
		      (amount >= option->key->min && amount <= option->key->max));
	}
	named_meter_done(&named);
}

static void check_import_flag(const char *line)
{
	const struct log_options *log = &import_options.log;

	for (const struct flag *flag = import_flags.flags; flag->name || flag->help; flag++) {
		const char *text = flag->name ? text_after_prefix(line, flag->name) : NULL;

		if (text && *text == ' ' && !flag->parse(text + 1, flag->value))
			CHECK(isfinite(log->volts + log->shunt_ohms + log->rate_hz) &&
			      import_options.start_ns >= 0 && import_options.period_ns >= 0);
	}
	FOR_EACH(mark, import_options.marks, import_options.mark_count)
		free((char *)mark->name);
	free(import_options.marks);
	log_options_done(&import_options.log);
	import_options = (struct import_options){};
}

/* Labels come back from JSON as they were. */
static void check_labels(void)
{
	struct metadata *labels = (struct metadata *)metadata_options_labels(), again = {};
	json_t *json = metadata_json(labels);

	metadata_read_json(&again, json);
	CHECK(again.count == labels->count);
	for (size_t i = 0; i < again.count; i++)
		CHECK(text_equal(again.all[i].key, labels->all[i].key) &&
		      text_equal(again.all[i].value, labels->all[i].value));
	json_decref(json);
	metadata_done(&again);
	metadata_done(labels);
}

/* Whatever comes before it, a password is hidden. */
static void check_command(char **words, size_t count)
{
	words[count] = "--password";
	words[count + 1] = "hunter2";

	char **hidden = command_line_hide_secrets(words);
	AUTO_FREE char *line = command_line_text(hidden, 40);

	CHECK(text_equal(hidden[count + 1], "***") && strlen(line) <= 40);
	check_utf8(line);
	command_line_free(hidden);
}

/* Jansson judges UTF-8 as we do. Escaped text is printable, and comes back from a spreadsheet. */
static void check_escapes(const char *text)
{
	json_t *string = json_string(text);
	AUTO_FREE char *valid = text_to_valid_utf8(text, SIZE_MAX),
		       *shown = text_for_terminal(text);
	AUTO_FREE char *cell = text_for_spreadsheet(text), *again = text_from_spreadsheet(cell);

	CHECK(text_is_utf8(text) == !!string && text_equal(text, valid) == !!string);
	check_utf8(valid);
	check_printable(cell, strlen(cell));
	CHECK(text_equal(again, shown) && *cell != '=' && !strstr(cell, ";="));
	json_decref(string);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = fuzz_text(data, size);
	char *lines[MAX_LINES + 3] = {};
	size_t count = 0;

	for (char *rest = text; rest && count < MAX_LINES; count++) {
		lines[count] = strsep(&rest, "\n");
		check_capacity(lines[count]);
		check_meter(lines[count]);
		check_import_flag(lines[count]);
		metadata_options_parse_label(lines[count], NULL);
	}
	check_labels();
	check_escapes(text);
	/* Compiling its patterns takes many times as long as all the rest. */
	if (size && *data == '$')
		check_command(lines, count);
	return 0;
}
