// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/html/html.h"

#include <errno.h>
#include <string.h>

#include "agent/analysis/html/html_data.h"
#include "agent/analysis/html/html_plot.h"
#include "agent/analysis/html/html_size.h"
#include "base/alloc.h"
#include "base/text.h"

/* The page stays under 5 MB. The rest is for the tags around the data. */
#define MAX_DATA_BYTES 4900000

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

static int append_dumped(const char *text, size_t size, void *page)
{
	append_bytes(page, text, size);
	return 0;
}

/* All text from the trace must go through here, to be escaped. */
static void append_json_element(struct page *page, const char *kind, const json_t *value)
{
	AUTO_FREE char *tag = xasprintf("<script type=\"application/json\" class=\"%s\">", kind);

	append_text(page, tag);
	html_dump_json(value, append_dumped, page);
	append_text(page, "</script>\n");
}

static size_t embedded_files_bytes(void)
{
	size_t bytes = 0;

	FOR_EACH(file, page_files, COUNT_OF(page_files))
		bytes += strlen(file->text);
	return bytes;
}

static void append_data(struct page *page, const struct html_tables *tables, struct plots *plots)
{
	size_t room = MAX_DATA_BYTES - embedded_files_bytes() - tables->bytes;
	json_t *all = plots_json(plots, room), *plot;
	json_t *license = json_string(html_page_file("dygraphs-license"));
	size_t i;

	append_json_element(page, "report-data", tables->report);
	append_json_element(page, "region-data", tables->regions);
	if (tables->flame)
		append_json_element(page, "flame-data", tables->flame);
	append_json_element(page, "license-data", license);
	/* One element for each rail, so that the page parses only those that it needs. */
	json_array_foreach(all, i, plot)
		append_json_element(page, "plot-data", plot);
	json_decref(license);
	json_decref(all);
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
	struct html_tables tables = html_tables_make(content->report, content->attribution,
						     content->profile, content->battery);
	struct plots *plots = report_check(content->report)
				      ? NULL
				      : plots_new(content->report, tables.rail_count);

	if (!plots) {
		html_tables_done(&tables);
		return -EIO;
	}

	struct page page = { sink };
	const char *rest = html_page_file("html_page.html");

	/* Replace {{data}} with the report's data, and {{NAME}} with that embedded file. */
	for (const char *open; (open = strstr(rest, "{{"));) {
		int length = (int)strcspn(open + 2, "}");
		AUTO_FREE char *name = xasprintf("%.*s", length, open + 2);

		append_bytes(&page, rest, (size_t)(open - rest));
		if (text_equal(name, "data"))
			append_data(&page, &tables, plots);
		else
			append_embedded_file(&page, name);
		rest = open + length + strlen("{{}}");
	}
	append_text(&page, rest);
	flush_page(&page);
	plots_free(plots);
	html_tables_done(&tables);
	return page.error;
}
