// SPDX-License-Identifier: Apache-2.0
/* The limit on open regions, on a clock that the test moves. */
#include <stdio.h>
#include <string.h>

#include "agent/marks/mark_socket.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "proto/traced/address.h"
#include "tests/unit/unit.h"

static time_t clock_s = 100;
static struct mark_socket marks;
static struct mark last;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *time)
{
	*time = (struct timespec){ .tv_sec = clock_s };
	return 0;
}

static void take(struct mark_socket *socket, const struct mark *mark)
{
	last = *mark;
}

/* Gives what the streams would get. */
static struct mark send_mark(const char *kind, int id)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
	AUTO_FREE char *text = xasprintf("%s %d 0 name", kind, id);
	struct address address;

	assert_int_equal(address_parse(marks.path, &address), 0);
	assert_int_equal(sendto(fd, text, strlen(text), 0, (struct sockaddr *)&address.storage,
				address.length),
			 strlen(text));
	last = (struct mark){ MARK_INSTANT };
	mark_socket_drain(&marks);
	return last;
}

static void regions_of_an_hour_give_way_oldest_first(void **state)
{
	char folder[] = "/tmp/railtrace-XXXXXX";
	struct loop loop = {};

	assert_non_null(mkdtemp(folder));

	AUTO_FREE char *path = xasprintf("%s/marks", folder);

	marks = (struct mark_socket){ &loop, path, MARKS_FROM_OWNER, take };
	assert_int_equal(mark_socket_test_bind(&marks), 0);
	mark_socket_open(&marks);
	/* The ids fall, so the oldest is not the lowest. Three come at 100 s, the rest at 200 s. */
	for (int id = 10000; id > 0; id--) {
		clock_s = id > 9997 ? 100 : 200;
		assert_int_equal(send_mark("begin", id).kind, MARK_BEGIN);
	}
	clock_s = 100 + 3599;
	assert_int_equal(send_mark("begin", 20000).kind, MARK_LOST);
	clock_s = 100 + 3600;
	assert_int_equal(send_mark("begin", 20000).kind, MARK_BEGIN);

	struct mark end = send_mark("end", 10000);

	assert_true(end.kind == MARK_END && end.id == 10000 && !end.start_ns && !end.name);
	/* No more are forgotten than room is needed for. */
	assert_int_equal(send_mark("end", 9999).start_ns, 100 * NS_PER_S);
	assert_int_equal(send_mark("begin", 20001).kind, MARK_BEGIN);
	assert_int_equal(send_mark("begin", 20002).kind, MARK_BEGIN);
	assert_int_equal(send_mark("begin", 20003).kind, MARK_LOST);
	assert_int_equal(send_mark("end", 9998).start_ns, 0);
	assert_int_equal(send_mark("end", 9997).start_ns, 200 * NS_PER_S);
	mark_socket_close(&marks);
	assert_int_equal(rmdir(folder), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(regions_of_an_hour_give_way_oldest_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
