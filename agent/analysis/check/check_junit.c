// SPDX-License-Identifier: Apache-2.0
#include <string.h>

#include "agent/analysis/check/check_output.h"
#include "base/text.h"

/* All text from the inputs must go through here. XML cannot hold control characters at all. */
static void print_text(FILE *out, const char *text)
{
	AUTO_FREE char *safe = text_for_terminal(text);

	for (const char *c = safe; *c; c++)
		if (strchr("<>&\"", *c))
			fprintf(out, "&#%d;", *c);
		else
			fputc(*c, out);
}

static void print_attribute(FILE *out, const char *name, const char *value)
{
	fprintf(out, " %s=\"", name);
	print_text(out, value);
	fputc('"', out);
}

static void print_property(FILE *out, const char *prefix, const char *key, const char *value)
{
	AUTO_FREE char *name = xasprintf("%s%s", prefix, key);

	fputs("      <property", out);
	print_attribute(out, "name", name);
	print_attribute(out, "value", value);
	fputs("/>\n", out);
}

static void print_properties(FILE *out, const struct check *check)
{
	const struct result *result = check->result;

	fputs("    <properties>\n", out);
	print_property(out, "", "input", check->input);
	if (result) {
		print_property(out, "", "simulated", result->simulated ? "true" : "false");
		print_property(out, "", "idle_subtracted",
			       result->idle_subtracted ? "true" : "false");
		FOR_EACH(entry, result->metadata.all, result->metadata.count)
			print_property(out, entry->kind == METADATA_LABEL ? "label." : "",
				       entry->key, entry->value);
	}
	fputs("    </properties>\n", out);
}

/* `tag` is the element that says how the test ended. */
static void print_case(FILE *out, const char *name, const char *tag, const char *type,
		       const char *message)
{
	fputs("    <testcase classname=\"railtrace.budgets\"", out);
	print_attribute(out, "name", name);
	fprintf(out, " time=\"0\">\n      <%s", tag);
	if (type)
		print_attribute(out, "type", type);
	if (!text_equal(tag, "system-out"))
		print_attribute(out, "message", message);
	fputc('>', out);
	print_text(out, message);
	fprintf(out, "</%s>\n    </testcase>\n", tag);
}

static void print_limit(FILE *out, const struct limit_check *limit, bool simulated)
{
	static const char *const tags[OUTCOME_COUNT] = {
		[OUTCOME_PASS] = "system-out",
		[OUTCOME_INCONCLUSIVE] = "skipped",
		[OUTCOME_FAIL] = "failure",
		[OUTCOME_NOT_MEASURED] = "failure",
	};
	AUTO_FREE char *name =
		xasprintf("%s: %s", limit->budget->name, limit_kinds[limit->kind].key);
	AUTO_FREE char *message =
		xasprintf("%s%s%s", limit->outcome == OUTCOME_INCONCLUSIVE ? "inconclusive: " : "",
			  limit->message, simulated ? " (simulated data)" : "");

	print_case(out, name, tags[limit->outcome],
		   limit->outcome >= OUTCOME_FAIL ? outcome_names[limit->outcome].key : NULL,
		   message);
}

void check_print_junit(const struct check *check, FILE *out)
{
	const size_t *counts = check->outcome_counts;
	size_t errors = check->error != NULL;
	AUTO_FREE char *totals = xasprintf(
		"name=\"railtrace\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" time=\"0\"",
		check->limit_count + errors, counts[OUTCOME_FAIL] + counts[OUTCOME_NOT_MEASURED],
		errors);

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n  <testsuite %s "
		"skipped=\"%zu\">\n",
		totals, totals, counts[OUTCOME_INCONCLUSIVE]);
	print_properties(out, check);
	if (check->error)
		print_case(out, "read the files", "error", "bad_input", check->error);
	FOR_EACH(limit, check->limits, check->limit_count)
		print_limit(out, limit, check->result->simulated);
	fputs("  </testsuite>\n</testsuites>\n", out);
}
