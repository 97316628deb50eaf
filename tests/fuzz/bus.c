// SPDX-License-Identifier: Apache-2.0
/*
 * The input describes a D-Bus dictionary: a letter for each value's type, and a line for each key
 * and each basic value. It is read as a recording's options, and as the daemon's reply.
 */
#include <math.h>
#include <sys/socket.h>

#include "agent/daemon/systemd/bus_json.h"
// NOLINTNEXTLINE(bugprone-suspicious-include): for read_options(), which is static.
#include "agent/daemon/systemd/transfers.c"
#include "tests/fuzz/fuzz.h"

#define MAX_DEPTH 8
#define AUTO_UNREF __attribute__((cleanup(sd_bus_message_unrefp)))

/* A message needs a bus. This one's socket leads nowhere, and nothing is sent on it. */
static sd_bus_message *new_message(void)
{
	static sd_bus *bus;
	sd_bus_message *message;
	int ends[2];

	if (!bus)
		CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 &&
		      sd_bus_new(&bus) >= 0 && sd_bus_set_fd(bus, *ends, *ends) >= 0 &&
		      sd_bus_start(bus) >= 0);
	CHECK(sd_bus_message_new_signal(bus, &message, "/", "a.b", "c") >= 0);
	return message;
}

static const char *next_line(char **text)
{
	return strsep(text, "\n") ?: "";
}

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it.
static void append_dictionary(sd_bus_message *message, char **text, int depth);

/* Text that D-Bus does not allow becomes empty. */
static void append_text(sd_bus_message *message, const char *text)
{
	CHECK(sd_bus_message_append(message, "s", text) >= 0 ||
	      sd_bus_message_append(message, "s", "") >= 0);
}

static void append_variant(sd_bus_message *message, char **text, int depth)
{
	const char *line = next_line(text);
	const char *types = depth < MAX_DEPTH ? "bdiutxv{a(" : "bdiutx";
	char type = *(*line && strchr(types, *line) ? line : "s");
	const char *value = line + !!*line;
	const char *signature = type == '{'   ? "a{sv}"
				: type == 'a' ? "av"
				: type == '(' ? "(i)"
					      : (char[]){ type, 0 };

	CHECK(sd_bus_message_open_container(message, 'v', signature) >= 0);
	if (type == '{') {
		append_dictionary(message, text, depth + 1);
	} else if (type == 'a') {
		CHECK(sd_bus_message_open_container(message, 'a', "v") >= 0);
		for (size_t count = strlen(value) % 4; count; count--)
			append_variant(message, text, depth + 1);
		CHECK(sd_bus_message_close_container(message) >= 0);
	} else if (type == 'v') {
		append_variant(message, text, depth + 1);
	} else if (type == 's') {
		append_text(message, value);
	} else if (type == 'd') {
		CHECK(sd_bus_message_append(message, signature, strtod(value, NULL)) >= 0);
	} else if (type == 'x' || type == 't') {
		CHECK(sd_bus_message_append(message, signature, strtoll(value, NULL, 0)) >= 0);
	} else {
		CHECK(sd_bus_message_append(message, signature, (int)strtol(value, NULL, 0)) >= 0);
	}
	CHECK(sd_bus_message_close_container(message) >= 0);
}

/* It ends at an empty line. */
static void append_dictionary(sd_bus_message *message, char **text, int depth)
{
	CHECK(sd_bus_message_open_container(message, 'a', "{sv}") >= 0);
	for (const char *key; *(key = next_line(text));) {
		CHECK(sd_bus_message_open_container(message, 'e', "sv") >= 0);
		append_text(message, key);
		append_variant(message, text, depth);
		CHECK(sd_bus_message_close_container(message) >= 0);
	}
	CHECK(sd_bus_message_close_container(message) >= 0);
}
// NOLINTEND(misc-no-recursion)

static void seal(sd_bus_message *message)
{
	CHECK(sd_bus_message_seal(message, 1, 0) >= 0 && sd_bus_message_rewind(message, true) >= 0);
}

static void check_options(sd_bus_message *message)
{
	struct session_options options = {};

	read_options(message, &options);
	check_rate(options.rate_hz);
	CHECK(options.warnings.count <= SESSION_MAX_WARNINGS);
	FOR_EACH(warning, options.warnings.all, options.warnings.count)
		check_utf8(*warning);
	session_options_done(&options);
}

/* What is read and can be sent again is read the same way. */
static void check_reply(sd_bus_message *message)
{
	AUTO_UNREF sd_bus_message *again = new_message();
	json_t *first = bus_json_read(message), *second = NULL;

	if (first && bus_json_append(again, first) >= 0) {
		seal(again);
		CHECK(json_equal(first, second = bus_json_read(again)));
	}
	json_decref(first);
	json_decref(second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = fuzz_text(data, size);
	AUTO_UNREF sd_bus_message *message = new_message();

	append_dictionary(message, &(char *){ text }, 0);
	seal(message);
	check_options(message);
	CHECK(sd_bus_message_rewind(message, true) >= 0);
	check_reply(message);
	return 0;
}
