// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/calls/probes.h"

#include <linux/hw_breakpoint.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/doctor/diagnosis.h"
#include "capture/perf/record.h"
#include "symbols/arch/arch.h"
#include "symbols/symbols.h"

#define RING_MOST (16 * MIB)
#define RING_LEAST (16 * KIB)
#define RINGS_MOST (128 * MIB)
#define STACK_MOST (16 * KIB)
#define STACK_LEAST (2 * KIB)

enum {
	RING_CALLS = 512,	 /* that a ring of entries should hold */
	RETURNS_SHARE = 8,	 /* a ring of returns is this many times smaller */
	REMOVE_ON_EXEC_BIT = 36, /* of the flags after read_format; Linux 5.13 */
	/* The register in which Go keeps its goroutine, and the stack pointer. */
	GOROUTINE_REGISTER = ARCH_HOST == ARCH_ARM64 ? 28 : 14,
	PERF_GOROUTINE = ARCH_HOST == ARCH_ARM64 ? 28 : 22,
	PERF_SP = ARCH_HOST == ARCH_ARM64 ? 31 : 7,
};

void probes_init(struct probes *probes, const struct target *target, bool with_stacks)
{
	*probes = (struct probes){ .target = target,
				   .with_stacks = with_stacks,
				   .lock = PTHREAD_MUTEX_INITIALIZER };
}

static void probes_unmap(struct probes *probes)
{
	vec_for_each(ring, &probes->rings)
		perf_ring_deinit(&ring->ring);
	vec_free(&probes->rings);
}

static bool probes_try_map(struct probes *probes, size_t size)
{
	cpuset_for_each(cpu, &probes->cpus) {
		/* A call that began on a chosen CPU may end on any. */
		unsigned first =
			cpuset_has(&probes->target->cpus, cpu) ? RING_ENTRIES : RING_RETURNS;

		for (unsigned kind = first; kind < RING_KINDS; kind++) {
			struct probe_ring ring = { .cpu = cpu, .kind = kind };
			size_t bytes = MAX(kind == RING_ENTRIES ? size : size / RETURNS_SHARE,
					   (size_t)getpagesize());

			if (!perf_ring_init(&ring.ring, cpu, bytes, bytes / 8)) {
				int refusal = errno;

				probes_unmap(probes);
				errno = refusal;
				return false;
			}
			vec_push(&probes->rings, ring);
		}
	}
	return true;
}

static void probes_choose_attrs(struct probes *probes, size_t ring_size)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_REGS_USER,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.sample_regs_user = 1ULL << PERF_SP | 1ULL << PERF_GOROUTINE,
	};
	struct perf_event_attr trial = { .type = PERF_TYPE_SOFTWARE,
					 .exclude_kernel = 1,
					 .read_format = PERF_FORMAT_LOST };

	if (!diagnosis_try_event(trial))
		attr.read_format = PERF_FORMAT_LOST;
	/* From Linux 6.12 this keeps tasks from swapping their events: see probe_anchor(). */
	trial.inherit = 1;
	trial.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
	if (!diagnosis_try_event(trial))
		attr.sample_type |= PERF_SAMPLE_READ;
	probes->attrs[RING_RETURNS] = attr;
	attr.sample_type |= PERF_SAMPLE_STACK_USER;
	attr.sample_regs_user = regs_perf_mask(ARCH_HOST);
	attr.sample_stack_user = probes->with_stacks
					 ? CLAMP(ring_size / RING_CALLS, STACK_LEAST, STACK_MOST)
					 : sizeof(uint64_t);
	probes->attrs[RING_ENTRIES] = attr;
}

static bool probes_map_locked(struct probes *probes, int epoll, struct error *err)
{
	size_t size = probes->with_stacks ? RING_MOST : RING_MOST / 8;
	bool is_scarce = false;

	if (!cpuset_read(&probes->cpus, CPUSET_PRESENT, err))
		return false;
	while (size > RING_LEAST && size * cpuset_count(&probes->target->cpus) > RINGS_MOST)
		size /= 2;
	for (; !probes_try_map(probes, size); is_scarce = true) {
		if (errno != EPERM && errno != ENOMEM)
			return diagnosis_perf_refused(errno, err);
		size /= 2;
		if (size < RING_LEAST)
			return diagnosis_fail(diagnosis_of_locked_memory(), err);
	}
	if (is_scarce && probes->leaves_room && size > RING_LEAST) {
		probes_unmap(probes);
		size /= 2;
		if (!probes_try_map(probes, size))
			return diagnosis_fail(diagnosis_of_locked_memory(), err);
	}
	probes_choose_attrs(probes, size);
	vec_for_each(ring, &probes->rings)
		if (epoll_ctl(epoll, EPOLL_CTL_ADD, ring->ring.fd,
			      &(struct epoll_event){ .events = EPOLLIN | EPOLLET }))
			return error_errno(err, "cannot wait for the ring of CPU %u", ring->cpu);
	return true;
}

bool probes_map(struct probes *probes, int epoll, struct error *err)
{
	pthread_mutex_lock(&probes->lock);

	bool ok = probes->rings.count || probes_map_locked(probes, epoll, err);

	pthread_mutex_unlock(&probes->lock);
	return ok;
}

static void probes_free_closed(struct probes *probes)
{
	vec_for_each(probe, &probes->closed) {
		vec_for_each(handle, &(*probe)->handles)
			map_remove(&probes->by_id, handle->id);
		vec_for_each(ring, &probes->rings)
			if (ring->probe == *probe)
				ring->probe = NULL;
		vec_free(&(*probe)->handles);
		free(*probe);
	}
	vec_free(&probes->closed);
}

void probes_deinit(struct probes *probes)
{
	probes_free_closed(probes);
	probes_unmap(probes);
	map_deinit(&probes->by_id);
}

struct perf_event_attr probe_breakpoint(uint64_t address)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_BREAKPOINT,
					.bp_type = HW_BREAKPOINT_X,
					.bp_addr = address,
					.bp_len = ARCH_HOST == ARCH_ARM64 ? 4 : sizeof(long) };
	uint64_t *flags = (uint64_t *)((char *)&attr + offsetof(__typeof__(attr), read_format)) + 1;

	/* The address means nothing in the next program. */
	*flags |= 1ULL << REMOVE_ON_EXEC_BIT;
	return attr;
}

void probes_complete_attr(const struct probes *probes, unsigned kind, struct perf_event_attr *attr)
{
	const struct perf_event_attr *common = &probes->attrs[kind];

	attr->size = common->size;
	attr->sample_period = common->sample_period;
	attr->sample_type = common->sample_type;
	attr->read_format = common->read_format;
	attr->sample_regs_user = common->sample_regs_user;
	attr->sample_stack_user = common->sample_stack_user;
	attr->clockid = common->clockid;
	attr->exclude_kernel = attr->exclude_hv = attr->use_clockid = 1;
}

static unsigned probe_ring_kind(const struct probe *probe)
{
	return probe_site_is_entry(probe->site & HIT_SITE_MASK) ? RING_ENTRIES : RING_RETURNS;
}

static bool probes_open_on_ring(struct probes *probes, struct probe *probe,
				const struct perf_event_attr *attr, pid_t tid,
				const struct probe_ring *ring)
{
	unsigned long flags = target_is_cgroup(probes->target) ? PERF_FLAG_PID_CGROUP : 0;
	struct probe_handle handle = { .fd = (int)syscall(SYS_perf_event_open, attr, tid, ring->cpu,
							  -1, flags | PERF_FLAG_FD_CLOEXEC) };

	if (handle.fd < 0)
		return target_place_is_gone(probes->target, errno);

	bool ok = !ioctl(handle.fd, PERF_EVENT_IOC_SET_OUTPUT, ring->ring.fd) &&
		  !ioctl(handle.fd, PERF_EVENT_IOC_ID, &handle.id);

	vec_push(&probe->handles, handle);
	if (!ok)
		return false;
	pthread_mutex_lock(&probes->lock);
	map_put_pointer(&probes->by_id, handle.id, probe);
	pthread_mutex_unlock(&probes->lock);
	return attr->enable_on_exec || !ioctl(handle.fd, PERF_EVENT_IOC_ENABLE, 0);
}

bool probes_open(struct probes *probes, struct probe *probe, struct target_place place,
		 bool at_exec)
{
	struct perf_event_attr attr = probe->attr;

	probes_complete_attr(probes, probe_ring_kind(probe), &attr);
	attr.disabled = 1;
	attr.inherit = target_is_tasks(probes->target);
	attr.enable_on_exec = at_exec;
	attr.wakeup_events = probe->is_urgent;
	map_put(&probe->tasks, (uint64_t)place.tid, 1);
	vec_for_each(ring, &probes->rings)
		if (ring->kind == probe_ring_kind(probe) &&
		    !probes_open_on_ring(probes, probe, &attr, place.tid, ring))
			return false;
	probe->opened = clock_now();
	return true;
}

/*
 * The kernel keeps a uprobe in a process only while some event names a live task of it. Before
 * Linux 6.12, related tasks swap their inherited events at a context switch, so a child's exit can
 * take its parent's probes away. An event that is not inherited is never swapped.
 */
void probe_anchor(struct probe *probe, pid_t pid)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = probe->attr.type,
					.config = probe->attr.config,
					.disabled = 1 };

	if (attr.type == PERF_TYPE_TRACEPOINT && !map_get(&probe->anchors, (uint64_t)pid))
		map_put(&probe->anchors, (uint64_t)pid,
			(uint64_t)(syscall(SYS_perf_event_open, &attr, pid, -1, -1,
					   PERF_FLAG_FD_CLOEXEC) +
				   1));
}

void probe_unanchor(struct probe *probe, pid_t pid)
{
	int fd = (int)map_remove(&probe->anchors, (uint64_t)pid) - 1;

	file_close_at(&fd);
}

void probes_close(struct probes *probes, struct probe *probe)
{
	uint64_t lost = 0;

	vec_for_each(handle, &probe->handles) {
		uint64_t count_and_lost[2] = { 0 };

		/* A full ring has no room for the record that would tell of its losses. */
		ioctl(handle->fd, PERF_EVENT_IOC_DISABLE, 0);
		if (read(handle->fd, count_and_lost, sizeof(count_and_lost)) > 0)
			lost += count_and_lost[1];
		close(handle->fd);
	}
	map_for_each(anchor, &probe->anchors)
		close((int)anchor->value - 1);
	map_deinit(&probe->anchors);
	map_deinit(&probe->tasks);
	pthread_mutex_lock(&probes->lock);
	probes->lost_by_counts += lost;
	vec_push(&probes->closed, probe);
	pthread_mutex_unlock(&probes->lock);
}

struct visit {
	struct probes *probes;
	struct probe_ring *ring;
	const struct probes_reader *reader;
	bool lost[RING_KINDS];
	uint64_t lost_since; /* the last return before the first that was lost */
};

/* Sets the stack pointer of the entry and the return address, and returns the goroutine. */
static uint64_t hit_read_registers(struct raw_sample *sample, enum probe_site site)
{
	const struct architecture *arch = architecture_of(ARCH_HOST);
	struct regs regs;

	regs_from_perf(&regs, ARCH_HOST, sample->register_mask, sample->registers, false);
	sample->subject = regs.value[arch->sp];
	if (site == SITE_CALLER)
		sample->subject -= (uint64_t)arch->at_entry.cfa_offset;
	if (probe_site_is_entry(site) && arch->has_link_register)
		sample->caller = regs.value[arch->return_address] & arch->code_mask;
	else if (sample->stack_size >= sizeof(sample->caller))
		memcpy(&sample->caller, sample->stack, sizeof(sample->caller));
	return regs.value[GOROUTINE_REGISTER];
}

static void visit_hit(struct visit *visit, const struct probe *probe, struct raw_event *event)
{
	struct raw_sample *sample = &event->sample;
	uint64_t goroutine = hit_read_registers(sample, probe->site & HIT_SITE_MASK);

	event->kind = visit->ring->kind == RING_ENTRIES ? RAW_CALL : RAW_RETURN;
	sample->probe = probe->function;
	sample->site = probe->site;
	visit->reader->hit(visit->reader->context, probe, event, 1);
	if (probe->site & HIT_GOROUTINE)
		sample->caller = goroutine;
	if (event->kind == RAW_RETURN || !visit->probes->with_stacks) {
		sample->registers = sample->stack = NULL;
		sample->register_mask = sample->stack_size = 0;
	}
	raw_batch_add_copy(visit->reader->batch, event);
}

static void visit_loss(struct visit *visit, uint64_t count)
{
	const struct probe_ring *ring = visit->ring;

	visit->probes->lost_by_records += count;
	if (ring->kind == RING_RETURNS && (!visit->lost_since || ring->time < visit->lost_since))
		visit->lost_since = ring->time;
	visit->lost[ring->kind] = true;
	if (ring->probe)
		visit->reader->hit(
			visit->reader->context, ring->probe,
			&(struct raw_event){ .time = visit->reader->now, .tid = ring->tid }, count);
}

static void visit_record(void *context, const struct perf_event_header *header)
{
	struct visit *visit = context;
	struct probe_ring *ring = visit->ring;
	struct perf_record record;
	enum perf_outcome outcome =
		perf_record_parse(&visit->probes->attrs[ring->kind], header, header->size, &record);
	const struct probe *probe = map_get_pointer(&visit->probes->by_id, record.id);

	if (outcome == PERF_LOST)
		visit_loss(visit, record.lost);
	if (outcome != PERF_EVENT || !probe || !record.event.sample.registers || !record.event.tid)
		return;
	/* A thread that started while a probe was being opened may have it twice. */
	if (probe == ring->probe && record.event.tid == ring->tid && record.id != ring->id)
		return;
	ring->probe = probe;
	ring->id = record.id;
	ring->tid = record.event.tid;
	ring->time = record.event.time;
	visit_hit(visit, probe, &record.event);
}

void probes_drain(struct probes *probes, const struct probes_reader *reader)
{
	struct visit visit = { .probes = probes, .reader = reader };

	pthread_mutex_lock(&probes->lock);
	vec_for_each(ring, &probes->rings) {
		visit.ring = ring;
		perf_ring_drain(&ring->ring, visit_record, &visit);
	}
	/* One call's entry could now be paired with a later call's return. */
	for (int i = 0; i < 2 && visit.lost[RING_ENTRIES] && visit.lost[RING_RETURNS]; i++)
		raw_batch_add(reader->batch, RAW_RETURN, i ? reader->now : visit.lost_since + 1, 0,
			      0)
			->sample.site = MARK_LOST;

	uint64_t lost = MAX(probes->lost_by_records, probes->lost_by_counts);

	raw_batch_add_loss(reader->batch, reader->now, CPU_NONE, LOSS_PROBES,
			   lost - probes->lost_told);
	probes->lost_told = lost;
	probes_free_closed(probes);
	pthread_mutex_unlock(&probes->lock);
}
