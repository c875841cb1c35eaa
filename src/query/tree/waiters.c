// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/tree/waiters.h"

#include "profile/wait_classify.h"
#include "query/frames.h"

enum trait {
	TRAIT_KNOWN = 1 << 0,
	TRAIT_KERNEL = 1 << 1,
	TRAIT_SCHEDULER = 1 << 2,
	TRAIT_RUNTIME = 1 << 3,
	TRAIT_FOR_WORK = 1 << 4,
	TRAIT_NEVER_IDLE = 1 << 5,
	TRAIT_LOCK = 1 << 6,
	TRAIT_INTERPRETER = 1 << 7,
};

/* An idle thread is blocked for this much of its time, and as much of that is a wait for work. */
#define IDLE_SHARE 0.9

static unsigned waiters_classify_site(const struct site *site)
{
	bool in_kernel = site->kind == SITE_KERNEL;
	struct function_class class = wait_classify(site->function, in_kernel);
	bool in_runtime = !in_kernel && wait_is_in_runtime(site->module_name, site->function);

	return TRAIT_KNOWN | (in_kernel ? TRAIT_KERNEL : 0) | (in_runtime ? TRAIT_RUNTIME : 0) |
	       (class.scheduler ? TRAIT_SCHEDULER : 0) | (class.for_work ? TRAIT_FOR_WORK : 0) |
	       (class.never_idle ? TRAIT_NEVER_IDLE : 0) |
	       (class.wait == WAIT_LOCK ? TRAIT_LOCK : 0) |
	       (frames_is_interpreter(site->module_name) ? TRAIT_INTERPRETER : 0);
}

static unsigned waiters_traits(struct waiters *waiters, const struct paths *paths, uint32_t site)
{
	if (site >= waiters->by_site.count)
		vec_extend(&waiters->by_site, paths->sites.count - waiters->by_site.count);
	if (!waiters->by_site.at[site])
		waiters->by_site.at[site] = (uint8_t)waiters_classify_site(&paths->sites.at[site]);
	return waiters->by_site.at[site];
}

/* From an interpreter's own code, the language's function that called it. Otherwise `from`. */
static uint32_t waiters_pass_interpreter(struct waiters *waiters, struct scan *scan, uint32_t from)
{
	const struct paths *paths = scan->paths;

	/* Among all frames, each native function keeps its own time. */
	if (scan->query->filter->frames != FRAMES_MIXED)
		return from;
	for (uint32_t path = from; path >= STACK_ROOTS; path = paths->nodes.at[path].parent) {
		uint32_t site = paths->nodes.at[path].site;

		if (scan_hides(scan, site))
			continue;
		if (paths->sites.at[site].role == ROLE_RUNTIME)
			return path;
		if (!(waiters_traits(waiters, paths, site) & TRAIT_INTERPRETER))
			break;
	}
	return from;
}

/* Languages build their locks on what elsewhere waits for work, so their own frames must tell. */
static bool waiters_is_language_lock(struct waiters *waiters, const struct paths *paths,
				     uint32_t path)
{
	unsigned seen = 0;

	for (; path >= STACK_ROOTS; path = paths->nodes.at[path].parent) {
		const struct site *site = &paths->sites.at[paths->nodes.at[path].site];

		seen |= waiters_traits(waiters, paths, paths->nodes.at[path].site);
		if (site->role != ROLE_RUNTIME)
			continue;
		if (!strcmp(site->module, "[python]"))
			return seen & TRAIT_LOCK &&
			       !(site->in_library && wait_in_python_is_for_work(site->function));
		if (!site->in_library)
			return seen & TRAIT_NEVER_IDLE;
	}
	return false;
}

/* If the program has no frame on the stack, takes libc's innermost, or the scheduler's caller. */
static struct waiter waiters_classify_path(struct waiters *waiters, struct scan *scan,
					   uint32_t leaf)
{
	const struct path *nodes = scan->paths->nodes.at;
	uint32_t path = leaf, in_runtime = 0, in_kernel = 0;
	unsigned seen = 0;

	for (; path >= STACK_ROOTS; path = nodes[path].parent) {
		unsigned traits = waiters_traits(waiters, scan->paths, nodes[path].site);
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
	return (struct waiter){ .caller = waiters_pass_interpreter(waiters, scan, path),
				.known = true,
				.for_work = seen & TRAIT_FOR_WORK,
				.never_idle =
					seen & TRAIT_NEVER_IDLE ||
					waiters_is_language_lock(waiters, scan->paths, leaf) };
}

struct waiter waiters_classify(struct waiters *waiters, struct scan *scan, uint32_t path)
{
	if (path >= waiters->by_path.count)
		vec_extend(&waiters->by_path, scan->paths->nodes.count - waiters->by_path.count);
	if (!waiters->by_path.at[path].known)
		waiters->by_path.at[path] = waiters_classify_path(waiters, scan, path);
	return waiters->by_path.at[path];
}

struct thread_waits {
	uint64_t identity;
	uint64_t life; /* within the window */
	uint64_t blocked;
	uint64_t for_work;
	uint64_t current, longest; /* of a wait that is neither for work nor for a lock or I/O */
};

static void thread_waits_add(struct thread_waits *waits, const struct sample_row *sample,
			     uint64_t weight, struct waiter waiter)
{
	waits->blocked += weight;
	if (!(sample->flags & SAMPLE_CONTINUED))
		waits->current = 0;
	if (waiter.never_idle || sample->wait == WAIT_CPU || sample->flags & SAMPLE_IN_CALL)
		return;
	if (waiter.for_work || sample->wait == WAIT_POLL)
		waits->for_work += weight;
	else if (sample->wait != WAIT_IO)
		waits->current += weight;
	waits->longest = MAX(waits->longest, waits->current);
}

static bool thread_waits_is_idle(const struct thread_waits *waits)
{
	return (double)waits->blocked >= IDLE_SHARE * (double)waits->life &&
	       (double)(waits->for_work + waits->longest) >= IDLE_SHARE * (double)waits->blocked;
}

/* A wait that is still open has no slice yet for the time since this one. */
static uint64_t thread_life(const struct segment *segment, const struct sample_row *newest,
			    struct window window)
{
	const struct thread_row *thread = &segment->rows.threads.at[newest->thread];

	if (newest->flags & SAMPLE_OPEN)
		window.to = MIN(window.to, newest->time);
	return sub_or_zero(thread->end ? MIN(thread->end, window.to) : window.to,
			   MAX(thread->start, window.from));
}

bool waiters_find_idle(struct waiters *waiters, const struct query *query, unsigned flags)
{
	struct window window = query_window(query);
	VEC(struct thread_waits) threads = { 0 };
	struct map places = { 0 };
	struct scan scan;

	if (filter_calls_term(query->filter))
		return true;
	scan_init(&scan, query, SCAN_ALL_EVENTS | SCAN_PATHS | (flags & SCAN_LINES));
	scan.events = query_events_of_type(query->profile, &event_type_off_cpu);
	while (scan_next_segment(&scan)) {
		for (const struct sample_row *sample; (sample = scan_next(&scan));) {
			uint64_t identity = key_identity(KEY_THREAD, scan.segment, sample);
			size_t place = map_get(&places, identity);

			if (!place) {
				vec_push(&threads, (struct thread_waits){ .identity = identity });
				map_put(&places, identity, place = threads.count);
			}
			threads.at[place - 1].life = thread_life(scan.segment, sample, window);
			thread_waits_add(
				&threads.at[place - 1], sample, scan.weight,
				waiters_classify(waiters, &scan, scan.path_of[sample->stack]));
		}
		if (scan_trim_paths(&scan))
			waiters->by_path.count = 0;
	}
	vec_for_each(waits, &threads)
		if (thread_waits_is_idle(waits))
			map_put(&waiters->idle, waits->identity, 1);
	if (waiters->idle.count == threads.count)
		map_deinit(&waiters->idle);
	vec_free(&threads);
	map_deinit(&places);
	waiters->by_path.count = 0; /* the next scan may number the paths anew */
	return scan_finish(&scan);
}

void waiters_deinit(struct waiters *waiters)
{
	vec_free(&waiters->by_path);
	vec_free(&waiters->by_site);
	map_deinit(&waiters->idle);
}
