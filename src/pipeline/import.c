// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns a perf.data into chunks, by the same resolver as a live run. */
#include "pipeline/import.h"

#include <poll.h>

#include "base/clock.h"
#include "capture/perfdata/source.h"
#include "recording/format.h"
#include "resolve/resolver.h"

/* Reading debug info costs nearly the same for few frames as for many, so they go in batches. */
#define NAME_INTERVAL (2 * SEC)
#define DOWNLOAD_POLL_MS 50
/* Each chunk wakes the thread that takes it. */
#define BATCHES_A_CHUNK 16

struct import {
	struct input *input;
	struct replay_options options;
	struct perfdata_source *source;
	struct raw_batch *batch, *spare;
	uint64_t batches;
	bool has_ended;

	struct symbols *symbols;
	struct resolver *resolver;
	struct namer *namer;
	uint64_t named;		  /* when */
	uint32_t segment, behind; /* the newest, and how many have ended since then */
	VEC(struct chunk *) chunks;
	uint64_t expanded; /* the bytes of all rows so far */
};

struct import *import_create(struct input *input, const struct replay_options *options,
			     struct error *err)
{
	struct perfdata_source *source = perfdata_source_open(input, options->no_arguments, err);

	if (!source) {
		error_set(err, "cannot read %s: %s", input->name, err->message);
		return NULL;
	}
	perfdata_source_want_event(source, options->event);

	struct import *import = mem_new(struct import);

	*import = (struct import){ input,
				   *options,
				   source,
				   .batch = raw_batch_create(),
				   .namer = namer_create(),
				   .named = clock_now() };
	return import;
}

void import_destroy(struct import *import)
{
	if (import->resolver)
		resolver_destroy(import->resolver);
	namer_destroy(import->namer);
	if (import->symbols)
		symbols_destroy(import->symbols);
	perfdata_source_destroy(import->source);
	raw_batch_destroy(import->batch);
	for (struct raw_batch *batch; (batch = import->spare); raw_batch_destroy(batch))
		import->spare = batch->next;
	vec_for_each(chunk, &import->chunks)
		chunk_release(*chunk);
	vec_free(&import->chunks);
	free(import);
}

static void import_emit(void *context, struct chunk *chunk)
{
	struct import *import = context;

	import->behind += chunk->segment > import->segment;
	import->segment = MAX(import->segment, chunk->segment);
	import->expanded += tables_size(&chunk->rows);
	vec_push(&import->chunks, chunk);
}

static void import_recycle(void *context, struct raw_batch *batch)
{
	struct import *import = context;

	raw_batch_reset(batch);
	batch->next = import->spare;
	import->spare = batch;
}

/* A pipe tells the architecture and the first time only among its records. */
static bool import_start_resolver(struct import *import, struct error *err)
{
	enum arch arch = perfdata_source_arch(import->source);

	import->symbols = symbols_create(&(struct symbols_options){ arch, .offline = true });
	if (!session_add_guests(import->symbols, import->options.guest_symbols,
				import->options.guest_symbol_count, err))
		return false;
	import->resolver = resolver_create(&(struct resolver_options){
		.symbols = import->symbols,
		.arch = arch,
		.origin = perfdata_source_origin(import->source),
		.segment_time = UINT64_MAX,
		.code_once = true,
		.no_lines = import->options.no_lines,
		.lazy_tasks = true,
		.context = import,
		.emit = import_emit,
		.recycle = import_recycle,
	});
	return true;
}

static void import_name(struct import *import)
{
	struct name_job *job = resolver_take_job(import->resolver);

	if (job) {
		namer_run(import->namer, job);
		resolver_finish_job(import->resolver, job);
	}
	resolver_flush(import->resolver);
	import->named = clock_now();
	import->behind = 0;
}

static enum input_status import_read(struct import *import, struct error *err)
{
	enum input_status status = perfdata_source_fill(import->source, import->batch, err);

	if (!format_may_expand(perfdata_source_bytes_read(import->source), import->expanded)) {
		error_set(err, "it expands past the limit of %d times its size",
			  FORMAT_EXPANSION_RATIO);
		status = INPUT_FAILED;
	}
	if (status == INPUT_FAILED) {
		error_set(err, "cannot read %s: %s", import->input->name, err->message);
		return status;
	}
	if (!import->batch->watermark)
		return status;
	if (!import->resolver && !import_start_resolver(import, err))
		return INPUT_FAILED;
	resolver_push(import->resolver, import->batch);
	import->batch = import->spare ? import->spare : raw_batch_create();
	import->spare = import->batch->next;
	import->has_ended = status == INPUT_END;
	if (status != INPUT_READY || import->batches++ % BATCHES_A_CHUNK == 0)
		resolver_flush(import->resolver);
	if (import->has_ended || import->behind || clock_now() - import->named > NAME_INTERVAL)
		import_name(import);
	return status == INPUT_WAIT && !import->chunks.count ? INPUT_WAIT : INPUT_READY;
}

enum input_status import_next(struct import *import, struct chunk **chunk, struct error *err)
{
	*chunk = NULL;
	if (import->chunks.count) {
		*chunk = import->chunks.at[0];
		vec_remove(&import->chunks, 0, 1);
		return INPUT_READY;
	}
	if (!import->has_ended)
		return import_read(import, err);
	if (!resolver_wants_names(import->resolver))
		return INPUT_END;
	poll(NULL, 0, DOWNLOAD_POLL_MS);
	import_name(import);
	return INPUT_READY;
}
