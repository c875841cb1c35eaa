// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#undef ARRAY_SIZE /* libiberty has one too */

#include "base/buffer.h"
#include "symbols/types.h"

/* Without its limit on recursion, the C++ demangler takes stack in proportion to the name. */
#define MANGLED_MAX (8 * KIB)

struct demangling {
	struct buffer text;
	jmp_buf too_long;
};

/* Back references let a short name stand for a text that would fill the memory. */
static void demangle_add(const char *piece, size_t size, void *context)
{
	struct demangling *state = context;

	if (state->text.count + size > NAME_MAX_BYTES - strlen("@plt"))
		longjmp(state->too_long, 1);
	buffer_add(&state->text, piece, size);
}

static bool demangle_into(struct demangling *state, const char *name)
{
	if (name[0] != '_' || strlen(name) > MANGLED_MAX)
		return false;
	if (setjmp(state->too_long))
		return false;
	/* Rust's older mangling is valid C++ too, so Rust goes first. */
	if (rust_demangle_callback(name, DMGL_PARAMS, demangle_add, state))
		return true;
	state->text.count = 0;
	return name[1] == 'Z' &&
	       cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
					  demangle_add, state);
}

char *demangle(const char *name)
{
	const char *at = *name ? strchrnul(name + 1, '@') : name;
	const char *last = strrchr(at, '@');
	AUTO_FREE char *bare = mem_strndup(name, MIN((size_t)(at - name), NAME_MAX_BYTES - 4));
	struct demangling state = { 0 };

	if (!demangle_into(&state, bare)) {
		state.text.count = 0;
		buffer_add(&state.text, bare, strlen(bare));
	}
	if (last && !strcmp(last, "@plt"))
		buffer_add(&state.text, last, strlen(last));
	return buffer_text(&state.text);
}
