// SPDX-License-Identifier: GPL-2.0-or-later
/* The source that shares memory with the preloaded library, and paces its writers. */
#include "capture/alloc/source.h"

#include <signal.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "capture/alloc/faults.h"
#include "capture/alloc/library.h"
#include "capture/alloc/ring.h"
#include "capture/alloc/wakeup.h"

/* Often enough to outlive the eviction of old segments. */
#define NOTICE_INTERVAL (30 * SEC)

enum {
	FULL_RATE_RINGS_MIN = 2,
	FULL_RATE_RINGS_MAX = 16,
};

struct alloc_source {
	struct source source;
	struct preload_shared *shared;
	struct alloc_reader reader;
	struct alloc_wakeup wakeup;
	bool is_exact;
	uint64_t lost_frees; /* in all */
	uint64_t next_thinning_notice, next_loss_notice, next_foreign_notice;
};

#define ALLOC(base) CONTAINER_OF(base, struct alloc_source, source)

static bool notice_is_due(uint64_t *next, uint64_t now)
{
	if (now < *next)
		return false;
	*next = now + NOTICE_INTERVAL;
	return true;
}

static void alloc_source_tell(struct alloc_source *alloc, struct raw_batch *batch, uint64_t now)
{
	struct preload_shared *shared = alloc->shared;
	struct alloc_reader *reader = &alloc->reader;
	/* Damage may have held any number of frees. */
	uint64_t frees = atomic_exchange(&shared->lost_frees, 0) + reader->damaged;
	bool thinned = atomic_exchange(&shared->thinned, false);

	raw_batch_add_loss(batch, now, CPU_NONE, LOSS_ALLOCATIONS,
			   atomic_exchange(&shared->lost_samples, 0) + frees);
	alloc->lost_frees += frees;
	if (alloc->lost_frees && notice_is_due(&alloc->next_loss_notice, now))
		raw_batch_add_notice(batch, now,
				     "Records of frees were lost, so live is too high: it still "
				     "counts those blocks, which are no leaks. A larger "
				     "--alloc=BYTES avoids this.");
	raw_batch_add_loss(batch, now, CPU_NONE, LOSS_ALLOC_RATE, thinned);
	if (thinned && notice_is_due(&alloc->next_thinning_notice, now))
		raw_batch_add_notice(
			batch, now,
			"sampletop fell behind the program's allocations, so for a time fewer "
			"were sampled. Their weights make up for it%s.",
			alloc->is_exact ? ", but alloc and live are now estimates, and not exact"
					: "; a larger --alloc=BYTES avoids this");
	if (atomic_exchange(&shared->foreign, 0) && notice_is_due(&alloc->next_foreign_notice, now))
		raw_batch_add_notice(
			batch, now,
			"The allocations of processes in another pid or time namespace "
			"are missing. Run sampletop inside that namespace.");
	reader->damaged = 0;
}

/* A thread that was killed as it wrote has published nothing, and only still holds its ring. */
static void alloc_source_reclaim(struct alloc_source *alloc)
{
	for (unsigned i = 0; i < PRELOAD_RINGS; i++) {
		_Atomic uint32_t *writer = &alloc->shared->rings[i].writer;
		uint32_t tid = *writer;

		if (tid && ((pid_t)tid < 0 || (kill((pid_t)tid, 0) && errno == ESRCH)))
			atomic_compare_exchange_strong(writer, &tid, 0);
	}
}

/*
 * Every record is read at once, so that it keeps its place among the mappings and exits. But while
 * the pool has a backlog, the writers do not get the room back: then they sample less, or wait.
 */
static void alloc_source_drain(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct alloc_source *alloc = ALLOC(source);
	struct preload_shared *shared = alloc->shared;
	size_t pool = 4 * batch->reserve;

	shared->drains++;
	shared->full_rate_rings = (uint32_t)CLAMP(pool / 8 / PRELOAD_RING_BYTES,
						  FULL_RATE_RINGS_MIN, FULL_RATE_RINGS_MAX);
	alloc_reader_drain(&alloc->reader, batch, now + 60 * SEC);
	alloc_source_reclaim(alloc);
	if (sub_or_zero(batch->room, batch->arena.size) >= pool - pool / 8 &&
	    alloc_reader_release(&alloc->reader)) {
		shared->gave_up = false;
		alloc_wakeup_writers(shared);
	}
	alloc_source_tell(alloc, batch, now);
}

static void alloc_source_stop(struct source *source)
{
	alloc_wakeup_stop(&ALLOC(source)->wakeup);
}

static void alloc_source_destroy(struct source *source)
{
	struct alloc_source *alloc = ALLOC(source);

	alloc_wakeup_stop(&alloc->wakeup);
	alloc_reader_deinit(&alloc->reader);
	shmdt(alloc->shared);
	free(alloc);
}

static const struct source_ops alloc_ops = {
	.drain = alloc_source_drain,
	.stop = alloc_source_stop,
	.destroy = alloc_source_destroy,
};

static uint64_t file_inode(const char *path)
{
	struct stat file;

	return stat(path, &file) ? 0 : file.st_ino;
}

/* It is removed at once, and so goes with its last user. Linux still lets others attach to it. */
static struct preload_shared *shared_create(const struct capture_options *options, int *id,
					    struct error *err)
{
	*id = shmget(IPC_PRIVATE, sizeof(struct preload_shared), SHM_NORESERVE | 0600);

	struct preload_shared *shared = *id < 0 ? (void *)-1 : shmat(*id, NULL, 0);

	if (shared == (void *)-1) {
		error_errno(err,
			    "--alloc cannot get %zu MiB of System V shared memory (see ipcs -l)",
			    sizeof(*shared) / MIB);
		shared = NULL;
	}
	if (*id >= 0)
		shmctl(*id, IPC_RMID, NULL);
	if (!shared)
		return NULL;
	shared->version = PRELOAD_ABI_VERSION;
	shared->cookie = map_mix(clock_now(), (uint64_t)getpid());
	shared->interval = options->alloc_interval;
	shared->pid_namespace = file_inode("/proc/self/ns/pid");
	shared->time_namespace = file_inode("/proc/self/ns/time");
	shared->full_rate_rings = FULL_RATE_RINGS_MAX;
	if (!options->no_runtimes)
		library_describe_python(shared);
	return shared;
}

struct source *alloc_source_open(const struct source_setup *setup, struct error *err)
{
	const char *reason = faults_reason(setup->target);
	uint64_t interval = setup->options->alloc_interval;
	int id;

	if (reason)
		return faults_source_open(setup, reason);

	struct preload_shared *shared = shared_create(setup->options, &id, err);

	if (!shared)
		return NULL;

	struct alloc_source *alloc = mem_new(struct alloc_source);

	alloc->source.ops = &alloc_ops;
	alloc->shared = alloc->reader.shared = shared;
	alloc->is_exact = interval == 1;
	alloc->reader.event =
		source_add_event(setup->shared, setup->batch, 0, &event_type_alloc, interval);
	source_add_event(setup->shared, setup->batch, 0, &event_type_live, interval);
	if (alloc_wakeup_start(&alloc->wakeup, shared, setup->epoll, err) &&
	    library_preload(setup->launch, id, shared->cookie, err))
		return &alloc->source;
	alloc_source_destroy(&alloc->source);
	return NULL;
}
