/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One CPU's ring of records, with one writer. User space can write only the reader's page, and
 * the one value there is checked at each use.
 */
#ifndef SAMPLETOP_RING_H
#define SAMPLETOP_RING_H

#include <linux/kref.h>
#include <linux/sizes.h>

#include "abi.h"

#define ST_RING_MIN_BYTES SZ_64K
#define ST_RING_MAX_BYTES SZ_64M

/* Who is charged for rings: the opener, whoever later holds the descriptor. */
struct st_payer {
	struct mem_cgroup *memcg;
	struct user_struct *user; /* NULL with CAP_IPC_LOCK */
	unsigned long max_pages;  /* of that user's locked memory */
};

void st_payer_init(struct st_payer *payer);
void st_payer_deinit(struct st_payer *payer);

struct st_ring {
	u64 head; /* the copy that counts; the writer's page only shows it */
	u32 size;
	u32 watermark;
	struct sampletop_ring_reader *reader;
	struct sampletop_ring_writer *writer;
	u8 *data; /* mapped twice in a row */

	struct kref references; /* the context's and the descriptor's */
	struct user_struct *user;
	struct page **pages; /* in the order of the mapping */
};

/* Fails with EINVAL, ENOMEM, EDQUOT past the payer's limit, or ENOSPC past the module's. */
struct st_ring *st_ring_create(const struct st_payer *payer, const struct sampletop_ring *request);
void st_ring_put(struct st_ring *ring);

/* Warns if a ring was never freed. */
void st_rings_module_exit(void);

/* Returns a new descriptor that maps the ring and keeps it alive. */
int st_ring_open(struct st_ring *ring);

/* More than ring->size if the reader's position is nonsense. */
static inline u64 st_ring_unread(const struct st_ring *ring)
{
	return READ_ONCE(ring->head) - smp_load_acquire(&ring->reader->tail);
}

/* Where the next record goes. All the free bytes follow it without a break. */
static inline void *st_ring_next(const struct st_ring *ring)
{
	return ring->data + (ring->head & (ring->size - 1));
}

static inline void st_ring_commit(struct st_ring *ring, u32 size)
{
	WRITE_ONCE(ring->head, ring->head + size);
	smp_store_release(&ring->writer->head, ring->head);
}

#endif
