// SPDX-License-Identifier: Apache-2.0
#include "proto/write/deflater.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"
#include "proto/trace.pb-c.h"

/* The most bytes added around the compressed data: two protobuf tags and two lengths. */
#define FRAME_BOUND 12

/* Readers refuse a packet that inflates to over 64 MiB. Only `merge` has blocks near that size. */
#define MAX_BLOCK_SIZE (32 * 1024 * 1024)

/* zlib's fastest level has 4, 4, 8 and 4. */
enum {
	GOOD_MATCH = 4,
	MAX_INDEXED_MATCH = 64,
	NICE_MATCH = 16,
	MAX_CHAIN = 4,
};

struct deflater {
	z_stream stream;
	struct bytes deflated, framed;
	struct block packed;
};

/* Uses zlib, since Perfetto reads zstd only from v58. */
struct deflater *deflater_new(void)
{
	struct deflater *deflater = xcalloc(1, sizeof(*deflater));

	if (deflateInit(&deflater->stream, Z_BEST_SPEED) != Z_OK)
		abort();
	return deflater;
}

void deflater_free(struct deflater *deflater)
{
	if (!deflater)
		return;
	deflateEnd(&deflater->stream);
	bytes_done(&deflater->deflated);
	bytes_done(&deflater->framed);
	free(deflater);
}

const struct block *deflater_compress_block(struct deflater *deflater, const struct block *block)
{
	z_stream *stream = &deflater->stream;
	Pf__TracePacket packet = PF__TRACE_PACKET__INIT, *packets[] = { &packet };
	Pf__Trace trace = PF__TRACE__INIT;

	if (block->size > MAX_BLOCK_SIZE)
		return block;
	deflateReset(stream);
	/* Index every byte of a match, so that the next packet finds the nearest one like it. */
	deflateTune(stream, GOOD_MATCH, MAX_INDEXED_MATCH, NICE_MATCH, MAX_CHAIN);
	stream->next_in = block->data;
	stream->avail_in = (uInt)block->size;
	stream->avail_out = (uInt)deflateBound(stream, block->size);
	stream->next_out = bytes_reserve(&deflater->deflated, stream->avail_out);
	deflate(stream, Z_FINISH);
	packet.data_case = PF__TRACE_PACKET__DATA_COMPRESSED_PACKETS;
	packet.compressed_packets =
		(ProtobufCBinaryData){ stream->total_out, deflater->deflated.data };
	trace.n_packet = 1;
	trace.packet = packets;

	uint8_t *framed = bytes_reserve(&deflater->framed, stream->total_out + FRAME_BOUND);

	deflater->packed = (struct block){ framed, pf__trace__pack(&trace, framed), 1 };
	return &deflater->packed;
}
