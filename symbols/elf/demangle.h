/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Demangles the names of C++, Rust, D and OCaml. Safe in any thread. */
#pragma once

#include <stdbool.h>

/* Drops "@VERSION" and keeps "@plt". A copy of what is not mangled. The caller frees it. */
char *demangle(const char *name);
/* NULL unless the whole name is a mangled one. The caller frees it. */
char *demangle_or_fail(const char *name);
/* Whether it is a C++ or Rust name that stays mangled. */
bool demangle_fails(const char *name);
