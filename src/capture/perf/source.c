// SPDX-License-Identifier: GPL-2.0-or-later
/* The back end that samples through perf_event_open. */
#include <errno.h>

#include "base/file.h"
#include "capture/doctor/diagnosis.h"
#include "capture/events/probe.h"
#include "capture/perf/plan.h"
#include "capture/perf/stack_size.h"

#define RING_MOST (8 * MIB)
#define RING_LEAST (128 * KIB)
#define RINGS_MOST (256 * MIB)

struct perf_source {
	struct source source;
	struct perf_set set;
	struct perf_deltas deltas;
	struct raw_batch *batch; /* of the drain under way */
	unsigned switches_tag;
	bool stopped, told_of_pmu;
	bool has_new_samples; /* since the last reading */

	/* Where the stack size adapts, the set holds the plan's kinds once for each size. */
	atomic_size_t *stack_need; /* NULL where it does not */
	struct stack_size stack_size;
};

#define PERF_SOURCE(base) CONTAINER_OF(base, struct perf_source, source)

static bool perf_source_start(struct source *source, UNUSED struct raw_batch *batch, uint64_t now,
			      UNUSED struct error *err)
{
	stack_size_init(&PERF_SOURCE(source)->stack_size, now);
	perf_set_start(&PERF_SOURCE(source)->set);
	return true;
}

static void perf_source_take(void *context, const struct perf_kind *kind,
			     struct perf_record *record)
{
	struct perf_source *perf = context;
	struct raw_event *event = &record->event;
	struct raw_member members[EVENTS_MAX];

	if (event->kind == RAW_SAMPLE && kind->tag == perf->switches_tag) {
		event->kind = RAW_SWITCH_OUT;
	} else if (event->kind == RAW_SAMPLE) {
		event->sample.event = (uint8_t)kind->tag;
		perf->has_new_samples = true;
		perf_deltas_apply(&perf->deltas, &kind->attr, record, members);
	}
	/* A thread that has been waited for has no ids left, though it runs a moment longer. */
	if (event->tid != UINT32_MAX)
		raw_batch_add_copy(perf->batch, event);
}

static void perf_source_adapt(struct perf_source *perf, uint64_t now)
{
	size_t each = perf->set.kinds.count / STACK_SIZES, before = perf->stack_size.choice;

	if (!stack_size_step(&perf->stack_size, atomic_exchange(perf->stack_need, 0), now))
		return;
	for (size_t i = 0; i < each; i++) {
		perf_set_switch(&perf->set, before * each + i, false);
		perf_set_switch(&perf->set, perf->stack_size.choice * each + i, true);
	}
}

static void perf_source_drain(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct perf_source *perf = PERF_SOURCE(source);

	perf->batch = batch;
	perf_set_drain(&perf->set, &(struct perf_reader){ .context = perf,
							  .event = perf_source_take,
							  .batch = batch,
							  .cause = LOSS_RING_FULL,
							  .now = now,
							  .audit = perf->stopped });
	if (perf->stack_need && !perf->stopped)
		perf_source_adapt(perf, now);
}

static void perf_source_task_changed(struct source *source, UNUSED struct raw_batch *batch,
				     const struct raw_event *event)
{
	if (event->kind == RAW_EXIT && event->tid)
		perf_deltas_forget(&PERF_SOURCE(source)->deltas, event->tid);
}

static void perf_source_read(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct perf_source *perf = PERF_SOURCE(source);

	if (perf->stopped)
		return;
	perf_set_revive(&perf->set);
	if (!perf->has_new_samples && perf_set_retry_pinned(&perf->set) && !perf->told_of_pmu) {
		raw_batch_add_notice(batch, now,
				     "Sampling stopped: the PMU has too few free counters; %s.",
				     event_probe_remedy());
		perf->told_of_pmu = true;
	}
	perf->has_new_samples = false;
}

static void perf_source_stop(struct source *source)
{
	PERF_SOURCE(source)->stopped = true;
	perf_set_stop(&PERF_SOURCE(source)->set);
}

static void perf_source_destroy(struct source *source)
{
	struct perf_source *perf = PERF_SOURCE(source);

	perf_set_deinit(&perf->set);
	perf_deltas_deinit(&perf->deltas);
	free(perf);
}

static const struct source_ops perf_source_ops = {
	.start = perf_source_start,
	.drain = perf_source_drain,
	.task_changed = perf_source_task_changed,
	.read = perf_source_read,
	.stop = perf_source_stop,
	.destroy = perf_source_destroy,
};

static size_t perf_source_ring_size(const struct source_setup *setup)
{
	size_t size = setup->options->call_graph == CALL_GRAPH_DWARF ? RING_MOST : RING_MOST / 8;

	while (size > RING_LEAST && size * cpuset_count(&setup->target->cpus) > RINGS_MOST)
		size /= 2;
	return size;
}

/* Whether a ring of whole dumps would fill within 50 ms, and descriptors allow more events. */
static bool perf_source_should_adapt(const struct perf_set *set, const struct perf_plan *plan)
{
	size_t events = set->target.places.count * set->cpus.count * plan->kinds.count;
	const struct perf_event_attr *first = &plan->kinds.at[0].attr;
	uint64_t rate = 0;

	/* Someone who asks for every occurrence wants none of them cut. */
	if (!first->freq && first->sample_period == 1)
		return false;
	vec_for_each(kind, &plan->kinds)
		if (kind->attr.sample_stack_user)
			rate += kind->attr.freq ? kind->attr.sample_freq : 10000;
	return rate * stack_sizes[STACK_SIZES - 1] / 20 > set->ring_size &&
	       events * STACK_SIZES <= MIN(file_raise_limit() / 2, 16384);
}

static void perf_source_add_kinds(struct perf_source *perf, const struct perf_plan *plan)
{
	for (size_t size = perf->stack_need ? 0 : STACK_SIZES - 1; size < STACK_SIZES; size++) {
		vec_for_each(planned, &plan->kinds) {
			struct perf_kind kind = *planned;

			if (kind.attr.sample_stack_user)
				kind.attr.sample_stack_user = stack_sizes[size];
			kind.attr.disabled = size < STACK_SIZES - 1;
			kind.attr.inherit = target_is_tasks(&perf->set.target);
			vec_push(&perf->set.kinds, kind);
		}
	}
}

static bool perf_source_attach(struct perf_source *perf, const struct source_setup *setup,
			       const struct perf_plan *plan, struct error *err)
{
	if (!perf_set_init(&perf->set, setup->target, perf_source_ring_size(setup), RING_LEAST,
			   false, setup->epoll, err))
		return error_set(err, "cannot sample: %s", err->message);
	if (perf_source_should_adapt(&perf->set, plan))
		perf->stack_need = setup->stack_need;
	perf->switches_tag = plan->facts.event_count;
	perf_source_add_kinds(perf, plan);
	if (perf_set_attach(&perf->set))
		return true;

	int number = errno;
	const struct event_spec *spec = plan->specs.at[perf->set.failed_kind % plan->kinds.count];
	const char *name = spec ? spec->name : event_type_off_cpu.name;

	if (spec && number != EACCES && number != EPERM && number != EMFILE)
		return error_set(err, "cannot sample %s: %s", name, event_refusal(spec, number));
	diagnosis_perf_refused(number, err);
	return error_set(err, "cannot sample %s: %s", name, err->message);
}

struct source *perf_source_open(const struct source_setup *setup, const struct event_list *events,
				struct sampler_facts *facts, struct error *err)
{
	CLEANUP(perf_plan_deinit) struct perf_plan plan = { 0 };
	struct perf_source *perf = mem_new(struct perf_source);

	perf->source.ops = &perf_source_ops;
	if (!perf_plan_init(&plan, setup, events, err) ||
	    !perf_source_attach(perf, setup, &plan, err)) {
		perf_source_destroy(&perf->source);
		return NULL;
	}
	*facts = plan.facts;
	return &perf->source;
}
