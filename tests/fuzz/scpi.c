// SPDX-License-Identifier: Apache-2.0
/* The input's first line is a configured query, and the rest is what an instrument sends. */
#include <math.h>
#include <regex.h>

#include "hal/backends/named/scpi_link.h"
#include "hal/backends/named/scpi_text.h"
#include "tests/fuzz/fuzz.h"

/* What goes out must be selections, and then one query that is not a common command. */
static void check_sent(int fd)
{
	static regex_t harmless;
	char sent[2 * SCPI_MAX_QUERY_BYTES] = "";

	if (!harmless.re_nsub)
		CHECK(!regcomp(
			&harmless,
			"^(:?INST(RUMENT)?(:N?SEL(ECT)?)?( [^\n?]*)?\n)*[^ *?\n]+[?]( [^?\n]*)?\n$",
			REG_EXTENDED | REG_ICASE));
	if (read(fd, sent, sizeof(sent) - 1) > 0)
		CHECK(regexec(&harmless, sent, 0, NULL, 0) == 0);
}

static void check_reply(const char *reply)
{
	double amps = 0;

	CHECK(scpi_find_model(reply) && !strchr(reply, '\n'));
	scpi_is_function(reply, "CURR");
	if (scpi_parse_number(reply, QUANTITY_CURRENT, &amps))
		CHECK(!isinf(amps) && !strchr(reply, ','));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *end = memchr(data, '\n', size) ?: data + size;
	AUTO_FREE char *query = fuzz_text(data, (size_t)(end - data));
	size_t left = (size_t)(data + size - end) - (end < data + size);
	int ends[2];

	scpi_link_is_target(query);
	CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);

	/* With no timeout, a missing reply fails at once. */
	struct scpi_link link = { .fd = ends[0] };

	if (!scpi_check_query(query)) {
		struct scpi_link asking = { .fd = dup(link.fd) };

		CHECK(scpi_link_ask(&asking, query) == -ETIMEDOUT && asking.fd < 0);
		check_sent(ends[1]);
	}
	CHECK(write(ends[1], data + size - left, left) == (ssize_t)left);
	CHECK(scpi_link_identify(&link) ? link.fd < 0 : scpi_is_identity(link.reply));
	/* No line that came before a query may pass for its reply. */
	CHECK(link.fd < 0 || scpi_link_ask(&link, "READ?") < 0);
	scpi_link_close(&link);
	close(ends[1]);

	AUTO_FREE char *replies = fuzz_text(data + size - left, left);

	for (char *rest = replies; rest;)
		check_reply(strsep(&rest, "\n"));
	return 0;
}
