// SPDX-License-Identifier: GPL-2.0-or-later
/* perf's event syntax, against made-up sysfs trees. */
#include "base/buffer.h"
#include "capture/events/event.h"
#include "sysfs.h"
#include "unit.h"

#define AUTO_LIST CLEANUP(event_list_deinit) struct event_list
#define AUTO_SYSFS CLEANUP(sysfs_remove) char

static struct event_list parse(const char *root, const char *text)
{
	struct event_list list = { 0 };
	struct error err;

	ck_assert_msg(event_list_parse(&list, text, root, &err), "%s: %s", text, err.message);
	return list;
}

/* `want` is like "{name type:config}@cpus", for each group. */
static void expect(const char *root, const char *text, const char *want)
{
	AUTO_LIST list = parse(root, text);
	struct buffer got = { 0 };

	vec_for_each(group, &list.groups) {
		AUTO_FREE char *cpus = cpuset_format(&group->cpus);

		vec_for_each(event, &group->members)
			buffer_printf(&got, "%s%s %u:%llx", event == group->members.at ? "{" : ", ",
				      event->name, event->attr.type, event->attr.config);
		buffer_printf(&got, "}");
		if (cpuset_count(&group->cpus) < CPUSET_MAX)
			buffer_printf(&got, "@%s", cpus);
	}
	ck_assert_str_eq(buffer_text(&got), want);
	vec_free(&got);
}

static void expect_refusal(const char *root, const char *text, const char *want)
{
	AUTO_LIST list = { 0 };
	struct error err;

	ck_assert_msg(!event_list_parse(&list, text, root, &err), "%s was accepted", text);
	ck_assert_msg(strstr(err.message, want), "%s gave: %s", text, err.message);
}

TEST(generic_cache_and_raw_events)
{
	AUTO_SYSFS *root = sysfs_create();

	expect(root, "cycles,faults", "{cycles 0:0}{faults 1:2}");
	expect(root, "L1-dcache-load-misses,LLC-stores,branch-misses,branch-loads",
	       "{L1-dcache-load-misses 3:10000}{LLC-stores 3:102}{branch-misses 0:5}{branch-loads 3:5}");
	expect(root, "r1a8,r0x3C", "{r1a8 4:1a8}{r0x3C 4:3c}");
	expect(root, " { Cycles , INSTRUCTIONS } ,cs,\r\n",
	       "{Cycles 0:0, INSTRUCTIONS 0:1}{cs 1:3}");
}

TEST(modifiers_of_events_and_groups)
{
	AUTO_SYSFS *root = sysfs_create();
	AUTO_LIST list = parse(root, "{cycles:pp,instructions:k}:uD,cs:k,cycles/period=5000/");
	const struct event_spec *group = list.groups.at[0].members.at;
	const struct event_spec *kernel = list.groups.at[1].members.at;
	const struct event_spec *plain = list.groups.at[2].members.at;

	ck_assert(group[0].attr.exclude_kernel && !group[0].attr.exclude_user);
	ck_assert(group[0].attr.precise_ip == 2 && group[0].attr.pinned);
	ck_assert(!group[1].attr.exclude_kernel && !group[1].attr.exclude_user);
	ck_assert(!group[1].attr.pinned);
	ck_assert(kernel->attr.exclude_user && !kernel->attr.exclude_kernel && kernel->chose_modes);
	ck_assert(!plain->chose_modes && !plain->attr.exclude_hv);
	ck_assert(plain->attr.sample_period == 5000 && !plain->attr.freq);
}

TEST(terms_and_tracepoints_of_a_256_cpu_machine)
{
	AUTO_SYSFS *root = sysfs_create_server();
	AUTO_LIST loads = parse(root, "cpu/mem-loads,ldlat=30/");

	expect(root, "cpu/event=0x1c2,umask=1,inv/u,cpu/r1a8,name=mine/",
	       "{cpu/event=0x1c2,umask=1,inv/u 4:1008001c2}{mine 4:1a8}");
	expect(root, "MEM-LOADS", "{MEM-LOADS 4:1cd}");
	ck_assert_uint_eq(loads.groups.at[0].members.at->attr.config1, 30);
	expect(root, "sched:sched_switch:k", "{sched:sched_switch:k 2:13c}");
	expect(root, "sched:*", "{sched:sched_switch 2:13c}{sched:sched_wakeup 2:13e}");
	expect(root, "{cs,sched:*up}", "{cs 1:3, sched:sched_wakeup 2:13e}");
	expect_refusal(root, "sched:sched_swich", "did you mean 'sched:sched_switch'?");
	expect_refusal(root, "sched_switch", "did you mean 'sched:sched_switch'?");
	expect_refusal(root, "cpu/umask=256/", "does not fit in its 8 bits");
	expect_refusal(root, "cpu/umsk=1/", "did you mean 'umask'?");
	expect(root, "cpu/config=0x1234/", "{cpu/config=0x1234/ 4:1234}");
	expect_refusal(root, "cpu/colour=1/", "the terms are event, inv, ldlat, umask, config");
	expect_refusal(root, "cs/colour=1/", "in 'cs/colour=1/': unknown term");
	sysfs_put(root, "bus/event_source/devices/cpu/format/wide=config9:0-7");
	expect_refusal(root, "cpu/wide=1/", "this version cannot encode");
	expect_refusal(root, "cpu/event=x/", "must be a number");
	expect_refusal(root, "gpu/event=1/", "PMUs are cpu, uncore_imc_0");
	expect_refusal(root, "{cycles,imc/cas_count_read/}", "different PMUs");
}

TEST(uncore_events_open_on_their_cpumask)
{
	AUTO_SYSFS *root = sysfs_create_server();
	AUTO_LIST list = parse(root, "imc/cas_count_read/");
	const struct event_group *last = &list.groups.at[11];

	expect(root, "uncore_imc_3/event=2/", "{uncore_imc_3/event=2/ 23:2}@0,64");
	ck_assert_uint_eq(list.groups.count, 12);
	ck_assert(last->uncore && last->is_copy && !list.groups.at[0].is_copy);
	ck_assert_str_eq(last->members.at->name, "uncore_imc_11/cas_count_read/");
	ck_assert_str_eq(last->members.at->unit, "MiB");
	ck_assert_str_eq(last->members.at->scale, "6.103515625e-5");
}

TEST(a_hybrid_machine_gets_a_group_for_each_core_type)
{
	AUTO_SYSFS *root = sysfs_create_hybrid();

	expect(root, "{cycles,instructions}:u",
	       "{cpu_atom/cycles/u 0:a00000000, cpu_atom/instructions/u 0:a00000001}@4-7"
	       "{cpu_core/cycles/u 0:400000000, cpu_core/instructions/u 0:400000001}@0-3");
	expect(root, "r3c", "{cpu_atom/r3c/ 10:3c}@4-7{cpu_core/r3c/ 4:3c}@0-3");
	expect(root, "cpu_atom/cycles/,cs", "{cpu_atom/cycles/ 0:a00000000}@4-7{cs 1:3}");
	expect(root, "{slots,cycles}", "{slots 4:400, cycles 0:400000000}@0-3");
	expect_refusal(root, "{cpu_core/cycles/,cpu_atom/cycles/}", "different PMUs");
}

TEST(the_name_that_copies_on_each_core_type_share)
{
	static const char *const names[][2] = {
		{ "cpu_core/cycles/", "cycles" },
		{ "cpu_atom/cycles/Pu", "cycles:Pu" },
		{ "cpu_core/cycles:ppp/", "cycles:ppp" },
		{ "cpu_core/cycles,period=9/u", "cycles/period=9/u" },
		{ "cpu_core/event=0x3c/", "cpu/event=0x3c/" },
		{ "odd/", "odd/" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO_FREE char *shared = event_name_without_pmu(names[i][0]);

		ck_assert_str_eq(shared, names[i][1]);
	}
}

TEST(model_names_come_from_libpfm)
{
	AUTO_SYSFS *root = sysfs_create();

#ifdef __x86_64__
	setenv("LIBPFM_FORCE_PMU", "skl", 1);
	expect(root, "br_misp_retired.conditional:u,INST_RETIRED:ANY_P",
	       "{br_misp_retired.conditional:u 4:1c5}{INST_RETIRED:ANY_P 4:c0}");
	expect_refusal(root, "inst_retird.any_p", "did you mean 'INST_RETIRED.ANY_P'?");
#else
	setenv("LIBPFM_FORCE_PMU", "arm_ac57", 1);
	expect(root, "BRANCH_MISPRED", "{BRANCH_MISPRED 4:10}");
#endif
}

TEST(mistakes_are_named)
{
	AUTO_SYSFS *root = sysfs_create();

	expect_refusal(root, "instrucions",
		       "unknown event 'instrucions'; did you mean 'instructions'?");
	expect_refusal(root, "page_faults:u", "did you mean 'page-faults'?");
	expect_refusal(root, "zzzzzzzzzzzz", "sampletop list");
	expect_refusal(root, "{cs,faults", "'{' is not closed");
	expect_refusal(root, "cs,faults}", "closes no group");
	expect_refusal(root, "{cs,{faults}}", "cannot nest");
	expect_refusal(root, "{cs,topdown}", "a group of its own");
	expect_refusal(root, "{}", "empty group");
	expect_refusal(root, " , ", "is empty");
	expect_refusal(root, "cycles:z", "unknown modifier in ':z'");
	expect_refusal(root, "cs/name=/", "the name is empty");
	expect_refusal(root, "cpu/event=1", "lacks the '/'");
	expect_refusal(root, "sched:sched_switch", "tracefs is not mounted");
}

TEST(a_long_name_is_refused_before_any_search)
{
	AUTO_FREE char *name = mem_printf("%0257d", 0);

	expect_refusal("/none", name, "longer than 256");
}

TEST(any_text_gives_groups_or_a_message)
{
	static const char *const pieces[] = { "{",	  "}",	   ",",	   "/",	   ":",	 "=",
					      " ",	  "u",	   "1",	   "*",	   "cs", "cycles",
					      "cpu_core", "event", "name", "slots" };
	AUTO_SYSFS *root = sysfs_create_hybrid();
	uint64_t seed = 4;

	setenv("LIBPFM_FORCE_PMU", "perf_raw", 1);
	for (int round = 0; round < 600; round++) {
		AUTO_LIST list = { 0 };
		struct buffer text = { 0 };
		struct error err = { 0 };

		for (uint64_t n = unit_random(&seed) % 8; n; n--)
			buffer_printf(&text, "%s", pieces[unit_random(&seed) % ARRAY_SIZE(pieces)]);
		if (event_list_parse(&list, buffer_text(&text), root, &err))
			ck_assert(list.groups.count && list.groups.at[0].members.count);
		else
			ck_assert(err.message[0]);
		vec_free(&text);
	}
}
