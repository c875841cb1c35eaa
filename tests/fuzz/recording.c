// SPDX-License-Identifier: GPL-2.0-or-later
/* Inputs are whole recordings, so `sampletop report` takes any that is found. */
#include "recording/codec.h"
#include "recording/format.h"
#include "support/fuzz.h"

enum {
	GROWTH = 256
};

static bool any_refusal(UNUSED const char *message)
{
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_open_and_report(data, size, any_refusal);
	return 0;
}

static void mutate_payload(struct codec *codec, struct block_header *header, const void **payload)
{
	struct buffer *plain = &codec->plain;
	struct error ignored;

	if (!codec_unpack(codec, *payload, header->size, &ignored) || !plain->count)
		return;
	vec_reserve(plain, plain->count + GROWTH);
	plain->count = LLVMFuzzerMutate((uint8_t *)plain->at, plain->count, plain->count + GROWTH);
	codec_pack(codec, 0);
	*payload = codec->packed.at;
	header->size = (uint32_t)codec->packed.count;
}

static size_t count_blocks(struct cursor in)
{
	struct block_header header;
	size_t count = 0;

	while (format_take_block(&in, &header) && cursor_take(&in, header.size))
		count++;
	return count;
}

/* Checksums and zstd would stop nearly every change, so most are made beneath them. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
	static struct codec codec;
	struct cursor in = cursor_over(data, size);
	const void *start = cursor_take(&in, sizeof(struct file_header));
	size_t count = count_blocks(in);
	struct buffer out = { 0 };

	if (!count || seed % 8 == 0)
		return LLVMFuzzerMutate(data, size, most);
	buffer_add(&out, start, sizeof(struct file_header));
	for (size_t i = 0; i < count; i++) {
		struct block_header header;

		format_take_block(&in, &header);

		const void *payload = cursor_take(&in, header.size);

		if (i == seed / 8 % count && seed % 8 == 1)
			header.segment ^= seed >> 30;
		else if (i == seed / 8 % count)
			mutate_payload(&codec, &header, &payload);
		header.position = out.count;
		format_seal_block(&header, payload);
		buffer_add(&out, &header, sizeof(header));
		buffer_add(&out, payload, header.size);
	}
	size = MIN(out.count, most);
	memcpy(data, out.at, size);
	vec_free(&out);
	return size;
}
