// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/html/html.h"

#include <errno.h>
#include <string.h>

#include "agent/analysis/html/html_data.h"
#include "agent/analysis/html/html_plot.h"
#include "base/alloc.h"
#include "base/text.h"

/* Significant digits of the plots' data. The page displays four. */
#define DIGITS 5

static const struct page_file {
	const char *name, *text;
} page_files[] = {
#include "page_files.inc"
};

struct page {
	struct sink *sink;
	int error;
	size_t size;
	uint8_t buffer[SINK_MIN_BLOCK];
};

static const char *page_file(const char *name)
{
	FOR_EACH(file, page_files, COUNT_OF(page_files))
		if (text_equal(file->name, name))
			return file->text;
	abort();
}

static void flush(struct page *page)
{
	if (!page->error)
		page->error =
			page->sink->write(page->sink, &(struct block){ page->buffer, page->size });
	page->size = 0;
}

static void put(struct page *page, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (page->size == sizeof(page->buffer))
			flush(page);
		page->buffer[page->size++] = (uint8_t)text[i];
	}
}

static void put_text(struct page *page, const char *text)
{
	put(page, text, strlen(text));
}

/* Inside a script element only '<' needs escaping, and in JSON it occurs only in strings. */
static int put_escaped(const char *text, size_t size, void *page)
{
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '<')
			put_text(page, "\\u003c");
		else
			put(page, &text[i], 1);
	}
	return 0;
}

/* Writes and frees the value. All text from the trace must go through here, to be escaped. */
static void put_json(struct page *page, const char *kind, json_t *value, size_t digits)
{
	AUTO_FREE char *tag = xasprintf("<script type=\"application/json\" class=\"%s\">", kind);

	put_text(page, tag);
	json_dump_callback(value, put_escaped, page,
			   JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits));
	put_text(page, "</script>\n");
	json_decref(value);
}

static void put_data(struct page *page, const struct report *report, const struct plots *plots)
{
	put_json(page, "report-data", html_report_json(report), 2 * DIGITS);
	put_json(page, "region-data", html_regions_json(report), DIGITS + 1);
	put_json(page, "license-data", json_string(page_file("dygraphs-license")), 0);
	/* One element for each rail, so that the page parses only the visible plots. */
	for (size_t i = 0; i < report->summary.count; i++)
		put_json(page, "plot-data", plot_json(plots, i), DIGITS);
}

static void put_file(struct page *page, const char *name)
{
	const char *text = page_file(name);
	/* Drop the source map comment, or a browser's developer tools would fetch the map. */
	const char *map = strstr(text, "//# sourceMappingURL");

	put(page, text, map ? (size_t)(map - text) : strlen(text));
}

int html_write(const struct report *report, struct sink *sink)
{
	struct plots *plots = plots_new(report);

	if (!plots)
		return -EIO;

	struct page page = { sink };
	const char *rest = page_file("html_page.html");

	/* Replace {{data}} with the report's data, and {{NAME}} with that embedded file. */
	for (const char *open; (open = strstr(rest, "{{"));) {
		int length = (int)strcspn(open + 2, "}");
		AUTO_FREE char *name = xasprintf("%.*s", length, open + 2);

		put(&page, rest, (size_t)(open - rest));
		if (text_equal(name, "data"))
			put_data(&page, report, plots);
		else
			put_file(&page, name);
		rest = open + length + strlen("{{}}");
	}
	put_text(&page, rest);
	flush(&page);
	plots_free(plots);
	return page.error;
}
