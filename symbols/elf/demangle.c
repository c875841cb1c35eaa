// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#undef ARRAY_SIZE /* libiberty has one too */

#include "base/buffer.h"
#include "base/text.h"
#include "symbols/elf/demangle_llvm.h"
#include "symbols/types.h"

/* Without its limit on recursion, the C++ demangler takes stack in proportion to the name. */
#define MANGLED_MAX (8 * KIB)
/* The D demangler cannot be stopped, and each back reference may multiply its output. */
#define D_REFERENCES_MAX 24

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

/* Takes over `text`, which may be NULL. */
static bool demangle_take(struct demangling *state, char *text)
{
	bool fits = text && strlen(text) <= NAME_MAX_BYTES - strlen("@plt");

	state->text.count = 0;
	if (fits)
		buffer_add(&state->text, text, strlen(text));
	free(text);
	return fits;
}

static char *demangle_d(const char *name)
{
	size_t references = 0;

	for (const char *at = name; (at = strchr(at, 'Q')); at++)
		references++;
	return references <= D_REFERENCES_MAX ? dlang_demangle(name, DMGL_PARAMS) : NULL;
}

/* "camlStdlib__List__map_123", or with "." or "$" between the last two, is "Stdlib.List.map". */
static bool demangle_ocaml(struct demangling *state, const char *name)
{
	const char *end = strrchr(name, '_');

	if (!text_starts_with(name, "caml") || !isupper((unsigned char)name[4]) ||
	    !(strstr(name, "__") || strpbrk(name, ".$")))
		return false;
	/* Only the number tells a module's anonymous functions apart. */
	if (!end || !isdigit((unsigned char)end[1]) || end[1 + strspn(end + 1, "0123456789")] ||
	    (!strncmp(end - 3, "fun", 3) && strchr("_.$", end[-4])))
		end = name + strlen(name);
	for (const char *at = name + 4; at < end; at++) {
		char c = *at;

		if (c == '$' && isdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
			c = (char)strtoul((char[]){ at[1], at[2], '\0' }, NULL, 16);
			at += 2;
		} else if (c == '$' || (c == '_' && at[1] == '_')) {
			at += c == '_';
			c = '.';
		}
		buffer_add(&state->text, &c, 1);
	}
	return true;
}

static bool demangle_into(struct demangling *state, const char *name)
{
	if (strlen(name) > MANGLED_MAX)
		return false;
	if (name[0] != '_')
		return demangle_ocaml(state, name);
	if (name[1] == 'D')
		return demangle_take(state, demangle_d(name));
	if (setjmp(state->too_long))
		return false;
	/* Rust's older mangling is valid C++ too, so Rust goes first. */
	if (rust_demangle_callback(name, DMGL_PARAMS, demangle_add, state))
		return true;
	state->text.count = 0;
	/* _ZGV and a lowercase letter is a vector version of a C function. */
	if (name[1] != 'Z' || (text_starts_with(name, "_ZGV") && islower((unsigned char)name[4])))
		return false;
	return cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
					  demangle_add, state) ||
	       demangle_take(state, demangle_with_llvm(name));
}

char *demangle_or_fail(const char *name)
{
	struct demangling state = { 0 };

	if (demangle_into(&state, name))
		return buffer_text(&state.text);
	vec_free(&state.text);
	return NULL;
}

bool demangle_fails(const char *name)
{
	if ((!text_starts_with(name, "_Z") && !text_starts_with(name, "_R")) || strchr(name, '@'))
		return false;

	AUTO_FREE char *text = demangle_or_fail(name);

	return !text;
}

char *demangle(const char *name)
{
	const char *at = *name ? strchrnul(name + 1, '@') : name;
	const char *last = strrchr(at, '@');
	AUTO_FREE char *bare = mem_strndup(name, MIN((size_t)(at - name), NAME_MAX_BYTES - 4));
	AUTO_FREE char *text = demangle_or_fail(bare);

	return mem_printf("%s%s", text ?: bare, last && !strcmp(last, "@plt") ? last : "");
}
