// SPDX-License-Identifier: GPL-2.0-or-later
/* Keeps the Python frames that were read right after each sample, until the sample is unwound. */
#include "symbols/runtime/python/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "symbols/arch/arch.h"
#include "symbols/files/path.h"
#include "symbols/module.h"
#include "symbols/runtime/python/process.h"

#define STORE_MAX (64 * MIB)
/* Samples are unwound nearly in order: what is this much older than the latest is done with. */
#define STORE_SLACK SEC

/* One program of one process. */
struct watched {
	atomic_uint holders;
	uint64_t since;
	struct mapping
		mapping; /* of the interpreter's file; its path is NULL if `binary` is given */
	struct python_binary binary;

	pthread_mutex_t lock; /* guards the rest, and is held while the process is read */
	enum python_status status;
	struct process_memory memory;
	struct python_process process;
};

struct stored {
	struct stored *next;
	struct python_snapshot *snapshot;
	size_t key_count;
	uint64_t keys[];
};

struct python_sampler {
	struct python_functions functions;
	pthread_mutex_t device_lock;
	int device;

	pthread_mutex_t lock; /* guards the rest, and is never held for long */
	struct map watched;   /* by pid */
	struct map snapshots; /* by thread and sample's time */
	struct stored *oldest, *newest;
	size_t stored_size;
	uint64_t unwound; /* the latest sample that was asked for */
};

struct python_sampler *python_sampler_create(struct symbols *symbols)
{
	struct python_sampler *sampler = mem_new(struct python_sampler);

	pthread_mutex_init(&sampler->lock, NULL);
	pthread_mutex_init(&sampler->functions.lock, NULL);
	pthread_mutex_init(&sampler->device_lock, NULL);
	sampler->device = -1;
	symbols->python = sampler;
	return sampler;
}

struct python_functions *python_sampler_functions(struct python_sampler *sampler)
{
	return &sampler->functions;
}

void python_sampler_use_module(struct python_sampler *sampler, int device)
{
	pthread_mutex_lock(&sampler->device_lock);
	sampler->device = device;
	pthread_mutex_unlock(&sampler->device_lock);
}

void python_sampler_ask_module(struct python_sampler *sampler, const struct sampletop_lists *lists)
{
	pthread_mutex_lock(&sampler->device_lock);
	/* Without CAP_SYS_PTRACE the frames are read late, and checked. */
	if (sampler->device >= 0 && ioctl(sampler->device, SAMPLETOP_IOC_SET_LISTS, lists) &&
	    errno == EPERM)
		sampler->device = -1;
	pthread_mutex_unlock(&sampler->device_lock);
}

static void watched_release(struct watched *watched)
{
	if (!watched || --watched->holders)
		return;
	python_process_deinit(&watched->process);
	free((char *)watched->mapping.path);
	free(watched);
}

static size_t stored_size(const struct stored *stored)
{
	return python_snapshot_size(stored->snapshot->count) + 64 * (1 + stored->key_count);
}

static void sampler_drop_oldest(struct python_sampler *sampler)
{
	struct stored *stored = sampler->oldest;

	sampler->stored_size -= stored_size(stored);
	for (size_t i = 0; i < stored->key_count; i++)
		if (map_get_pointer(&sampler->snapshots, stored->keys[i]) == stored->snapshot)
			map_remove(&sampler->snapshots, stored->keys[i]);
	sampler->oldest = stored->next;
	free(stored->snapshot);
	free(stored);
}

void python_sampler_destroy(struct python_sampler *sampler)
{
	if (!sampler)
		return;
	while (sampler->oldest)
		sampler_drop_oldest(sampler);
	map_for_each(slot, &sampler->watched)
		watched_release(slot->pointer);
	map_deinit(&sampler->watched);
	map_deinit(&sampler->snapshots);
	python_functions_deinit(&sampler->functions);
	free(sampler);
}

/* With the lock held. */
static void sampler_watch(struct python_sampler *sampler, uint32_t pid,
			  const struct mapping *mapping, const struct python_binary *binary,
			  uint64_t time)
{
	struct watched *watched = mem_new(struct watched);

	*watched = (struct watched){ .holders = 1,
				     .since = time,
				     .mapping = *mapping,
				     .binary = *binary,
				     .lock = PTHREAD_MUTEX_INITIALIZER,
				     .status = PYTHON_UNREADABLE };
	if (mapping->path)
		watched->mapping.path = mem_strdup(mapping->path);
	process_memory_init(&watched->memory, pid);
	watched_release(map_get_pointer(&sampler->watched, pid));
	map_put_pointer(&sampler->watched, pid, watched);
}

void python_sampler_map(struct python_sampler *sampler, uint32_t pid, const struct mapping *mapping,
			uint64_t time)
{
	const char *name = basename(mapping->path);

	/* libpython3.so only links to the real one. */
	if (!text_starts_with(name, "python") &&
	    (!text_starts_with(name, "libpython") || !strcmp(name, "libpython3.so")))
		return;
	pthread_mutex_lock(&sampler->lock);

	const struct watched *old = map_get_pointer(&sampler->watched, pid);

	/* A program that uses the library is mapped before it. */
	if (!old || old->since <= time)
		sampler_watch(sampler, pid, mapping, &(struct python_binary){ 0 }, time);
	pthread_mutex_unlock(&sampler->lock);
}

void python_sampler_fork(struct python_sampler *sampler, uint32_t pid, uint32_t parent,
			 uint64_t time)
{
	pthread_mutex_lock(&sampler->lock);

	const struct watched *from = map_get_pointer(&sampler->watched, parent);
	const struct watched *old = map_get_pointer(&sampler->watched, pid);

	if (from && (!old || old->since < time))
		sampler_watch(sampler, pid, &from->mapping, &from->binary, time);
	pthread_mutex_unlock(&sampler->lock);
}

void python_sampler_leave(struct python_sampler *sampler, uint32_t pid, uint64_t time)
{
	pthread_mutex_lock(&sampler->lock);

	struct watched *watched = map_get_pointer(&sampler->watched, pid);

	if (watched && watched->since <= time) {
		map_remove(&sampler->watched, pid);
		watched_release(watched);
	}
	pthread_mutex_unlock(&sampler->lock);
}

void python_sampler_add(struct python_sampler *sampler, uint32_t pid,
			const struct python_binary *binary, uint64_t time)
{
	pthread_mutex_lock(&sampler->lock);

	const struct watched *old = map_get_pointer(&sampler->watched, pid);

	if (!old || (old->mapping.path && old->since <= time))
		sampler_watch(sampler, pid, &(struct mapping){ 0 }, binary, time);
	pthread_mutex_unlock(&sampler->lock);
}

bool python_sampler_watches(struct python_sampler *sampler, uint32_t pid)
{
	pthread_mutex_lock(&sampler->lock);

	bool watches = pid ? map_get(&sampler->watched, pid) : sampler->watched.count;

	pthread_mutex_unlock(&sampler->lock);
	return watches;
}

/* The file only suggests addresses: each object that is read through them is checked. */
static enum python_status watched_read_file(struct watched *watched, struct python_binary *binary)
{
	AUTO_FREE char *root = mem_printf("/proc/%u/root", watched->memory.pid);
	AUTO_CLOSE int root_folder = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int fd =
		root_folder >= 0 ? path_open_inside(root_folder, watched->mapping.path) : -1;
	AUTO_IMAGE Elf *elf = image_open(fd);
	struct layout layout = { 0 };

	if (!elf)
		return PYTHON_ABSENT;
	image_read_layout(elf, &layout);

	uint64_t bias = layout_bias(&layout, &watched->mapping, NULL);

	vec_free(&layout.segments);
	if (layout.arch != ARCH_HOST)
		return PYTHON_ABSENT;
	return python_binary_read(binary, &(struct runtime_file){ .elf = elf }, bias,
				  &watched->memory.memory);
}

static void watched_attach(struct python_sampler *sampler, struct watched *watched)
{
	struct python_binary binary = watched->binary;

	watched->status =
		watched->mapping.path ? watched_read_file(watched, &binary) : PYTHON_FOUND;
	if (watched->memory.error == EPERM)
		watched->status = PYTHON_ABSENT;
	if (watched->status == PYTHON_FOUND)
		python_process_init(&watched->process, &binary, &watched->memory.memory,
				    &sampler->functions);
}

static void sampler_store(struct python_sampler *sampler, struct python_snapshot *snapshot,
			  uint32_t tid, const uint64_t *times, size_t count)
{
	struct stored *stored = mem_alloc(1, sizeof(*stored) + count * sizeof(*stored->keys));

	stored->snapshot = snapshot;
	stored->key_count = count;
	pthread_mutex_lock(&sampler->lock);
	while (sampler->oldest &&
	       (sampler->stored_size > STORE_MAX ||
		sampler->oldest->snapshot->time + STORE_SLACK < sampler->unwound))
		sampler_drop_oldest(sampler);
	for (size_t i = 0; i < count; i++) {
		stored->keys[i] = map_mix(tid, times[i]);
		map_put_pointer(&sampler->snapshots, stored->keys[i], snapshot);
	}
	*(sampler->oldest ? &sampler->newest->next : &sampler->oldest) = stored;
	sampler->newest = stored;
	sampler->stored_size += stored_size(stored);
	pthread_mutex_unlock(&sampler->lock);
}

static struct python_snapshot *sampler_read(struct python_sampler *sampler, uint32_t pid,
					    uint32_t tid)
{
	struct python_snapshot *snapshot = NULL;

	pthread_mutex_lock(&sampler->lock);

	struct watched *watched = map_get_pointer(&sampler->watched, pid);

	if (watched)
		watched->holders++;
	pthread_mutex_unlock(&sampler->lock);
	if (!watched)
		return NULL;
	pthread_mutex_lock(&watched->lock);
	if (watched->status == PYTHON_UNREADABLE)
		watched_attach(sampler, watched);
	if (watched->status == PYTHON_FOUND)
		snapshot = python_process_read(&watched->process, tid, clock_now());
	pthread_mutex_unlock(&watched->lock);
	watched_release(watched);
	return snapshot;
}

void python_sampler_read(struct python_sampler *sampler, uint32_t pid, uint32_t tid,
			 const uint64_t *times, size_t count)
{
	struct python_snapshot *snapshot = sampler_read(sampler, pid, tid);

	if (snapshot)
		sampler_store(sampler, snapshot, tid, times, count);
}

void python_sampler_read_blocked(struct python_sampler *sampler, uint32_t pid,
				 const struct unwind_input *sample)
{
	struct python_snapshot *snapshot = sampler_read(sampler, pid, sample->tid);
	uint64_t sp = sample->regs->value[architecture_of(ARCH_HOST)->sp];
	struct process_memory process;
	uint8_t stack[2 * KIB];
	size_t size = MIN(sample->stack_size, sizeof(stack));

	if (!snapshot)
		return;
	process_memory_init(&process, pid);
	/* Had the thread run, it would have left traces on its stack. */
	if (memory_read(&process.memory, sp, stack, size) && !memcmp(stack, sample->stack, size))
		snapshot->time = sample->time;
	sampler_store(sampler, snapshot, sample->tid, &sample->time, 1);
}

struct python_snapshot *python_sampler_find(struct python_sampler *sampler, uint32_t tid,
					    uint64_t time)
{
	pthread_mutex_lock(&sampler->lock);

	struct python_snapshot *snapshot = map_get_pointer(&sampler->snapshots, map_mix(tid, time));

	if (snapshot)
		snapshot = mem_copy(snapshot, python_snapshot_size(snapshot->count));
	sampler->unwound = MAX(sampler->unwound, time);
	pthread_mutex_unlock(&sampler->lock);
	return snapshot;
}
