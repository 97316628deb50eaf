// SPDX-License-Identifier: Apache-2.0
#include "proto/read/inflate.h"

#include <errno.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#define STEP (64 * 1024)

static int inflate_zlib(struct wire packed, struct bytes *out)
{
	z_stream stream = { .next_in = packed.at, .avail_in = (uInt)wire_size(packed) };
	int result = inflateInit(&stream);

	while (result == Z_OK && out->size <= MAX_PACKET_BYTES) {
		stream.next_out = bytes_reserve(out, STEP);
		stream.avail_out = STEP;
		result = inflate(&stream, Z_NO_FLUSH);
		out->size += STEP - stream.avail_out;
	}
	inflateEnd(&stream);
	return result == Z_STREAM_END ? 0 : -EBADMSG;
}

static int inflate_zstd(struct wire packed, struct bytes *out)
{
	ZSTD_DCtx *context = ZSTD_createDCtx();
	ZSTD_inBuffer in = { packed.at, wire_size(packed), 0 };
	size_t wanted = 1;

	for (bool more = context; more && out->size <= MAX_PACKET_BYTES;) {
		ZSTD_outBuffer room = { bytes_reserve(out, STEP), STEP, 0 };

		wanted = ZSTD_decompressStream(context, &room, &in);
		out->size += room.pos;
		more = !ZSTD_isError(wanted) && (in.pos < in.size || (wanted && room.pos == STEP));
	}
	ZSTD_freeDCtx(context);
	return wanted ? -EBADMSG : 0;
}

int packet_inflate(const struct packet *packet, struct bytes *out)
{
	out->size = 0;

	int error =
		(packet->kind == PACKET_ZLIB ? inflate_zlib : inflate_zstd)(packet->payload, out);

	return out->size > MAX_PACKET_BYTES ? -E2BIG : error;
}
