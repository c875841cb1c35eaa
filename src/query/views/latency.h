/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The views of single waits and timed calls. Each gives NULL if it is cancelled. */
#pragma once

#include "query/calls.h"

/*
 * Waits and calls, the longest first; only one of the two if the filter's event is that. A row
 * narrows to its thread.
 */
struct sheet *longest_sheet(const struct query *query);

/* A row for each timed function, whose id is its site's. Histograms follow as notes. */
struct sheet *calls_sheet(const struct query *query);
/* The same rows, without the histograms. */
struct sheet *call_table_sheet(const struct call_table *table, const struct query *query);

/* An outline of what ended the selected waits: each waker, and its callers under it. */
struct sheet *wakers_sheet(const struct query *query);
/* The same for the waits that are the self time of the function with this site_function_id(). */
struct sheet *wakers_sheet_of(const struct query *query, uint64_t function_id);
