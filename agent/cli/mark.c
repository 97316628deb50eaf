// SPDX-License-Identifier: Apache-2.0
#include "agent/marks/mark.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "agent/cli/common/command.h"
#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "include/railtrace_mark.h"

static const char *set, *items;

static const struct flag flags[] = {
	{ "set", 0, "SET", flag_store_text, &set,
	  "Put the mark in this set, which groups the phases of one operation" },
	{ "items", 0, "COUNT", flag_store_text, &items,
	  "With end: the region handled this many items, such as frames or requests" },
	{},
};

static void exit_if_invalid_mark_name(const char *name)
{
	if (name && mark_check_name(name))
		usage_error("%s", mark_check_name(name));
}

static uint64_t parse_region_id(const char *text)
{
	char *rest;

	errno = 0;

	uint64_t id = strtoull(text, &rest, 10);

	if (!isdigit(*text) || *rest || errno || set)
		usage_error("end takes only the id that begin printed, as in: id=$(railtrace mark "
			    "begin NAME)");
	return id;
}

/* Returns the text that follows an end's time, or NULL. */
static char *items_field(bool is_end)
{
	uint64_t count;

	if (!items)
		return NULL;
	if (!is_end)
		usage_error("give --items when the region ends: railtrace mark end ID --items N");

	const char *problem = mark_parse_items(items, &count);

	if (problem)
		usage_error("%s", problem);
	return xasprintf("items=%" PRIu64, count);
}

static int run(char **arguments, size_t count)
{
	const char *kind = arguments[0];
	bool is_begin = text_equal(kind, "begin"), is_end = text_equal(kind, "end");

	if (count > 2)
		usage_error("put quotes around a name with spaces");
	if (count < 2 || !(is_begin || is_end || text_equal(kind, "instant")))
		usage_error("write begin NAME, end ID or instant NAME");

	const char *name = is_end ? NULL : arguments[1];
	AUTO_FREE char *field = items_field(is_end);
	uint64_t id = is_end	 ? parse_region_id(arguments[1])
		      : is_begin ? railtrace_new_id_(railtrace_now_())
				 : 0;
	/*
	 * Wait up to 1 s if the socket is full. A script can afford that, unlike a program that
	 * sends marks from its own code.
	 */
	struct timeval timeout = { 1, 0 };

	exit_if_invalid_mark_name(name);
	exit_if_invalid_mark_name(set);
	setsockopt(railtrace_socket_(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));

	char line[RAILTRACE_LINE_SIZE_];
	size_t size = railtrace_format_(line, kind, id, railtrace_now_(), name ?: field, set);
	int error = railtrace_send_(line, size, 0);

	if (is_begin)
		printf("%" PRIu64 "\n", id);
	if (!error || error == ENOENT || error == ECONNREFUSED)
		return EXIT_SUCCESS;
	log_error("the mark is lost: cannot send to %s: %s",
		  getenv("RAILTRACE_MARKS") ?: RAILTRACE_MARKS_DEFAULT,
		  error == EAGAIN ? "the recorder is not taking marks" : strerror(error));
	return EXIT_FAILURE;
}

const struct command mark_command = {
	.name = "mark",
	.summary = "Mark a region or an instant in the current recording",
	.usage = "begin NAME\nend ID [--items COUNT]\ninstant NAME",
	.description = "Mark a region or an instant in the current recording. 'begin' prints an "
		       "id, which you pass to 'end'. If nothing is recording, the mark is ignored.",
	.flags = flags,
	.run = run,
};
