// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A stand-in PMU for an emulated x86 guest with two CPUs. Each has four counters, which count time
 * at known rates and overflow in real NMIs that the other CPU sends.
 *
 *   cycles         1 a nanosecond, and half that on cpu_atom
 *   instructions   2 a cycle
 *   slots          5 a cycle; the top-down events are listed in `topdown` below
 *   anything else  1 in 100 cycles
 *
 * A precise event reports the address in r14, while r15 holds PRECISE_MARK.
 */
#include <asm/apic.h>
#include <asm/nmi.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/sched/clock.h>

#define PRECISE_MARK 0x5a3b1e70
#define PULSE_NS 330000

enum {
	COUNTERS = 4,
	FIXED_COUNTERS = 5, /* for slots, and the four events that divide it */
	SLOTS = 0x400,
	SHORT_PERIOD = 5000,
	BURST = 16 /* overflows of a short period in one NMI */
};

static unsigned long overflow;
module_param(overflow, ulong, 0);
MODULE_PARM_DESC(overflow, "The address of perf_event_overflow, which is not exported");
static bool hybrid;
module_param(hybrid, bool, 0);
MODULE_PARM_DESC(hybrid, "CPU 0 is cpu_core and CPU 1 is cpu_atom");
static uint held;
module_param(held, uint, 0644);
MODULE_PARM_DESC(held, "Counters that are taken, as by the NMI watchdog");
static bool guest;
module_param(guest, bool, 0644);
MODULE_PARM_DESC(guest, "A VM has the PMU, so an event that counts in guests gets EBUSY");
static bool stall;
module_param(stall, bool, 0644);
MODULE_PARM_DESC(
	stall,
	"Lose the next interrupt, after which that counter raises none until it is restarted");
static uint precise_max = 2;
module_param(precise_max, uint, 0644);
MODULE_PARM_DESC(precise_max, "The highest precise level that opens");
static uint precise_used;
module_param(precise_used, uint, 0644);
MODULE_PARM_DESC(precise_used, "The precise level of the last sample");

struct core {
	struct perf_event *events[COUNTERS + FIXED_COUNTERS];
	struct hrtimer pulse;
	int disabled, sampling;
};

static DEFINE_PER_CPU(struct core, cores);
static struct pmu pmus[2];

/* Retiring, bad speculation, front end and back end: on a P-core, and then on an E-core. */
static const struct {
	u64 config, percent;
} topdown[] = { { 0x8000, 40 }, { 0x8100, 10 }, { 0x8200, 20 }, { 0x8300, 30 },
		{ 0xc2, 25 },	{ 0x73, 5 },	{ 0x71, 30 },	{ 0x74, 40 } };

static bool needs_slots(const struct perf_event *event)
{
	return event->hw.config >= 0x8000;
}

static bool is_fixed(const struct perf_event *event)
{
	return event->hw.config == SLOTS || needs_slots(event);
}

static u64 counter_now(const struct perf_event *event)
{
	u64 cycles = sched_clock() >> (event->pmu == &pmus[1]);

	for (int i = 0; i < ARRAY_SIZE(topdown); i++)
		if (event->hw.config == topdown[i].config)
			return 5 * cycles * topdown[i].percent / 100;
	switch (event->hw.config) {
	case PERF_COUNT_HW_CPU_CYCLES:
		return cycles;
	case PERF_COUNT_HW_INSTRUCTIONS:
		return 2 * cycles;
	case SLOTS:
		return 5 * cycles;
	default:
		return cycles / 100;
	}
}

static void fake_read(struct perf_event *event)
{
	u64 before, now;

	if (event->hw.state & PERF_HES_STOPPED)
		return;
	do {
		before = local64_read(&event->hw.prev_count);
		now = counter_now(event);
	} while (local64_cmpxchg(&event->hw.prev_count, before, now) != before);
	local64_add(now - before, &event->count);
	local64_sub(now - before, &event->hw.period_left);
}

static void fake_start(struct perf_event *event, int flags)
{
	local64_set(&event->hw.prev_count, counter_now(event));
	event->hw.state = 0;
	event->hw.flags = 0; /* set while it has stalled */
}

static void fake_stop(struct perf_event *event, int flags)
{
	fake_read(event);
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int fake_add(struct perf_event *event, int flags)
{
	struct core *core = this_cpu_ptr(&cores);
	int end = is_fixed(event) ? ARRAY_SIZE(core->events) : COUNTERS;

	for (int i = is_fixed(event) ? COUNTERS : READ_ONCE(held); i < end; i++) {
		if (core->events[i])
			continue;
		event->hw.idx = i;
		event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
		if (flags & PERF_EF_START)
			fake_start(event, 0);
		core->sampling += is_sampling_event(event);
		WRITE_ONCE(core->events[i], event);
		return 0;
	}
	return -EAGAIN;
}

static void fake_del(struct perf_event *event, int flags)
{
	struct core *core = this_cpu_ptr(&cores);

	WRITE_ONCE(core->events[event->hw.idx], NULL);
	core->sampling -= is_sampling_event(event);
	fake_stop(event, 0);
}

/* As on x86, this checks a group against an empty PMU, whatever is held. */
static int fake_init(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader, *sibling;
	int counters;

	if (event->attr.type != PERF_TYPE_HARDWARE && event->attr.type != event->pmu->type)
		return -ENOENT;
	if (hybrid && event->cpu >= 0 && event->pmu != &pmus[event->cpu])
		return -ENOENT;
	if (event->attr.precise_ip > precise_max || has_branch_stack(event))
		return -EOPNOTSUPP;
	if (guest && !event->attr.exclude_guest && !event->parent)
		return -EBUSY;
	event->hw.config = event->attr.config & PERF_HW_EVENT_MASK;
	if (event->attr.precise_ip && !is_sampling_event(event))
		return -EINVAL;
	if (needs_slots(event) && (leader->hw.config != SLOTS || is_sampling_event(event)))
		return -EINVAL;
	counters = !is_fixed(event);
	if (leader != event) {
		counters += leader->pmu == event->pmu && !is_fixed(leader);
		for_each_sibling_event(sibling, leader) counters +=
			sibling->pmu == event->pmu && !is_fixed(sibling);
	}
	return counters > COUNTERS ? -EINVAL : 0;
}

static void fake_disable(struct pmu *pmu)
{
	this_cpu_ptr(&cores)->disabled = 1;
}

static void fake_enable(struct pmu *pmu)
{
	this_cpu_ptr(&cores)->disabled = 0;
}

static bool fake_filter(struct pmu *pmu, int cpu)
{
	return hybrid && pmu != &pmus[cpu];
}

/* Returns whether the kernel throttles the event. */
static bool deliver(struct perf_event *event, const struct pt_regs *interrupted)
{
	int (*handle)(struct perf_event *, struct perf_sample_data *, struct pt_regs *) =
		(void *)overflow;
	struct pt_regs regs = *interrupted;
	s64 period = event->hw.sample_period, late = -local64_read(&event->hw.period_left);
	struct perf_sample_data data;

	/* Hardware would have interrupted for each period since. One sample stands for them all. */
	if (period >= SHORT_PERIOD && late >= period) {
		event->hw.last_period += late;
		local64_set(&event->hw.period_left, 0);
	}
	perf_sample_data_init(&data, 0, event->hw.last_period);
	event->hw.last_period = event->hw.sample_period;
	local64_add(event->hw.sample_period, &event->hw.period_left);
	precise_used = event->attr.precise_ip;
	if (!event->attr.precise_ip || !user_mode(&regs) || regs.r15 != PRECISE_MARK)
		return handle(event, &data, (struct pt_regs *)interrupted);
	/* A module's handler finds the address in its registers, and a ring in PERF_SAMPLE_IP. */
	regs.flags |= PERF_EFLAGS_EXACT;
	data.ip = regs.r14;
	data.sample_flags |= PERF_SAMPLE_IP;
	if (!event->rb && !event->parent)
		regs.ip = regs.r14;
	return handle(event, &data, &regs);
}

static bool is_excluded(const struct perf_event *event, struct pt_regs *regs)
{
	return user_mode(regs) ? event->attr.exclude_user : event->attr.exclude_kernel;
}

/* The mode that an NMI finds stands for all the time since each counter was last read. */
static void update_counters(struct core *core, struct pt_regs *regs)
{
	for (int i = 0; i < COUNTERS; i++) {
		struct perf_event *event = READ_ONCE(core->events[i]);

		if (event && is_excluded(event, regs))
			local64_set(&event->hw.prev_count, counter_now(event));
		else if (event)
			fake_read(event);
	}
}

static bool is_due(struct perf_event *event, struct pt_regs *regs)
{
	return !is_excluded(event, regs) && !event->hw.state &&
	       local64_read(&event->hw.period_left) <= 0;
}

/* An event with a rate starts with a period of 1, and so overflows many times between pulses. */
static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	struct core *core = this_cpu_ptr(&cores);

	if (core->disabled)
		return NMI_HANDLED;
	update_counters(core, regs);
	for (int i = 0; i < COUNTERS; i++) {
		struct perf_event *event = READ_ONCE(core->events[i]);

		if (!event || !is_sampling_event(event))
			continue;
		event->hw.flags |= xchg(&stall, false);
		if (event->hw.flags)
			continue;
		for (int left = BURST; left && is_due(event, regs); left--) {
			if (deliver(event, regs))
				fake_stop(event, 0);
			if (event->hw.sample_period >= SHORT_PERIOD)
				break;
		}
	}
	return NMI_HANDLED;
}

static enum hrtimer_restart on_pulse(struct hrtimer *timer)
{
	int other = !smp_processor_id();

	if (READ_ONCE(per_cpu(cores, other).sampling))
		__apic_send_IPI_mask(cpumask_of(other), NMI_VECTOR);
	hrtimer_forward_now(timer, PULSE_NS);
	return HRTIMER_RESTART;
}

/* The two pulses alternate, so that an NMI seldom lands in the other one's handler. */
static void start_pulse(void *unused)
{
	struct hrtimer *timer = &this_cpu_ptr(&cores)->pulse;
	u64 start = roundup(ktime_get_ns(), PULSE_NS) + smp_processor_id() * PULSE_NS / 2;

	hrtimer_init(timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED);
	timer->function = on_pulse;
	hrtimer_start(timer, start, HRTIMER_MODE_ABS_PINNED);
}

static ssize_t cpus_show(struct device *device, struct device_attribute *attribute, char *out)
{
	return sysfs_emit(out, "%d\n", dev_get_drvdata(device) == &pmus[1]);
}

static DEVICE_ATTR_RO(cpus);
PMU_FORMAT_ATTR(event, "config:0-7");
PMU_FORMAT_ATTR(umask, "config:8-15");

#define EVENT(label, terms)                                                                 \
	(&(struct perf_pmu_events_attr){ .attr = { .attr = { .name = label, .mode = 0444 }, \
						   .show = perf_event_sysfs_show },         \
					 .event_str = terms }                               \
		  .attr.attr)

static struct attribute *core_events[] = { EVENT("slots", "event=0x00,umask=0x4"),
					   EVENT("topdown-retiring", "event=0x00,umask=0x80"),
					   EVENT("topdown-bad-spec", "event=0x00,umask=0x81"),
					   EVENT("topdown-fe-bound", "event=0x00,umask=0x82"),
					   EVENT("topdown-be-bound", "event=0x00,umask=0x83"),
					   NULL };
static struct attribute *atom_events[] = { EVENT("topdown-retiring", "event=0xc2"),
					   EVENT("topdown-bad-spec", "event=0x73"),
					   EVENT("topdown-fe-bound", "event=0x71"),
					   EVENT("topdown-be-bound", "event=0x74"), NULL };
static struct attribute *formats[] = { &format_attr_event.attr, &format_attr_umask.attr, NULL };
static struct attribute *cpus[] = { &dev_attr_cpus.attr, NULL };
static const struct attribute_group format_group = { .name = "format", .attrs = formats };
static const struct attribute_group core_group = { .name = "events", .attrs = core_events };
static const struct attribute_group atom_group = { .name = "events", .attrs = atom_events };
static const struct attribute_group cpus_group = { .attrs = cpus };

/* The plain PMU, and then the two of a hybrid machine. */
static struct {
	const char *name;
	int type;
	const struct attribute_group *groups[4];
} kinds[] = {
	{ "cpu", PERF_TYPE_RAW, { &format_group, &core_group } },
	{ "cpu_core", PERF_TYPE_RAW, { &format_group, &core_group, &cpus_group } },
	{ "cpu_atom", -1, { &format_group, &atom_group, &cpus_group } },
};

static int register_pmu(int index)
{
	pmus[index] = (struct pmu){
		.module = THIS_MODULE,
		.task_ctx_nr = perf_hw_context,
		.attr_groups = kinds[hybrid + index].groups,
		.capabilities = hybrid ? PERF_PMU_CAP_EXTENDED_HW_TYPE : 0,
		.event_init = fake_init,
		.add = fake_add,
		.del = fake_del,
		.start = fake_start,
		.stop = fake_stop,
		.read = fake_read,
		.filter = fake_filter,
		.pmu_enable = fake_enable,
		.pmu_disable = fake_disable,
	};
	return perf_pmu_register(&pmus[index], kinds[hybrid + index].name,
				 kinds[hybrid + index].type);
}

static int __init fake_load(void)
{
	int err = overflow && num_online_cpus() == 2 ? register_pmu(0) : -EINVAL;

	if (!err && hybrid) {
		err = register_pmu(1);
		if (err)
			perf_pmu_unregister(&pmus[0]);
	}
	if (err)
		return err;
	register_nmi_handler(NMI_LOCAL, on_nmi, 0, "fakepmu");
	on_each_cpu(start_pulse, NULL, 1);
	return 0;
}

static void __exit fake_unload(void)
{
	for (int cpu = 0; cpu < 2; cpu++)
		hrtimer_cancel(&per_cpu(cores, cpu).pulse);
	for (int i = 0; i <= hybrid; i++)
		perf_pmu_unregister(&pmus[i]);
	unregister_nmi_handler(NMI_LOCAL, "fakepmu");
}

module_init(fake_load);
module_exit(fake_unload);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("A stand-in PMU for tests");
