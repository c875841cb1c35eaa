/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Refuses regular expressions that regcomp() would take gigabytes or minutes to compile. */
#pragma once

#include "base/error.h"

/* For an extended expression, which need not be valid. A usage error that names `flag`. */
bool expression_check_size(const char *flag, const char *text, struct error *err);
