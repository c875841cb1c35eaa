// SPDX-License-Identifier: GPL-2.0-or-later
/* Can this profile be trusted? An outline of checks, each with what to do about it. */
#pragma once
#include "query/query.h"
#include "query/sheet.h"

/* NULL if cancelled. */
struct sheet *health_sheet(const struct query *query);
