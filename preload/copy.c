// SPDX-License-Identifier: GPL-2.0-or-later
/* Copies this process's memory into a record, without a fault whatever the address. */
#include "preload/copy.h"

#include <errno.h>
#include <sys/uio.h>

#include "preload/session.h"

enum {
	PAGE = 4096, /* the least on any machine */
};

static uintptr_t *copier_slot(struct copier *copier, uintptr_t address)
{
	return &copier->readable[address / PAGE % (sizeof(copier->readable) / 8)];
}

void copier_trust(struct copier *copier, uintptr_t address)
{
	*copier_slot(copier, address) = address / PAGE * PAGE;
}

/* The kernel reads the new signal mask before it finds that -1 is no way to change the mask. */
static bool copier_can_read(struct copier *copier, uintptr_t page)
{
	uintptr_t *known = copier_slot(copier, page);

	if (*known != page && SYSCALL(rt_sigprocmask, -1, page, NULL, 8) == -EINVAL)
		*known = page;
	return page && *known == page;
}

static uint64_t copier_read_directly(struct copier *copier, uintptr_t address, uint64_t words)
{
	const struct writer *writer = copier->writer;
	uint64_t *ring = writer->shared->words[writer->ring], at = writer->at, done = 0;

	while (done < words && copier_can_read(copier, (address + 8 * done) / PAGE * PAGE)) {
		uint64_t end = MIN(words, done + (PAGE - (address + 8 * done) % PAGE) / 8);

		for (; done < end; done++)
			ring[(at + done) % PRELOAD_RING_WORDS] = ((const uint64_t *)address)[done];
	}
	return done;
}

static uint64_t copier_read_through_kernel(struct copier *copier, uintptr_t address, uint64_t words)
{
	const struct writer *writer = copier->writer;
	uint64_t first = MIN(words, PRELOAD_RING_WORDS - writer->at % PRELOAD_RING_WORDS);
	struct iovec to[] = { { writer_word(writer, writer->at), 8 * first },
			      { writer_word(writer, 0), 8 * (words - first) } };
	struct iovec from = { (void *)address, 8 * words };
	long size = SYSCALL(process_vm_readv, session_tid(), to, 2, &from, 1, 0);

	return size > 0 ? (uint64_t)size / 8 : 0;
}

uint64_t copier_add(struct copier *copier, uintptr_t address, uint64_t words)
{
	if (address % 8 || !writer_has_room(copier->writer, words))
		return 0;
	words = copier->is_stable ? copier_read_directly(copier, address, words)
				  : copier_read_through_kernel(copier, address, words);
	copier->writer->at += words;
	return words;
}
