// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads another address space. */
#include "symbols/runtime/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

enum {
	PAGE = 4096,
	RANGES_A_CALL = 256,
};

bool memory_read(struct memory *memory, uint64_t address, void *into, size_t size)
{
	if (!size || size > MEMORY_READ_MAX)
		return !size;
	if (address >= PAGE && address + size > address &&
	    memory->read(memory, &(struct memory_range){ address, into, size }, 1))
		return true;
	memset(into, 0, size);
	return false;
}

uint64_t memory_u64(struct memory *memory, uint64_t address)
{
	uint64_t value = 0;

	memory_read(memory, address, &value, sizeof(value));
	return value;
}

uint32_t memory_u32(struct memory *memory, uint64_t address)
{
	uint32_t value = 0;

	memory_read(memory, address, &value, sizeof(value));
	return value;
}

bool memory_read_string(struct memory *memory, uint64_t address, char *into, size_t size)
{
	/* The page after the text may not be mapped. */
	for (size_t done = 0, part; done < size; done += part) {
		part = MIN(size - done, PAGE - (address + done) % PAGE);
		if (!memory_read(memory, address + done, into + done, part))
			break;
		if (memchr(into + done, 0, part))
			return true;
	}
	if (size)
		*into = '\0';
	return false;
}

/* Unlike /proc/PID/mem, this call refuses mappings of devices, where a read can have effects. */
static size_t process_memory_read(struct memory *memory, const struct memory_range *ranges,
				  size_t count)
{
	struct process_memory *process = CONTAINER_OF(memory, struct process_memory, memory);
	struct iovec ours[RANGES_A_CALL], theirs[RANGES_A_CALL];
	size_t done = 0;

	while (done < count) {
		size_t some = MIN(count - done, RANGES_A_CALL);

		for (size_t i = 0; i < some; i++) {
			const struct memory_range *range = &ranges[done + i];

			ours[i] = (struct iovec){ range->into, range->size };
			theirs[i] =
				(struct iovec){ (void *)(uintptr_t)range->address, range->size };
		}

		ssize_t got = process_vm_readv((pid_t)process->pid, ours, some, theirs, some, 0);

		process->error = got < 0 ? errno : 0;
		for (size_t i = 0; i < some; i++, done++) {
			got -= (ssize_t)ours[i].iov_len;
			if (got < 0)
				return done;
		}
	}
	return done;
}

void process_memory_init(struct process_memory *process, uint32_t pid)
{
	*process = (struct process_memory){ .memory.read = process_memory_read, .pid = pid };
}
