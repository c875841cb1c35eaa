// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/shorten.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/text.h"

enum {
	READABLE_WIDTH = 10 /* the least of a name that is worth keeping its suffix for */
};

/* The start of the character after the first `count`. */
static const char *skip_characters(const char *text, int count)
{
	for (; *text && count > 0; count--)
		for (text++; (*text & 0xc0) == 0x80;)
			text++;
	return text;
}

static bool fits(const char *text, int width)
{
	return !*skip_characters(text, width);
}

static bool is_word(char character)
{
	return isalnum((unsigned char)character) || character == '_' || character & 0x80;
}

/* Whether `at` is in the symbol of an operator, as in "operator<<". */
static bool follows_operator(const char *name, const char *at)
{
	for (int symbols = 0; symbols < 3 && at > name && strchr("<>=-", at[-1]); symbols++)
		at--;
	return at - name >= 8 && !strncmp(at - 8, "operator", 8);
}

/* 1 for a bracket that opens, -1 for one that closes, and otherwise 0. */
static int nesting(const char *name, const char *at)
{
	if ((*at == '<' || *at == '>') &&
	    (follows_operator(name, at) || (at > name && at[-1] == '-')))
		return 0;
	return !!strchr("<({[", *at) - !!strchr(">)}]", *at);
}

/* Whether the bracket belongs to a name before it, unlike "(anonymous namespace)" or "<T as U>". */
static bool opens_arguments(const char *name, const char *at)
{
	if (at == name || nesting(name, at) <= 0)
		return false;
	if (at[-1] == ' ')
		return *at == '<' && follows_operator(name, at - 1);
	return is_word(at[-1]) || strchr(">)]", at[-1]) || follows_operator(name, at) ||
	       (*at == '<' && at[-1] == ':');
}

/* The bracket that closes the one at `at`, or NULL. */
static const char *find_close(const char *name, const char *at)
{
	for (int depth = 0; *at; at++)
		if (!(depth += nesting(name, at)))
			return at;
	return NULL;
}

/* The steps below edit a name in place, and never make it longer. */

static void replace(char *from, const char *to, const char *with)
{
	memmove(mempcpy(from, with, strlen(with)), to, strlen(to) + 1);
}

static void collapse(char *name, char bracket)
{
	for (char *at = name; *at; at++) {
		if (*at != bracket || !opens_arguments(name, at))
			continue;

		const char *close = find_close(name, at);

		if (!close)
			return;
		if (close - at > 4)
			replace(at + 1, close, "…");
	}
}

static void collapse_parameters(char *name)
{
	collapse(name, '(');
}

static void collapse_templates(char *name)
{
	collapse(name, '<');
	collapse(name, '['); /* Go's type arguments, and C++'s ABI tags */
}

/* Where the script follows the name, as in "py::run:/srv/app.py" or "JS:*run /srv/app.js:3:1". */
static char *find_script(char *name)
{
	for (char *at = name; *at; at++) {
		size_t length = *at == ' ' || *at == ':' ? strcspn(at + 1, " /(<") : 0;

		if (at > name && (*at == ' ' || *at == ':') && at[1 + length] == '/' &&
		    (!length || (*at == ' ' && memchr(at, ':', length + 1))))
			return at;
	}
	return NULL;
}

static void drop_script_folders(char *name)
{
	char *script = find_script(name);

	if (script && strrchr(script, '/') - script > 3)
		replace(script + 1, strrchr(script, '/'), "…");
}

static void drop_script(char *name)
{
	char *script = strstr(name, ":…/") ?: strstr(name, " …/") ?: find_script(name);

	if (script)
		*script = '\0';
}

/* All before the last space ahead of the parameters, and what follows the last bracket. */
static void drop_return_type(char *name)
{
	char *start = name, *end = strrchr(name, ')');
	int depth = 0;

	if (end && (text_starts_with(end, ") const") || text_starts_with(end, ") &")) &&
	    !strstr(end, "::"))
		end[1] = '\0';
	for (char *at = name; *at; depth += nesting(name, at), at++) {
		if (depth)
			continue;
		if ((*at == '(' && opens_arguments(name, at)) ||
		    (text_starts_with(at, "operator") && !is_word(at[8]))) {
			replace(name, start, "");
			return;
		}
		if (*at == ' ')
			start = at + 1;
	}
}

/* Rust's "<alloc::vec::Vec<T> as core::ops::Drop>::drop" becomes "<Vec<T> as Drop>::drop". */
static void drop_trait_paths(char *name)
{
	const char *close = *name == '<' ? find_close(name, name) : NULL;
	char *word = name, *out = name;

	for (const char *at = name; close && at < close;) {
		if (text_starts_with(at, "::") && out > word) {
			out = word;
			at += 2;
		} else if (!is_word(*out++ = *at++)) {
			word = out;
		}
	}
	if (close)
		replace(out, close, "");
}

/* A dot parts a Java or Go name, but not "main.c", "libc.so.6" or gcc's "run.constprop.0". */
static bool is_namespace_dot(const char *at)
{
	static const char *const clones[] = { ".constprop", ".lto_priv", ".localalias" };
	size_t length = strspn(at + 1, "abcdefghijklmnopqrstuvwxyz");
	char next = at[1 + length];

	for (size_t i = 0; i < ARRAY_SIZE(clones); i++)
		if (text_starts_with(at, clones[i]))
			return false;
	return length > 4 || isupper((unsigned char)next) || next == '(' || next == '_';
}

/* What follows the first namespace or folder, or NULL. A lambda keeps the function around it. */
static const char *next_part(const char *name)
{
	int depth = 0;

	for (const char *at = name; *at; depth += nesting(name, at), at++) {
		size_t separator = text_starts_with(at, "::")
					   ? 2
					   : *at == '/' || (*at == '.' && is_namespace_dot(at));
		const char *rest = at + separator;

		if (depth > 0 || !separator || !*rest)
			continue;
		if (*rest == '{' || text_starts_with(rest, "operator()") ||
		    text_starts_with(rest, "<…>"))
			return NULL;
		return rest;
	}
	return NULL;
}

static char *drop_namespaces(const char *name, int width)
{
	const char *tail = name;

	while (!fits(tail, width - (tail > name)) && next_part(tail))
		tail = next_part(tail);
	if (fits(tail, width))
		return mem_printf("%s%s", tail > name && fits(tail, width - 1) ? "…" : "", tail);
	return mem_printf("%.*s%s", (int)(skip_characters(tail, width - 1) - tail), tail,
			  width > 0 ? "…" : "");
}

/* The space before a closing " [other.c]", or the name's end. */
static const char *find_suffix(const char *name)
{
	const char *open = strrchr(name, '[');

	if (open && open > name && open[-1] == ' ' && text_ends_with(name, "]") && open[1] != ']')
		return open - 1;
	return name + strlen(name);
}

char *name_shorten(const char *name, int width)
{
	static void (*const steps[])(char *name) = {
		drop_script_folders, collapse_parameters, collapse_templates,
		drop_return_type,    drop_script,	  drop_trait_paths,
	};

	if (fits(name, width))
		return mem_strdup(name);

	const char *suffix = find_suffix(name);
	AUTO_FREE char *text = mem_strndup(name, suffix - name);

	if (width - (int)strlen(suffix) < MIN((int)strlen(text), READABLE_WIDTH))
		suffix = "";
	width -= (int)strlen(suffix);
	for (size_t i = 0; i < ARRAY_SIZE(steps) && !fits(text, width); i++)
		steps[i](text);

	AUTO_FREE char *fitted = drop_namespaces(text, width);

	return mem_printf("%s%s", fitted, suffix);
}
