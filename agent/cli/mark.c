// SPDX-License-Identifier: Apache-2.0
#include "agent/record/mark.h"

#include <argp.h>
#include <ctype.h>
#include <inttypes.h>

#include "agent/cli/common/commands.h"
#include "base/log.h"
#include "base/text.h"
#include "include/railtrace_mark.h"

enum {
	KEY_SET = 0x200
};

struct call {
	const char *kind, *name, *set;
	uint64_t id;
};

static void check_name(struct argp_state *state, const char *name)
{
	if (name && mark_check_name(name))
		argp_error(state, "%s", mark_check_name(name));
}

static void check_call(struct argp_state *state, struct call *call)
{
	bool is_end = text_equal(call->kind, "end");
	char *rest;

	if (!call->name ||
	    !(is_end || text_equal(call->kind, "begin") || text_equal(call->kind, "instant"))) {
		argp_error(state, "write begin NAME, end ID or instant NAME");
	} else if (!is_end) {
		check_name(state, call->name);
		check_name(state, call->set);
		call->id = text_equal(call->kind, "begin") ? railtrace_new_id_() : 0;
	} else {
		errno = 0;
		call->id = strtoull(call->name, &rest, 10);
		if (!isdigit(*call->name) || *rest || errno || call->set)
			argp_error(state, "end takes only the id that begin printed, as in: "
					  "id=$(railtrace mark begin NAME)");
		call->name = NULL;
	}
}

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
	struct call *call = state->input;

	if (key == KEY_SET)
		call->set = text;
	else if (key == ARGP_KEY_ARG && state->arg_num < 2)
		*(state->arg_num ? &call->name : &call->kind) = text;
	else if (key == ARGP_KEY_ARG)
		argp_error(state, "put quotes around a name with spaces");
	else if (key == ARGP_KEY_END)
		check_call(state, call);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

int command_mark(int argc, char **argv)
{
	static const struct argp_option flags[] = {
		{ "set", KEY_SET, "SET", 0, "Group it with the other phases of one operation" }, {}
	};
	static const struct argp parser = {
		flags,
		parse_flag,
		"begin NAME\nend ID\ninstant NAME",
		"Mark a region or a moment in whatever is being recorded. begin prints the id that "
		"end takes. While nobody records, it does nothing.",
	};
	/* Unlike a program's own marks, a script's can afford to wait for room. */
	struct timeval timeout = { 1, 0 };
	struct call call = {};

	argp_parse(&parser, argc, argv, 0, NULL, &call);
	setsockopt(railtrace_socket_(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));

	int error = railtrace_send_(railtrace_socket_(), 0, call.kind, call.id, railtrace_now_(),
				    call.name, call.set);

	if (text_equal(call.kind, "begin"))
		printf("%" PRIu64 "\n", call.id);
	if (!error || error == ENOENT || error == ECONNREFUSED)
		return EXIT_SUCCESS;
	log_error("the mark is lost: cannot send to %s: %s",
		  getenv("RAILTRACE_MARKS") ?: RAILTRACE_MARKS_DEFAULT,
		  error == EAGAIN ? "the recorder is not taking marks" : strerror(error));
	return EXIT_FAILURE;
}
