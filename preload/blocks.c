// SPDX-License-Identifier: GPL-2.0-or-later
/* A hash set whose chains only grow: an emptied node is used again within its chain. */
#include "preload/blocks.h"

enum {
	NODES_MAX = 1 << 18,
	OVERFLOWED = UINT8_MAX, /* a count that never changes again */
};

struct node {
	_Atomic(const void *) address;
	uint32_t next;
};

_Atomic uint8_t blocks_counts[1 << BLOCKS_BUCKET_BITS];
static _Atomic uint32_t chains[1 << BLOCKS_BUCKET_BITS];
static struct node nodes[NODES_MAX]; /* 0 ends a chain */
static _Atomic uint64_t node_count;

static void bucket_count(uint32_t bucket, int change)
{
	uint8_t count = blocks_counts[bucket];

	while (count != OVERFLOWED &&
	       !atomic_compare_exchange_weak(&blocks_counts[bucket], &count, count + change))
		;
}

static struct node *bucket_find(uint32_t bucket, const void *address)
{
	for (uint32_t at = chains[bucket]; at; at = nodes[at].next)
		if (nodes[at].address == address)
			return &nodes[at];
	return NULL;
}

void blocks_add(const void *address)
{
	uint32_t bucket = blocks_bucket(address);

	if (bucket_find(bucket, address))
		return;
	bucket_count(bucket, 1);
	for (struct node *empty; (empty = bucket_find(bucket, NULL));)
		if (atomic_compare_exchange_strong(&empty->address, &(const void *){ NULL },
						   address))
			return;

	uint64_t at = ++node_count;

	if (at >= NODES_MAX) {
		blocks_counts[bucket] = OVERFLOWED;
		return;
	}
	nodes[at].address = address;
	nodes[at].next = chains[bucket];
	while (!atomic_compare_exchange_weak(&chains[bucket], &nodes[at].next, (uint32_t)at))
		;
}

bool blocks_remove(const void *address)
{
	uint32_t bucket = blocks_bucket(address);
	struct node *node = address ? bucket_find(bucket, address) : NULL;

	if (!node || !atomic_compare_exchange_strong(&node->address, &address, NULL))
		return false;
	bucket_count(bucket, -1);
	return true;
}

bool blocks_is_unknown(const void *address)
{
	return address && blocks_counts[blocks_bucket(address)] == OVERFLOWED;
}
