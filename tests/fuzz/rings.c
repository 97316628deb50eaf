// SPDX-License-Identifier: Apache-2.0
/*
 * The input is a series of steps by the sender of a ring: lines that it writes at once or finishes
 * later, and damage to its memory. The reader runs in between.
 */
#include <sys/param.h>

#include "agent/marks/mark_ring.h"
#include "include/railtrace_mark.h"
#include "tests/fuzz/fuzz.h"

enum {
	SIZE = RAILTRACE_RING_SIZE_,
	MAX_LINES = 1024,
};

enum step {
	WRITE,
	WRITE_PART,
	FINISH,
	READ,
	PAUSE,
	LOSE,
	/* These are damage, after which the reader only has to survive. */
	SCRIBBLE,
	SET_HEAD,
	SHRINK,
	STEP_COUNT,
};

static struct sender {
	int file;
	struct {
		uint32_t head, lost;
	} counters;
	struct line {
		uint32_t position;
		size_t size;
		bool finished, received;
	} lines[MAX_LINES];
	size_t line_count;
	bool damaged;
	/* How many more lines the handler takes, and the loss that it was told of. */
	size_t room;
	uint64_t reported_lost;
} sender;

static bool has_room(struct mark_handler *handler)
{
	return sender.room;
}

static void on_line(struct mark_handler *handler, char *text)
{
	CHECK(sender.room-- && *text && !strchr(text, '\n'));
	if (sender.damaged)
		return;

	size_t number = strtoul(text, NULL, 10);

	CHECK(number < sender.line_count);

	struct line *line = &sender.lines[number];

	CHECK(line->finished && !line->received && strlen(text) + 2 == line->size);
	line->received = true;
}

static void on_lost(struct mark_handler *handler, uint64_t count)
{
	sender.reported_lost += count;
}

static void write_bytes(uint32_t position, const void *bytes, size_t size)
{
	size_t first = MIN(size, SIZE - position % SIZE);

	CHECK(pwrite(sender.file, bytes, first, position % SIZE) >= 0);
	CHECK(pwrite(sender.file, (const char *)bytes + first, size - first, 0) >= 0);
}

/* A line is its own number, padded. Writes all of it but the bytes from `skip` to `resume`. */
static void write_line(struct line *line, size_t skip, size_t resume)
{
	AUTO_FREE char *text = xasprintf("\n%-*td\n", (int)line->size - 2, line - sender.lines);

	write_bytes(line->position, text, skip);
	write_bytes(line->position + (uint32_t)resume, text + resume, line->size - resume);
	line->finished = skip == resume;
}

static void write_counters(void)
{
	CHECK(pwrite(sender.file, &sender.counters, sizeof(sender.counters), SIZE) >= 0);
}

static struct line *reserve_line(size_t size)
{
	struct line *line = &sender.lines[sender.line_count++];

	*line = (struct line){ sender.counters.head, size };
	sender.counters.head += (uint32_t)size;
	write_counters();
	return line;
}

static bool read_ring(struct mark_ring *ring, size_t room)
{
	enum mark_ring_state state = mark_ring_update(ring);

	sender.room = room;
	while (state == MARK_RING_MORE)
		state = mark_ring_read(ring);
	CHECK(sender.damaged || state != MARK_RING_DAMAGED);
	CHECK(mark_ring_count_unread(ring) <= SIZE);
	/* The sender is never told to reuse memory that holds an unread line. */
	FOR_EACH(line, sender.lines, sender.damaged ? 0 : sender.line_count)
		CHECK(line->received || (int32_t)(line->position + 1 - mark_ring_tail(ring)) >= 0);
	return state != MARK_RING_DAMAGED;
}

/* Returns false once the reader has given up. */
static bool take_step(struct mark_ring *ring, enum step step, const uint8_t *values)
{
	uint32_t number = (uint32_t)values[0] << 8 | values[1];
	size_t size = 6 + number % 500, skip = values[2] % size;
	struct line *line = &sender.lines[number % (sender.line_count ?: 1)];

	sender.damaged |= step >= SCRIBBLE;
	if (step == WRITE)
		write_line(reserve_line(size), 0, 0);
	else if (step == WRITE_PART)
		write_line(reserve_line(size), skip, skip + 1 + values[1] % (size - skip));
	else if (step == FINISH && sender.line_count)
		write_line(line, 0, 0);
	else if (step == READ || step == PAUSE)
		return read_ring(ring, step == READ ? SIZE_MAX : values[0] % 4);
	else if (step == LOSE)
		sender.counters.lost += number;
	else if (step == SCRIBBLE)
		write_bytes(sender.counters.head - number, &values[2], 1);
	else if (step == SET_HEAD)
		sender.counters.head += (uint32_t)(int16_t)number << values[2] % 16;
	if (step == SHRINK)
		CHECK(ftruncate(sender.file, SIZE - (off_t)number * values[2]) == 0);
	else
		write_counters();
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct mark_handler handler = { has_room, on_line, on_lost };
	/* Close to where both the positions and the memory wrap. */
	uint32_t start = size ? 0U - data[0] * 16U : 0;
	bool alive = true;

	sender = (struct sender){ memfd_create("ring", 0), { start } };
	CHECK(mark_ring_is_memory(sender.file));
	write_counters();

	struct mark_ring ring = { &handler, sender.file, { start, start } };

	for (size_t at = 1; alive && at + 4 <= MIN(size, 4 * MAX_LINES); at += 4)
		alive = take_step(&ring, data[at] % STEP_COUNT, &data[at + 1]);
	if (alive && read_ring(&ring, SIZE_MAX) && !sender.damaged) {
		size_t unfinished = 0;
		uint64_t unread = mark_ring_count_unread(&ring);

		FOR_EACH(line, sender.lines, sender.line_count) {
			CHECK(line->received == line->finished);
			unfinished += !line->finished;
		}
		CHECK(unread <= unfinished && !unread == !unfinished);
		CHECK(sender.reported_lost == sender.counters.lost);
	}
	mark_ring_done(&ring);
	return 0;
}
