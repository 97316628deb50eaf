// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/compare/compare_html.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "agent/analysis/compare/compare_text.h"
#include "agent/analysis/html/html.h"

#define MAX_ROWS 1000

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	"style-src 'unsafe-inline'; img-src data:\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<title>railtrace comparison</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>\n";

/* In addition to the style of the report's page. */
static const char style[] =
	"th { color: var(--faint); font-size: 12px; }\n"
	"dd { font-size: 15px; overflow-wrap: anywhere; }\n"
	"td:not(.number) { white-space: normal; }\n"
	"section p { margin: 8px 0 0; overflow-wrap: anywhere; }\n"
	".bars { width: 140px; min-width: 80px; }\n"
	".bars div { height: 6px; margin: 2px 0; min-width: 1px; background: var(--band); }\n"
	".bars div + div { background: var(--line); }\n";

/* All text from the inputs must go through here. */
static void print_element(FILE *out, const char *tag, const char *attributes, const char *text)
{
	AUTO_FREE char *safe = text_for_terminal(text);

	fprintf(out, "<%s%s>", tag, attributes);
	for (const char *c = safe; *c; c++)
		if (strchr("<>&", *c))
			fprintf(out, "&#%d;", *c);
		else
			fputc(*c, out);
	fprintf(out, "</%s>", tag);
}

static void print_bars(FILE *out, const struct change *change)
{
	double full = fmax(fabs(change->a), fabs(change->b)) / 100;

	fprintf(out,
		"<td class=\"bars\" aria-hidden=\"true\"><div style=\"width: %.0f%%\"></div>"
		"<div style=\"width: %.0f%%\"></div></td>",
		fabs(change->a) / full, fabs(change->b) / full);
}

/* With `changes`, each row ends in a bar for A and one for B. */
static void print_table(FILE *out, const struct table *table, const struct change *changes)
{
	size_t columns = strlen(table->alignment);

	fputs("<div class=\"scroll\" tabindex=\"0\"><table>\n", out);
	for (size_t row = 0; row < table->cell_count / columns; row++) {
		fputs(row ? "<tr>" : "<thead><tr>", out);
		for (size_t i = 0; i < columns; i++)
			print_element(out, row ? "td" : "th",
				      table->alignment[i] == 'r' ? " class=\"number\"" : "",
				      table->cells[row * columns + i]);
		if (changes && row)
			print_bars(out, &changes[row - 1]);
		else if (changes)
			print_element(out, "th", "", "A ABOVE B");
		fputs(row ? "</tr>\n" : "</tr></thead>\n", out);
	}
	fputs("</table></div>\n", out);
}

static void print_section(FILE *out, const struct section *section, const char *id,
			  const struct change *changes)
{
	if (!section->table.cell_count && !section->notes.count)
		return;
	fprintf(out, "<section id=\"%s\">\n", id);
	print_element(out, "h2", "", section->title);
	if (section->table.cell_count)
		print_table(out, &section->table, changes);
	FOR_EACH(note, section->notes.all, section->notes.count)
		print_element(out, "p", "", *note);
	fputs("</section>\n", out);
}

static void print_header(FILE *out, const struct comparison *comparison)
{
	const struct result *sides[] = { comparison->a, comparison->b };
	const struct warnings *failures = &comparison->failures, *warnings = &comparison->warnings;

	fprintf(out, "<header>\n<h1>What changed from A to B%s</h1>\n<dl id=\"headline\">",
		comparison_is_simulated(comparison)
			? " <span id=\"simulated\">Simulated data</span>"
			: "");
	FOR_EACH(side, sides, COUNT_OF(sides)) {
		AUTO_FREE char *description = describe_result(*side);

		fprintf(out, "<div><dt>%c</dt>", side == sides ? 'A' : 'B');
		print_element(out, "dd", "", description);
		fputs("</div>", out);
	}
	fputs("</dl>\n</header>\n", out);
	if (!failures->count && !warnings->count)
		return;
	fputs("<ul id=\"warnings\" aria-label=\"Warnings\">", out);
	FOR_EACH(failure, failures->all, failures->count) {
		AUTO_FREE char *text = xasprintf("Failed: %s", *failure);

		print_element(out, "li", "", text);
	}
	FOR_EACH(warning, warnings->all, warnings->count)
		print_element(out, "li", "", *warning);
	fputs("</ul>\n", out);
}

static void print_page(FILE *out, const struct comparison *comparison)
{
	static const char *const ids[SECTION_COUNT] = { "differences", "rails", "regions",
							"changes", "unmatched" };
	struct section sections[SECTION_COUNT];

	fprintf(out, "%s%s%s</style>\n</head>\n<body>\n", head, html_page_file("html_page.css"),
		style);
	print_header(out, comparison);
	comparison_describe(comparison, MAX_ROWS, sections);
	for (size_t i = 0; i < SECTION_COUNT; i++) {
		print_section(out, &sections[i], ids[i],
			      i == SECTION_RANKED ? comparison->ranked.all : NULL);
		section_done(&sections[i]);
	}
	fputs("<footer>Made by railtrace.</footer>\n</body>\n</html>\n", out);
}

int comparison_write_html(const struct comparison *comparison, struct sink *sink)
{
	AUTO_FREE char *page = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&page, &size);
	int error = 0;

	if (!out)
		abort();
	print_page(out, comparison);
	if (fclose(out) != 0)
		abort();
	for (size_t at = 0; at < size && !error; at += SINK_MIN_BLOCK)
		error = sink->write(sink, &(struct block){ (uint8_t *)page + at,
							   MIN(size - at, SINK_MIN_BLOCK) });
	return error;
}
