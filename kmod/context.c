// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/cgroup.h>
#include <linux/oom.h>
#include <linux/pid_namespace.h>
#include <linux/security.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "context.h"
#include "counters.h"
#include "cpu.h"
#include "guest.h"
#include "record.h"
#include "stack.h"
#include "tasks.h"
#include "wakeups.h"

#define CONFIG_FLAG_MASK                                                                        \
	(SAMPLETOP_ON_OVERFLOW | SAMPLETOP_SWITCHES | SAMPLETOP_KERNEL_CHAIN | SAMPLETOP_IDLE | \
	 SAMPLETOP_EXCLUDE_USER | SAMPLETOP_EXCLUDE_KERNEL | SAMPLETOP_STACK_EXTRAS |           \
	 SAMPLETOP_WAKEUPS | SAMPLETOP_GUEST_STATE)

/* The rule of /proc/kallsyms. kptr_restrict is not exported, but it makes %pK print zero. */
static bool may_see_kernel(void)
{
	char text[2 * sizeof(void *) + 1];

	if (!ns_capable_noaudit(&init_user_ns, CAP_SYSLOG) || security_locked_down(LOCKDOWN_PERF))
		return false;
	snprintf(text, sizeof(text), "%pK", THIS_MODULE);
	return text[strspn(text, "0 ")] != '\0';
}

static void set_state(struct st_context *ctx, enum sampletop_state state)
{
	/* Pairs with poll, which may then look at ctx->cpus. */
	smp_store_release(&ctx->state, state);
	wake_up_interruptible(&ctx->readers);
}

static void wake_readers(struct irq_work *work)
{
	wake_up_interruptible(&container_of(work, struct st_context, wake)->readers);
}

/* The allocation that failed may be one of ours, under the lock: leave the pause to a worker. */
static int on_out_of_memory(struct notifier_block *block, unsigned long unused, void *freed)
{
	struct st_context *ctx = container_of(block, struct st_context, oom);

	if (READ_ONCE(ctx->state) == SAMPLETOP_RUNNING) {
		WRITE_ONCE(ctx->out_of_memory, true);
		schedule_work(&ctx->work);
	}
	return NOTIFY_OK;
}

static void do_deferred(struct work_struct *work)
{
	struct st_context *ctx = container_of(work, struct st_context, work);

	mutex_lock(&ctx->lock);
	if (ctx->state == SAMPLETOP_RUNNING && READ_ONCE(ctx->out_of_memory))
		st_context_pause(ctx, NULL);
	if (ctx->state != SAMPLETOP_NEW && ctx->state != SAMPLETOP_STOPPED)
		st_counters_revive(ctx);
	mutex_unlock(&ctx->lock);
}

struct st_context *st_context_create(void)
{
	struct st_context *ctx = kzalloc(sizeof(*ctx), GFP_KERNEL_ACCOUNT);

	if (!ctx)
		return NULL;
	if (!zalloc_cpumask_var(&ctx->cpu_mask, GFP_KERNEL_ACCOUNT)) {
		kfree(ctx);
		return NULL;
	}
	mutex_init(&ctx->lock);
	init_waitqueue_head(&ctx->readers);
	init_irq_work(&ctx->wake, wake_readers);
	INIT_WORK(&ctx->work, do_deferred);
	st_payer_init(&ctx->payer);
	ctx->pid_ns = get_pid_ns(task_active_pid_ns(current));
	ctx->sees_kernel = may_see_kernel();
	ctx->oom.notifier_call = on_out_of_memory;
	register_oom_notifier(&ctx->oom);
	return ctx;
}

/* Lets go of everything but the rings and the accounts. Works on a half-configured context. */
static void detach(struct st_context *ctx)
{
	if (ctx->cpus) {
		st_cpus_detach(ctx);
		st_wakeups_detach(ctx);
		st_counters_destroy(ctx);
	}
	st_guest_destroy(ctx->guest);
	ctx->guest = NULL;
	st_tasks_detach(ctx->tasks);
#ifdef CONFIG_CGROUPS
	if (ctx->cgroup)
		cgroup_put(ctx->cgroup);
#endif
	ctx->cgroup = NULL;
}

static void unconfigure(struct st_context *ctx)
{
	detach(ctx);
	st_tasks_destroy(ctx->tasks);
	ctx->tasks = NULL;
	st_cpus_destroy(ctx);
}

void st_context_destroy(struct st_context *ctx)
{
	unregister_oom_notifier(&ctx->oom);
	mutex_lock(&ctx->lock);
	unconfigure(ctx);
	ctx->state = SAMPLETOP_STOPPED;
	mutex_unlock(&ctx->lock);

	cancel_work_sync(&ctx->work);
	irq_work_sync(&ctx->wake);
	put_pid_ns(ctx->pid_ns);
	st_payer_deinit(&ctx->payer);
	free_cpumask_var(ctx->cpu_mask);
	kvfree(ctx->lists);
	mutex_destroy(&ctx->lock);
	kfree(ctx);
}

__poll_t st_context_poll(struct st_context *ctx, struct file *file, poll_table *table)
{
	enum sampletop_state state;
	__poll_t events = 0;
	int cpu;

	poll_wait(file, &ctx->readers, table);
	smp_store_mb(ctx->reader_waits, true);
	state = smp_load_acquire(&ctx->state);
	if (state == SAMPLETOP_NEW)
		return 0;
	if (state == SAMPLETOP_STOPPED)
		events |= EPOLLHUP;
	if (state == SAMPLETOP_PAUSED && READ_ONCE(ctx->out_of_memory))
		events |= EPOLLPRI;
	for_each_cpu(cpu, ctx->cpu_mask) {
		struct st_ring *ring = smp_load_acquire(&per_cpu_ptr(ctx->cpus, cpu)->ring);

		if (ring &&
		    st_ring_unread(ring) >= (state == SAMPLETOP_RUNNING ? ring->watermark : 1))
			return events | EPOLLIN | EPOLLRDNORM;
	}
	return events;
}

int st_context_info(struct st_context *ctx, union st_argument *arg)
{
	arg->info = (struct sampletop_info){
		.abi_version = SAMPLETOP_ABI_VERSION,
		.features = SAMPLETOP_HAS_EVENTS | SAMPLETOP_HAS_SWITCHES |
			    SAMPLETOP_HAS_STACK_EXTRAS | SAMPLETOP_HAS_PRECISE |
			    SAMPLETOP_HAS_LISTS | SAMPLETOP_HAS_WAKEUPS | st_guest_features() |
			    (ctx->sees_kernel ? SAMPLETOP_HAS_KERNEL_ADDRESSES : 0) |
			    (IS_ENABLED(CONFIG_CGROUPS) ? SAMPLETOP_HAS_CGROUPS : 0),
		.min_rate = ST_MIN_RATE,
		.max_rate = ST_MAX_RATE,
		.min_ring_bytes = ST_RING_MIN_BYTES,
		.max_ring_bytes = ST_RING_MAX_BYTES,
		.max_stack_bytes = ST_STACK_MAX_BYTES,
		.max_tasks = ST_TASKS_MAX,
	};
	return 0;
}

static int check_rate(const struct sampletop_config *config)
{
	if (!config->rate == !config->period)
		return -EINVAL;
	if (config->rate)
		return config->rate > ST_MAX_RATE ? -ERANGE : 0;
	if (config->flags & SAMPLETOP_ON_OVERFLOW)
		return config->period > BIT_ULL(40) ? -ERANGE : 0;
	if (config->period < NSEC_PER_SEC / ST_MAX_RATE ||
	    config->period > NSEC_PER_SEC / ST_MIN_RATE)
		return -ERANGE;
	return 0;
}

/* Fields that the rest of the configuration leaves without a meaning count as reserved. */
static int check_config(const struct sampletop_config *config)
{
	if (config->flags & ~CONFIG_FLAG_MASK || config->target > SAMPLETOP_TARGET_TASKS ||
	    config->user_stack > SAMPLETOP_STACK_CHAIN || config->stack_bytes % 8 ||
	    !config->cpus != !config->cpus_bytes ||
	    (config->target != SAMPLETOP_TARGET_CGROUP && config->cgroup_fd) ||
	    (config->target != SAMPLETOP_TARGET_TASKS && config->max_tasks) ||
	    memchr_inv(config->reserved, 0, sizeof(config->reserved)))
		return -EINVAL;
	if (config->stack_bytes > ST_STACK_MAX_BYTES || config->budget_permille > 500 ||
	    config->max_tasks > ST_TASKS_MAX || config->nr_counters > SAMPLETOP_MAX_COUNTERS)
		return -ERANGE;
	return check_rate(config) ?: st_counters_check(config);
}

static void fill_defaults(struct sampletop_config *config)
{
	config->stack_bytes = config->stack_bytes ?: SZ_256K;
	config->budget_permille = config->budget_permille ?: 250;
	config->max_tasks = config->max_tasks ?: 32768;
	if (config->rate && !(config->flags & SAMPLETOP_ON_OVERFLOW))
		config->period = NSEC_PER_SEC / config->rate;
}

static int choose_cpus(struct st_context *ctx)
{
	size_t size = min_t(size_t, ctx->config.cpus_bytes, cpumask_size());

	if (!ctx->config.cpus) {
		cpumask_copy(ctx->cpu_mask, cpu_possible_mask);
		return 0;
	}
	cpumask_clear(ctx->cpu_mask);
	if (copy_from_user(cpumask_bits(ctx->cpu_mask), u64_to_user_ptr(ctx->config.cpus), size))
		return -EFAULT;
	return cpumask_and(ctx->cpu_mask, ctx->cpu_mask, cpu_possible_mask) ? 0 : -ENODEV;
}

static int choose_cgroup(struct st_context *ctx)
{
#ifdef CONFIG_CGROUPS
	struct cgroup *cgroup = cgroup_get_from_fd(ctx->config.cgroup_fd);

	if (IS_ERR(cgroup))
		return PTR_ERR(cgroup);
	ctx->cgroup = cgroup;
	return 0;
#else
	return -EOPNOTSUPP;
#endif
}

static int choose_target(struct st_context *ctx)
{
	switch (ctx->config.target) {
	case SAMPLETOP_TARGET_CGROUP:
		return choose_cgroup(ctx);
	case SAMPLETOP_TARGET_TASKS:
		return st_tasks_create(&ctx->tasks, ctx->config.max_tasks);
	default:
		return 0;
	}
}

int st_context_configure(struct st_context *ctx, union st_argument *arg)
{
	bool guest_state = arg->config.flags & SAMPLETOP_GUEST_STATE;
	int err = check_config(&arg->config);

	if (err)
		return err;
	if (guest_state && !(st_guest_features() & SAMPLETOP_HAS_GUEST_STATE))
		return -EOPNOTSUPP;
	if (guest_state && !ctx->sees_kernel)
		return -EPERM;
	ctx->config = arg->config;
	fill_defaults(&ctx->config);
	err = choose_cpus(ctx);
	err = err ?: choose_target(ctx);
	err = err ?: st_guest_create(&ctx->guest, guest_state);
	err = err ?: st_cpus_create(ctx);
	err = err ?: st_wakeups_attach(ctx);
	err = err ?: st_counters_create(ctx);
	if (err)
		unconfigure(ctx);
	else
		set_state(ctx, SAMPLETOP_CONFIGURED);
	return err;
}

static struct st_cpu *find_cpu(struct st_context *ctx, u32 cpu)
{
	if (cpu >= nr_cpu_ids || !cpumask_test_cpu(cpu, ctx->cpu_mask))
		return NULL;
	return per_cpu_ptr(ctx->cpus, cpu);
}

int st_context_add_ring(struct st_context *ctx, union st_argument *arg)
{
	struct st_cpu *cpu = find_cpu(ctx, arg->ring.cpu);
	struct st_ring *ring;
	int fd;

	if (arg->ring.reserved)
		return -EINVAL;
	if (!cpu)
		return -ENODEV;
	if (cpu->ring)
		return -EEXIST;
	ring = st_ring_create(&ctx->payer, &arg->ring);
	if (IS_ERR(ring))
		return PTR_ERR(ring);
	fd = st_ring_open(ring);
	if (fd < 0) {
		st_ring_put(ring);
		return fd;
	}
	ctx->ring_bytes += ring->size;
	smp_store_release(&cpu->ring, ring);
	return fd;
}

int st_context_add_task(struct st_context *ctx, union st_argument *arg)
{
	int err;

	if (!ctx->tasks || arg->task.flags & ~(SAMPLETOP_TASK_PROCESS | SAMPLETOP_TASK_ON_EXEC))
		return -EINVAL;
	err = st_tasks_add(ctx->tasks, ctx->pid_ns, &arg->task);
	/* The task may be on a CPU already, and stay there. */
	if (!err && ctx->sampling)
		st_cpus_set_sampling(ctx, true);
	return err;
}

int st_context_set_guest(struct st_context *ctx, union st_argument *arg)
{
	/* Like SET_LISTS, this reads any address. */
	if (!capable(CAP_SYS_PTRACE))
		return -EPERM;
	if (!(ctx->config.flags & SAMPLETOP_GUEST_STATE))
		return -EINVAL;
	return st_guest_set_layout(ctx->guest, &arg->layout);
}

int st_context_run(struct st_context *ctx, union st_argument *arg)
{
	int err = st_counters_enable(ctx);

	if (err)
		return err;
	WRITE_ONCE(ctx->out_of_memory, false);
	st_cpus_set_sampling(ctx, true);
	set_state(ctx, SAMPLETOP_RUNNING);
	return 0;
}

int st_context_pause(struct st_context *ctx, union st_argument *arg)
{
	st_cpus_set_sampling(ctx, false);
	st_counters_disable(ctx);
	set_state(ctx, SAMPLETOP_PAUSED);
	return 0;
}

int st_context_stop(struct st_context *ctx, union st_argument *arg)
{
	detach(ctx);
	set_state(ctx, SAMPLETOP_STOPPED);
	return 0;
}

int st_context_status(struct st_context *ctx, union st_argument *arg)
{
	arg->status.state = ctx->state;
	arg->status.notices = READ_ONCE(ctx->out_of_memory) ? SAMPLETOP_OUT_OF_MEMORY : 0;
	arg->status.ring_bytes = ctx->ring_bytes;
	if (ctx->tasks)
		st_tasks_count(ctx->tasks, &arg->status);
	return 0;
}

int st_context_cpu_stats(struct st_context *ctx, union st_argument *arg)
{
	struct st_cpu *cpu = find_cpu(ctx, arg->stats.cpu);

	if (!cpu)
		return -ENODEV;
	st_counters_restart_stalled(cpu);
	st_record_read_stats(cpu, &arg->stats);
	return 0;
}
