// SPDX-License-Identifier: Apache-2.0
/*
 * The input is a flight recorder's file. No mutation gets past a checksum, so it is also read as a
 * plan for one: which records to write, and which byte of each to spoil.
 */
#include <sys/param.h>

#include "proto/write/flight_format.h"
#include "tests/fuzz/fuzz.h"

enum {
	MAX_RECORDS = 12,
	HEADER_SIZE = 24,
};

struct __attribute__((packed)) plan {
	uint8_t sequence, flipped_bits;
	uint16_t size, flipped_at;
};

static void check_any_file(const uint8_t *data, size_t size)
{
	size_t holes;
	struct bytes trace = flight_file_recover(data, size, &holes);

	CHECK(trace.size <= size && holes <= size / FLIGHT_PAGE);
	bytes_done(&trace);
}

/* Exactly the unspoilt records come back, oldest first. */
static void check_plans(const struct plan *plans, size_t count)
{
	struct bytes file = {}, whole[UINT8_MAX + 1] = {}, expected = {};
	size_t holes, runs = 0;

	FOR_EACH(plan, plans, count) {
		struct bytes payload = {};

		if (whole[plan->sequence].size)
			continue;
		payload.size = plan->size % (3 * FLIGHT_PAGE) + 1;
		payload.data = memset(xcalloc(payload.size, 1), plan->sequence, payload.size);

		struct bytes record = flight_record_encode(plan->sequence, &payload);

		record.data[plan->flipped_at % (HEADER_SIZE + payload.size)] ^= plan->flipped_bits;
		bytes_append(&file, record.data, record.size);
		if (!plan->flipped_bits)
			whole[plan->sequence] = bytes_move_out(&payload);
		bytes_done(&record);
		bytes_done(&payload);
	}
	for (size_t i = 0; i < COUNT_OF(whole); i++) {
		runs += whole[i].size && (!i || !whole[i - 1].size);
		bytes_append(&expected, whole[i].data, whole[i].size);
		free(whole[i].data);
	}

	struct bytes trace = flight_file_recover(file.data, file.size, &holes);

	CHECK(trace.size == expected.size && holes == MAX(runs, 1) - 1);
	CHECK(!trace.size || memcmp(trace.data, expected.data, trace.size) == 0);
	bytes_done(&trace);
	bytes_done(&expected);
	bytes_done(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_any_file(data, size);
	check_plans((const struct plan *)data, MIN(size / sizeof(struct plan), MAX_RECORDS));
	return 0;
}
