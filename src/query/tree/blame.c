// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/tree/blame.h"

#include "base/text.h"

enum trait {
	TRAIT_KNOWN = 1 << 0,
	TRAIT_KERNEL = 1 << 1,
	TRAIT_SCHEDULER = 1 << 2,
	TRAIT_RUNTIME = 1 << 3,
	TRAIT_FOR_WORK = 1 << 4,
	TRAIT_FOR_LOCK = 1 << 5,
};

/* An idle thread is blocked for this much of its time, and as much of that is a wait for work. */
#define IDLE_SHARE 0.9

static const char *const runtime_modules[] = {
	"libc.so",	"libc-",     "libpthread", "librt",  "ld-musl",
	"libstdc++.so", "libc++.so", "libgomp.so", "[vdso]", NULL,
};
/* The same code, where it is inlined or linked statically. */
static const char *const runtime_functions[] = {
	"__",	"pthread_",   "std::",	   "<std::",	      "void std::", "bool std::",
	"lll_", "futex_wait", "nanosleep", "clock_nanosleep", "runtime.",   NULL,
};
static const char *const scheduler_words[] = {
	"schedule", "context_switch", "__switch_to", "finish_task_switch", "perf_", NULL,
};
static const char *const work_words[] = {
	"cond_wait",	 "cond_timedwait", "cond_clockwait", "ondvar", "condition_variable",
	"epoll",	 "poll",	   "select",	     "sem_",   "accept",
	"sigtimedwait",	 "sigsuspend",	   "pause",	     "join",   "park",
	"worker_thread", "kthread",	   "wait4",	     "waitid", NULL,
};
static const char *const lock_words[] = {
	"mutex", "Mutex", "rwlock", "RwLock", "lock_wait", "rwsem", "flock", NULL,
};

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && !text_starts_with(text, *prefixes))
		prefixes++;
	return *prefixes;
}

static bool holds_any(const char *text, const char *const *words)
{
	while (*words && !strstr(text, *words))
		words++;
	return *words;
}

static unsigned blame_judge_site(const struct site *site)
{
	unsigned traits = TRAIT_KNOWN;

	if (site->kind == SITE_KERNEL)
		traits |= TRAIT_KERNEL |
			  (holds_any(site->function, scheduler_words) ? TRAIT_SCHEDULER : 0);
	else if (starts_with_any(site->module_name, runtime_modules) ||
		 starts_with_any(site->function, runtime_functions))
		traits |= TRAIT_RUNTIME;
	if (holds_any(site->function, work_words))
		traits |= TRAIT_FOR_WORK;
	else if (holds_any(site->function, lock_words))
		traits |= TRAIT_FOR_LOCK;
	return traits;
}

static unsigned blame_traits(struct blame *blame, const struct paths *paths, uint32_t site)
{
	if (site >= blame->by_site.count)
		vec_extend(&blame->by_site, paths->sites.count - blame->by_site.count);
	if (!blame->by_site.at[site])
		blame->by_site.at[site] = (uint8_t)blame_judge_site(&paths->sites.at[site]);
	return blame->by_site.at[site];
}

/* With no frame of the program's own, libc's innermost will do, or the scheduler's caller. */
static struct wait_reading blame_read_anew(struct blame *blame, struct scan *scan, uint32_t leaf)
{
	const struct path *nodes = scan->paths->nodes.at;
	uint32_t path = leaf, in_runtime = 0, in_kernel = 0;
	unsigned seen = 0;

	for (; path >= STACK_ROOTS; path = nodes[path].parent) {
		unsigned traits = blame_traits(blame, scan->paths, nodes[path].site);
		bool shows = !scan_hides(scan, nodes[path].site);

		if (shows && !(traits & (TRAIT_KERNEL | TRAIT_RUNTIME)))
			break;
		seen |= traits;
		if (shows && !in_runtime && traits & TRAIT_RUNTIME)
			in_runtime = path;
		if (shows && !in_kernel && !(traits & TRAIT_SCHEDULER))
			in_kernel = path;
	}
	if (path < STACK_ROOTS)
		path = in_runtime ? in_runtime : in_kernel ? in_kernel : leaf;
	return (struct wait_reading){ .caller = path,
				      .known = true,
				      .for_work = seen & TRAIT_FOR_WORK,
				      .for_lock = seen & TRAIT_FOR_LOCK };
}

struct wait_reading blame_read(struct blame *blame, struct scan *scan, uint32_t path)
{
	if (path >= blame->by_path.count)
		vec_extend(&blame->by_path, scan->paths->nodes.count - blame->by_path.count);
	if (!blame->by_path.at[path].known)
		blame->by_path.at[path] = blame_read_anew(blame, scan, path);
	return blame->by_path.at[path];
}

struct sleeper {
	uint64_t identity;
	uint64_t life; /* within the window */
	uint64_t blocked;
	uint64_t for_work;
	uint64_t stretch, longest; /* of a wait that is neither for work nor for a lock or I/O */
};

static void sleeper_add(struct sleeper *sleeper, const struct sample_row *sample, uint64_t weight,
			struct wait_reading reading)
{
	sleeper->blocked += weight;
	if (!(sample->flags & SAMPLE_WAIT_CONTINUED))
		sleeper->stretch = 0;
	if (reading.for_lock || sample->wait == WAIT_CPU)
		return;
	if (reading.for_work)
		sleeper->for_work += weight;
	else if (sample->wait != WAIT_IO)
		sleeper->stretch += weight;
	sleeper->longest = MAX(sleeper->longest, sleeper->stretch);
}

static bool sleeper_is_idle(const struct sleeper *sleeper)
{
	return (double)sleeper->blocked >= IDLE_SHARE * (double)sleeper->life &&
	       (double)(sleeper->for_work + sleeper->longest) >=
		       IDLE_SHARE * (double)sleeper->blocked;
}

/* A wait that is still open has no slice yet for the time since this one. */
static uint64_t thread_life(const struct segment *segment, const struct sample_row *newest,
			    struct window window)
{
	const struct thread_row *thread = &segment->rows.threads.at[newest->thread];

	if (newest->flags & SAMPLE_WAIT_OPEN)
		window.to = MIN(window.to, newest->time);
	return sub_or_zero(thread->end ? MIN(thread->end, window.to) : window.to,
			   MAX(thread->start, window.from));
}

bool blame_find_idle(struct blame *blame, const struct query *query, unsigned flags)
{
	struct window window = query_window(query);
	VEC(struct sleeper) sleepers = { 0 };
	struct map places = { 0 };
	struct scan scan;

	scan_init(&scan, query, flags & (SCAN_PATHS | SCAN_LINES));
	while (scan_next_segment(&scan)) {
		for (const struct sample_row *sample; (sample = scan_next(&scan));) {
			uint64_t identity = key_identity(KEY_THREAD, scan.segment, sample);
			size_t place = map_get(&places, identity);

			if (!place) {
				vec_push(&sleepers, (struct sleeper){ .identity = identity });
				map_put(&places, identity, place = sleepers.count);
			}
			sleepers.at[place - 1].life = thread_life(scan.segment, sample, window);
			sleeper_add(&sleepers.at[place - 1], sample, scan.weight,
				    blame_read(blame, &scan, scan.path_of[sample->stack]));
		}
	}
	vec_for_each(sleeper, &sleepers)
		if (sleeper_is_idle(sleeper))
			map_put(&blame->idle, sleeper->identity, 1);
	if (blame->idle.count == sleepers.count)
		map_deinit(&blame->idle);
	vec_free(&sleepers);
	map_deinit(&places);
	return scan_finish(&scan);
}

void blame_deinit(struct blame *blame)
{
	vec_free(&blame->by_path);
	vec_free(&blame->by_site);
	map_deinit(&blame->idle);
}
