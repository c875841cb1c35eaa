// SPDX-License-Identifier: GPL-2.0-or-later
/* The views that join samples with periodic readings. Each gives NULL if it is cancelled. */
#pragma once

#include "query/query.h"
#include "query/sheet.h"

/* Processes open into threads. query->by may put them under a comm or cgroup, or list threads. */
struct sheet *processes_sheet(const struct query *query);
/* Each process under its parent. */
struct sheet *process_tree_sheet(const struct query *query);
/* A row for each reading of memory, oldest first. */
struct sheet *memory_sheet(const struct query *query);
struct sheet *cpus_sheet(const struct query *query);
struct sheet *vms_sheet(const struct query *query);
/* query->by may split the counts by CPU, process, cgroup or VM. */
struct sheet *counters_sheet(const struct query *query);
