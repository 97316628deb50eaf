// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/html/html.h"

#include <errno.h>
#include <string.h>

#include "agent/analysis/html/html_data.h"
#include "agent/analysis/html/html_flame.h"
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

const char *html_page_file(const char *name)
{
	FOR_EACH(file, page_files, COUNT_OF(page_files))
		if (text_equal(file->name, name))
			return file->text;
	abort();
}

static void flush_page(struct page *page)
{
	if (!page->error)
		page->error =
			page->sink->write(page->sink, &(struct block){ page->buffer, page->size });
	page->size = 0;
}

static void append_bytes(struct page *page, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (page->size == sizeof(page->buffer))
			flush_page(page);
		page->buffer[page->size++] = (uint8_t)text[i];
	}
}

static void append_text(struct page *page, const char *text)
{
	append_bytes(page, text, strlen(text));
}

/* Escapes '<', the only character that is unsafe in JSON inside a <script> element. */
static int append_script_escaped(const char *text, size_t size, void *page)
{
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '<')
			append_text(page, "\\u003c");
		else
			append_bytes(page, &text[i], 1);
	}
	return 0;
}

/* Writes and frees the value. All text from the trace must go through here, to be escaped. */
static void append_json_element(struct page *page, const char *kind, json_t *value, size_t digits)
{
	AUTO_FREE char *tag = xasprintf("<script type=\"application/json\" class=\"%s\">", kind);

	append_text(page, tag);
	json_dump_callback(value, append_script_escaped, page,
			   JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits));
	append_text(page, "</script>\n");
	json_decref(value);
}

static void append_report_data(struct page *page, const struct html_content *content,
			       const struct plots *plots)
{
	const struct report *report = content->report;
	json_t *json = html_report_json(report);

	if (content->attribution)
		attribution_add_to_json(content->attribution, json);
	append_json_element(page, "report-data", json, 2 * DIGITS);
	if (content->profile)
		append_json_element(page, "flame-data", html_flame_json(content->profile), DIGITS);
	append_json_element(page, "region-data", html_regions_json(report), DIGITS + 1);
	append_json_element(page, "license-data", json_string(html_page_file("dygraphs-license")),
			    0);
	/* One element for each rail, so that the page parses only the visible plots. */
	for (size_t i = 0; i < report->summary.count; i++)
		append_json_element(page, "plot-data", plot_json(plots, i), DIGITS);
}

static void append_embedded_file(struct page *page, const char *name)
{
	const char *text = html_page_file(name);
	/* Drop the source map comment, or a browser's developer tools would fetch the map. */
	const char *map = strstr(text, "//# sourceMappingURL");

	append_bytes(page, text, map ? (size_t)(map - text) : strlen(text));
}

int html_write(const struct html_content *content, struct sink *sink)
{
	struct plots *plots = plots_new(content->report);

	if (!plots)
		return -EIO;

	struct page page = { sink };
	const char *rest = html_page_file("html_page.html");

	/* Replace {{data}} with the report's data, and {{NAME}} with that embedded file. */
	for (const char *open; (open = strstr(rest, "{{"));) {
		int length = (int)strcspn(open + 2, "}");
		AUTO_FREE char *name = xasprintf("%.*s", length, open + 2);

		append_bytes(&page, rest, (size_t)(open - rest));
		if (text_equal(name, "data"))
			append_report_data(&page, content, plots);
		else
			append_embedded_file(&page, name);
		rest = open + length + strlen("{{}}");
	}
	append_text(&page, rest);
	flush_page(&page);
	plots_free(plots);
	return page.error;
}
