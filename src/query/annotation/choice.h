// SPDX-License-Identifier: GPL-2.0-or-later
/* From a name as someone typed it to a function of the profile. */
#pragma once

#include "base/buffer.h"
#include "query/query.h"
#include "query/site.h"

/*
 * The name may be whole; or lack its parameters, template arguments or outer namespaces; or be a
 * part of one function's name alone, in any letter case. Of equally good functions it takes the
 * hottest, and describes the others in `others`. The strings last until the profile changes.
 */
bool choose_function(const struct query *query, const char *typed, struct site *chosen,
		     struct buffer *others, struct error *err);
