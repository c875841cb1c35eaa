/* SPDX-License-Identifier: GPL-2.0-or-later */
/* C++ and Rust names as their authors wrote them. Safe in any thread. */
#pragma once

/* Drops "@VERSION" and keeps "@plt". A copy of what is not mangled. The caller frees it. */
char *demangle(const char *name);
