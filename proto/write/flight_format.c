// SPDX-License-Identifier: Apache-2.0
#include "proto/write/flight_format.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/order.h"

/* The signature that starts each record. Its last byte is the format's version. */
static const char magic[8] = "RTFLIGH1";

/* Limits the bytes spent on checksums that fail, since a damaged page may claim a huge size. */
#define BUDGET_PER_PAGE (16 * FLIGHT_PAGE)

/* Little-endian. The checksum covers all that follows it, up to the end of the payload. */
struct record_header {
	char magic[8];
	uint32_t checksum, payload_size;
	uint64_t sequence;
};

struct intact_record {
	uint64_t sequence;
	const uint8_t *payload;
	size_t size;
};

size_t flight_record_size(size_t payload_size)
{
	return (sizeof(struct record_header) + payload_size + FLIGHT_PAGE - 1) / FLIGHT_PAGE *
	       FLIGHT_PAGE;
}

static uint32_t record_checksum(const uint8_t *record, size_t payload_size)
{
	size_t skipped = offsetof(struct record_header, payload_size);

	return (uint32_t)crc32_z(0, record + skipped,
				 sizeof(struct record_header) - skipped + payload_size);
}

struct bytes flight_record_encode(uint64_t sequence, const struct bytes *payload)
{
	size_t size = flight_record_size(payload->size);
	struct record_header *header = xcalloc(size, 1);

	memcpy(header->magic, magic, sizeof(magic));
	header->payload_size = htole32((uint32_t)payload->size);
	header->sequence = htole64(sequence);
	memcpy(header + 1, payload->data, payload->size);
	header->checksum = htole32(record_checksum((uint8_t *)header, payload->size));
	return (struct bytes){ (uint8_t *)header, size, size };
}

bool flight_file_is_ours(int fd)
{
	static const char zeros[sizeof(magic)];
	char start[sizeof(magic)] = "";

	return pread(fd, start, sizeof(start), 0) >= 0 &&
	       (memcmp(start, magic, sizeof(magic)) == 0 ||
		memcmp(start, zeros, sizeof(zeros)) == 0);
}

uint64_t flight_file_count_records(int fd, uint64_t limit)
{
	struct record_header header;
	uint64_t count = 0;

	for (off_t at = 0;
	     count < limit && pread(fd, &header, sizeof(header), at) == sizeof(header);
	     at += FLIGHT_PAGE)
		if (memcmp(header.magic, magic, sizeof(magic)) == 0)
			count = MAX(count, MIN(le64toh(header.sequence), limit - 1) + 1);
	return count;
}

static int compare_by_sequence(const void *a, const void *b)
{
	const struct intact_record *first = a, *second = b;

	return COMPARE(first->sequence, second->sequence);
}

struct bytes flight_file_recover(const uint8_t *file, size_t size, size_t *holes)
{
	AUTO_FREE struct intact_record *records = xcalloc(size / FLIGHT_PAGE + 1, sizeof(*records));
	struct bytes trace = {};
	struct record_header header;
	size_t count = 0;
	uint64_t budget = 4 * (uint64_t)size;

	for (size_t at = 0; at + sizeof(header) <= size; at += FLIGHT_PAGE) {
		memcpy(&header, file + at, sizeof(header));

		size_t payload_size = le32toh(header.payload_size);

		budget += BUDGET_PER_PAGE;
		if (memcmp(header.magic, magic, sizeof(magic)) != 0 ||
		    payload_size > size - at - sizeof(header) || payload_size > budget)
			continue;
		if (le32toh(header.checksum) != record_checksum(file + at, payload_size)) {
			budget -= payload_size;
			continue;
		}
		records[count++] =
			(struct intact_record){ le64toh(header.sequence),
						file + at + sizeof(header), payload_size };
		at += flight_record_size(payload_size) - FLIGHT_PAGE;
	}
	qsort(records, count, sizeof(*records), compare_by_sequence);
	*holes = 0;
	FOR_EACH(record, records, count) {
		*holes += record > records && record->sequence != record[-1].sequence + 1;
		bytes_append(&trace, record->payload, record->size);
	}
	return trace;
}
