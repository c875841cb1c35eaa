/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A context is one open of the device: its configuration, its state, and the commands on it.
 *
 * Commands hold `lock`. The sampling path (ticks and probes) takes no lock: it reads what
 * CONFIGURE fixed, and writes only its own CPU's struct st_cpu and ring.
 */
#ifndef SAMPLETOP_CONTEXT_H
#define SAMPLETOP_CONTEXT_H

#include <linux/cpumask.h>
#include <linux/irq_work.h>
#include <linux/mutex.h>
#include <linux/notifier.h>
#include <linux/poll.h>
#include <linux/workqueue.h>

#include "abi.h"
#include "probe.h"
#include "ring.h"

#define ST_MIN_RATE 1
#define ST_MAX_RATE 50000
#define ST_WAKEUP_PROBES 5

struct st_context {
	struct mutex lock;
	enum sampletop_state state; /* poll reads it without the lock */

	/* Fixed by open. */
	struct st_payer payer;
	struct pid_namespace *pid_ns;
	bool sees_kernel;

	/* Fixed by CONFIGURE. */
	struct sampletop_config config; /* with the defaults filled in */
	cpumask_var_t cpu_mask;
	struct st_cpu __percpu *cpus;
	struct cgroup *cgroup;
	struct st_tasks *tasks;
	struct st_guest *guest;

	struct sampletop_lists *lists; /* by thread, from the first SET_LISTS on */

	bool sampling; /* changes under the hotplug read lock */
	bool out_of_memory;
	bool reader_waits; /* poll has run since the last wake-up */
	u64 ring_bytes;

	wait_queue_head_t readers;
	struct irq_work wake;
	struct st_probe switch_probe;
	struct st_probe wakeup_probes[ST_WAKEUP_PROBES];
	struct hlist_node hotplug;
	struct notifier_block oom;
	struct work_struct work; /* what hotplug and the OOM killer cannot do in their callbacks */
};

/* For the current task as the opener. Returns NULL without memory. */
struct st_context *st_context_create(void);
void st_context_destroy(struct st_context *ctx);
__poll_t st_context_poll(struct st_context *ctx, struct file *file, poll_table *table);

union st_argument {
	struct sampletop_info info;
	struct sampletop_config config;
	struct sampletop_ring ring;
	struct sampletop_task task;
	struct sampletop_lists lists;
	struct sampletop_guest_layout layout;
	struct sampletop_status status;
	struct sampletop_cpu_stats stats;
};

/* The caller of a command holds the lock and has checked the state. A failure has no effect. */
int st_context_info(struct st_context *ctx, union st_argument *arg);
int st_context_configure(struct st_context *ctx, union st_argument *arg);
int st_context_add_ring(struct st_context *ctx, union st_argument *arg);
int st_context_add_task(struct st_context *ctx, union st_argument *arg);
int st_context_set_guest(struct st_context *ctx, union st_argument *arg);
int st_context_run(struct st_context *ctx, union st_argument *arg);
int st_context_pause(struct st_context *ctx, union st_argument *arg);
int st_context_stop(struct st_context *ctx, union st_argument *arg);
int st_context_status(struct st_context *ctx, union st_argument *arg);
int st_context_cpu_stats(struct st_context *ctx, union st_argument *arg);

#endif
