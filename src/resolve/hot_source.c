// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/hot_source.h"

#include <sys/stat.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/proc.h"
#include "resolve/trace.h"
#include "symbols/dwarf/debuginfo.h"
#include "symbols/files/source_text.h"
#include "symbols/module_file.h"

enum {
	/* A function is hot once it is on this many stacks, and on one in HOT_ONE_IN. */
	HOT_SAMPLES = 5,
	HOT_ONE_IN = 200,
	/* After this many samples in a segment, one native stack in SPARSE_ONE_IN stands for all.
	 */
	SPARSE_FROM = 50000,
	SPARSE_ONE_IN = 8,
	LOOKUPS_MAX = 16384, /* in a function: each byte of a small one, and a stride in others */
	LINES_MAX = 100000,  /* in a job, and in a segment */
};

struct source_line {
	const struct source_request *request;
	const char *file;
	uint64_t function; /* its identity: the lines between two functions are not kept */
	uint32_t number;
	const char *text; /* NULL unless it could be read */
	bool is_newer;
};

/* On the wall clock, rounded up; or 0. */
static uint64_t process_start(pid_t pid)
{
	struct proc_stat stat;

	if (!proc_read_stat(pid, 0, &stat))
		return 0;
	return clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME) + stat.start + proc_tick();
}

static void note_user(struct open_segment *segment, struct open_segment_module *module, pid_t pid)
{
	if (module->row.user || !pid)
		return;
	if (module_info(module->module)->kind == MODULE_RUNTIME)
		module->started = process_start(pid);
	module->row.user = (uint32_t)(proc_status_number(pid, "Uid") + 1);
	if (module->row.user)
		builder_add(&segment->builder, TABLE_MODULE, &module->row);
}

static void request_runtime_frame(struct hot_source *source, struct open_segment *segment,
				  struct module *module, struct open_segment_frame *frame,
				  struct map *requested)
{
	struct open_segment_module *owner =
		map_get_pointer(&segment->module_index, (uintptr_t)module);
	struct source_request request = { .source = source,
					  .segment = segment,
					  .owner = owner,
					  .user = owner->row.user,
					  .started = owner->started };
	uint64_t key = map_mix(map_mix(module_info(module)->serial, frame->offset), TABLE_SOURCE);

	frame->asked_source = true;
	if (map_get(requested, key))
		return;
	map_put(requested, key, 1);
	request.place_count = module_places(module, frame->offset, &request.places);
	vec_push(&source->wanted, request);
}

/* Only a runtime's sampled lines are known. Those seen before their function turned hot count too.
 */
static void request_runtime_function(struct hot_source *source, struct open_segment *segment,
				     struct module *module, uint32_t function,
				     struct map *requested)
{
	vec_for_each(frame, &segment->frames)
		if (frame->function == function)
			request_runtime_frame(source, segment, module, frame, requested);
}

static void count_function(struct hot_source *source, struct open_segment *segment,
			   struct module *module, uint32_t id, unsigned weight, pid_t pid,
			   struct map *requested)
{
	struct open_segment_frame *frame = &segment->frames.at[id];

	if (frame->function >= source->functions.count)
		vec_extend(&source->functions, frame->function + 1 - source->functions.count);

	struct function_heat *heat = &source->functions.at[frame->function];

	if (heat->requested && requested && !frame->asked_source &&
	    module_info(module)->kind == MODULE_RUNTIME)
		request_runtime_frame(source, segment, module, frame, requested);
	if (heat->requested || heat->last_sample == source->samples)
		return;
	heat->last_sample = source->samples;

	bool is_first = !heat->samples;

	heat->samples += weight;
	heat->requested =
		heat->samples >= HOT_SAMPLES && heat->samples >= source->samples / HOT_ONE_IN;
	if (!is_first && !heat->requested)
		return;

	const struct module_info *info = module_info(module);
	struct open_segment_module *owner =
		map_get_pointer(&segment->module_index, (uintptr_t)module);
	uint64_t key = map_mix(map_mix(info->serial, frame->start), TABLE_SOURCE);

	if (!owner || (info->kind != MODULE_FILE && info->kind != MODULE_RUNTIME))
		return;
	note_user(segment, owner, pid);
	if (heat->requested && requested && info->kind == MODULE_RUNTIME)
		request_runtime_function(source, segment, module, frame->function, requested);
	if (!heat->requested || !requested || !frame->size || map_get(requested, key))
		return;
	map_put(requested, key, 1);
	vec_push(&source->wanted,
		 (struct source_request){ source, segment, owner, frame->start, frame->size,
					  owner->row.user, NULL, 0, 0 });
}

void hot_source_count(struct hot_source *source, struct open_segment *segment,
		      const struct trace *trace, uint32_t stack, pid_t pid, struct map *requested)
{
	if (segment->no_lines)
		return;
	source->samples++;

	bool is_sparse = source->samples > SPARSE_FROM && !(trace->flags & UNWIND_READS_PROCESS);

	if (is_sparse && map_mix(source->samples, 0) % SPARSE_ONE_IN)
		return;
	for (size_t i = trace->frames.count; i--; stack = segment->stacks.at[stack].parent)
		count_function(source, segment, trace->frames.at[i].module,
			       segment->stacks.at[stack].frame, is_sparse ? SPARSE_ONE_IN : 1, pid,
			       requested);
}

void hot_source_deinit(struct hot_source *source)
{
	vec_free(&source->functions);
	vec_free(&source->wanted);
	map_deinit(&source->kept);
}

void source_job_gather(struct source_job *job, struct hot_source *source)
{
	vec_for_each(request, &source->wanted) {
		vec_push(&job->requests, *request);
		request->segment->in_job = true;
	}
	source->wanted.count = 0;
}

static uint64_t hash_text(const char *text)
{
	return XXH3_64bits(text, strlen(text));
}

struct lookup {
	struct source_job *job;
	const struct source_request *request;
	struct map files, seen;
	bool has_file;
};

static void check_file(void *context, size_t index UNUSED, const struct debuginfo_place *places,
		       size_t count)
{
	struct lookup *lookup = context;
	const char *file = places[count - 1].file;
	int root = module_file_root(lookup->request->owner->module);

	lookup->has_file = root >= 0 ? !faccessat(root, file + strspn(file, "/"), F_OK, 0)
				     : !access(file, F_OK);
}

static void add_places(void *context, size_t index UNUSED, const struct debuginfo_place *places,
		       size_t count)
{
	struct lookup *lookup = context;
	struct source_job *job = lookup->job;

	for (size_t i = 0; i < count && job->lines.count < LINES_MAX; i++) {
		uint64_t file_key = hash_text(places[i].file);
		uint64_t key =
			map_mix(map_mix(file_key, places[i].line), (uintptr_t)lookup->request);

		if (!places[i].line || map_get(&lookup->seen, key))
			continue;
		map_put(&lookup->seen, key, 1);
		if (!map_get_pointer(&lookup->files, file_key))
			map_put_pointer(&lookup->files, file_key,
					arena_strdup(&job->arena, places[i].file));
		vec_push(&job->lines,
			 (struct source_line){
				 .request = lookup->request,
				 .file = map_get_pointer(&lookup->files, file_key),
				 .function = i + 1 < count ? hash_text(places[i].function ?: "")
							   : lookup->request->start,
				 .number = places[i].line });
	}
}

/* Adds the lines that the function's code comes from, if the file that defines it is here. */
static void find_lines(struct lookup *lookup, struct debuginfo *debuginfo)
{
	const struct source_request *request = lookup->request;
	struct module *module = request->owner->module;
	size_t count = MIN(request->size, LOOKUPS_MAX), before = lookup->job->lines.count;

	lookup->has_file = false;
	debuginfo_lookup(debuginfo, module, &request->start, 1, check_file, lookup);
	if (!lookup->has_file)
		return;

	AUTO_FREE uint64_t *offsets = mem_alloc(count, sizeof(*offsets));

	for (size_t i = 0; i < count; i++)
		offsets[i] = request->start + mul_div(request->size, i, count);
	if (debuginfo_lookup(debuginfo, module, offsets, count, add_places, lookup).withdrawn)
		lookup->job->lines.count = before;
}

/* Adds each place's line with those that lead up to it, and its function's first line. */
static void add_runtime_lines(struct source_job *job, const struct source_request *request)
{
	for (size_t i = 0; i < request->place_count && job->lines.count < LINES_MAX; i++) {
		const struct runtime_place *place = &request->places[i];
		struct source_line line = { .request = request,
					    .file = place->file,
					    .function = place->first_line,
					    .number = place->first_line };

		if (!*place->file || !place->line)
			continue;
		if (line.number)
			vec_push(&job->lines, line);
		line.number = (uint32_t)MAX(MIN(place->first_line, place->line),
					    sub_or_zero(place->line, SOURCE_GAP_MAX));
		while (line.number++ < place->line - 1)
			vec_push(&job->lines, line);
		line.number = place->line;
		vec_push(&job->lines, line);
	}
}

static int compare_files(const struct source_line *a, const struct source_line *b)
{
	return COMPARE((uintptr_t)a->request->owner, (uintptr_t)b->request->owner)
		       ?: strcmp(a->file, b->file);
}

static int compare_lines(const void *first, const void *second)
{
	const struct source_line *a = first, *b = second;

	return compare_files(a, b) ?: COMPARE(a->function, b->function) ?:
	       COMPARE(a->number, b->number);
}

/* Adds the comments and declarations between a function's lines of code. */
static void fill_gaps(struct source_job *job)
{
	vec_sort(&job->lines, compare_lines);
	for (size_t i = 1, count = job->lines.count; i < count; i++) {
		struct source_line line = job->lines.at[i - 1], next = job->lines.at[i];

		if (compare_files(&line, &next) || line.function != next.function ||
		    next.number - line.number > SOURCE_GAP_MAX)
			continue;
		while (++line.number < next.number && job->lines.count < LINES_MAX)
			vec_push(&job->lines, line);
	}
	vec_sort(&job->lines, compare_lines);
}

/* Reads the file of `first`, and returns the first line that is of another. */
static struct source_line *read_lines(struct source_job *job, struct source_line *first)
{
	const struct source_request *request = first->request;
	AUTO_CLOSE int binary = module_file_open(request->owner->module);
	struct source_line *line = first, *end = job->lines.at + job->lines.count;
	struct source_text text = { 0 };
	struct stat status = { 0 };

	/* If the process had ended before it was seen, its binary's owner chose the paths. */
	if (request->places)
		source_text_read(&text, module_file_root(request->owner->module), first->file,
				 request->user ? request->user - 1 : UID_NOBODY);
	else if (binary >= 0 && !fstat(binary, &status))
		source_text_read(&text, module_file_root(request->owner->module), first->file,
				 request->user ? request->user - 1 : status.st_uid);

	uint64_t built = request->places ? request->started
					 : status.st_mtim.tv_sec * SEC + status.st_mtim.tv_nsec;

	for (; line < end && !compare_files(first, line); line++) {
		AUTO_FREE char *content = source_text_line(&text, line->number);

		line->text = content ? arena_strdup(&job->arena, content) : NULL;
		line->is_newer = built && text.modified > built;
	}
	source_text_deinit(&text);
	return line;
}

void source_job_run(struct source_job *job, struct debuginfo *debuginfo)
{
	struct lookup lookup = { .job = job };

	vec_for_each(request, &job->requests) {
		lookup.request = request;
		if (request->places)
			add_runtime_lines(job, request);
		else
			find_lines(&lookup, debuginfo);
	}
	map_deinit(&lookup.files);
	map_deinit(&lookup.seen);
	fill_gaps(job);
	for (size_t i = 0; i < job->lines.count;)
		i = read_lines(job, &job->lines.at[i]) - job->lines.at;
}

void source_job_apply(struct source_job *job)
{
	vec_for_each(request, &job->requests)
		request->segment->in_job = false;
	vec_for_each(line, &job->lines) {
		struct open_segment *segment = line->request->segment;
		struct builder *builder = &segment->builder;

		if (!line->text || builder->sizes[TABLE_SOURCE] >= LINES_MAX)
			continue;

		struct source_row row = { .module = line->request->owner->row.id,
					  .file = builder_text(builder, line->file),
					  .line = line->number,
					  .text = builder_text(builder, line->text),
					  .flags = line->is_newer ? SOURCE_NEWER : 0 };
		uint64_t key = map_mix(map_mix(row.module, row.file), row.line);

		if (!map_get(&line->request->source->kept, key))
			builder_add(builder, TABLE_SOURCE, &row);
		map_put(&line->request->source->kept, key, 1);
	}
}

void source_job_deinit(struct source_job *job)
{
	vec_free(&job->requests);
	vec_free(&job->lines);
	arena_deinit(&job->arena);
}
