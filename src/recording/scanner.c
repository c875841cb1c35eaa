// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the next intact block of a recording. */
#include "recording/scanner.h"

/* How far to look for a block in a file that does not start as a recording. */
#define SEARCH_LIMIT MIB

static void scanner_pass(struct scanner *scanner, size_t size)
{
	input_skip(scanner->input, size);
	scanner->skipped += size;
}

/* Passes over at least one byte, and up to the next that could start a block. */
static void scanner_search(struct scanner *scanner)
{
	struct cursor bytes = input_peek(scanner->input);
	const uint8_t *next = memchr(bytes.at + 1, FORMAT_MARKER[0], bytes.left - 1);

	scanner_pass(scanner, next ? (size_t)(next - bytes.at) : bytes.left);
}

static enum input_status scanner_refuse(const struct scanner *scanner, struct error *err)
{
	const struct input *input = scanner->input;

	error_set(err, "%s is %s; make a recording with `sampletop record`", input->name,
		  input->offset ? "neither a recording nor a perf.data" : "empty");
	return INPUT_FAILED;
}

static enum input_status scanner_end(struct scanner *scanner, struct error *err)
{
	scanner_pass(scanner, input_peek(scanner->input).left);
	scanner->damage += scanner->skipped;
	scanner->skipped = 0;
	return scanner->recognised ? INPUT_END : scanner_refuse(scanner, err);
}

static enum input_status scanner_start(struct scanner *scanner, struct error *err)
{
	struct file_header header = { 0 };
	enum input_status status = input_need(scanner->input, sizeof(header), err);
	struct cursor bytes = input_peek(scanner->input);

	if (status == INPUT_WAIT || status == INPUT_FAILED)
		return status;
	memcpy(&header, bytes.at, MIN(bytes.left, sizeof(header)));
	scanner->recognised = !memcmp(header.magic, FORMAT_MAGIC, sizeof(header.magic));
	if (status == INPUT_END)
		return scanner_end(scanner, err);
	if (!format_file_header_is_intact(&header)) {
		scanner_search(scanner);
		return INPUT_READY;
	}
	if (header.major != FORMAT_MAJOR) {
		error_set(
			err,
			"%s is a recording of version %u.%u, and this sampletop reads version %d; use a newer sampletop",
			scanner->input->name, header.major, header.minor, FORMAT_MAJOR);
		return INPUT_FAILED;
	}
	input_skip(scanner->input, sizeof(header));
	scanner->position = sizeof(header);
	return INPUT_READY;
}

/*
 * Where bytes were removed from a payload, the next block starts inside it, so the search does
 * too. A second bad block in there is skipped whole: nested ones would take quadratic time.
 */
static void scanner_reject(struct scanner *scanner, size_t size)
{
	uint64_t offset = scanner->input->offset;

	if (offset < scanner->suspect_end)
		scanner_pass(scanner, MIN(size, input_peek(scanner->input).left));
	else
		scanner_search(scanner);
	scanner->suspect_end = offset + size;
}

static void scanner_accept(struct scanner *scanner, struct block *block, size_t size)
{
	uint64_t position = block->header.position;

	/* A repeat, or a block of another recording. */
	if (position < scanner->position || position > INT64_MAX) {
		scanner_pass(scanner, size);
		return;
	}
	scanner->damage += MAX(scanner->skipped, position - scanner->position);
	scanner->skipped = 0;
	scanner->position = position + size;
	block->offset = scanner->input->offset;
	block->payload = input_peek(scanner->input).at + sizeof(block->header);
	input_skip(scanner->input, size);
}

static enum input_status scanner_read_payload(struct scanner *scanner, struct block *block,
					      struct error *err)
{
	struct input *input = scanner->input;
	size_t size = sizeof(block->header) + block->header.size;

	if (block->header.size > FORMAT_BLOCK_LIMIT) {
		error_set(err, "cannot read %s: a block claims %u bytes; the limit is %d",
			  input->name, block->header.size, FORMAT_BLOCK_LIMIT);
		return INPUT_FAILED;
	}

	enum input_status status = input_need(input, size, err);

	if (status == INPUT_WAIT || status == INPUT_FAILED)
		return status;
	if (status == INPUT_READY &&
	    format_payload_is_intact(&block->header, input_peek(input).at + sizeof(block->header)))
		scanner_accept(scanner, block, size);
	else
		scanner_reject(scanner, size);
	return INPUT_READY;
}

enum input_status scanner_next(struct scanner *scanner, struct block *block, struct error *err)
{
	block->payload = NULL;
	if (!scanner->input->offset)
		return scanner_start(scanner, err);

	enum input_status status = input_need(scanner->input, sizeof(block->header), err);
	struct cursor bytes = input_peek(scanner->input);

	if (status != INPUT_READY)
		return status == INPUT_END ? scanner_end(scanner, err) : status;
	if (format_take_block(&bytes, &block->header)) {
		scanner->recognised = true;
		return scanner_read_payload(scanner, block, err);
	}
	scanner_search(scanner);
	return scanner->recognised || scanner->skipped < SEARCH_LIMIT
		       ? INPUT_READY
		       : scanner_refuse(scanner, err);
}

void scanner_seek(struct scanner *scanner, uint64_t position)
{
	input_seek(scanner->input, position);
	scanner->position = position;
}
