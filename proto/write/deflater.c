// SPDX-License-Identifier: Apache-2.0
#include "proto/write/deflater.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"
#include "proto/trace.pb-c.h"

/* The most bytes added around the compressed data: two protobuf tags and two lengths. */
#define FRAME_BOUND 12

struct deflater {
	z_stream stream;
	uint8_t *deflated;
	size_t deflated_bound;
	struct block packed;
};

/* Uses zlib, since Perfetto reads zstd only from v58. */
struct deflater *deflater_new(size_t max_block_size)
{
	struct deflater *deflater = xcalloc(1, sizeof(*deflater));

	if (deflateInit(&deflater->stream, Z_BEST_SPEED) != Z_OK)
		abort();
	deflater->deflated_bound = deflateBound(&deflater->stream, max_block_size);
	deflater->deflated = xcalloc(1, deflater->deflated_bound);
	deflater->packed.data = xcalloc(1, deflater->deflated_bound + FRAME_BOUND);
	deflater->packed.packet_count = 1;
	return deflater;
}

void deflater_free(struct deflater *deflater)
{
	if (!deflater)
		return;
	deflateEnd(&deflater->stream);
	free(deflater->deflated);
	free(deflater->packed.data);
	free(deflater);
}

const struct block *deflater_compress_block(struct deflater *deflater, const struct block *block)
{
	z_stream *stream = &deflater->stream;
	Pf__TracePacket packet = PF__TRACE_PACKET__INIT, *packets[] = { &packet };
	Pf__Trace trace = PF__TRACE__INIT;

	deflateReset(stream);
	stream->next_in = block->data;
	stream->avail_in = (uInt)block->size;
	stream->next_out = deflater->deflated;
	stream->avail_out = (uInt)deflater->deflated_bound;
	deflate(stream, Z_FINISH);
	packet.data_case = PF__TRACE_PACKET__DATA_COMPRESSED_PACKETS;
	packet.compressed_packets = (ProtobufCBinaryData){ stream->total_out, deflater->deflated };
	trace.n_packet = 1;
	trace.packet = packets;
	deflater->packed.size = pf__trace__pack(&trace, deflater->packed.data);
	return &deflater->packed;
}
