// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perfdata/gaps.h"

#include "base/text.h"

static const struct content {
	const char *name;
	uint64_t sample_types;
	uint32_t record_types[2];
} contents[] = {
	{ "branch stacks", PERF_SAMPLE_BRANCH_STACK, { 0 } },
	{ "processor trace", PERF_SAMPLE_AUX, { PERFDATA_AUXTRACE, PERF_RECORD_AUX } },
	{ "data addresses",
	  PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_SRC,
	  { 0 } },
	{ "latencies", PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, { 0 } },
	{ "tracepoint fields", PERF_SAMPLE_RAW, { 0 } },
	{ "interrupt registers", PERF_SAMPLE_REGS_INTR, { 0 } },
	{ "cgroups", PERF_SAMPLE_CGROUP, { 0 } },
	{ "context switches", 0, { PERF_RECORD_SWITCH, PERF_RECORD_SWITCH_CPU_WIDE } },
	{ "counter totals", 0, { PERF_RECORD_READ, PERFDATA_STAT } },
};

void perfdata_gaps_count_sample(struct perfdata_gaps *gaps, const struct perf_event_attr *attr)
{
	/* With stack dumps perf turns these on unasked, only to be told of data mappings. */
	uint64_t unasked = attr->sample_type & PERF_SAMPLE_STACK_USER
				   ? PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC
				   : 0;

	gaps->samples++;
	gaps->sample_types |= attr->sample_type & ~unasked;
}

void perfdata_gaps_skip(struct perfdata_gaps *gaps, uint32_t record_type)
{
	if (record_type && record_type / 64 < ARRAY_SIZE(gaps->record_types))
		gaps->record_types[record_type / 64] |= (uint64_t)1 << record_type % 64;
}

static bool gaps_have(const struct perfdata_gaps *gaps, const struct content *content)
{
	for (size_t i = 0; i < ARRAY_SIZE(content->record_types); i++)
		if (gaps->record_types[content->record_types[i] / 64] >>
			    content->record_types[i] % 64 &
		    1)
			return true;
	return gaps->sample_types & content->sample_types;
}

static void gaps_tell_skipped(const struct perfdata_gaps *gaps, struct raw_batch *batch,
			      uint64_t time)
{
	struct buffer list = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(contents); i++)
		if (gaps_have(gaps, &contents[i]))
			buffer_printf(&list, "%s%s", list.count ? ", " : "", contents[i].name);
	if (list.count)
		raw_batch_add_notice(batch, time,
				     "these contents of the perf.data were skipped: %s",
				     buffer_text(&list));
	vec_free(&list);
	if (gaps->unplaced)
		raw_batch_add_notice(
			batch, time,
			"%s samples were skipped: a profile holds %d events, and theirs came later",
			text_count(gaps->unplaced).text, EVENTS_MAX);
	if (gaps->stackless)
		raw_batch_add_notice(batch, time,
				     "%s samples lack the user stack that the kernel had deferred",
				     text_count(gaps->stackless).text);
}

static void gaps_tell_damage(const struct perfdata_gaps *gaps, const struct perfdata_header *header,
			     const struct perfdata_stream *stream, struct raw_batch *batch,
			     uint64_t time)
{
	raw_batch_add_loss(batch, time, CPU_NONE, LOSS_DAMAGE, stream->unread + gaps->bad_bytes);
	if (header->is_unfinished)
		raw_batch_add_notice(batch, time,
				     "the perf.data is cut short: perf was killed, or still runs");
	else if (stream->unread && !stream->is_damaged)
		raw_batch_add_notice(batch, time,
				     "the perf.data is cut short: at least %s bytes are missing",
				     text_count(stream->unread).text);
	else if (header->is_partial)
		raw_batch_add_notice(
			batch, time,
			"the perf.data is cut short or damaged after its samples, so event names or build ids may be missing");
	if (stream->is_damaged)
		raw_batch_add_notice(
			batch, time,
			"the perf.data is damaged at byte %s: the rest could not be read",
			text_count(stream->input->offset).text);
	if (gaps->malformed)
		raw_batch_add_notice(
			batch, time,
			"the perf.data is damaged: %s of its records could not be read",
			text_count(gaps->malformed).text);
}

void perfdata_gaps_tell_folder(const struct perfdata_folder *folder, struct raw_batch *batch,
			       uint64_t time)
{
	vec_for_each(ring, &folder->rings) {
		if (!(*ring)->stream.unread)
			continue;
		raw_batch_add_loss(batch, time, CPU_NONE, LOSS_DAMAGE, (*ring)->stream.unread);
		raw_batch_add_notice(
			batch, time, "the folder's %s is cut short or damaged at byte %s",
			basename((*ring)->input.name), text_count((*ring)->input.offset).text);
	}
	if (folder->missing)
		raw_batch_add_notice(batch, time,
				     "the folder lacks %s of its files data.N, and their samples",
				     text_count(folder->missing).text);
}

bool perfdata_gaps_tell(const struct perfdata_gaps *gaps, const struct perfdata_header *header,
			const struct perfdata_stream *stream, struct raw_batch *batch,
			uint64_t time, struct error *err)
{
	if (!gaps->samples && (header->is_unfinished || stream->unread || stream->is_damaged ||
			       gaps->malformed || !header->events.count))
		return error_set(err, "it is cut short or damaged, and no sample in it is intact");
	gaps_tell_damage(gaps, header, stream, batch, time);
	/* The totals include the LOST records, and losses that never got such a record. */
	raw_batch_add_loss(batch, time, CPU_NONE, LOSS_RING_FULL,
			   sub_or_zero(gaps->lost_totals, gaps->lost));
	gaps_tell_skipped(gaps, batch, time);
	if (gaps->samples && !gaps->has_build_ids)
		raw_batch_add_notice(
			batch, time,
			"the perf.data has no build ids, so names are wrong for any program that was rebuilt since; record with --buildid-mmap");
	return true;
}
