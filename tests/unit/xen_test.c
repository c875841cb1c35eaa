// SPDX-License-Identifier: GPL-2.0-or-later
/* The Xen source, its memory reader and its pauser, on a made-up hypervisor. */
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "capture/xen/memory.h"
#include "capture/xen/pauser.h"
#include "capture/xen/source.h"
#include "profile/domain.h"
#include "symbols/guest/paging.h"
#include "unit.h"

#define KERNEL_IP 0xffffffff81000010
/* The tables in frames 1 to 4 map this address's page to frame 5. */
#define KERNEL_SP (0xffff800000000000 + GUEST_PAGE - 16)

enum {
	DOMAINS = 3,
	VCPUS = 3,
	FRAMES = 600,
	HOLE = 300, /* a frame that cannot be mapped */
};

static const char *const names[DOMAINS] = { "Domain-0", "web", "db,old" };

/* Processes that the test forks share it. */
static struct fake {
	bool is_gone[DOMAINS], is_paused[DOMAINS];
	struct vcpu_status vcpus[DOMAINS][VCPUS];
	atomic_int pauses, mapped, register_reads;
	bool stalls; /* a pause says so and waits, in `pauser` */
	pid_t pauser;
	sem_t paused, go_on, unpaused;
	uint64_t frames[FRAMES][GUEST_PAGE / 8];
} * fake;

static const struct hypervisor_ops fake_ops;

static struct hypervisor *fake_open(UNUSED struct error *err)
{
	static struct hypervisor xen = { &fake_ops };

	return &xen;
}

static void fake_close(UNUSED struct hypervisor *xen)
{
}

static bool fake_list(UNUSED struct hypervisor *xen, struct domain_list *domains)
{
	domains->count = 0;
	for (uint32_t id = 0; id < DOMAINS; id++)
		if (!fake->is_gone[id])
			vec_push(domains,
				 (struct domain_info){ id, VCPUS, 0, fake->is_paused[id] });
	return true;
}

static char *fake_name(UNUSED struct hypervisor *xen, uint32_t domain)
{
	return mem_strdup(names[domain]);
}

static bool fake_vcpu(UNUSED struct hypervisor *xen, uint32_t domain, uint32_t vcpu,
		      struct vcpu_status *status)
{
	*status = fake->vcpus[domain][vcpu];
	return true;
}

static bool fake_registers(UNUSED struct hypervisor *xen, UNUSED uint32_t domain, uint32_t vcpu,
			   uint64_t *ip, struct raw_guest *guest)
{
	fake->register_reads++;
	*ip = vcpu ? 0x401000 : KERNEL_IP;
	*guest = (struct raw_guest){ .registers[GUEST_SP] = KERNEL_SP, .cr3 = GUEST_PAGE };
	return true;
}

/* The stack holds 7 and 8 only while the domain is paused. */
static bool fake_pause(UNUSED struct hypervisor *xen, UNUSED uint32_t domain)
{
	fake->pauses++;
	fake->frames[5][510] = 7;
	fake->frames[5][511] = 8;
	fake->pauser = getpid();
	if (fake->stalls) {
		sem_post(&fake->paused);
		sem_wait(&fake->go_on);
	}
	return true;
}

static void fake_unpause(UNUSED struct hypervisor *xen, UNUSED uint32_t domain)
{
	fake->frames[5][510] = fake->frames[5][511] = 0;
	fake->pauses--;
	sem_post(&fake->unpaused);
}

static bool fake_can_sample(UNUSED struct hypervisor *xen, UNUSED uint32_t domain,
			    UNUSED struct error *err)
{
	return true;
}

static void *fake_map(UNUSED struct hypervisor *xen, UNUSED uint32_t domain, const uint64_t *frames,
		      int *errors, size_t count)
{
	char *pages = mem_alloc(count, GUEST_PAGE);

	fake->mapped += (int)count;
	for (size_t i = 0; i < count; i++) {
		errors[i] = frames[i] >= FRAMES || frames[i] == HOLE;
		if (!errors[i])
			memcpy(pages + i * GUEST_PAGE, fake->frames[frames[i]], GUEST_PAGE);
	}
	return pages;
}

static void fake_unmap(UNUSED struct hypervisor *xen, void *pages, size_t count)
{
	fake->mapped -= (int)count;
	free(pages);
}

static struct guest_memory *fake_open_memory(uint32_t domain, struct error *err)
{
	return domain_memory_open(&fake_ops, domain, err);
}

static const struct hypervisor_ops fake_ops = {
	fake_open,  fake_close,	  fake_list,	   fake_name, fake_vcpu,  fake_registers,
	fake_pause, fake_unpause, fake_can_sample, fake_map,  fake_unmap, fake_open_memory,
};

static struct hypervisor *fake_create(void)
{
	fake = mmap(NULL, sizeof(*fake), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	sem_init(&fake->paused, 1, 0);
	sem_init(&fake->go_on, 1, 0);
	sem_init(&fake->unpaused, 1, 0);
	for (uint64_t level = 1; level <= 4; level++)
		fake->frames[level][level == 1 ? 256 : 0] = (level + 1) * GUEST_PAGE | 1;
	fake->vcpus[0][0].state = fake->vcpus[1][0].state = VCPU_RUNNING;
	fake->vcpus[1][1].state = fake->vcpus[2][0].state = VCPU_BLOCKED;
	return fake_open(NULL);
}

struct run {
	struct target target;
	struct source_shared shared;
	struct raw_batch *batch;
	struct source *source;
	struct error err;
	uint64_t now;
};

static void run_deinit(struct run *run)
{
	if (run->source)
		run->source->ops->destroy(run->source);
	raw_batch_destroy(run->batch);
	target_deinit(&run->target);
}

/* Without a VM the target is the whole system. The source is NULL if either refuses. */
static void run_start(struct run *run, const char *vm, struct capture_options options)
{
	*run = (struct run){ .target = { .kind = TARGET_CPUS, .vm = vm, .xen = fake_create() },
			     .batch = raw_batch_create(),
			     .now = clock_now() + 3600 * SEC };
	if (vm && !target_resolve(&run->target, &run->err))
		return;
	run->source = xen_source_open(&(struct source_setup){ .options = &options,
							      .target = &run->target,
							      .batch = run->batch,
							      .shared = &run->shared },
				      &run->err);
	if (run->source)
		run->source->ops->start(run->source, run->batch, run->now, &run->err);
}

#define RUN(name, vm, ...)                   \
	CLEANUP(run_deinit) struct run name; \
	run_start(&name, vm, (struct capture_options){ __VA_ARGS__ })

static void run_tick(struct run *run)
{
	run->source->ops->poll(run->source, run->batch, run->now += SEC);
}

/* The last such event of that vCPU, or NULL. `table` is for a RAW_ROW. */
static const struct raw_event *run_find(const struct run *run, enum raw_kind kind,
					enum table_id table, uint32_t domain, uint32_t vcpu)
{
	const struct raw_event *found = NULL;

	vec_for_each(event, &run->batch->events)
		if ((*event)->kind == kind && (*event)->tid == domain_tid(domain, vcpu) &&
		    (kind != RAW_ROW || (*event)->row.table == table))
			found = *event;
	return found;
}

static const void *run_row(const struct run *run, enum table_id table, uint32_t domain,
			   uint32_t vcpu)
{
	const struct raw_event *event = run_find(run, RAW_ROW, table, domain, vcpu);

	ck_assert(event);
	return event->row.row;
}

static void assert_chosen(const char *vm, const char *want)
{
	RUN(run, vm, 0);
	ck_assert_str_eq(run.source ? run.target.name : run.err.message, want);
}

TEST(a_domain_is_chosen_by_name_or_id)
{
	assert_chosen(" WEB ", "web (domain 1)");
	assert_chosen("2", "db,old (domain 2)");
	assert_chosen("db,old", "db,old (domain 2)");
	assert_chosen("web, 1", "web (domain 1)");
	assert_chosen("web,2", "2 Xen domains");
	assert_chosen("mail", "no VM 'mail': the Xen domains are web (1), db,old (2)");
	assert_chosen("", "no VM '': the Xen domains are web (1), db,old (2)");
	assert_chosen("0", "'0' is dom0, where sampletop runs; profile it with -a");
}

TEST(what_a_domain_cannot_give_is_refused)
{
	RUN(waits, "web", .off_cpu = true);
	RUN(fast, "web", .chose_rate = true, .frequency = 1001);
	ck_assert(!waits.source && strstr(waits.err.message, "--off-cpu does not work on a Xen"));
	ck_assert(!fast.source && strstr(fast.err.message, "the highest rate is -F 1000"));
}

TEST(only_running_vcpus_are_sampled_each_with_the_time_that_it_ran)
{
	RUN(run, "web", .frequency = 999);
	ck_assert_uint_eq(((struct event_row *)run.batch->events.at[0]->row.row)->frequency, 19);
	fake->vcpus[1][0].cpu_time = 50 * MSEC;
	fake->vcpus[1][1].cpu_time = 5 * MSEC;
	run_tick(&run);
	ck_assert_int_eq(fake->register_reads, 1);
	ck_assert(!run_find(&run, RAW_SAMPLE, 0, 1, 1) && !run_find(&run, RAW_TASK, 0, 0, 0));

	const struct raw_sample *sample = &run_find(&run, RAW_SAMPLE, 0, 1, 0)->sample;

	ck_assert(sample->weight == 50 * MSEC && sample->ip == KERNEL_IP);
	ck_assert(sample->mode == MODE_GUEST_KERNEL && sample->guest->memory_id == 1);

	fake->vcpus[1][1] = (struct vcpu_status){ VCPU_RUNNING, 8 * MSEC };
	run_tick(&run);
	sample = &run_find(&run, RAW_SAMPLE, 0, 1, 1)->sample;
	ck_assert(sample->weight == 8 * MSEC && sample->mode == MODE_GUEST_USER);

	run.source->ops->read(run.source, run.batch, run.now);
	ck_assert_uint_eq(((const struct vm_exit_row *)run_row(&run, TABLE_VM_EXIT, 1, 0))->count,
			  2);
	ck_assert_msg(!fake->pauser, "the whole domain is paused only for stacks");
}

TEST(time_off_the_cpu_is_split_as_the_polls_found_it)
{
	RUN(run, NULL, 0);
	run.source->ops->read(run.source, run.batch, run.now);
	fake->vcpus[1][1] = fake->vcpus[2][0] = (struct vcpu_status){ VCPU_RUNNABLE, 200 * MSEC };
	fake->is_paused[2] = true;
	for (int i = 0; i < 3; i++)
		run_tick(&run);
	fake->vcpus[1][1].state = VCPU_BLOCKED;
	run.source->ops->read(run.source, run.batch, run.now);

	const struct task_time_row *row = run_row(&run, TABLE_TASK_TIME, 1, 1);

	ck_assert(row->span == 3 * SEC && row->user == 200 * MSEC && row->runnable == 2100 * MSEC);
	row = run_row(&run, TABLE_TASK_TIME, 2, 0);
	ck_assert_uint_eq(row->runnable, 0);
	ck_assert_str_eq(run_find(&run, RAW_TASK, 0, 0, 0)->task.vm, "Domain-0");
	ck_assert(!fake->register_reads && !run_find(&run, RAW_TASK, 0, 1, 2));
}

TEST(vcpus_and_domains_come_and_go)
{
	RUN(run, "web", 0);
	fake->vcpus[1][2].state = VCPU_BLOCKED;
	run_tick(&run);
	ck_assert(run_find(&run, RAW_FORK, 0, 1, 2) && !target_has_ended(&run.target));
	fake->is_gone[1] = true;
	run_tick(&run);
	ck_assert(run_find(&run, RAW_EXIT, 0, 1, 0) && run_find(&run, RAW_EXIT, 0, 1, 2));
	ck_assert(target_has_ended(&run.target));
}

TEST(a_stack_is_copied_while_its_domain_is_paused)
{
	RUN(run, "web", .guest_stacks = true);
	fake->vcpus[1][0].cpu_time = MSEC;
	run_tick(&run);

	const struct raw_guest *guest = run_find(&run, RAW_SAMPLE, 0, 1, 0)->sample.guest;

	ck_assert_uint_eq(guest->stack_size, 16);
	ck_assert(!memcmp(guest->stack, (uint64_t[]){ 7, 8 }, 16));
	ck_assert_int_eq(fake->pauses, 0);
}

/* Starts a process that stands for sampletop, and returns in the middle of its pause. */
static pid_t start_pausing(void)
{
	struct hypervisor *xen = fake_create();
	struct error err;
	uint64_t duration;

	fake->stalls = true;

	pid_t pid = fork();

	if (!pid) {
		setsid();
		_exit(pauser_take(pauser_create(xen, &err), 1, (uint32_t[]){ 0 }, 1, &duration)
			      ? 1
			      : 0);
	}
	sem_wait(&fake->paused);
	return pid;
}

TEST(a_pause_ends_though_sampletop_and_its_group_are_killed)
{
	pid_t pid = start_pausing();

	kill(fake->pauser, SIGTERM);
	kill(-pid, SIGKILL);
	waitpid(pid, NULL, 0);
	ck_assert_int_eq(fake->pauses, 1);
	sem_post(&fake->go_on);
	sem_wait(&fake->unpaused);
	ck_assert_int_eq(fake->pauses, 0);
}

TEST(a_pause_ends_though_the_pauser_is_killed)
{
	pid_t pid = start_pausing();
	int status;

	kill(fake->pauser, SIGKILL);
	waitpid(pid, &status, 0);
	ck_assert(!status && !fake->pauses);
}

TEST(memory_is_read_up_to_the_first_frame_that_is_missing)
{
	struct error err;

	fake_create();
	for (uint64_t i = 0; i < FRAMES * GUEST_PAGE / 8; i++)
		fake->frames[i / 512][i % 512] = i * 8;

	struct guest_memory *guest = fake_open_memory(1, &err);
	AUTO_FREE uint64_t *words = mem_alloc(FRAMES, GUEST_PAGE);
	struct memory_range ranges[FRAMES];

	ck_assert(memory_read(&guest->memory, 2 * GUEST_PAGE - 8, words, 16) &&
		  words[1] == 2 * GUEST_PAGE);
	ck_assert(memory_read(&guest->memory, GUEST_PAGE + 8, words, (HOLE - 1) * GUEST_PAGE - 8));
	for (uint64_t i = 0; i < (HOLE - 1) * GUEST_PAGE / 8 - 1; i++)
		if (words[i] != GUEST_PAGE + i * 8 + 8)
			ck_abort_msg("word %lu is wrong", i);
	ck_assert(!memory_read(&guest->memory, GUEST_PAGE, words, HOLE * GUEST_PAGE));
	ck_assert(!memory_read(&guest->memory, HOLE * GUEST_PAGE, words, 8));
	for (size_t i = 0; i < FRAMES; i++)
		ranges[i] = (struct memory_range){ i * GUEST_PAGE, &words[i], 8 };
	ck_assert_uint_eq(guest->memory.read(&guest->memory, ranges, FRAMES), HOLE);
	ck_assert_uint_eq(words[HOLE - 1], (HOLE - 1) * GUEST_PAGE);
	guest->destroy(guest);
	ck_assert_int_eq(fake->mapped, 0);
}
