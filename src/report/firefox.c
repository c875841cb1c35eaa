// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The Firefox Profiler's processed format: a track for each thread with its samples in time order,
 * waits and calls as markers, and each process's resident memory as a counter.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "query/intervals.h"
#include "report/firefox_tables.h"
#include "report/formats.h"
#include "report/gzip.h"
#include "report/table.h"

/* The first with shared tables. The reader upgrades any earlier version to its own. */
#define FORMAT_VERSION 60
#define MARKER_BYTES 256

struct track_sample {
	uint64_t time, weight;
	uint32_t stack;
};

struct track {
	/* The rows, and the segment of their texts, as last seen. */
	const struct segment *segment;
	struct thread_row thread;
	struct process_row process;
	VEC(struct track_sample) samples;
	size_t markers;
	struct buffer names, starts, ends, categories, data;
};

struct memory_track {
	uint32_t track; /* of the process's first thread */
	uint64_t level;
	size_t count;
	struct buffer times, changes;
};

struct firefox {
	const struct query *query;
	struct firefox_tables tables;
	VEC(struct track) tracks;
	VEC(struct memory_track) counters;
	struct map track_ids, counter_ids; /* by serial, plus 1 */
	struct map first_with_id; /* the serial plus 1 of the first task with a pid or tid */
	size_t size;
	uint64_t even_weight; /* that of every sample, or UINT64_MAX if they differ */
};

static double milliseconds(uint64_t nanoseconds)
{
	return (double)nanoseconds / MSEC;
}

static struct track *firefox_track(struct firefox *self, const struct segment *segment, uint32_t id)
{
	const struct thread_row *thread = &segment->rows.threads.at[id];

	if (!map_get(&self->track_ids, thread->serial)) {
		vec_extend(&self->tracks, 1);
		map_put(&self->track_ids, thread->serial, self->tracks.count);
	}

	struct track *track = &self->tracks.at[map_get(&self->track_ids, thread->serial) - 1];

	if (track->segment != segment || track->thread.id < id) {
		track->segment = segment;
		track->thread = *thread;
		track->process = segment->rows.processes.at[thread->process];
	}
	return track;
}

/* False once the export has outgrown the memory allowed. */
static bool firefox_grow(struct firefox *self, size_t bytes)
{
	size_t limit = self->query->profile->memory_limit;

	self->size += bytes;
	if (limit && self->size + 64 * self->tables.stack_ids.count > limit / 2)
		*self->query->extras.too_large = true;
	return !*self->query->extras.too_large;
}

static bool firefox_add_samples(struct firefox *self)
{
	bool fits = true;
	struct scan scan;

	scan_init(&scan, self->query, SCAN_LINES);
	while (fits && scan_next_segment(&scan)) {
		for (const struct sample_row *row; fits && (row = scan_next(&scan));) {
			struct track_sample sample = {
				.time = scan_is_slice(&scan, row)
						? MAX(sub_or_zero(row->time, row->weight),
						      self->query->filter->from)
						: row->time,
				.weight = scan.weight,
				.stack = firefox_stack(&self->tables, &scan,
						       scan.path_of[row->stack]),
			};
			struct track *track = firefox_track(self, scan.segment, row->thread);

			vec_push(&track->samples, sample);
			self->even_weight = !self->even_weight || self->even_weight == sample.weight
						    ? sample.weight
						    : UINT64_MAX;
			fits = firefox_grow(self, sizeof(sample));
		}
		if (scan_trim_paths(&scan))
			self->tables.stack_of_path.count = 0;
	}
	return scan_finish(&scan) && fits;
}

static void firefox_add_marker(struct firefox *self, struct interval_scan *intervals,
			       const struct whole_interval *interval)
{
	struct firefox_tables *tables = &self->tables;
	struct track *track = firefox_track(self, interval->segment, interval->slice.thread);
	const char *function = interval_scan_site(intervals, interval->site)->function;
	char wait[32];

	snprintf(wait, sizeof(wait), "Wait (%s)", interval_kind(interval));
	track->markers++;
	column_add(&track->names, "%" PRIu32,
		   firefox_string(tables, interval->is_call ? function : wait));
	column_add(&track->starts, "%.6f", milliseconds(interval->start));
	column_add(&track->ends, "%.6f", milliseconds(interval->start + interval->duration));
	column_add(&track->categories, "%d", interval->is_call ? FIREFOX_CALL : FIREFOX_WAIT);
	column_add(&track->data, "{\"type\":\"%s\",\"function\":%" PRIu32,
		   interval->is_call ? "Call" : "Wait", firefox_string(tables, function));
	if (interval->waker.known)
		buffer_printf(
			&track->data, ",\"waker\":%" PRIu32,
			firefox_string(tables, interval_scan_waker_name(intervals, interval)));
	if (!interval_is_timed(interval))
		buffer_printf(&track->data, ",\"note\":\"Its %s was not seen.\"",
			      interval->is_cut ? "start" : "end");
	buffer_printf(&track->data, ",\"cause\":{\"stack\":%" PRIu32 "}}\n",
		      firefox_stack(tables, &intervals->scan, interval->path));
}

static bool firefox_add_markers(struct firefox *self)
{
	struct interval_scan intervals;
	size_t trims = SIZE_MAX;
	bool fits = true;

	interval_scan_init(&intervals, self->query,
			   INTERVALS_WAITS | INTERVALS_CALLS | INTERVALS_WAKERS | INTERVALS_LINES);
	for (const struct whole_interval *one; fits && (one = interval_scan_next(&intervals));) {
		if (trims != intervals.trims)
			self->tables.stack_of_path.count = 0;
		trims = intervals.trims;
		firefox_add_marker(self, &intervals, one);
		fits = firefox_grow(self, MARKER_BYTES);
	}
	return interval_scan_finish(&intervals) && fits;
}

static void firefox_add_reading(struct firefox *self, const struct memory_row *row, uint64_t serial)
{
	struct memory_track *counter = &self->counters.at[map_get(&self->counter_ids, serial) - 1];
	uint64_t level = row->anonymous + row->file + row->shared;

	column_add(&counter->times, "%.6f",
		   milliseconds(MAX(row->time, self->query->filter->from)));
	column_add(&counter->changes, "%" PRId64, (int64_t)(level - counter->level));
	counter->level = level;
	counter->count++;
}

/* For the processes that have tracks. */
static void firefox_add_memory(struct firefox *self)
{
	uint64_t end = self->query->filter->to;

	for (uint32_t i = 0; i < self->tracks.count; i++) {
		uint64_t serial = self->tracks.at[i].process.serial;

		if (map_get(&self->counter_ids, serial))
			continue;
		vec_push(&self->counters, (struct memory_track){ .track = i });
		map_put(&self->counter_ids, serial, self->counters.count);
	}
	vec_for_each(segment, &self->query->profile->segments) {
		const union tables *rows = &(*segment)->rows;

		vec_for_each(row, &rows->memory) {
			uint64_t serial =
				rows->processes.at[rows->threads.at[row->thread].process].serial;

			if (!(row->flags & MEMORY_FAMILY_PEAK) && (!end || row->time < end) &&
			    map_get(&self->counter_ids, serial))
				firefox_add_reading(self, row, serial);
		}
	}
}

static void firefox_write_text(FILE *out, const char *name, const char *text)
{
	AUTO_FREE char *quoted = table_json_quote(text);

	fprintf(out, "\"%s\":%s,", name, quoted);
}

/* The reader tells tasks apart by these, so a number that is used again gets a suffix. */
static void firefox_write_id(FILE *out, struct firefox *self, const char *name, uint32_t id,
			     uint64_t serial)
{
	uint64_t key = map_mix(site_hash(name), id);

	if (!map_get(&self->first_with_id, key))
		map_put(&self->first_with_id, key, serial + 1);
	fprintf(out, "\"%s\":\"%" PRIu32, name, id);
	if (map_get(&self->first_with_id, key) != serial + 1)
		fprintf(out, ".%" PRIu64, serial);
	fputs("\",", out);
}

static void firefox_write_life(FILE *out, const char *began, const char *ended, uint64_t start,
			       uint64_t end)
{
	fprintf(out, "\"%s\":%.6f,\"%s\":", began, milliseconds(start), ended);
	if (end)
		fprintf(out, "%.6f,", milliseconds(end));
	else
		fputs("null,", out);
}

static int track_compare_times(const void *a, const void *b)
{
	return COMPARE(((const struct track_sample *)a)->time,
		       ((const struct track_sample *)b)->time);
}

static void firefox_write_samples(FILE *out, const struct firefox *self, struct track *track,
				  enum report_weight weight)
{
	const struct event_type *type = query_event_type(self->query);
	bool is_even = self->even_weight != UINT64_MAX && type->on_cpu;
	bool counts = weight == REPORT_WEIGHT_SAMPLES || (weight == REPORT_WEIGHT_AUTO && is_even);
	bool is_time = type->unit == UNIT_NANOSECONDS;
	size_t count = track->samples.count;

	/* Nested calls end, and so come, in another order than they began. */
	if (type->is_interval)
		vec_sort(&track->samples, track_compare_times);
	fputs("\"samples\":{\"stack\":[", out);
	for (size_t i = 0; i < count; i++)
		fprintf(out, "%s%" PRIu32, i ? "," : "", track->samples.at[i].stack);
	fputs("],\n\"time\":[", out);
	for (size_t i = 0; i < count; i++)
		fprintf(out, "%s%.3f", i ? "," : "", milliseconds(track->samples.at[i].time));
	/* The graph of a track's CPU use is drawn from these. */
	if (type->on_cpu && is_time) {
		fputs("],\n\"threadCPUDelta\":[", out);
		for (size_t i = 0; i < count; i++)
			fprintf(out, "%s%" PRIu64, i ? "," : "",
				track->samples.at[i].weight / USEC);
	}
	fprintf(out, "],\n\"weight\":%s", counts ? "null" : "[");
	for (size_t i = 0; !counts && i < count; i++)
		fprintf(out, "%s%.15g", i ? "," : "",
			(double)track->samples.at[i].weight / (is_time ? MSEC : 1));
	fprintf(out, "%s,\"weightType\":\"%s\",\"length\":%zu},\n", counts ? "" : "]",
		counts || type->unit == UNIT_COUNT ? "samples"
		: is_time			   ? "tracing-ms"
						   : "bytes",
		count);
}

static void firefox_write_track(FILE *out, struct firefox *self, struct track *track,
				enum report_weight weight)
{
	const struct thread_row *thread = &track->thread;
	const struct process_row *process = &track->process;

	fputs("{\"processType\":\"default\",\"pausedRanges\":[],\"showMarkersInTimeline\":true,",
	      out);
	firefox_write_text(
		out, "name",
		segment_text(track->segment, thread->name ? thread->name : process->name));
	firefox_write_text(out, "processName",
			   segment_text(track->segment, process->vm ? process->vm : process->name));
	firefox_write_id(out, self, "pid", process->pid, process->serial);
	firefox_write_id(out, self, "tid", thread->tid, thread->serial);
	firefox_write_life(out, "processStartupTime", "processShutdownTime", process->start,
			   process->end);
	firefox_write_life(out, "registerTime", "unregisterTime", thread->start, thread->end);
	fprintf(out, "\"isMainThread\":%s,\n", thread->tid == process->pid ? "true" : "false");
	firefox_write_samples(out, self, track, weight);
	fputs("\"markers\":{", out);
	column_write(out, "name", &track->names);
	column_write(out, "startTime", &track->starts);
	column_write(out, "endTime", &track->ends);
	column_write_same(out, "phase", "1", track->markers); /* with a start and an end */
	column_write(out, "category", &track->categories);
	column_write(out, "data", &track->data);
	fprintf(out, "\"length\":%zu}}", track->markers);
}

static void firefox_write_counters(FILE *out, struct firefox *self)
{
	const char *comma = "";

	fputs("\"counters\":[", out);
	vec_for_each(counter, &self->counters) {
		const struct process_row *process = &self->tracks.at[counter->track].process;

		if (!counter->count)
			continue;
		fprintf(out,
			"%s{\"name\":\"Resident memory\",\"category\":\"Memory\",\"description\":\"Resident memory\",",
			comma);
		firefox_write_id(out, self, "pid", process->pid, process->serial);
		fprintf(out, "\"mainThreadIndex\":%" PRIu32 ",\"samples\":{", counter->track);
		column_write(out, "time", &counter->times);
		column_write(out, "count", &counter->changes);
		fprintf(out, "\"length\":%zu}}", counter->count);
		comma = ",\n";
	}
	fputs("]", out);
}

static void firefox_write_schema(FILE *out, const char *name)
{
	fprintf(out,
		"{\"name\":\"%s\",\"display\":[\"marker-chart\",\"marker-table\",\"timeline-overview\"],"
		"\"chartLabel\":\"{marker.data.function}\","
		"\"tableLabel\":\"{marker.data.function}\",\"fields\":["
		"{\"key\":\"function\",\"label\":\"Function\",\"format\":\"unique-string\"},"
		"{\"key\":\"waker\",\"label\":\"Waker\",\"format\":\"unique-string\"},"
		"{\"key\":\"note\",\"label\":\"Note\",\"format\":\"string\"}]}",
		name);
}

static void firefox_write_meta(FILE *out, const struct firefox *self)
{
	const struct profile *profile = self->query->profile;
	struct event_row event = query_event_row(profile, query_event(self->query));
	struct window window = query_window(self->query);
	struct run_row run = query_run(profile);
	bool has_period =
		query_event_type(self->query)->on_cpu && event.flags & EVENT_TIME && event.period;

	fprintf(out,
		"\"meta\":{\"version\":32,\"preprocessedProfileVersion\":%d,\"processType\":0,\"stackwalk\":1,"
		"\"symbolicated\":true,\"symbolicationNotSupported\":true,\"importedFrom\":\"sampletop\",\n",
		FORMAT_VERSION);
	firefox_write_text(out, "product", query_run_text(profile, run.target));
	firefox_write_text(out, "arguments", query_run_text(profile, run.command_line));
	firefox_write_text(out, "CPUName", query_run_text(profile, run.cpu_model));
	firefox_write_life(out, "profilingStartTime", "profilingEndTime", window.from, window.to);
	fprintf(out, "\"startTime\":%.3f,\"interval\":%.6f,\n", milliseconds(run.began),
		milliseconds(event.frequency ? MAX(SEC / event.frequency, 1)
			     : has_period    ? event.period
					     : MSEC));
	fputs("\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"\\u00b5s\"},\n",
	      out);
	firefox_write_categories(out);
	fputs("\"markerSchema\":[", out);
	firefox_write_schema(out, "Wait");
	fputs(",\n", out);
	firefox_write_schema(out, "Call");
	fputs("]},\n", out);
}

static void firefox_deinit(struct firefox *self)
{
	vec_for_each(track, &self->tracks) {
		struct buffer *columns[] = { &track->names, &track->starts, &track->ends,
					     &track->categories, &track->data };

		for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
			vec_free(columns[i]);
		vec_free(&track->samples);
	}
	vec_for_each(counter, &self->counters) {
		vec_free(&counter->times);
		vec_free(&counter->changes);
	}
	vec_free(&self->tracks);
	vec_free(&self->counters);
	map_deinit(&self->track_ids);
	map_deinit(&self->counter_ids);
	map_deinit(&self->first_with_id);
	firefox_tables_deinit(&self->tables);
}

bool firefox_write(FILE *file, const struct report *report)
{
	CLEANUP(firefox_deinit) struct firefox self = { .query = &report->query };

	if (!firefox_add_samples(&self) || !firefox_add_markers(&self))
		return false;
	firefox_add_memory(&self);

	FILE *out = report->is_gzipped ? gzip_open(file) : file;

	fputs("{", out);
	firefox_write_meta(out, &self);
	firefox_write_shared(out, &self.tables);
	fputs("\"libs\":[],\"threads\":[", out);
	vec_for_each(track, &self.tracks) {
		fputs(track == self.tracks.at ? "" : ",\n", out);
		firefox_write_track(out, &self, track, report->weight);
	}
	fputs("],\n", out);
	firefox_write_counters(out, &self);
	fputs("}\n", out);
	if (out != file)
		fclose(out);
	return true;
}
