// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/error.h"
#include "base/mem.h"

struct gzip {
	FILE *out;
	z_stream stream;
};

static void gzip_deflate(struct gzip *gzip, int how)
{
	unsigned char packed[1 << 14];

	do {
		gzip->stream.next_out = packed;
		gzip->stream.avail_out = sizeof(packed);
		deflate(&gzip->stream, how);
		fwrite(packed, 1, sizeof(packed) - gzip->stream.avail_out, gzip->out);
	} while (!gzip->stream.avail_out);
}

static ssize_t gzip_write(void *cookie, const char *bytes, size_t size)
{
	struct gzip *gzip = cookie;

	for (size_t done = 0; done < size; done += GIB) {
		gzip->stream.next_in = (const Bytef *)bytes + done;
		gzip->stream.avail_in = (uInt)MIN(size - done, GIB);
		gzip_deflate(gzip, Z_NO_FLUSH);
	}
	return (ssize_t)size;
}

static int gzip_close(void *cookie)
{
	struct gzip *gzip = cookie;

	gzip_deflate(gzip, Z_FINISH);
	deflateEnd(&gzip->stream);
	free(gzip);
	return 0;
}

FILE *gzip_open(FILE *out)
{
	struct gzip *gzip = mem_new(struct gzip);
	FILE *file = fopencookie(
		gzip, "w", (cookie_io_functions_t){ .write = gzip_write, .close = gzip_close });

	gzip->out = out;
	if (!file || deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16,
				  8, Z_DEFAULT_STRATEGY) != Z_OK)
		error_exit("out of memory");
	return file;
}
