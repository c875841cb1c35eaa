// SPDX-License-Identifier: GPL-2.0-or-later
/* The Health view: checks of a profile's accuracy, each with how to fix its problem. */
#pragma once
#include "query/query.h"
#include "query/sheet.h"

/* NULL if cancelled. */
struct sheet *health_sheet(const struct query *query);
