// SPDX-License-Identifier: Apache-2.0
/* Each line of the input is a datagram to a marks socket. */
#include <inttypes.h>

#include "agent/marks/mark_socket.h"
#include "base/clock.h"
#include "base/text.h"
#include "proto/traced/address.h"
#include "tests/fuzz/fuzz.h"

static size_t taken, open_regions;

/* Written out as a sender would, an accepted mark must read the same. */
static void check_round_trip(const struct mark *mark)
{
	AUTO_FREE char *text =
		xasprintf("instant %" PRIu64 " %" PRId64 " %s%s%s", mark->id, mark->time_ns,
			  mark->name, mark->set ? "\t" : "", mark->set ?: "");
	struct mark again;

	CHECK(!mark_parse(text, now_ns(), &again));
	CHECK(again.id == mark->id && again.time_ns == mark->time_ns);
	CHECK(text_equal(again.name, mark->name));
	CHECK(mark->set ? text_equal(again.set, mark->set) : !again.set);
}

static void take(struct mark_socket *marks, const struct mark *mark)
{
	taken++;
	if (mark->kind == MARK_LOST)
		return;
	CHECK(mark->time_ns > 0 && mark->time_ns <= now_ns() + NS_PER_S);
	CHECK(mark->start_ns >= 0 && mark->start_ns <= mark->time_ns);
	open_regions += mark->kind == MARK_BEGIN;
	if (mark->kind == MARK_END && !mark->start_ns) {
		CHECK(!mark->name && !mark->set);
		return;
	}
	open_regions -= mark->kind == MARK_END;
	check_name(mark->name);
	if (mark->set)
		check_name(mark->set);
	check_round_trip(mark);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *path = fuzz_path("marks");
	AUTO_CLOSE int sender = socket(AF_UNIX, SOCK_DGRAM, 0);
	struct loop loop = {};
	struct mark_socket marks;
	struct address address;

	marks = (struct mark_socket){ &loop, path, MARKS_FROM_OWNER, take };
	CHECK(mark_socket_test_bind(&marks) == 0);
	mark_socket_open(&marks);
	CHECK(address_parse(path, &address) == 0);
	CHECK(connect(sender, (struct sockaddr *)&address.storage, address.length) == 0);
	open_regions = 0;
	for (size_t at = 0, length; at < size; at += length) {
		const uint8_t *end = memchr(data + at, '\n', size - at);

		length = end ? (size_t)(end - data) + 1 - at : size - at;
		taken = 0;
		CHECK(send(sender, data + at, length, 0) == (ssize_t)length);
		mark_socket_drain(&marks);
		/* It is passed on or counted as lost, and never both or neither. */
		CHECK(taken == 1 && marks.open_count == open_regions);
	}
	mark_socket_close(&marks);
	return 0;
}
