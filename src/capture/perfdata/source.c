// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perfdata/source.h"

#include "base/clock.h"
#include "capture/events/pmu.h"
#include "capture/perf/record.h"
#include "capture/perfdata/deferred.h"
#include "capture/perfdata/feature.h"
#include "capture/perfdata/folder.h"
#include "capture/perfdata/gaps.h"
#include "capture/perfdata/run.h"

#define BATCH_SIZE MIB
/* Past this, events are let out although an earlier one might still come. */
#define HELD_LIMIT (256 * MIB)
/* A longer step is damage, or the stamp that perf gives its off-CPU totals. */
#define LONGEST_GAP (SEC * 3600 * 24 * 30)
/* Set in a count of samples that a BPF filter turned away. */
#define MISC_FILTERED (1 << 15)

/* Only a compressed file that was made to fill the memory has more records than bytes. */
enum {
	RECORD_ALLOWANCE = 1 << 20
};

/* A batch that was given out, some of whose events still wait for the watermark. */
struct held {
	uint64_t latest;
	size_t size;
};

struct perfdata_source {
	struct perfdata_stream stream;
	struct perfdata_folder folder; /* read once the stream has ended */
	struct perfdata_header header;
	struct perfdata_run run;
	struct perfdata_gaps gaps;
	struct perf_deltas deltas;
	struct perfdata_deferred deferred;
	uint64_t records;
	bool has_begun, has_ended;

	uint64_t latest;       /* the greatest time so far */
	uint64_t round_latest; /* what that was when the last round finished */
	uint64_t safe;	       /* no event still to be read is earlier */
	VEC(struct held) held;
	size_t held_size;
};

struct perfdata_source *perfdata_source_open(struct input *input, bool no_arguments,
					     struct error *err)
{
	struct perfdata_source *source = mem_new(struct perfdata_source);

	/* A perf.data has no end marker, so one that is growing looks complete. */
	input->follow = false;
	source->stream.input = input;
	source->header.arch = ARCH_HOST;
	source->run = (struct perfdata_run){ &source->header, .no_arguments = no_arguments };
	if (perfdata_header_read(&source->header, &source->stream, err) &&
	    (!source->header.is_part || perfdata_folder_open(&source->folder, input, err)))
		return source;
	perfdata_source_destroy(source);
	return NULL;
}

void perfdata_source_destroy(struct perfdata_source *source)
{
	perfdata_stream_deinit(&source->stream);
	perfdata_folder_deinit(&source->folder);
	perfdata_header_deinit(&source->header);
	perf_deltas_deinit(&source->deltas);
	perfdata_deferred_deinit(&source->deferred);
	vec_free(&source->held);
	free(source);
}

void perfdata_source_want_event(struct perfdata_source *source, const char *name)
{
	source->run.splits_core_types = name && pmu_is_core_type(name + strspn(name, " \t"));
}

uint64_t perfdata_source_bytes_read(const struct perfdata_source *source)
{
	return source->stream.input->offset + perfdata_folder_bytes_read(&source->folder);
}

enum arch perfdata_source_arch(const struct perfdata_source *source)
{
	return source->header.arch;
}

uint64_t perfdata_source_origin(const struct perfdata_source *source)
{
	return source->run.origin;
}

static void source_note_time(struct perfdata_source *source, const struct perf_event_attr *attr,
			     struct raw_event *event)
{
	struct perfdata_ring *ring = source->folder.current;

	if (!(attr->sample_type & PERF_SAMPLE_TIME))
		event->time = 0;
	if (event->time > INT64_MAX ||
	    (source->latest && event->time > source->latest + LONGEST_GAP))
		event->time = source->latest;
	source->latest = MAX(source->latest, event->time);
	if (ring) {
		ring->latest = MAX(ring->latest, event->time);
		source->safe = MAX(source->safe, perfdata_folder_safe_time(&source->folder));
	}
	/* As in perf, time counts from the first sample. */
	if (event->kind == RAW_SAMPLE && !source->has_begun &&
	    (!source->run.origin || event->time < source->run.origin))
		source->run.origin = event->time;
}

static void source_add_sample(struct perfdata_source *source, struct raw_batch *batch,
			      struct perfdata_event *event, const struct perfdata_record *raw,
			      struct perf_record *record)
{
	struct raw_member members[EVENTS_MAX];
	struct raw_sample *sample = &record->event.sample;

	if (!perfdata_run_place(&source->run, event)) {
		source->gaps.unplaced++;
		return;
	}
	perfdata_gaps_count_sample(&source->gaps, &event->attr);
	sample->event = event->row;
	/* perf records the CPU only for whole CPUs, but it opens each event on one. */
	if (record->event.cpu == CPU_NONE && map_get(&source->header.id_cpus, record->id))
		record->event.cpu = (uint16_t)(map_get(&source->header.id_cpus, record->id) - 1);
	/* Registers that were recorded for their own sake need not include the pc. */
	if (!(event->attr.sample_type & PERF_SAMPLE_STACK_USER))
		sample->registers = NULL;
	perf_deltas_apply(&source->deltas, &event->attr, record, members);
	sample->member_count = MIN(sample->member_count, source->run.rows - event->row - 1);
	raw_batch_add_copy(batch, &record->event);
	sample->members = NULL;
	perfdata_deferred_add_sample(&source->deferred, &event->attr, raw, batch);
}

static void source_add_loss(struct perfdata_source *source, struct raw_batch *batch,
			    const struct perfdata_record *raw, const struct perf_record *record)
{
	bool is_ring = raw->type == PERF_RECORD_LOST;

	if (!is_ring && raw->misc & MISC_FILTERED)
		return;
	/* perf writes its totals with no time. Those with one are the hardware's. */
	if (!is_ring && !record->event.time) {
		source->gaps.lost_totals += record->lost;
		return;
	}
	source->gaps.lost += is_ring ? record->lost : 0;
	raw_batch_add_loss(batch, record->event.time, record->event.cpu, LOSS_RING_FULL,
			   record->lost);
}

static void source_add_kernel_record(struct perfdata_source *source, struct raw_batch *batch,
				     const struct perfdata_record *raw)
{
	struct perfdata_event *event = perfdata_header_find_event(&source->header, raw);
	struct perf_record record;
	enum perf_outcome outcome =
		event ? perf_record_parse(&event->attr, raw->whole.at, raw->whole.left, &record)
		      : PERF_MALFORMED;

	if (outcome == PERF_MALFORMED || (raw->type == PERFDATA_CHAIN_DEFERRED &&
					  !perfdata_deferred_add_chain(&source->deferred, raw))) {
		source->gaps.malformed++;
		source->gaps.bad_bytes += raw->whole.left;
		return;
	}
	if (outcome == PERF_IGNORED || record.event.kind == RAW_SWITCH_IN ||
	    record.event.kind == RAW_SWITCH_OUT) {
		perfdata_gaps_skip(&source->gaps, raw->type);
		return;
	}
	source_note_time(source, &event->attr, &record.event);
	if (outcome == PERF_LOST)
		source_add_loss(source, batch, raw, &record);
	else if (outcome == PERF_THROTTLED)
		raw_batch_add_loss(batch, record.event.time, record.event.cpu, LOSS_THROTTLED, 1);
	else if (record.event.kind == RAW_SAMPLE)
		source_add_sample(source, batch, event, raw, &record);
	else
		raw_batch_add_copy(batch, &record.event);
}

static bool source_add_record(struct perfdata_source *source, struct raw_batch *batch,
			      const struct perfdata_record *record, struct error *err)
{
	if (++source->records % 1024 == 0 &&
	    source->records > RECORD_ALLOWANCE + perfdata_source_bytes_read(source))
		return error_set(err, "it expands past the limit of one record for each byte");
	if (record->type < PERFDATA_ATTR) {
		source_add_kernel_record(source, batch, record);
		return true;
	}
	/* A round visits each ring once, so the next has nothing older than the one before. */
	if (record->type == PERFDATA_FINISHED_ROUND && !source->folder.rings.count) {
		uint64_t joined = perfdata_deferred_end_round(&source->deferred);

		source->safe = MAX(source->safe, MIN(source->round_latest, joined));
		source->round_latest = source->latest;
	}
	perfdata_gaps_skip(&source->gaps, record->type);
	return perfdata_header_update(&source->header, record, err);
}

/* This waits for the whole batch, because `perf inject` sends a build id after its mapping. */
static void source_identify(struct perfdata_source *source, struct raw_batch *batch)
{
	vec_for_each(slot, &batch->events) {
		struct raw_event *event = *slot;

		if (event->kind != RAW_MMAP && event->kind != RAW_KERNEL_MMAP)
			continue;
		perfdata_feature_identify(&source->header, &event->mmap);
		source->gaps.has_build_ids |= event->kind == RAW_MMAP && event->mmap.build_id_size;
	}
	source->gaps.has_build_ids |= source->header.build_ids.count != 0;
}

static bool source_has_backlog(const struct perfdata_source *source)
{
	return source->held.count && source->held.at[0].latest <= source->safe;
}

/* The watermark passes one batch at a time, so that no step has much to do. */
static void source_seal(struct perfdata_source *source, struct raw_batch *batch)
{
	source->has_begun = true;
	source_identify(source, batch);
	if (source->header.has_changed)
		perfdata_run_describe(&source->run, batch, 0);
	if (batch->events.count) {
		vec_push(&source->held, (struct held){ source->latest, batch->arena.size });
		source->held_size += batch->arena.size;
	}
	if (source->held_size > HELD_LIMIT)
		source->safe = MAX(source->safe, source->held.at[0].latest);
	batch->watermark = source->safe;
	if (source_has_backlog(source)) {
		batch->watermark = source->held.at[0].latest;
		source->held_size -= source->held.at[0].size;
		vec_remove(&source->held, 0, 1);
	}
	batch->watermark = MAX(batch->watermark, 1);
	perfdata_deferred_expire(&source->deferred, batch->watermark);
}

static enum input_status source_finish(struct perfdata_source *source, struct raw_batch *batch,
				       struct error *err)
{
	perfdata_run_describe(&source->run, batch, RUN_ENDED);
	batch->watermark = UINT64_MAX;
	source->gaps.stackless = source->deferred.missed;
	perfdata_gaps_tell_folder(&source->folder, batch, source->latest);
	return perfdata_gaps_tell(&source->gaps, &source->header, &source->stream, batch,
				  source->latest, err)
		       ? INPUT_END
		       : INPUT_FAILED;
}

/* The first batch waits until the time of the first sample is certain. */
static bool source_may_begin(const struct perfdata_source *source, const struct raw_batch *batch)
{
	return source->has_begun || source->has_ended || batch->arena.size > HELD_LIMIT / 8 ||
	       (source->gaps.samples && source->safe >= source->run.origin);
}

static enum input_status source_next(struct perfdata_source *source, struct perfdata_record *record,
				     struct error *err)
{
	enum input_status status = source->folder.current
					   ? INPUT_END
					   : perfdata_stream_next(&source->stream, record, err);

	if (status == INPUT_END && source->folder.rings.count)
		return perfdata_folder_next(&source->folder, record, err);
	return status;
}

enum input_status perfdata_source_fill(struct perfdata_source *source, struct raw_batch *batch,
				       struct error *err)
{
	enum input_status status = INPUT_READY;
	size_t full = batch->arena.size + BATCH_SIZE;
	struct perfdata_record record;

	if (source->has_ended && !source->held.count)
		return source_finish(source, batch, err);
	while (!source_has_backlog(source) && batch->arena.size < full &&
	       (status = source_next(source, &record, err)) == INPUT_READY)
		if (!source_add_record(source, batch, &record, err))
			return INPUT_FAILED;
	if (status == INPUT_FAILED)
		return status;
	if (status == INPUT_END) {
		source->has_ended = true;
		source->safe = source->latest;
	}
	if (source_may_begin(source, batch))
		source_seal(source, batch);
	return status == INPUT_WAIT && !source_has_backlog(source) ? INPUT_WAIT : INPUT_READY;
}
