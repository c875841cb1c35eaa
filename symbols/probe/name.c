// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/probe/name.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/text.h"

static bool is_word(char character)
{
	return isalnum((unsigned char)character) || character == '_' || character == '$' ||
	       character & 0x80;
}

/* The length of "operator<<" and the like at `at`, or 0. */
static size_t operator_length(const char *at)
{
	size_t length = strlen("operator");

	if (!text_starts_with(at, "operator") || is_word(at[length]))
		return 0;
	length += strspn(at + length, " ");
	if (text_starts_with(at + length, "()") || text_starts_with(at + length, "[]"))
		return length + 2;
	return length + (at[length] == ',' ? 1 : strspn(at + length, "<>=!+-*/%&|^~"));
}

/* Past one word, operator, arrow or character. */
static const char *skip_token(const char *at)
{
	size_t length = operator_length(at);

	if (length)
		return at + length;
	if (!is_word(*at))
		return at + (text_starts_with(at, "->") || text_starts_with(at, "::") ? 2 : 1);
	while (is_word(*at))
		at++;
	return at;
}

/* Past one token, or a whole pair of brackets. */
static const char *skip_item(const char *at)
{
	int depth = 0;

	do {
		depth += !!strchr("<({[", *at) - !!strchr(">)}]", *at);
		at = skip_token(at);
	} while (depth > 0 && *at);
	return at;
}

/* The last identifier outside all brackets. */
static char *last_word(const char *name)
{
	const char *word = name, *end = name;

	for (const char *at = name; *at; at = skip_item(at)) {
		if (!is_word(*at) || (at - name >= 1 && at[-1] == ')') ||
		    (at - name >= 2 && !strncmp(at - 2, ") ", 2)))
			continue;
		word = at;
		end = skip_token(at);
	}
	return mem_strndup(word, (size_t)(end - word));
}

static char *trimmed_copy(const char *from, const char *to)
{
	AUTO_FREE char *copy = mem_strndup(from, (size_t)(to - from));

	return mem_strdup(text_trim(copy));
}

static void probe_name_init(struct probe_name *name, char *typed)
{
	const char *start = typed, *end = typed + strlen(typed), *bracket = strrchr(typed, '[');

	*name = (struct probe_name){ .typed = typed };
	for (const char *at = typed; *at && !name->module; at = skip_item(at)) {
		if (*at == ':' && at[1] != ':') {
			name->module = trimmed_copy(typed, at);
			start = at + 1;
		}
	}
	if (bracket && bracket > start && bracket[-1] == ' ' && end[-1] == ']' &&
	    bracket[1] != ']') {
		name->file = mem_strndup(bracket + 1, strcspn(bracket + 1, ":, ]"));
		end = bracket;
	}
	name->function = trimmed_copy(start, end);
	name->word = last_word(name->function);
}

bool probe_name_next(const char **list, struct probe_name *name)
{
	const char *start = *list + strspn(*list, ", \t\r\n"), *end = start;

	while (*end && *end != ',' && *end != '\n')
		end = skip_item(end);
	*list = end;
	if (end > start)
		probe_name_init(name, trimmed_copy(start, end));
	return end > start;
}

void probe_name_deinit(struct probe_name *name)
{
	free(name->typed);
	free(name->module);
	free(name->function);
	free(name->file);
	free(name->word);
}

bool probe_name_may_match(const struct probe_name *name, const char *symbol)
{
	return strstr(symbol, name->word) ||
	       (text_starts_with(symbol, "_Z") && strstr(name->function, "operator"));
}

/* Without the spaces that part no two words. `loosely`: also without what people leave out. */
static char *normalize(const char *name, bool loosely)
{
	static const char *const replacements[][2] = {
		{ "const", "" },
		{ "__cxx11::", "" },
		{ "__1::", "" },
		{ "basic_string<char, std::char_traits<char>, std::allocator<char> >", "string" },
		{ "basic_string_view<char, std::char_traits<char> >", "string_view" },
		{ "(anonymous namespace)::", "" },
	};
	struct buffer text = { 0 };
	bool had_space = false;

	for (const char *at = name, *end; *at; at = end) {
		const char *token = at;
		size_t length = (size_t)((end = skip_token(at)) - at);

		for (size_t i = 0; loosely && i < ARRAY_SIZE(replacements); i++) {
			size_t old = strlen(replacements[i][0]);

			if (old >= length && text_starts_with(at, replacements[i][0])) {
				end = at + old;
				token = replacements[i][1];
				length = strlen(token);
				break;
			}
		}
		had_space |= *at == ' ';
		if (!length || *at == ' ')
			continue;
		if (had_space && text.count && is_word(*token) && is_word(text.at[text.count - 1]))
			buffer_add(&text, " ", 1);
		buffer_add(&text, token, length);
		had_space = false;
	}
	return buffer_text(&text);
}

/* Whether `name` starts with `typed` and ends there, but for arguments that were left out. */
static bool match_from(const char *typed, const char *name)
{
	while (*name) {
		size_t length = (size_t)(skip_token(name) - name);

		if (text_starts_with(name, "::<") && !text_starts_with(typed, "::<")) {
			name += 2;
		} else if (*typed && skip_token(typed) == typed + length &&
			   !strncmp(typed, name, length)) {
			typed += length;
			name += length;
		} else if (*name == '<' || *name == '[' || (!*typed && strchr("(&", *name))) {
			name = skip_item(name);
		} else if (*name == ',' && *typed == '>') {
			/* Default template arguments. */
			while (*name && *name != '>')
				name = skip_item(name);
		} else {
			return false;
		}
	}
	return !*typed;
}

static enum name_match match_anywhere(const char *typed, const char *name)
{
	enum name_match match = MATCH_QUALIFIED;

	for (const char *at = name; *at; at = skip_item(at)) {
		if (match_from(typed, at))
			return match;
		/* What comes before a space is a return type. */
		if (strchr(":./", *at))
			match = MATCH_UNQUALIFIED;
		else if (strchr(" *&", *at))
			match = MATCH_QUALIFIED;
	}
	return MATCH_NONE;
}

/* Rust's "<Type as Trait>::f" is typed as Type::f or Trait::f, and Go's "p.(*T).f" as p.T.f. */
static bool match_method(const char *typed, const char *name)
{
	const char *receiver = strstr(name, ".(*");

	if (receiver && strchr(receiver, ')')) {
		const char *close = strchr(receiver, ')');
		AUTO_FREE char *plain =
			mem_printf("%.*s.%.*s%s", (int)(receiver - name), name,
				   (int)(close - receiver - 3), receiver + 3, close + 1);

		return match_anywhere(typed, plain);
	}
	if (*name != '<')
		return false;

	const char *rest = skip_item(name), *part = name + 1;

	for (const char *at = part; at < rest; at = skip_item(at)) {
		if (at < rest - 1 && (!text_starts_with(at, "as ") || at == part))
			continue;

		AUTO_FREE char *plain =
			mem_printf("%.*s%s", (int)(at - part - (at[-1] == ' ')), part, rest);

		if (match_anywhere(typed, plain))
			return true;
		part = at + strlen("as ");
	}
	return false;
}

enum name_match probe_name_match(const struct probe_name *name, const char *demangled)
{
	AUTO_FREE char *typed = normalize(name->function, false);
	AUTO_FREE char *whole = normalize(demangled, false);
	AUTO_FREE char *loosely_typed = normalize(name->function, true);
	AUTO_FREE char *loose = normalize(demangled, true);
	const char *wanted = loosely_typed + 2 * text_starts_with(loosely_typed, "::");

	if (!strcmp(typed, whole))
		return MATCH_EXACT;
	if (!*wanted)
		return MATCH_NONE;
	return match_anywhere(wanted, loose)
		       ?: match_method(wanted, loose) ? MATCH_UNQUALIFIED
						      : MATCH_NONE;
}

bool probe_name_is_in(const struct probe_name *name, const char *path)
{
	if (!name->module || !strcmp(name->module, path))
		return true;
	if (strchr(name->module, '/')) {
		AUTO_FREE char *real = realpath(name->module, NULL);

		return real && !strcmp(real, path);
	}

	const char *base = basename(path);
	size_t length = strlen(name->module);

	if (!text_starts_with(base, name->module) && text_starts_with(base, "lib"))
		base += 3;
	return text_starts_with(base, name->module) &&
	       (!base[length] || base[length] == '.' ||
		(base[length] == '-' && isdigit((unsigned char)base[length + 1])));
}

size_t probe_name_distance(const struct probe_name *name, const char *demangled)
{
	AUTO_FREE char *word = last_word(demangled);
	size_t wanted = strlen(name->word), length = strlen(word),
	       most = MAX(wanted / 3, wanted > 4 ? 2 : 1);

	if (length + most >= wanted && length <= wanted + most) {
		size_t distance = text_distance(name->word, word);

		if (distance <= most)
			return distance;
	}
	return wanted >= 3 && strcasestr(word, name->word) ? most + length - wanted : SIZE_MAX;
}
