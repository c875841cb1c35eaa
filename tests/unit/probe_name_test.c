// SPDX-License-Identifier: GPL-2.0-or-later
/* Function names as people type them after --calls. */
#include "symbols/probe/name.h"

#include "base/buffer.h"
#include "tests/unit/unit.h"

static void assert_items(const char *list, const char *wanted)
{
	struct buffer text = { 0 };

	for (struct probe_name name; probe_name_next(&list, &name); probe_name_deinit(&name))
		buffer_printf(&text, "{%s|%s|%s}", name.module ?: "", name.function,
			      name.file ?: "");
	ck_assert_str_eq(buffer_text(&text), wanted);
	vec_free(&text);
}

TEST(lists_split_only_outside_brackets)
{
	assert_items(" a, b ,,\r\nc\r\n", "{|a|}{|b|}{|c|}");
	assert_items("f(int, char),g<a, b<c, d>>,h", "{|f(int, char)|}{|g<a, b<c, d>>|}{|h|}");
	assert_items("A::operator<,A::operator,,A::operator(),B::operator->,c",
		     "{|A::operator<|}{|A::operator,|}{|A::operator()|}{|B::operator->|}{|c|}");
	assert_items("f<fn(u8) -> u8, u8>,g", "{|f<fn(u8) -> u8, u8>|}{|g|}");
	assert_items("f(int", "{|f(int|}");
	assert_items("f),g", "{|f)|}{|g|}");
}

TEST(a_module_and_a_source_file_may_be_given)
{
	assert_items("libc.so.6:read,a::b,./x/lib.so: a::b",
		     "{libc.so.6|read|}{|a::b|}{./x/lib.so|a::b|}");
	assert_items("server:init [util.c:12],f[abi:cxx11](),A::operator []",
		     "{server|init|util.c}{|f[abi:cxx11]()|}{|A::operator []|}");
}

TEST(names_match_as_people_shorten_them)
{
	static const struct {
		const char *typed, *name;
		enum name_match match;
	} cases[] = {
		{ "handle", "handle", MATCH_EXACT },
		{ "handle", "handle_request", MATCH_NONE },
		{ "handle", "rehandle", MATCH_NONE },
		{ "handle", "handle(int)", MATCH_QUALIFIED },
		{ "::handle", "handle(int)", MATCH_QUALIFIED },
		{ "handle", "(anonymous namespace)::handle(int)", MATCH_QUALIFIED },
		{ "handle", "a::B::handle(int) const", MATCH_UNQUALIFIED },
		{ "handle", "f(handle)", MATCH_NONE },
		{ "handle", "handle::f()", MATCH_NONE },
		{ "handle", "handle()::{lambda()#1}::operator()() const", MATCH_NONE },
		{ "f( int,char const * )", "f(int, char const*)", MATCH_EXACT },
		{ "f(const char *)", "f(char const*)", MATCH_QUALIFIED },
		{ "f(int)", "f(int, int)", MATCH_NONE },
		{ "f(int)", "f(unsigned int)", MATCH_NONE },
		{ "f", "f[abi:cxx11]()", MATCH_QUALIFIED },
		{ "a::f", "std::pair<int, int>* a::f<int>(int)", MATCH_QUALIFIED },
		{ "f<long>", "int f<int>(int)", MATCH_NONE },
		{ "vector::push_back",
		  "std::vector<int, std::allocator<int> >::push_back(int const&)",
		  MATCH_UNQUALIFIED },
		{ "f(std::vector<int>&)", "f(std::vector<int, std::allocator<int> >&)",
		  MATCH_QUALIFIED },
		{ "A::operator<", "A::operator<(A const&)", MATCH_QUALIFIED },
		{ "A::operator<", "A::operator<<(int)", MATCH_NONE },
		{ "A::A", "A::~A()", MATCH_NONE },
		{ "~A", "A::~A()", MATCH_UNQUALIFIED },
		{ "Server::run", "<app::Server as app::Task>::run", MATCH_UNQUALIFIED },
		{ "Task::run", "<app::Server as app::Task>::run", MATCH_UNQUALIFIED },
		{ "Server::new", "<app::Server<T>>::new", MATCH_UNQUALIFIED },
		{ "app::generic", "app::generic::<u8>", MATCH_QUALIFIED },
		{ "app::run", "app::run::{{closure}}", MATCH_NONE },
		{ "main.(*Server).Handle", "main.(*Server).Handle", MATCH_EXACT },
		{ "Server.Handle", "main.(*Server).Handle", MATCH_UNQUALIFIED },
		{ "http.Serve", "net/http.Serve", MATCH_UNQUALIFIED },
		{ "main.run", "main.run.func1", MATCH_NONE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *list = cases[i].typed;
		struct probe_name name;

		ck_assert(probe_name_next(&list, &name));
		ck_assert_msg(probe_name_match(&name, cases[i].name) == cases[i].match, "%s in %s",
			      cases[i].typed, cases[i].name);
		ck_assert(!cases[i].match || probe_name_may_match(&name, cases[i].name));
		probe_name_deinit(&name);
	}
}

static bool is_in(const char *list, const char *path)
{
	CLEANUP(probe_name_deinit) struct probe_name name;

	ck_assert(probe_name_next(&list, &name));
	return probe_name_is_in(&name, path);
}

TEST(a_module_is_named_by_its_stem)
{
	ck_assert(is_in("libc:f", "/lib/libc.so.6") && is_in("libc.so:f", "/lib/libc.so.6"));
	ck_assert(is_in("ssl:f", "/lib/libssl.so.3") && is_in("libc:f", "/lib/libc-2.31.so"));
	ck_assert(!is_in("libc:f", "/lib/libcap.so.2") && !is_in("/a/x:f", "/b/x"));
}

TEST(any_text_can_be_parsed_and_matched)
{
	static const char *const pieces[] = { "a",   "operator", "<",	  ">",	"(", ")",
					      "[",   "]",	 ":",	  "::", ",", " ",
					      ".(*", " as ",	 "const", "->" };
	uint64_t seed = 1;

	for (int round = 0; round < 3000; round++) {
		struct buffer texts[2] = { 0 };

		for (uint64_t count = unit_random(&seed) % 16; count--;)
			buffer_printf(&texts[count % 2], "%s",
				      pieces[unit_random(&seed) % ARRAY_SIZE(pieces)]);

		AUTO_FREE char *typed = mem_strdup(buffer_text(&texts[0]));
		AUTO_FREE char *other = mem_strdup(buffer_text(&texts[1]));
		const char *list = typed;

		for (struct probe_name name; probe_name_next(&list, &name);
		     probe_name_deinit(&name)) {
			ck_assert_int_eq(probe_name_match(&name, name.function), MATCH_EXACT);
			probe_name_match(&name, other);
			probe_name_distance(&name, other);
		}
		vec_free(&texts[0]);
		vec_free(&texts[1]);
	}
}
