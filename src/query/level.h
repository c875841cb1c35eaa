/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A level over time, such as the bytes that are allocated and not yet freed. These follow the
 * query's event and terms, and are false if cancelled. A scan gives the level at one moment.
 */
#pragma once

#include "query/query.h"

/* The first time at which it was highest, whatever the window. A window that ends at `*time + 1`
 * shows that moment. */
bool level_peak(const struct query *query, uint64_t *time, uint64_t *level);
/* The highest level in each of `count` equal parts of `span`, whatever the window. */
bool level_series(const struct query *query, struct window span, uint64_t *levels, size_t count);
