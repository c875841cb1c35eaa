/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * LLVM's C++ demangler, for the manglings that libiberty does not know, such as C++20's
 * constraints. The library is large and optional, so it is loaded when such a name is first met.
 */
#pragma once

/* NULL if that fails too, or LLVM 18 or later is not installed. The caller frees it. */
char *demangle_with_llvm(const char *name);
