// SPDX-License-Identifier: GPL-2.0-or-later
/* The pairing of made-up probe hits, and the limit on what probes may cost. */
#include "base/buffer.h"
#include "base/clock.h"
#include "capture/calls/cost.h"
#include "profile/profile.h"
#include "resolve/resolver.h"
#include "tests/unit/unit.h"

enum {
	TAIL = SITE_ENTRY | HIT_TAIL_CALLS,
	GO = SITE_ENTRY | HIT_GOROUTINE,
	GO_LOOP = SITE_LOOP | HIT_GOROUTINE,
	GO_RETURN = SITE_RETURN | HIT_GOROUTINE,
	EXIT = 0x0f,
};

/* The nth happens at n milliseconds, counted from 1. */
struct hit {
	uint8_t site;
	uint32_t function;
	uint64_t sp, caller;
	uint32_t thread;
};

static void add_chunk(void *context, struct chunk *chunk)
{
	struct error err;

	ck_assert_msg(profile_add(context, chunk, &err), "%s", err.message);
	chunk_release(chunk);
}

static void add_hit(struct raw_batch *batch, uint64_t time, const struct hit *hit)
{
	bool is_mark = hit->site & (MARK_LOST | MARK_REMOVED);
	enum raw_kind kind = hit->site == EXIT ? RAW_EXIT
			     : !is_mark && probe_site_is_entry(hit->site & HIT_SITE_MASK)
				     ? RAW_CALL
				     : RAW_RETURN;
	struct raw_event *event =
		raw_batch_add(batch, kind, time, is_mark ? 0 : 10, is_mark ? 0 : 10 + hit->thread);

	if (kind != RAW_EXIT)
		event->sample = (struct raw_sample){ .subject = hit->sp,
						     .caller = hit->caller,
						     .ip = 0x1000,
						     .probe = hit->function,
						     .site = hit->site };
}

/* `wanted` has START-END for each call in the order of their ends, and "?" if it is untimed. */
static void assert_calls(const struct hit *hits, size_t count, const char *wanted)
{
	struct symbols *symbols =
		symbols_create(&(struct symbols_options){ ARCH_HOST, .offline = true });
	struct profile profile = { 0 };
	struct resolver *resolver = resolver_create(&(struct resolver_options){
		.symbols = symbols, .arch = ARCH_HOST, .context = &profile, .emit = add_chunk });
	struct raw_batch *batch = raw_batch_create();
	struct buffer text = { 0 };

	raw_batch_add_row(batch, 0, TABLE_RUN, &(struct run_row){ 0 }, NULL);
	raw_batch_add_row(batch, 0, TABLE_EVENT,
			  &(struct event_row){ .flags = event_type_calls.flags },
			  (const char *[]){ "calls" });
	for (size_t i = 0; i < count; i++)
		add_hit(batch, (i + 1) * MSEC, &hits[i]);
	batch->watermark = UINT64_MAX;
	resolver_push(resolver, batch);
	resolver_flush(resolver);
	vec_for_each(row, &profile.segments.at[0]->rows.samples)
		buffer_printf(&text, "%s%d-%d%s", text.count ? " " : "",
			      (int)((row->time - row->weight) / MSEC), (int)(row->time / MSEC),
			      row->flags & SAMPLE_UNTIMED ? "?"
			      : row->flags & SAMPLE_OPEN  ? "..."
							  : "");
	ck_assert_str_eq(buffer_text(&text), wanted);
	vec_free(&text);
	resolver_destroy(resolver);
	symbols_destroy(symbols);
	profile_deinit(&profile);
}

#define HIT(site_, function_, ...)                                          \
	{                                                                   \
		.site = (site_), .function = (function_), .sp = __VA_ARGS__ \
	}
#define ASSERT_CALLS(wanted, ...)                                 \
	do {                                                      \
		static const struct hit hits[] = { __VA_ARGS__ }; \
		assert_calls(hits, ARRAY_SIZE(hits), wanted);     \
	} while (0)

TEST(recursion_and_threads_are_kept_apart)
{
	ASSERT_CALLS("3-4 1-5 2-6", HIT(SITE_ENTRY, 1, 900), HIT(SITE_ENTRY, 1, 900, .thread = 1),
		     HIT(SITE_ENTRY, 1, 800), HIT(SITE_RETURN, 1, 800), HIT(SITE_RETURN, 1, 900),
		     HIT(SITE_RETURN, 1, 900, .thread = 1));
}

TEST(a_lost_record_spoils_only_its_own_call)
{
	/* An inner call's return, then an inner call's entry, then the return before another call.
	 */
	ASSERT_CALLS("2-3? 1-3", HIT(SITE_ENTRY, 1, 900), HIT(SITE_ENTRY, 1, 800),
		     HIT(SITE_RETURN, 1, 900));
	ASSERT_CALLS("1-3", HIT(SITE_ENTRY, 1, 900), HIT(SITE_RETURN, 1, 800),
		     HIT(SITE_RETURN, 1, 900));
	ASSERT_CALLS("1-2? 2-3", HIT(SITE_ENTRY, 1, 900), HIT(SITE_ENTRY, 1, 900),
		     HIT(SITE_RETURN, 1, 900));
}

TEST(no_entry_is_paired_across_lost_entries_and_returns)
{
	ASSERT_CALLS("1-2?", HIT(SITE_ENTRY, 1, 900), HIT(MARK_LOST, 0, 0),
		     HIT(SITE_RETURN, 1, 900));
}

TEST(a_tail_call_ends_with_its_callee_and_an_exception_does_not)
{
	ASSERT_CALLS("2-3 1-3", HIT(TAIL, 1, 900, .caller = 7),
		     HIT(SITE_ENTRY, 2, 900, .caller = 7), HIT(SITE_RETURN, 2, 900),
		     HIT(SITE_CALLER, 1, 900));
	ASSERT_CALLS("1-2? 2-3", HIT(TAIL, 1, 900, .caller = 7),
		     HIT(SITE_ENTRY, 2, 900, .caller = 8), HIT(SITE_RETURN, 2, 900));
}

TEST(a_loop_or_a_split_part_is_no_new_call)
{
	ASSERT_CALLS("1-4", HIT(SITE_ENTRY, 1, 900), HIT(SITE_LOOP, 1, 900),
		     HIT(SITE_ENTRY, 1, 900), HIT(SITE_RETURN, 1, 900));
	ASSERT_CALLS("1-4 5-6", HIT(SITE_ENTRY, 1, 900), HIT(SITE_SPLIT_ENTRY, 1, 800),
		     HIT(SITE_RETURN, 1, 800), HIT(SITE_RETURN, 1, 900),
		     HIT(SITE_SPLIT_ENTRY, 1, 900), HIT(SITE_RETURN, 1, 900));
}

TEST(a_goroutine_may_change_its_stack_and_its_thread)
{
	ASSERT_CALLS("1-5 4-6", HIT(GO, 1, 900, .caller = 1), HIT(GO_LOOP, 1, 5000, .caller = 1),
		     HIT(GO, 1, 5000, .caller = 1), HIT(GO, 1, 900, .caller = 2),
		     HIT(GO_RETURN, 1, 9000, .caller = 1, .thread = 1),
		     HIT(GO_RETURN, 1, 900, .caller = 2));
}

TEST(an_exit_or_a_removed_probe_ends_only_its_own_calls)
{
	ASSERT_CALLS("3-4? 2-5? 1-6...", HIT(SITE_ENTRY, 1, 900), HIT(SITE_ENTRY, 2, 800),
		     HIT(SITE_ENTRY, 1, 900, .thread = 1), HIT(EXIT, 0, 0, .thread = 1),
		     HIT(MARK_REMOVED, 2, 0), HIT(SITE_RETURN, 2, 800));
}

/* How long hits of 10 us at this interval go on within the budget; at most 20 s. */
static uint64_t time_within_budget(uint64_t interval, uint32_t threads)
{
	struct probe_budget budget = { .cpus = 2 };
	uint64_t time = 0;

	for (uint32_t i = 0;
	     time < 20 * SEC && probe_budget_spend(&budget, 1 + i % threads, time, 1, 10 * USEC);
	     i++)
		time += interval;
	map_deinit(&budget.threads);
	return time;
}

TEST(probes_may_take_8_percent_of_a_thread_and_of_all_cpus)
{
	ck_assert_uint_eq(time_within_budget(125 * USEC, 1), 20 * SEC);
	ck_assert_uint_eq(time_within_budget(100 * USEC, 1) / MSEC, 2999);
	ck_assert_uint_eq(time_within_budget(10 * USEC, 1) / MSEC, 65);
	ck_assert_uint_eq(time_within_budget(100 * USEC, 100), 20 * SEC);
	ck_assert_uint_eq(time_within_budget(50 * USEC, 100) / MSEC, 2999);
}

TEST(a_thousand_hits_at_once_are_allowed_whatever_they_cost)
{
	struct probe_budget budget = { .cpus = 1 };

	ck_assert(probe_budget_spend(&budget, 1, SEC, 1000, MSEC));
	ck_assert(!probe_budget_spend(&budget, 1, SEC, 1, MSEC));
	probe_budget_relieve(&budget, SEC);
	ck_assert(probe_budget_spend(&budget, 1, SEC, 500, MSEC));
	ck_assert(!probe_budget_spend(&budget, 1, SEC, 1, MSEC));
	map_deinit(&budget.threads);
}
