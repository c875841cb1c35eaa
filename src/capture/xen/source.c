// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Xen tells dom0 how long each vCPU has run, and its state at this instant, at no cost to the
 * domain. So each tick polls the states: their counts split the other time into runnable and
 * blocked, and only a vCPU that is found running is sampled.
 */
#include "capture/xen/source.h"

#include "base/clock.h"
#include "capture/xen/pauser.h"
#include "profile/domain.h"
#include "symbols/guest/paging.h"

#define PAUSE_REASON "paused by sampletop"

enum {
	DEFAULT_FREQUENCY = 19,
	MOST_FREQUENCY = 1000,
	COST_FACTOR = 1000, /* polls that take no samples may use one part in so many of a core */
};

struct vcpu {
	bool is_listed;	      /* it has been online */
	uint64_t read_time;   /* its CPU time at the last reading */
	uint64_t sample_time; /* and at its last sample */
	uint64_t cpu_time;    /* and at the last poll */
	uint64_t polled_runnable, polled_blocked;
	bool was_runnable; /* when it was last found not running */
	uint64_t pauses, paused;
};

struct domain {
	uint32_t id;
	bool has_name, is_present;
	uint64_t read_at;
	VEC(struct vcpu) vcpus;
};

struct xen_source {
	struct source source;
	const struct target *target;
	struct hypervisor *xen, *own_xen;
	struct pauser *pauser; /* with --guest-stacks */
	bool samples, is_started;
	uint64_t period, due, random;
	struct map domains; /* by id */
	struct domain_list infos;
	VEC(uint32_t) running;
};

#define XEN(base) CONTAINER_OF(base, struct xen_source, source)

static void event_set_vcpu(struct raw_event *event, const struct domain *domain, size_t vcpu)
{
	event->pid = domain_tid(domain->id, 0);
	event->tid = domain_tid(domain->id, (uint32_t)vcpu);
}

static struct raw_event *vcpu_add_event(struct raw_batch *batch, enum raw_kind kind, uint64_t time,
					const struct domain *domain, size_t vcpu)
{
	struct raw_event *event = raw_batch_add(batch, kind, time, 0, 0);

	event_set_vcpu(event, domain, vcpu);
	return event;
}

static void domain_add_name(struct xen_source *self, struct domain *domain, struct raw_batch *batch,
			    uint64_t now)
{
	AUTO_FREE char *name = self->xen->ops->name(self->xen, domain->id);
	struct raw_task *task = &vcpu_add_event(batch, RAW_TASK, now, domain, 0)->task;

	domain->has_name = name;
	if (!name)
		name = mem_printf("Domain-%u", domain->id);
	task->name = task->vm = arena_strdup(&batch->arena, name);
	task->vcpu = 1;
}

static void vcpu_list(struct xen_source *self, struct domain *domain, size_t index,
		      struct raw_batch *batch, uint64_t now)
{
	struct vcpu *vcpu = &domain->vcpus.at[index];

	vcpu->is_listed = true;
	vcpu->read_time = vcpu->sample_time = vcpu->cpu_time;
	if (self->is_started) {
		struct raw_event *fork = vcpu_add_event(batch, RAW_FORK, now, domain, index);

		fork->fork.parent_pid = fork->fork.parent_tid =
			domain_tid(index ? domain->id : 0, 0);
	}
	if (index) {
		AUTO_FREE char *name = mem_printf("vCPU %zu", index);

		vcpu_add_event(batch, RAW_TASK, now, domain, index)->task =
			(struct raw_task){ .name = arena_strdup(&batch->arena, name),
					   .vcpu = (uint32_t)index + 1 };
	} else {
		domain_add_name(self, domain, batch, now);
	}
	event_set_vcpu(
		raw_batch_add_row(batch, now, TABLE_TASK_TIME, &(struct task_time_row){ 0 }, NULL),
		domain, index);
}

/* Sets `running`. The first vCPU stands for the domain, so it is listed even before it starts. */
static void domain_poll(struct xen_source *self, struct domain *domain,
			const struct domain_info *info, struct raw_batch *batch, uint64_t now)
{
	size_t count = MIN(info->vcpu_count, 1U << DOMAIN_VCPU_BITS);

	self->running.count = 0;
	vec_extend(&domain->vcpus, sub_or_zero(count, domain->vcpus.count));
	for (uint32_t index = 0; index < count; index++) {
		struct vcpu *vcpu = &domain->vcpus.at[index];
		struct vcpu_status got;

		if (!self->xen->ops->vcpu(self->xen, domain->id, index, &got) ||
		    (index && !vcpu->is_listed && got.state == VCPU_OFFLINE))
			continue;
		vcpu->cpu_time = MAX(vcpu->cpu_time, got.cpu_time);
		if (!vcpu->is_listed)
			vcpu_list(self, domain, index, batch, now);
		if (got.state == VCPU_RUNNING) {
			vec_push(&self->running, index);
			continue;
		}
		vcpu->was_runnable = got.state == VCPU_RUNNABLE && !info->is_paused;
		vcpu->polled_runnable += vcpu->was_runnable;
		vcpu->polled_blocked += !vcpu->was_runnable;
	}
}

/* A sample stands for all that its vCPU has run since its last one. */
static void vcpu_add_sample(struct xen_source *self, struct domain *domain, uint32_t index,
			    uint64_t ip, struct raw_guest guest, struct raw_batch *batch,
			    uint64_t now)
{
	struct vcpu *vcpu = &domain->vcpus.at[index];
	struct raw_event event = {
		.time = now,
		.kind = RAW_SAMPLE,
		.cpu = CPU_NONE,
		.sample = { .weight = vcpu->cpu_time - vcpu->sample_time,
			    .ip = ip,
			    .guest = &guest,
			    .vcpu = index + 1,
			    .mode = guest_is_kernel_address(ip) ? MODE_GUEST_KERNEL
								: MODE_GUEST_USER },
	};

	guest.open_memory = self->xen->ops->open_memory;
	guest.memory_id = domain->id;
	event_set_vcpu(&event, domain, index);
	vcpu->sample_time = vcpu->cpu_time;
	if (event.sample.weight)
		raw_batch_add_sample(batch, &event);
}

static void vcpu_add_pause(struct domain *domain, uint32_t index, uint64_t duration)
{
	domain->vcpus.at[index].pauses++;
	domain->vcpus.at[index].paused += duration;
}

static void domain_sample_registers(struct xen_source *self, struct domain *domain,
				    struct raw_batch *batch, uint64_t now)
{
	vec_for_each(index, &self->running) {
		uint64_t began = clock_now(), ip;
		struct raw_guest guest;

		if (!self->xen->ops->registers(self->xen, domain->id, *index, &ip, &guest))
			continue;
		vcpu_add_pause(domain, *index, clock_now() - began);
		vcpu_add_sample(self, domain, *index, ip, guest, batch, now);
	}
}

static void domain_sample_stacks(struct xen_source *self, struct domain *domain,
				 struct raw_batch *batch, uint64_t now)
{
	for (size_t first = 0; first < self->running.count; first += SNAPSHOTS_MOST) {
		size_t count = MIN(self->running.count - first, SNAPSHOTS_MOST);
		uint64_t duration = 0;
		const struct snapshot *shots = pauser_take(
			self->pauser, domain->id, self->running.at + first, count, &duration);

		if (!shots) {
			raw_batch_add_notice(
				batch, now,
				"The process xen-pauser has ended, so later samples have no stacks.");
			pauser_destroy(self->pauser);
			self->pauser = NULL;
			return;
		}
		vec_for_each(index, &self->running)
			vcpu_add_pause(domain, *index, duration);
		for (const struct snapshot *shot = shots; shot < shots + count; shot++)
			if (shot->is_taken)
				vcpu_add_sample(self, domain, shot->vcpu, shot->ip, shot->guest,
						batch, now);
	}
}

static void vcpu_add_reading(struct domain *domain, size_t index, struct raw_batch *batch,
			     uint64_t now)
{
	struct vcpu *vcpu = &domain->vcpus.at[index];
	uint64_t span = sub_or_zero(now, domain->read_at), ran = vcpu->cpu_time - vcpu->read_time;
	uint64_t polls = vcpu->polled_runnable + vcpu->polled_blocked;
	/* A pause is timed from outside, and so a little too long. The vCPU wanted to run in it. */
	uint64_t paused = MIN(vcpu->paused, sub_or_zero(span, ran));
	uint64_t rest = sub_or_zero(span, ran + paused);
	uint64_t runnable =
		polls ? mul_div(rest, vcpu->polled_runnable, polls) : rest * vcpu->was_runnable;
	struct task_time_row row = { .span = span, .user = ran, .runnable = paused + runnable };
	struct vm_exit_row pauses = { .span = span, .count = vcpu->pauses, .duration = paused };

	event_set_vcpu(raw_batch_add_row(batch, now, TABLE_TASK_TIME, &row, NULL), domain, index);
	if (pauses.count)
		event_set_vcpu(raw_batch_add_row(batch, now, TABLE_VM_EXIT, &pauses,
						 (const char *[]){ PAUSE_REASON }),
			       domain, index);
	vcpu->read_time = vcpu->cpu_time;
	vcpu->polled_runnable = vcpu->polled_blocked = vcpu->pauses = vcpu->paused = 0;
}

static void domain_add_readings(struct domain *domain, struct raw_batch *batch, uint64_t now)
{
	for (size_t index = 0; index < domain->vcpus.count; index++)
		if (domain->vcpus.at[index].is_listed)
			vcpu_add_reading(domain, index, batch, now);
	domain->read_at = now;
}

static void domain_destroy(struct domain *domain)
{
	vec_free(&domain->vcpus);
	free(domain);
}

static void xen_end_absent(struct xen_source *self, struct raw_batch *batch, uint64_t now)
{
	VEC(struct domain *) absent = { 0 };

	map_for_each(slot, &self->domains) {
		struct domain *domain = slot->pointer;

		if (!domain->is_present)
			vec_push(&absent, domain);
		domain->is_present = false;
	}
	vec_for_each(domain, &absent) {
		domain_add_readings(*domain, batch, now);
		for (size_t index = (*domain)->vcpus.count; index--;)
			if ((*domain)->vcpus.at[index].is_listed)
				vcpu_add_event(batch, RAW_EXIT, now, *domain, index);
		map_remove(&self->domains, (*domain)->id);
		domain_destroy(*domain);
	}
	vec_free(&absent);
}

static void xen_visit(struct xen_source *self, struct raw_batch *batch, uint64_t now, bool sample)
{
	if (!self->xen->ops->list(self->xen, &self->infos))
		return;
	vec_for_each(info, &self->infos) {
		struct domain *domain = map_get_pointer(&self->domains, info->id);

		if (!info->vcpu_count ||
		    (self->samples && !target_has_domain(self->target, info->id)))
			continue;
		if (!domain) {
			domain = mem_new(struct domain);
			*domain = (struct domain){ .id = info->id, .read_at = now };
			map_put_pointer(&self->domains, info->id, domain);
		}
		domain->is_present = true;
		domain_poll(self, domain, info, batch, now);
		if (sample)
			(self->pauser ? domain_sample_stacks
				      : domain_sample_registers)(self, domain, batch, now);
	}
	xen_end_absent(self, batch, now);
}

static bool xen_start(struct source *source, struct raw_batch *batch, uint64_t now,
		      UNUSED struct error *err)
{
	struct xen_source *self = XEN(source);

	xen_visit(self, batch, now, false);
	self->is_started = true;
	self->due = now;
	return true;
}

static uint64_t xen_poll(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct xen_source *self = XEN(source);

	if (now < self->due)
		return self->due - now;

	uint64_t cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID), period = self->period;
	uint64_t began = clock_now();

	xen_visit(self, batch, now, self->samples);
	cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_time;
	if (!self->samples)
		period = CLAMP(cpu_time * COST_FACTOR, period, SEC / 2);
	/* At random, so as not to keep step with a timer of the guest's. */
	self->random = map_mix(self->random, now);
	self->due = now + period / 2 + self->random % period;
	/* Where pauses outlast the period, the domain still runs for half of the time. */
	now = clock_now();
	self->due = MAX(self->due, now + MAX(now - began, 1));
	return self->due - now;
}

static void xen_read(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct xen_source *self = XEN(source);

	xen_visit(self, batch, now, false);
	map_for_each(slot, &self->domains) {
		struct domain *domain = slot->pointer;

		if (!domain->has_name)
			domain_add_name(self, domain, batch, now);
		domain_add_readings(domain, batch, now);
	}
}

static void xen_destroy(struct source *source)
{
	struct xen_source *self = XEN(source);

	pauser_destroy(self->pauser);
	hypervisor_close(self->own_xen);
	map_for_each(slot, &self->domains)
		domain_destroy(slot->pointer);
	map_deinit(&self->domains);
	vec_free(&self->infos);
	vec_free(&self->running);
	free(self);
}

/* The first of the options that needs more than a vCPU's registers; or NULL. */
static const char *options_find_unfit(const struct source_setup *setup)
{
	const struct capture_options *options = setup->options;

	if (options->no_sampling)
		return "stat";
	if (options->events && strcasecmp(options->events, "cpu-clock") != 0)
		return "-e";
	return options->counted		    ? "--count"
	       : options->off_cpu	    ? "--off-cpu"
	       : options->calls		    ? "--calls"
	       : options->alloc_interval    ? "--alloc"
	       : options->backend	    ? "--backend"
	       : setup->target->chosen_cpus ? "-C"
					    : NULL;
}

static bool xen_open_sampler(struct xen_source *self, const struct source_setup *setup,
			     struct error *err)
{
	const struct capture_options *options = setup->options;
	const char *unfit = options_find_unfit(setup);
	struct event_row event = { .flags = EVENT_TIME, .period = options->period };

	if (unfit)
		return error_usage(
			err, "%s does not work on a Xen domain, which is only sampled by a timer",
			unfit);
	if (!event.period)
		event.frequency = !options->chose_rate			? DEFAULT_FREQUENCY
				  : options->frequency == FREQUENCY_MAX ? MOST_FREQUENCY
									: options->frequency;
	self->period = event.period ? event.period : SEC / event.frequency;
	if (self->period < SEC / MOST_FREQUENCY)
		return error_usage(err,
				   "each sample pauses a Xen domain, so the highest rate is -F %d",
				   MOST_FREQUENCY);
	self->xen = setup->target->xen;
	self->samples = true;
	setup->shared->event_count = 1;
	raw_batch_add_row(setup->batch, 0, TABLE_EVENT, &event, (const char *[]){ "cpu-clock" });
	self->pauser = options->guest_stacks ? pauser_create(self->xen, err) : NULL;
	return self->pauser || !options->guest_stacks;
}

static bool xen_open_listing(struct xen_source *self, const struct source_setup *setup)
{
	struct error err;

	if (!target_is_cpus(setup->target) || setup->target->chosen_cpus ||
	    setup->options->no_sampling)
		return false;
	self->period = SEC / DEFAULT_FREQUENCY;
	self->xen = setup->target->xen;
	if (self->xen || !hypervisor_is_here())
		return self->xen;
	self->xen = self->own_xen = hypervisor_open(&err);
	if (!self->xen)
		raw_batch_add_notice(setup->batch, 0, "Xen's domains are not listed: %s",
				     err.message);
	return self->xen;
}

struct source *xen_source_open(const struct source_setup *setup, struct error *err)
{
	static const struct source_ops ops = {
		.start = xen_start, .poll = xen_poll, .read = xen_read, .destroy = xen_destroy
	};
	static const struct source_ops idle = { .destroy = xen_destroy };
	struct xen_source *self = mem_new(struct xen_source);

	self->source.ops = &ops;
	self->target = setup->target;
	if (!target_is_domains(setup->target)) {
		if (!xen_open_listing(self, setup))
			self->source.ops = &idle;
	} else if (!xen_open_sampler(self, setup, err)) {
		xen_destroy(&self->source);
		return NULL;
	}
	return &self->source;
}
