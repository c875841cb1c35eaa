// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/events/topdown.h"

#include <inttypes.h>

#include "base/file.h"

#define SLOTS_SUM "(topdown-retiring + topdown-bad-spec + topdown-fe-bound + topdown-be-bound)"

struct topdown_event {
	const char *name;
	const char *terms; /* NULL where sysfs has the name */
};

static void topdown_add_metric(struct event_group *group, const char *name, char *formula)
{
	vec_push(&group->metrics, (struct event_metric){ name, formula });
}

/* Takes the formulas. */
static void topdown_add_metrics(struct event_group *group, char *retiring, char *bad_speculation,
				char *frontend, char *backend)
{
	topdown_add_metric(group, "retiring", retiring);
	topdown_add_metric(group, "bad-speculation", bad_speculation);
	topdown_add_metric(group, "frontend-bound", frontend);
	topdown_add_metric(group, "backend-bound", backend);
}

static bool topdown_has(const struct pmu *pmu, const char *name)
{
	AUTO_FREE char *known = pmu_find_event(pmu, name);

	return known;
}

static bool topdown_add_events(struct event_group *group, const struct pmu *pmu,
			       const struct topdown_event *events, size_t count, struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		struct event_spec *event = vec_extend(&group->members, 1);

		event->typed = mem_strdup(events[i].name);
		event->attr.size = sizeof(event->attr);
		event->attr.type = pmu->type;
		if (!pmu_apply_terms(pmu, events[i].terms ?: events[i].name, event, err))
			return false;
	}
	return true;
}

/*
 * Intel, from Ice Lake and Tremont on. The four events divide the slots between them. P-cores open
 * them only in a group that `slots` leads, and E-cores have no such event.
 */
static bool topdown_intel(struct event_group *group, const struct pmu *pmu, struct error *err)
{
	static const struct topdown_event events[] = { { "slots", NULL },
						       { "topdown-retiring", NULL },
						       { "topdown-bad-spec", NULL },
						       { "topdown-fe-bound", NULL },
						       { "topdown-be-bound", NULL } };
	size_t first = !topdown_has(pmu, "slots");

	topdown_add_metrics(group, mem_strdup("topdown-retiring / " SLOTS_SUM),
			    mem_strdup("topdown-bad-spec / " SLOTS_SUM),
			    mem_strdup("topdown-fe-bound / " SLOTS_SUM),
			    mem_strdup("topdown-be-bound / " SLOTS_SUM));
	return topdown_add_events(group, pmu, events + first, ARRAY_SIZE(events) - first, err);
}

/* The slots a cycle of an AMD core that has the events, or 0. */
static unsigned topdown_amd_width(const char *sysfs)
{
	AUTO_FREE char *alias = file_read_text("%s/devices/system/cpu/modalias", sysfs);
	static const char prefix[] = "cpu:type:x86,ven0002fam";
	char *end;

	if (!alias || strncmp(alias, prefix, strlen(prefix)) != 0)
		return 0;

	unsigned long family = strtoul(alias + strlen(prefix), &end, 16);
	unsigned long series = strncmp(end, "mod", 3) ? 0 : strtoul(end + 3, NULL, 16) >> 4;

	/* Zen 3 shares its family with Zen 4. */
	if (family == 0x19)
		return series == 0 || series == 2 || series == 4 || series == 5 ? 0 : 6;
	return family == 0x1a ? 8 : 0;
}

/*
 * Five events, so that the group fits in six counters beside the NMI watchdog. The slots that are
 * left over went to the core's other thread.
 */
static bool topdown_amd(struct event_group *group, const struct pmu *pmu, unsigned width,
			struct error *err)
{
	static const struct topdown_event events[] = {
		{ "ls_not_halted_cyc", "event=0x76" },
		{ "ex_ret_ops", "event=0xc1" },
		{ "de_src_op_disp.all", "event=0xaa,umask=0x07" },
		{ "de_no_dispatch_per_slot.no_ops_from_frontend", "event=0x1a0,umask=0x01" },
		{ "de_no_dispatch_per_slot.backend_stalls", "event=0x1a0,umask=0x1e" },
	};
	AUTO_FREE char *slots = mem_printf("(%u * ls_not_halted_cyc)", width);

	topdown_add_metrics(group, mem_printf("ex_ret_ops / %s", slots),
			    mem_printf("(de_src_op_disp.all - ex_ret_ops) / %s", slots),
			    mem_printf("%s / %s", events[3].name, slots),
			    mem_printf("%s / %s", events[4].name, slots));
	topdown_add_metric(group, "smt-contention",
			   mem_printf("1 - (de_src_op_disp.all + %s + %s) / %s", events[3].name,
				      events[4].name, slots));
	return topdown_add_events(group, pmu, events, ARRAY_SIZE(events), err);
}

/* Stall cycles that a core counts at the front or back end, but that a pipeline flush caused. */
struct arm_flush {
	uint32_t part; /* MIDR without its variant and revision */
	struct topdown_event event;
	unsigned frontend, backend; /* cycles for each such event */
};

static const struct arm_flush *topdown_arm_flush(uint64_t midr)
{
	static const struct arm_flush cores[] = {
		{ 0x410fd400, { "br_mis_pred", "event=0x10" }, 4, 0 },		  /* Neoverse V1 */
		{ 0x410fd490, { "br_mis_pred", "event=0x10" }, 1, 3 },		  /* N2 */
		{ 0x410fd4f0, { "br_mis_pred", "event=0x10" }, 1, 3 },		  /* V2 */
		{ 0x410fd8e0, { "stall_frontend_flush", "event=0x8162" }, 1, 0 }, /* N3 */
		{ 0x410fd840, { "stall_frontend_flush", "event=0x8162" }, 1, 0 }, /* V3 */
	};

	for (size_t i = 0; i < ARRAY_SIZE(cores); i++)
		if (cores[i].part == (midr & 0xff0ffff0))
			return &cores[i];
	return NULL;
}

static uint64_t topdown_read_hex(char *text)
{
	uint64_t value = text ? strtoull(text, NULL, 16) : 0;

	free(text);
	return value;
}

/* The common events of Armv8.4, with the corrections that Arm gives for each Neoverse core. */
static bool topdown_arm(struct event_group *group, const char *sysfs, const struct pmu *pmu,
			uint64_t width, struct error *err)
{
	static const struct topdown_event events[] = {
		{ "cpu_cycles", "event=0x11" },
		{ "op_retired", "event=0x3a" },
		{ "op_spec", "event=0x3b" },
		{ "stall_slot", "event=0x3f" },
		{ "stall_slot_frontend", "event=0x3e" },
		{ "stall_slot_backend", "event=0x3d" },
	};
	uint64_t midr = topdown_read_hex(
		file_read_text("%s/devices/system/cpu/cpu%u/regs/identification/midr_el1", sysfs,
			       cpuset_next(&pmu->cpus, 0)));
	const struct arm_flush *flush = topdown_arm_flush(midr);
	/* Before revision r0p3, the N2 counts one stalled slot too many in each cycle. */
	const char *excess = midr >= 0x410fd490 && midr < 0x410fd493 ? " - cpu_cycles" : "";
	AUTO_FREE char *slots = mem_printf("(%" PRIu64 " * cpu_cycles)", width);
	AUTO_FREE char *used = mem_printf("(1 - (stall_slot%s) / %s)", excess, slots);
	AUTO_FREE char *flushed = mem_printf("%s / cpu_cycles", flush ? flush->event.name : "0");
	unsigned frontend = flush ? flush->frontend : 0, backend = flush ? flush->backend : 0;

	topdown_add_metrics(
		group, mem_printf("op_retired / op_spec * %s", used),
		mem_printf("(1 - op_retired / op_spec) * %s + %u * %s", used, frontend + backend,
			   flushed),
		mem_printf("(stall_slot_frontend%s) / %s - %u * %s", excess, slots, frontend,
			   flushed),
		mem_printf("stall_slot_backend / %s - %u * %s", slots, backend, flushed));
	return topdown_add_events(group, pmu, events, ARRAY_SIZE(events), err) &&
	       (!flush || topdown_add_events(group, pmu, &flush->event, 1, err));
}

bool topdown_describe(const char *sysfs, const struct pmu *pmu, struct event_group *group,
		      struct error *err)
{
	uint64_t arm_width = topdown_read_hex(file_read_text("%s/caps/slots", pmu->path));
	unsigned amd_width = topdown_amd_width(sysfs);

	if (topdown_has(pmu, "topdown-retiring"))
		return topdown_intel(group, pmu, err);
	if (arm_width && topdown_has(pmu, "stall_slot"))
		return topdown_arm(group, sysfs, pmu, arm_width, err);
	return !amd_width || topdown_amd(group, pmu, amd_width, err);
}
