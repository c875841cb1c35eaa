// SPDX-License-Identifier: GPL-2.0-or-later
/* Headers and their checksums. */
#include "recording/format.h"

#include <xxhash.h>

uint32_t format_checksum(const void *bytes, size_t size)
{
	return XXH32(bytes, size, 0);
}

struct file_header format_file_header(void)
{
	struct file_header header = { .major = FORMAT_MAJOR, .minor = FORMAT_MINOR };

	memcpy(header.magic, FORMAT_MAGIC, sizeof(header.magic));
	header.check = format_checksum(&header, offsetof(struct file_header, check));
	return header;
}

bool format_file_header_is_intact(const struct file_header *header)
{
	return !memcmp(header->magic, FORMAT_MAGIC, sizeof(header->magic)) &&
	       header->check == format_checksum(header, offsetof(struct file_header, check));
}

void format_seal_block(struct block_header *header, const void *payload)
{
	memcpy(header->marker, FORMAT_MARKER, sizeof(header->marker));
	header->payload_check = format_checksum(payload, header->size);
	header->check = format_checksum(header, offsetof(struct block_header, check));
}

bool format_take_block(struct cursor *cursor, struct block_header *header)
{
	const void *bytes = cursor_take(cursor, sizeof(*header));

	if (!bytes)
		return false;
	memcpy(header, bytes, sizeof(*header));
	return !memcmp(header->marker, FORMAT_MARKER, sizeof(header->marker)) &&
	       header->check == format_checksum(header, offsetof(struct block_header, check));
}

bool format_payload_is_intact(const struct block_header *header, const void *payload)
{
	return header->payload_check == format_checksum(payload, header->size);
}
