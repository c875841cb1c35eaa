// SPDX-License-Identifier: GPL-2.0-or-later
/* The session that captures on this machine: it wires the command, the threads and the output. */
#include <malloc.h>
#include <sys/epoll.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "pipeline/drain.h"
#include "pipeline/engine.h"
#include "pipeline/session.h"

#define PULL_TIME (20 * MSEC)

struct live {
	struct session session;
	struct session_options *options;
	struct symbols *symbols;
	struct python_sampler *python;
	struct launch launch;
	struct pool pool;
	struct drain drain;
	struct engine engine;
	struct recorder recorder;
	struct handoff chunks;
	bool asked_to_stop;
};

#define LIVE(base) CONTAINER_OF(base, struct live, session)

static void live_stop(struct session *session)
{
	struct live *live = LIVE(session);

	/* Someone who quits a screen that is not being recorded need not wait for debug info. */
	if (live->asked_to_stop || (live->options->interactive && !live->options->output))
		live->engine.hurry = true;
	live->asked_to_stop = true;
	drain_stop(&live->drain);
}

static void live_watch_command(struct live *live)
{
	struct session *session = &live->session;

	if (!live->launch.pid)
		return;
	launch_read_log(&live->launch, &session->log);
	if (!session->command_running ||
	    (session->command_status = launch_status(&live->launch)) < 0)
		return;
	session->command_running = false;
	epoll_ctl(session->fd, EPOLL_CTL_DEL, live->launch.ended, NULL);
}

static bool live_add_chunks(struct live *live, struct error *err)
{
	struct session *session = &live->session;
	uint64_t until = clock_now() + PULL_TIME;
	struct handoff_news news;

	for (struct chunk *chunk; (chunk = handoff_take(&live->chunks, &news));) {
		bool ok = profile_add(&session->profile, chunk, err);

		vec_for_each(sample, &chunk->rows.samples)
			session->sample_count += !(sample->flags & SAMPLE_CONTINUED);
		chunk_release(chunk);
		if (!ok)
			return false;
		if (clock_now() > until)
			break;
	}
	if (news.ended)
		session->state = SESSION_ENDED;
	else if (live->drain.stopped)
		session->state = SESSION_FINISHING;
	session->file_size = live->recorder.size;
	if (!live->recorder.failed)
		return true;
	*err = live->recorder.err;
	return false;
}

static void live_abandon(struct live *live)
{
	live->engine.hurry = true;
	drain_stop(&live->drain);
	handoff_cancel(&live->chunks);
}

static bool live_pull(struct session *session, struct error *err)
{
	struct live *live = LIVE(session);
	bool ok = true;

	if (session->state != SESSION_ENDED) {
		ok = live_add_chunks(live, err);
		if (!ok)
			live_abandon(live);
		if (!ok || session->state == SESSION_ENDED)
			epoll_ctl(session->fd, EPOLL_CTL_DEL, live->chunks.ready, NULL);
	}
	live_watch_command(live);
	session->has_busy_signals = live->drain.frame_readers.wanted;
	return ok;
}

static void live_signal_command(struct session *session, int signal)
{
	launch_signal(&LIVE(session)->launch, signal);
}

static void live_time_calls(struct session *session, const char *function)
{
	drain_time_calls(&LIVE(session)->drain, function);
}

static void live_destroy(struct session *session)
{
	struct live *live = LIVE(session);

	live_abandon(live);
	drain_deinit(&live->drain);
	mailbox_close(&live->pool.full);
	engine_deinit(&live->engine);
	recorder_deinit(&live->recorder);
	handoff_deinit(&live->chunks);
	pool_deinit(&live->pool);
	launch_deinit(&live->launch);
	symbols_destroy(live->symbols);
	python_sampler_destroy(live->python);
	file_close_at(&session->fd);
	free(live);
}

static const struct session_ops live_ops = {
	.pull = live_pull,
	.stop = live_stop,
	.signal_command = live_signal_command,
	.time_calls = live_time_calls,
	.destroy = live_destroy,
};

static bool live_poll_too(const struct live *live, int fd)
{
	return fd < 0 || !epoll_ctl(live->session.fd, EPOLL_CTL_ADD, fd,
				    &(struct epoll_event){ .events = EPOLLIN });
}

/* Takes over the launch. Whatever fails, the result can be destroyed. */
static bool live_init(struct live *live, struct session_options *options,
		      const struct launch *launch, struct error *err)
{
	size_t memory = options->memory ? options->memory : SESSION_MEMORY;

	live->session = (struct session){
		.ops = &live_ops,
		.profile = { .memory_budget = options->keep_size ? options->keep_size : memory / 2,
			     .time_budget = options->keep_time },
		.state = SESSION_LIVE,
		.fd = epoll_create1(EPOLL_CLOEXEC),
		.path = options->output,
		.command_status = -1,
	};
	live->options = options;
	live->launch = *launch;
	live->symbols = symbols_create(&(struct symbols_options){
		.arch = ARCH_HOST, .no_runtimes = options->capture.no_runtimes });
	pool_init(&live->pool, memory / 4);
	engine_init(&live->engine, &live->pool, &live->recorder, &live->chunks);

	bool ok = handoff_init(&live->chunks, err);

	if (!drain_init(&live->drain, &live->pool, &live->launch, options->duration, err) || !ok)
		return false;
	return (live_poll_too(live, live->chunks.ready) &&
		(!launch->pid ||
		 (live_poll_too(live, launch->ended) && live_poll_too(live, launch->log)))) ||
	       error_errno(err, "cannot make a descriptor");
}

static bool live_open_sources(struct live *live, struct raw_batch *first, struct error *err)
{
	struct session_options *options = live->options;
	struct source_setup setup = { .options = &options->capture,
				      .target = &options->target,
				      .epoll = live->drain.epoll,
				      .batch = first,
				      .launch = &live->launch,
				      .stack_need = &live->engine.stack_need,
				      .guest_layouts = symbols_guest_task_layouts(live->symbols) };

	options->target.command_pid = live->launch.pid;
	live->drain.symbols = options->capture.no_sampling ? NULL : live->symbols;
	live->drain.sources.command_line = options->command_line;
	return session_add_guests(live->symbols, options->guest_symbols.at,
				  options->guest_symbols.count, err) &&
	       target_resolve(&options->target, err) &&
	       sources_open(&live->drain.sources, &setup, &options->target, err);
}

static bool live_open_output(struct live *live, struct error *err)
{
	const struct session_options *options = live->options;

	if (!options->output)
		return true;
	if (options->target.command &&
	    !writer_spares(options->output, options->target.command[0], err))
		return false;
	if (!session_keeps(options)) {
		if (!recorder_open(&live->recorder, options->output, err))
			return false;
		live->session.kept_path = writer_kept(live->recorder.writer);
		return true;
	}
	if (!strcmp(options->output, "-"))
		return true;

	/* The flight recorder writes later, but an output that cannot be written should show now.
	 */
	struct writer *probe = writer_open(options->output, err);
	bool ok = probe;

	writer_close(probe);
	return ok;
}

static struct resolver_options live_resolver_options(const struct live *live, uint64_t origin)
{
	const struct session_options *options = live->options;
	const struct target *target = &options->target;

	/* Whole segments are evicted, so each is a small part of what is kept. */
	return (struct resolver_options){
		.symbols = live->symbols,
		.arch = ARCH_HOST,
		.origin = origin,
		.segment_time =
			options->keep_time ? CLAMP(options->keep_time / 8, SEC / 4, 30 * SEC) : 0,
		.segment_size = CLAMP(live->session.profile.memory_budget / 16, 64 * KIB, 16 * MIB),
		.block_memory = live->session.profile.memory_budget / 4,
		.code_once = live->recorder.writer && !options->interactive,
		.no_lines = options->capture.no_sampling,
		.keep_source = !options->capture.no_source,
		.guest_stacks = options->capture.guest_stacks,
		.is_live = true,
		.flush_at_usage = !options->capture.no_sampling,
		.drop_idle = true,
		.inherited_events = target_is_tasks(target),
		.lazy_tasks = target_is_threads(target) || target_is_cgroup(target) ||
			      target->chosen_cpus,
	};
}

static bool live_run(struct live *live, struct error *err)
{
	struct raw_batch *first = raw_batch_create();
	bool ok = live_open_sources(live, first, err) && live_open_output(live, err);
	sigset_t signals = session_signals();

	/* Later this would delay the opening of a command's first files, which may soon be gone. */
	if (ok && target_starts_at_exec(&live->options->target) &&
	    !live->options->capture.no_sampling && !(live->drain.sources.run.flags & RUN_NO_KERNEL))
		symbols_load_kernel(live->symbols);
	if (ok && !live->options->interactive)
		pthread_sigmask(SIG_BLOCK, &signals, NULL);
	ok = ok && sources_start(&live->drain.sources, first, err);

	uint64_t origin = live->drain.sources.run.origin;

	if (ok && live->drain.sources.sampler && !live->options->capture.no_runtimes) {
		live->python = python_sampler_create(live->symbols);
		drain_watch_python(&live->drain, live->python, first);
	}
	pool_send(&live->pool, first, 0);
	if (!ok || !drain_start(&live->drain, err) ||
	    (live->launch.pid && !launch_release(&live->launch, err)))
		return false;
	live->engine.reading_interval = live->drain.sources.reading_interval;
	live->session.command_pid = live->launch.pid;
	live->session.command_running = live->launch.pid;
	return recorder_start(&live->recorder, err) &&
	       engine_start(&live->engine, live_resolver_options(live, origin), err);
}

/* By any name, such as /dev/stdout. Sharing /dev/null does no harm. */
static bool path_is_stdout(const char *path)
{
	struct stat out;

	return !strcmp(path, "-") || (file_is_open_as(path, STDOUT_FILENO) &&
				      !fstat(STDOUT_FILENO, &out) && !S_ISCHR(out.st_mode));
}

struct session *session_start(struct session_options *options, struct error *err)
{
	bool to_stdout = options->output && path_is_stdout(options->output);
	struct launch launch = { 0 };

	if (options->target.command && !launch_prepare(&launch, options->target.command,
						       options->capture_output ? LAUNCH_OFF_TERMINAL
						       : to_stdout ? LAUNCH_STDOUT_TO_STDERR
								   : LAUNCH_AS_IS,
						       err)) {
		launch_deinit(&launch);
		return NULL;
	}
	file_raise_limit();
	/* Left to itself, glibc moves ever larger blocks into the heap, where their holes stay. */
	mallopt(M_MMAP_THRESHOLD, 4 * MIB);
	mallopt(M_TRIM_THRESHOLD, 8 * MIB);

	struct live *live = mem_new(struct live);

	if (live_init(live, options, &launch, err) && live_run(live, err))
		return &live->session;
	session_destroy(&live->session);
	return NULL;
}
