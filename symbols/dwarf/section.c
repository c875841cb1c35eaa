// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/section.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/mem.h"

enum {
	BLOCK = 4 * KIB,
	UNPACK_STEP = 64 * KIB,
	TRIM_ABOVE = 128 * KIB,
	STRING_MAX = 1 * MIB,
	READ_MAX = 512 * MIB /* a sparse file can claim a unit of any size */
};

struct dw_unpacker {
	z_stream zlib;
	ZSTD_DStream *zstd;
	uint64_t consumed; /* of the stored bytes */
	ZSTD_inBuffer input;
	uint8_t stored[32 * KIB];
};

static void stop_unpacking(struct dw_section *section)
{
	if (!section->unpacker)
		return;
	inflateEnd(&section->unpacker->zlib);
	ZSTD_freeDStream(section->unpacker->zstd);
	free(section->unpacker);
	section->unpacker = NULL;
}

void dw_section_deinit(struct dw_section *section)
{
	stop_unpacking(section);
	if (section->bytes)
		munmap(section->bytes, section->extent.size);
	free(section->present);
	*section = (struct dw_section){ 0 };
}

static bool reserve(struct dw_section *section)
{
	void *bytes = mmap(NULL, section->extent.size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (bytes == MAP_FAILED)
		return false;
	section->bytes = bytes;
	if (section->extent.packing == DW_PLAIN) {
		/* One block must not cost a huge page. */
		madvise(bytes, section->extent.size, MADV_NOHUGEPAGE);
		section->present = mem_alloc(section->extent.size / BLOCK + 1, 1);
		return true;
	}
	section->unpacker = mem_new(struct dw_unpacker);
	if (section->extent.packing == DW_ZSTD)
		section->unpacker->zstd = ZSTD_createDStream();
	if (!section->unpacker->zstd && inflateInit(&section->unpacker->zlib) != Z_OK)
		stop_unpacking(section);
	return true;
}

static bool read_exactly(int fd, uint8_t *into, size_t size, uint64_t offset)
{
	for (ssize_t got; size; into += got, size -= got, offset += got)
		if ((got = pread(fd, into, size, offset)) <= 0)
			return false;
	return true;
}

static bool fill_blocks(struct dw_section *section, uint64_t from, uint64_t to)
{
	for (uint64_t block = from / BLOCK; block * BLOCK < to; block++) {
		uint64_t first = block;

		while (block * BLOCK < to && !section->present[block])
			block++;
		if (block == first)
			continue;

		uint64_t start = first * BLOCK;
		size_t size = MIN(block * BLOCK, section->extent.size) - start;

		if (!read_exactly(section->extent.fd, section->bytes + start, size,
				  section->extent.offset + start))
			return false;
		memset(section->present + first, 1, block - first);
		section->resident += size;
	}
	return true;
}

/* False on damage. */
static bool run_codec(struct dw_unpacker *unpacker, ZSTD_outBuffer *output)
{
	ZSTD_inBuffer *input = &unpacker->input;
	z_stream *zlib = &unpacker->zlib;

	if (unpacker->zstd)
		return !ZSTD_isError(ZSTD_decompressStream(unpacker->zstd, output, input));

	zlib->next_in = unpacker->stored + input->pos;
	zlib->avail_in = input->size - input->pos;
	zlib->next_out = output->dst;
	zlib->avail_out = output->size;

	int status = inflate(zlib, Z_NO_FLUSH);

	input->pos = input->size - zlib->avail_in;
	output->pos = output->size - zlib->avail_out;
	return status == Z_OK || status == Z_STREAM_END;
}

/* False when there is no more to get. */
static bool unpack_step(struct dw_section *section)
{
	const struct dw_extent *extent = &section->extent;
	struct dw_unpacker *unpacker = section->unpacker;
	ZSTD_outBuffer output = { .dst = section->bytes + section->resident,
				  .size = MIN(extent->size - section->resident, UNPACK_STEP) };

	if (unpacker->input.pos == unpacker->input.size) {
		size_t size =
			MIN(extent->stored_size - unpacker->consumed, sizeof(unpacker->stored));

		if (!read_exactly(extent->fd, unpacker->stored, size,
				  extent->offset + unpacker->consumed))
			return false;
		unpacker->consumed += size;
		unpacker->input = (ZSTD_inBuffer){ .src = unpacker->stored, .size = size };
	}

	size_t before = unpacker->input.pos;

	if (!run_codec(unpacker, &output))
		return false;
	section->resident += output.pos;
	return section->resident < extent->size && (output.pos || unpacker->input.pos > before);
}

static bool fill(struct dw_section *section, uint64_t from, uint64_t to)
{
	if (!section->bytes && !reserve(section))
		return false;
	if (section->extent.packing == DW_PLAIN)
		return fill_blocks(section, from, to);
	while (section->resident < to && section->unpacker)
		if (!unpack_step(section))
			stop_unpacking(section);
	return section->resident >= to;
}

struct cursor dw_section_read(struct dw_section *section, uint64_t offset, uint64_t size)
{
	size = MIN(size, sub_or_zero(section->extent.size, offset));
	if (!size || size > READ_MAX || !fill(section, offset, offset + size))
		return (struct cursor){ .failed = true };
	return cursor_over(section->bytes + offset, size);
}

const char *dw_section_string(struct dw_section *section, uint64_t offset)
{
	for (size_t size = 256; size <= STRING_MAX; size *= 16) {
		struct cursor bytes = dw_section_read(section, offset, size);

		if (bytes.left && memchr(bytes.at, 0, bytes.left))
			return (const char *)bytes.at;
	}
	return NULL;
}

bool dw_section_entry(struct dw_section *section, uint64_t base, uint64_t index, size_t size,
		      uint64_t *entry)
{
	struct cursor bytes = dw_section_read(section, base + index * size, size);

	*entry = cursor_uint(&bytes, size);
	return !bytes.failed;
}

void dw_section_detach(struct dw_section *section)
{
	if (dw_section_read(section, 0, UINT64_MAX).failed)
		dw_section_deinit(section);
	section->detached = true;
}

void dw_section_trim(struct dw_section *section)
{
	if (!section->present || section->detached || section->resident <= TRIM_ABOVE)
		return;
	madvise(section->bytes, section->extent.size, MADV_DONTNEED);
	memset(section->present, 0, section->extent.size / BLOCK + 1);
	section->resident = 0;
}
