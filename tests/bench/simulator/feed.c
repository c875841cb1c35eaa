// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * simulator feed TAPE SAMPLES [FILE]
 *
 * Plays that many samples of a tape through the resolver, in one thread and as fast as it goes, as
 * if from 16 CPUs at 999 Hz. They go to a profile in memory, or to a recording. Prints the samples
 * for each second of CPU time, after one tape's worth has warmed the caches.
 */
#include <err.h>

#include "base/clock.h"
#include "cli/command.h"
#include "recording/writer.h"
#include "resolve/resolver.h"
#include "tape.h"

#define PERIOD (SEC / 999)

enum {
	CPUS = 16,
	BATCH_TICKS = 100,
	BATCHES_A_CHUNK = 5
};

struct feed {
	struct tape tape;
	struct resolver *resolver;
	struct namer *namer;
	struct profile profile;
	struct writer *writer;
	uint64_t batches, samples;
};

static void feed_take_chunk(void *context, struct chunk *chunk)
{
	struct feed *feed = context;
	struct error error;

	if (feed->writer ? !writer_add(feed->writer, chunk, &error)
			 : !profile_add(&feed->profile, chunk, &error))
		errx(1, "%s", error.message);
	chunk_release(chunk);
}

static void feed_describe(struct feed *feed)
{
	struct raw_batch *batch = raw_batch_create();

	raw_batch_add_row(batch, 0, TABLE_RUN, &(struct run_row){ .arch = ARCH_HOST },
			  (const char *[RAW_ROW_TEXTS]){ "a tape", "simulated" });
	tape_add_event(batch, SEC / PERIOD);
	tape_add_process(&feed->tape, batch, 0, FIRST_PID, "taped");
	resolver_push(feed->resolver, batch);
}

/* Only a recording gets lines and inlined calls, which a live run finds on another thread. */
static void feed_flush(struct feed *feed)
{
	for (struct name_job *job; feed->writer && (job = resolver_take_job(feed->resolver));) {
		namer_run(feed->namer, job);
		resolver_finish_job(feed->resolver, job);
	}
	resolver_flush(feed->resolver);
}

/* Ring by ring, as they are drained, so that the resolver has to put them in order. */
static void feed_batch(struct feed *feed)
{
	struct raw_batch *batch = raw_batch_create();
	uint64_t start = MSEC + feed->batches++ * BATCH_TICKS * PERIOD;

	for (unsigned cpu = 0; cpu < CPUS; cpu++) {
		for (unsigned tick = 0; tick < BATCH_TICKS; tick++) {
			uint64_t time = start + tick * PERIOD + cpu * PERIOD / CPUS;

			*raw_batch_add(batch, RAW_SAMPLE, 0, 0, 0) =
				tape_draw(&feed->tape, time, FIRST_PID, cpu, PERIOD);
		}
	}
	feed->samples += batch->events.count;
	batch->watermark = start + BATCH_TICKS * PERIOD;
	resolver_push(feed->resolver, batch);
	if (feed->batches % BATCHES_A_CHUNK == 0)
		feed_flush(feed);
}

static void feed_play(struct feed *feed, uint64_t samples)
{
	struct raw_batch *last = raw_batch_create();

	feed_describe(feed);
	while (feed->samples < feed->tape.samples.count)
		feed_batch(feed);

	uint64_t warm = feed->samples, began = clock_read(CLOCK_PROCESS_CPUTIME_ID);

	while (feed->samples < samples)
		feed_batch(feed);
	last->watermark = UINT64_MAX;
	resolver_push(feed->resolver, last);
	feed_flush(feed);
	printf("%.0f\n", (double)(feed->samples - warm) * SEC /
				 (double)(clock_read(CLOCK_PROCESS_CPUTIME_ID) - began));
}

static int feed_run(struct args *args)
{
	struct feed feed = { .profile.memory_budget = 256 * MIB };
	struct error error;

	if (args->argc < 4)
		errx(2, "usage: simulator feed %s", args->command->usage);
	if (args->argc > 4 && !(feed.writer = writer_open(args->argv[4], &error)))
		return error_print(&error);

	struct symbols *symbols =
		symbols_create(&(struct symbols_options){ .arch = ARCH_HOST, .no_runtimes = true });

	tape_load(&feed.tape, args->argv[2]);
	feed.namer = namer_create();
	feed.resolver = resolver_create(&(struct resolver_options){ .symbols = symbols,
								    .arch = ARCH_HOST,
								    .code_once = feed.writer,
								    .context = &feed,
								    .emit = feed_take_chunk });
	feed_play(&feed, strtoull(args->argv[3], NULL, 10));
	if (feed.writer && !writer_finish(feed.writer, &error))
		return error_print(&error);
	writer_close(feed.writer);
	resolver_destroy(feed.resolver);
	namer_destroy(feed.namer);
	symbols_destroy(symbols);
	profile_deinit(&feed.profile);
	tape_deinit(&feed.tape);
	return 0;
}

static const struct command command = {
	.name = "feed",
	.usage = "TAPE SAMPLES [FILE]",
	.summary = "play a tape through the resolver",
	.run = feed_run,
};
COMMAND(command);
