#include "emulate/machine/unpack.h"

#include <errno.h>
#include <sys/mman.h>
#include <zstd.h>

#include "base/output.h"
#include "image/files.h"

/* Of one frame. Gives the size, or 0 after any failure. */
static size_t decompress(ZSTD_inBuffer packed, int fd)
{
	struct output output = output_to_descriptor(fd, "");
	AUTO_FREE void *room = malloc(ZSTD_DStreamOutSize());
	ZSTD_DCtx *context = room ? ZSTD_createDCtx() : NULL;
	size_t size = 0, left = 1;
	while (context && left) {
		ZSTD_outBuffer piece = { .dst = room, .size = ZSTD_DStreamOutSize() };
		left = ZSTD_decompressStream(context, &piece, &packed);
		if (ZSTD_isError(left) || (left && !piece.pos && packed.pos == packed.size) ||
		    output_write(&output, room, piece.pos, NULL)) {
			size = 0;
			break;
		}
		size += piece.pos;
	}
	ZSTD_freeDCtx(context);
	return size;
}

int binary_open_packed(const char *path, uint64_t packed_at, struct binary *out)
{
	AUTO_TEXT struct text file = { 0 };
	int error = read_regular(path, &file);
	if (error)
		return error;
	struct span in = span_of(file.bytes, file.size, false);
	span_bytes(&in, packed_at);
	ZSTD_inBuffer packed = { .src = in.at, .size = in.left };
	if (span_u32(&in) != ZSTD_MAGICNUMBER)
		return binary_open_compressed(path, out);
	AUTO_CLOSE int fd = memfd_create("unpacked", MFD_CLOEXEC);
	size_t size = decompress(packed, fd);
	return size ? binary_open_within(fd, 0, size, out) : ENOEXEC;
}
