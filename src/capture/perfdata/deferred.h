// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * With `--call-graph fp,defer` a sample has a cookie in place of its user chain, and the chain
 * comes in a record of its own when the thread leaves the kernel. This joins the two, in either
 * order.
 */
#pragma once

#include "base/map.h"
#include "capture/perfdata/header.h"
#include "capture/raw.h"

enum {
	PERFDATA_CHAIN_DEFERRED = 22
};

/* Starts as `{ 0 }`. */
struct perfdata_deferred {
	struct map waiting;	     /* a cookie, to a list of samples in their batches */
	struct map chains[2];	     /* a cookie, to its chain: of this round, and the last */
	struct arena chain_bytes[2]; /* likewise */
	uint64_t missed;	     /* samples that were given up on */
};

void perfdata_deferred_deinit(struct perfdata_deferred *deferred);
/* Looks at the sample that was just made from `record`, and is the last event of the batch. */
void perfdata_deferred_add_sample(struct perfdata_deferred *deferred,
				  const struct perf_event_attr *attr,
				  const struct perfdata_record *record, struct raw_batch *batch);
/* False if the record is malformed. */
bool perfdata_deferred_add_chain(struct perfdata_deferred *deferred,
				 const struct perfdata_record *record);
/* Forgets older chains, and returns the latest time up to which no sample waits. */
uint64_t perfdata_deferred_end_round(struct perfdata_deferred *deferred);
/* Gives up on the samples that this watermark lets out. Their batches may go after it. */
void perfdata_deferred_expire(struct perfdata_deferred *deferred, uint64_t watermark);
