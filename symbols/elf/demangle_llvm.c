// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/demangle_llvm.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"

#define ITANIUM_DEMANGLE "_ZN4llvm15itaniumDemangleESt17basic_string_viewIcSt11char_traitsIcEEb"
/* LLVM limits neither its recursion nor its output. */
#define NAME_SIZE_MAX (4 * KIB)
#define WORST_OUTPUT_MAX (256 * MIB)
/* The most that one back reference can multiply the output by, on average: the cube root of 3. */
#define GROWTH 1.443

enum {
	OLDEST_LLVM = 18,
	NEWEST_LLVM = 40
};

/* libstdc++'s std::string_view. */
struct string_view {
	size_t size;
	const char *text;
};

static char *(*itanium_demangle)(struct string_view name, bool with_parameters);

static void load_llvm(void)
{
	char file[32];

	for (int version = NEWEST_LLVM; version >= OLDEST_LLVM && !itanium_demangle; version--) {
		snprintf(file, sizeof(file), "libLLVM.so.%d.1", version);

		void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);

		if (library)
			itanium_demangle = dlsym(library, ITANIUM_DEMANGLE);
	}
}

/* S_, S1A_, T_, T0_ and TL0__ repeat an earlier part, and Dp and sp expand a pack. */
static bool may_explode(const char *name)
{
	double size = (double)strlen(name);

	for (const char *at = name; *at; at++) {
		if ((*at == 'S' || *at == 'T') &&
		    at[1 + strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '_')
			size *= GROWTH;
		else if ((*at == 'D' || *at == 's') && at[1] == 'p')
			size *= 4;
	}
	return size > WORST_OUTPUT_MAX;
}

char *demangle_with_llvm(const char *name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (strlen(name) > NAME_SIZE_MAX || may_explode(name))
		return NULL;
	pthread_once(&once, load_llvm);
	return itanium_demangle ? itanium_demangle((struct string_view){ strlen(name), name }, true)
				: NULL;
}
