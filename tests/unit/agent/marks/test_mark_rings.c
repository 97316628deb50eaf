// SPDX-License-Identifier: Apache-2.0
/* Rings from the header, and rings that the test writes as a sender that stalls or goes wrong. */
#include <netinet/in.h>
#include <stdio.h>

#include "agent/marks/mark_socket.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "include/railtrace_mark.h"
#include "tests/unit/unit.h"

#define LINGER_S 20

static struct loop loop;
static struct mark_socket marks;
static char folder[32], *path;
static struct received {
	uint64_t marks, lost;
	/* The number of marks up to the last one named "watched". */
	uint64_t watched_at;
	/* The ids of the first marks. */
	uint64_t ids[8];
} received;

static void take(struct mark_socket *socket, const struct mark *mark)
{
	if (mark->kind == MARK_LOST) {
		received.lost += mark->id;
		return;
	}
	if (received.marks < COUNT_OF(received.ids))
		received.ids[received.marks] = mark->id;
	received.marks++;
	if (text_equal(mark->name, "watched"))
		received.watched_at = received.marks;
}

static int start(void **state)
{
	strcpy(folder, "/tmp/railtrace-XXXXXX");
	assert_non_null(mkdtemp(folder));
	path = xasprintf("%s/marks", folder);
	setenv("RAILTRACE_MARKS", path, true);
	marks = (struct mark_socket){ &loop, path, MARKS_FROM_OWNER, take };
	assert_int_equal(mark_socket_test_bind(&marks), 0);
	mark_socket_open(&marks);
	received = (struct received){};
	return 0;
}

static int stop(void **state)
{
	mark_socket_close(&marks);
	free(path);
	/* The header takes a millisecond to notice. */
	usleep(2000);
	return rmdir(folder);
}

static void read_all(void)
{
	mark_socket_drain(&marks);
	while (mark_socket_read_rings(&marks) != NEVER)
		continue;
}

static void read_until_senders_are(size_t count)
{
	for (read_all(); marks.senders.count > count; read_all())
		usleep(5000);
}

struct sender {
	int connection, file;
	uint32_t head;
};

static void send_with_file(int fd, char byte, int file)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &(struct iovec){ &byte, 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	memcpy(CMSG_DATA(&control.header), &file, sizeof(file));
	assert_int_equal(sendmsg(fd, &message, 0), 1);
}

static struct sender connect_with(int file, char version)
{
	struct sender sender = { railtrace_connect_(), file };

	send_with_file(sender.connection, version, file);
	return sender;
}

static int new_file(void)
{
	int file = memfd_create("test", 0);

	assert_int_equal(ftruncate(file, RAILTRACE_SHARED_SIZE_), 0);
	return file;
}

static struct sender new_sender(void)
{
	return connect_with(new_file(), '1');
}

static void disconnect(struct sender sender)
{
	close(sender.connection);
	close(sender.file);
}

static void write_at(const struct sender *sender, uint32_t position, const char *text)
{
	assert_int_equal(pwrite(sender->file, text, strlen(text), position), strlen(text));
}

/* Returns the position of the reserved bytes. */
static uint32_t reserve(struct sender *sender, size_t size)
{
	sender->head += (uint32_t)size;
	assert_int_equal(pwrite(sender->file, &sender->head, 4, RAILTRACE_RING_SIZE_), 4);
	return sender->head - (uint32_t)size;
}

static void append(struct sender *sender, const char *text)
{
	write_at(sender, reserve(sender, strlen(text)), text);
}

static size_t resident_bytes(struct railtrace_ring_ *ring)
{
	static unsigned char pages[RAILTRACE_RING_SIZE_ / 4096];
	size_t page_size = (size_t)getpagesize(), bytes = 0;

	assert_int_equal(mincore(ring, RAILTRACE_RING_SIZE_, pages), 0);
	FOR_EACH(page, pages, RAILTRACE_RING_SIZE_ / page_size)
		bytes += (*page & 1) * page_size;
	return bytes;
}

static void mark_regions(int count, const char *name)
{
	while (count--)
		railtrace_end(railtrace_begin(name, name));
}

static void full_ring_counts_its_loss_and_is_used_again(void **state)
{
	char name[201] = {};

	memset(name, 'x', 200);
	/* About 490 bytes a region. */
	mark_regions(50000, name);
	assert_int_equal(RAILTRACE_RING_->lost, 0);
	mark_regions(25000, name);
	read_all();
	assert_in_range(received.lost, 1, 2 * 25000);
	assert_int_equal(received.marks + received.lost, 2 * 75000);

	/* Each check frees 2 MiB. */
	for (int i = 0; i < 17; i++) {
		usleep(1100);
		railtrace_instant("check");
	}
	assert_in_range(resident_bytes(RAILTRACE_RING_), 1, 2 * RAILTRACE_CHUNK_SIZE_);
	read_all();
	received = (struct received){};
	mark_regions(2000, name);
	read_all();
	assert_true(RAILTRACE_RING_->head > RAILTRACE_RING_SIZE_);
	assert_int_equal(received.marks, 2 * 2000);
	assert_int_equal(received.lost, 0);
}

static void name_cannot_add_a_line_or_a_set(void **state)
{
	railtrace_instant("one\ninstant 0 0 two");
	railtrace_instant("name\tset");
	railtrace_instant(NULL);
	read_all();
	assert_int_equal(received.marks, 0);
	assert_int_equal(received.lost, 3);
}

static void each_new_recorder_gets_a_ring_at_the_same_address(void **state)
{
	railtrace_instant("first");

	struct railtrace_ring_ *first = RAILTRACE_RING_;

	for (uint64_t i = 1; i <= 20; i++) {
		mark_socket_close(&marks);
		mark_socket_open(&marks);
		usleep(1100);
		railtrace_instant("again");
		read_all();
		assert_int_equal(received.marks, i);
		assert_ptr_equal(RAILTRACE_RING_, first);
	}
}

static void stalled_thread_holds_up_no_other_and_loses_nothing(void **state)
{
	struct sender sender = new_sender();
	const char *line = "\nbegin 1 5 slow\n";
	uint32_t position = reserve(&sender, strlen(line));

	write_at(&sender, position, "\nbegin 1 5 sl");
	append(&sender, "\nbegin 2 6 quick\n");
	read_all();
	assert_int_equal(received.marks, 1);
	assert_int_equal(mark_socket_count_unread(&marks), 1);
	write_at(&sender, position, line);
	append(&sender, "\nend 3 7\n");
	read_all();
	assert_memory_equal(received.ids, ((uint64_t[]){ 2, 1, 3, 0 }), 4 * sizeof(uint64_t));
	disconnect(sender);
	read_until_senders_are(0);
	assert_int_equal(received.lost, 0);
}

static void sender_that_dies_while_writing_loses_only_those_lines(void **state)
{
	struct sender sender = new_sender();

	reserve(&sender, 40);
	append(&sender, "\nbegin 1 5 whole\n");
	write_at(&sender, reserve(&sender, 40), "\nend 1");
	disconnect(sender);
	read_until_senders_are(0);
	assert_int_equal(received.marks, 1);
	assert_int_equal(received.lost, 2);
}

static void damaged_rings_are_dropped_and_counted(void **state)
{
	int pipe_ends[2];

	assert_int_equal(pipe(pipe_ends), 0);

	struct sender sound = new_sender();
	struct sender bad[] = { new_sender(),
				new_sender(),
				new_sender(),
				new_sender(),
				connect_with(new_file(), '2'),
				connect_with(pipe_ends[0], '1') };

	append(&bad[0], "\ninstant 0 5 shrunk before the update\n");
	assert_int_equal(ftruncate(bad[0].file, 10), 0);
	append(&bad[1], "\ninstant 0 5 shrunk after it\n");
	reserve(&bad[2], RAILTRACE_RING_SIZE_ + 1);
	reserve(&bad[3], RAILTRACE_RING_SIZE_);
	append(&sound, "\ninstant 0 5 sound\n");
	mark_socket_drain(&marks);
	assert_int_equal(ftruncate(bad[1].file, 0), 0);
	while (mark_socket_read_rings(&marks) != NEVER)
		continue;
	assert_int_equal(marks.senders.count, 1);
	assert_int_equal(received.marks, 1);
	assert_int_equal(received.lost, COUNT_OF(bad));
	FOR_EACH(sender, bad, COUNT_OF(bad))
		disconnect(*sender);
	disconnect(sound);
	close(pipe_ends[1]);
}

static void flood_neither_delays_nor_crowds_out_another_sender(void **state)
{
	struct sender sound = new_sender();

	/* It never ends them, and so fills the table of open regions. */
	for (int i = 0; i < 20000; i++)
		railtrace_begin("flood", NULL);
	append(&sound, "\nbegin 1 5 watched\n");
	read_all();
	assert_in_range(received.watched_at, 1, 2000);
	append(&sound, "\nbegin 2 5 later\n");
	assert_int_equal(railtrace_send_("begin 3 5 datagram", 18, 0), 0);
	read_all();
	assert_int_equal(received.marks, 20003);
	assert_int_equal(received.lost, 0);
	disconnect(sound);
}

static void more_senders_than_the_limit_lose_nothing(void **state)
{
	struct sender senders[300];

	railtrace_instant("idlest");
	read_all();
	FOR_EACH(sender, senders, COUNT_OF(senders)) {
		*sender = new_sender();
		append(sender, "\ninstant 0 5 crowd\n");
		close_descriptor(&sender->file);
	}
	read_all();
	assert_int_equal(received.marks, 301);
	assert_in_range(marks.senders.count, 1, 256);
	railtrace_instant("evicted, and back");
	read_all();
	assert_int_equal(received.marks, 302);
	assert_int_equal(received.lost, 0);
	FOR_EACH(sender, senders, COUNT_OF(senders))
		close(sender->connection);
}

static bool has_room_for_three(struct mark_socket *socket)
{
	return received.marks < 3;
}

static void marks_wait_in_the_ring_until_there_is_room(void **state)
{
	marks.has_room = has_room_for_three;
	mark_regions(4, "held");
	mark_socket_drain(&marks);
	assert_true(mark_socket_read_rings(&marks) != NEVER);
	assert_int_equal(mark_socket_count_unread(&marks), 8 - 3);
	marks.has_room = NULL;
	read_all();
	assert_int_equal(received.marks, 8);
}

/* Passes a socket whose last close waits for LINGER_S, or until the listener is closed. */
static void pass_lingering_socket(int fd, char byte, int listener)
{
	static const char data[65536];
	AUTO_CLOSE int lingering = socket(AF_INET, SOCK_STREAM, 0);
	struct sockaddr_in address;
	socklen_t size = sizeof(address);

	assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
	assert_int_equal(connect(lingering, (struct sockaddr *)&address, size), 0);
	setsockopt(lingering, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, LINGER_S },
		   sizeof(struct linger));
	while (send(lingering, data, sizeof(data), MSG_DONTWAIT) > 0)
		continue;
	send_with_file(fd, byte, lingering);
}

static void passed_socket_that_lingers_blocks_nothing(void **state)
{
	AUTO_CLOSE int listener = socket(AF_INET, SOCK_STREAM, 0);
	struct sockaddr_in loopback = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sender sound = new_sender();
	AUTO_CLOSE int as_ring = railtrace_connect_();
	int64_t start_ns = now_ns();

	assert_int_equal(bind(listener, (struct sockaddr *)&loopback, sizeof(loopback)), 0);
	assert_int_equal(listen(listener, 8), 0);
	assert_int_equal(railtrace_send_("instant 0 5 datagram", 20, 0), 0);
	read_all();
	pass_lingering_socket(as_ring, '1', listener);
	pass_lingering_socket(sound.connection, 0, listener);
	pass_lingering_socket(railtrace_socket_(), 'x', listener);
	append(&sound, "\ninstant 0 5 sound\n");
	read_all();
	assert_int_equal(received.marks, 2);

	/* These are still queued when the sockets close. */
	AUTO_CLOSE int unaccepted = railtrace_connect_();

	pass_lingering_socket(unaccepted, '1', listener);
	pass_lingering_socket(sound.connection, 0, listener);
	pass_lingering_socket(railtrace_socket_(), 'x', listener);
	mark_socket_close(&marks);
	assert_in_range(now_ns() - start_ns, 0, LINGER_S * NS_PER_S / 2);
	disconnect(sound);
}

static void ring_that_lacks_a_descriptor_is_counted(void **state)
{
	struct sender sender = { railtrace_connect_(), new_file() };
	struct rlimit limit;

	read_all();
	send_with_file(sender.connection, '1', sender.file);
	append(&sender, "\ninstant 0 5 waits\n");
	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, limit.rlim_max });
	read_all();
	setrlimit(RLIMIT_NOFILE, &limit);
	assert_int_equal(mark_socket_count_unread(&marks), 1);
	read_all();
	assert_int_equal(received.marks, 1);
	assert_int_equal(received.lost + mark_socket_count_unread(&marks), 0);
	disconnect(sender);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(full_ring_counts_its_loss_and_is_used_again),
		TEST(name_cannot_add_a_line_or_a_set),
		TEST(each_new_recorder_gets_a_ring_at_the_same_address),
		TEST(stalled_thread_holds_up_no_other_and_loses_nothing),
		TEST(sender_that_dies_while_writing_loses_only_those_lines),
		TEST(damaged_rings_are_dropped_and_counted),
		TEST(flood_neither_delays_nor_crowds_out_another_sender),
		TEST(more_senders_than_the_limit_lose_nothing),
		TEST(marks_wait_in_the_ring_until_there_is_room),
		TEST(passed_socket_that_lingers_blocks_nothing),
		TEST(ring_that_lacks_a_descriptor_is_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
