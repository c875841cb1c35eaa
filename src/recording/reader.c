// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a recording as chunks, and reports its damage. */
#include "recording/reader.h"

#include "base/text.h"
#include "profile/builder.h"
#include "recording/index.h"
#include "recording/limits.h"
#include "recording/scanner.h"

struct damage {
	uint64_t bytes, places;
	uint64_t from, to; /* the times of the last chunk before it all, and the first after */
};

struct reader {
	struct input *input;
	struct scanner scanner;
	struct codec codec;
	struct limits limits;
	struct index wanted; /* empty: every segment */
	size_t next_wanted;  /* the first of its entries with blocks still to come */

	uint64_t time;	 /* the latest so far */
	uint32_t newest; /* segment */
	bool has_samples;
	bool has_end, done;
	struct damage damage;
};

struct reader *reader_create(struct input *input)
{
	struct reader *reader = mem_new(struct reader);

	reader->input = reader->scanner.input = input;
	return reader;
}

void reader_destroy(struct reader *reader)
{
	codec_deinit(&reader->codec);
	limits_deinit(&reader->limits);
	index_deinit(&reader->wanted);
	free(reader);
}

void reader_narrow(struct reader *reader, uint64_t from, uint64_t to)
{
	if (!reader->input->is_file)
		return;
	index_load(&reader->wanted, &reader->codec, reader->input);
	index_narrow(&reader->wanted, from, to);
}

/* Jumps over a stretch of the file that holds no wanted segment. */
static void reader_skip_unwanted(struct reader *reader)
{
	uint64_t position = reader->scanner.position;

	for (; reader->next_wanted < reader->wanted.entries.count; reader->next_wanted++) {
		const struct index_entry *entry = &reader->wanted.entries.at[reader->next_wanted];

		if (position && position < entry->from && reader->input->offset < entry->from)
			scanner_seek(&reader->scanner, entry->from);
		if (position < entry->to)
			return;
	}
}

/* Adds a loss row for the bytes that were damaged before this chunk. */
static void reader_add_loss(struct reader *reader, struct chunk *chunk, uint64_t bytes)
{
	vec_push(&chunk->rows.losses,
		 (struct loss_row){ .time = MAX(chunk->start, MIN(reader->time, chunk->end)),
				    .count = bytes,
				    .cpu = CPU_NONE,
				    .cause = LOSS_DAMAGE });
}

static void reader_note_damage(struct reader *reader, struct chunk *chunk)
{
	struct damage *damage = &reader->damage;

	if (!reader->scanner.damage)
		return;
	if (!damage->places++)
		damage->from = reader->time;
	damage->to = MAX(reader->time, chunk->end);
	damage->bytes += reader->scanner.damage;
	reader_add_loss(reader, chunk, reader->scanner.damage);
	reader->scanner.damage = 0;
}

static struct chunk *reader_decode(struct reader *reader, const struct block *block,
				   struct error *err)
{
	struct chunk *chunk = codec_decode(&reader->codec, block->header.segment, block->payload,
					   block->header.size, err);

	if (!chunk || !limits_check(&reader->limits, chunk, codec_expanded(&reader->codec, chunk),
				    block->offset, err)) {
		chunk_release(chunk);
		error_set(err, "cannot read %s: %s", reader->input->name, err->message);
		return NULL;
	}
	reader_note_damage(reader, chunk);
	reader->time = MAX(reader->time, chunk->end);
	reader->newest = MAX(reader->newest, chunk->segment);
	reader->has_samples |= chunk->rows.samples.count != 0;
	return chunk;
}

static void reader_add_notice(struct builder *builder, uint64_t time, char *text)
{
	struct notice_row row = { time, builder_text(builder, text) };

	builder_add(builder, TABLE_NOTICE, &row);
	free(text);
}

static char *reader_describe_damage(const struct damage *damage)
{
	return mem_printf(
		"the recording is damaged: %s bytes in %s %s between %s and %s could not be read; samples there are missing, and later ones may lack names or callers",
		text_count(damage->bytes).text, text_count(damage->places).text,
		damage->places == 1 ? "place" : "places", text_duration(damage->from).text,
		text_duration(damage->to).text);
}

/* A writer that has just finished holds no lock, but has made the file longer. */
static bool reader_is_early(const struct reader *reader)
{
	const struct input *input = reader->input;

	return input->is_file && (input_is_locked(input) || input_size(input) > input->offset);
}

static char *reader_describe_cut(const struct reader *reader, bool is_early)
{
	if (is_early)
		return mem_printf("the recording is still being written: this is its first %s",
				  text_duration(reader->time).text);
	return mem_printf("the recording is cut short: whatever followed its first %s is missing",
			  text_duration(reader->time).text);
}

/* The chunk that says what is missing. It has a new segment, where no text id is taken. */
static struct chunk *reader_report(struct reader *reader)
{
	struct builder builder;
	uint64_t time = reader->time;

	builder_init(&builder, reader->newest + 1, time);
	if (reader->has_end) {
		reader_note_damage(reader, builder.chunk);
	} else {
		bool is_early = reader_is_early(reader);

		/* Nothing says how much of a cut file is gone, but the last block at least. */
		if (!is_early)
			reader_add_loss(reader, builder.chunk,
					MAX(reader->scanner.damage, FORMAT_END_SIZE));
		reader_add_notice(&builder, time, reader_describe_cut(reader, is_early));
	}
	if (reader->damage.places)
		reader_add_notice(&builder, time, reader_describe_damage(&reader->damage));

	struct chunk *chunk = builder_take(&builder, time);

	builder_deinit(&builder);
	return chunk;
}

static enum input_status reader_finish(struct reader *reader, struct chunk **chunk,
				       struct error *err)
{
	reader->done = true;
	if (reader->has_end && !reader->damage.places && !reader->scanner.damage)
		return INPUT_END;
	if (!reader->has_samples && !reader->wanted.entries.count) {
		error_set(err, "%s is %s", reader->input->name,
			  reader_is_early(reader)
				  ? "still being written, and has no samples yet; try again soon"
				  : "cut short or damaged, and no sample in it is intact");
		return INPUT_FAILED;
	}
	*chunk = reader_report(reader);
	return INPUT_READY;
}

enum input_status reader_next(struct reader *reader, struct chunk **chunk, struct error *err)
{
	struct block block;

	*chunk = NULL;
	if (reader->done)
		return INPUT_END;
	reader_skip_unwanted(reader);

	enum input_status status = scanner_next(&reader->scanner, &block, err);

	if (status == INPUT_END)
		return reader_finish(reader, chunk, err);
	if (status != INPUT_READY || !block.payload)
		return status;
	if (block.header.kind == BLOCK_END) {
		reader->has_end = true;
		reader->input->follow = false;
		/* Any block after this belongs to another recording. */
		reader->scanner.position = UINT64_MAX;
	}
	if (block.header.kind != BLOCK_CHUNK ||
	    (reader->wanted.entries.count &&
	     !map_get(&reader->wanted.places, block.header.segment)))
		return INPUT_READY;
	*chunk = reader_decode(reader, &block, err);
	return *chunk ? INPUT_READY : INPUT_FAILED;
}
