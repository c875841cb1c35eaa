// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a Method: its class, name, source file and lines, and what its bytecodes invoke. */
#include "base/clock.h"
#include "symbols/runtime/jvm/jvm.h"

enum {
	SYMBOL_MAX = 1024, /* longer names are cut */
	LINES_MAX = 256 * 1024,
	LINE_ESCAPE = 0xff,

	INVOKES_ANY = 1,
	INVOKES_NOTHING,

	INVOKEVIRTUAL = 182,
	INVOKEINTERFACE = 185,
	INVOKEDYNAMIC = 186,
	BREAKPOINT = 202, /* from here on, the JVM's own replacements for other bytecodes */
};

uint32_t jvm_read_compressed(const struct jvm *jvm, struct cursor *cursor)
{
	/* Later versions add 1 to each byte, so that none is 0. */
	uint32_t excess = jvm->vm.version >= 21, value = 0;

	for (unsigned shift = 0; shift <= 24; shift += 6) {
		uint32_t byte = cursor_u8(cursor);

		value += (byte - excess) << shift;
		if (byte < 192)
			break;
	}
	return value;
}

static int64_t read_signed(const struct jvm *jvm, struct cursor *cursor)
{
	uint32_t value = jvm_read_compressed(jvm, cursor);

	return (int64_t)(value >> 1) ^ -(int64_t)(value & 1);
}

struct runtime_place jvm_method_place(const struct jvm *jvm, const struct jvm_method *method,
				      int64_t bci)
{
	struct cursor table = cursor_over(method->lines, method->lines_size);
	struct runtime_place place = method->place;
	int64_t at = 0, line = 0, best = -1;

	/* Each entry is a difference from the last, and they need not be in order. */
	for (uint8_t byte; (byte = cursor_u8(&table));) {
		at += byte == LINE_ESCAPE ? read_signed(jvm, &table) : byte >> 3;
		line += byte == LINE_ESCAPE ? read_signed(jvm, &table) : byte & 7;
		if (at <= MAX(bci, 0) && at > best) {
			best = at;
			place.line = (uint16_t)line;
		}
	}
	return place;
}

static uint16_t read_u16(const struct jvm *jvm, uint64_t address)
{
	uint16_t value = 0;

	memory_read(jvm->memory, address, &value, sizeof(value));
	return value;
}

static uint64_t pool_entry(const struct jvm *jvm, uint64_t pool, uint64_t index)
{
	return index ? memory_u64(jvm->memory, pool + jvm->vm.pool_sizeof + 8 * index) : 0;
}

/* The JVM stores a character past U+FFFF as two surrogates of three bytes each. */
static void join_surrogates(char *text)
{
	for (uint8_t *at = (uint8_t *)text; (at = (uint8_t *)strchr((char *)at, 0xed)); at++) {
		if (strnlen((char *)at, 6) < 6 || (at[1] & 0xf0) != 0xa0 || at[3] != 0xed ||
		    (at[4] & 0xf0) != 0xb0)
			continue;

		unsigned code = 0x10000 + ((at[1] & 0xfu) << 16 | (at[2] & 0x3fu) << 10 |
					   (at[4] & 0xfu) << 6 | (at[5] & 0x3fu));

		at[0] = (uint8_t)(0xf0 | code >> 18);
		for (int i = 1; i < 4; i++)
			at[i] = 0x80 | (code >> (18 - 6 * i) & 0x3f);
		memmove(at + 4, at + 6, strlen((char *)at + 6) + 1);
	}
}

static bool read_symbol(const struct jvm *jvm, uint64_t symbol, char text[SYMBOL_MAX])
{
	size_t length = symbol ? read_u16(jvm, symbol + jvm->vm.symbol_length) : 0;

	length = MIN(length, SYMBOL_MAX - 1);
	text[length] = '\0';
	if (!length || !memory_read(jvm->memory, symbol + jvm->vm.symbol_text, text, length) ||
	    strlen(text) != length)
		return false;
	join_surrogates(text);
	return true;
}

/* What is read of a method each time, to tell whether it is still the same. */
struct method_header {
	struct jvm_method method;
	uint64_t holder, source_index, end;
	bool has_lines;
	char class_name[SYMBOL_MAX];
};

static bool read_header(const struct jvm *jvm, uint64_t address, struct method_header *header)
{
	const struct vmstructs *vm = &jvm->vm;
	struct jvm_method *method = &header->method;
	uint64_t constant = memory_u64(jvm->memory, address + vm->method_const);
	uint8_t bytes[JVM_HEADER_MAX];
	struct cursor fields = cursor_over(bytes, MIN(vm->const_sizeof, sizeof(bytes)));

	if (address % 8 || !constant || !memory_read(jvm->memory, constant, bytes, fields.left))
		return false;
	*method = (struct jvm_method){ .pool = jvm_field(fields, vm->const_pool, 8),
				       .code = constant + vm->const_sizeof,
				       .code_size = jvm_field(fields, vm->const_code_size, 2) };
	method->name_symbol = pool_entry(jvm, method->pool, jvm_field(fields, vm->const_name, 2));
	header->end = constant + 8 * jvm_field(fields, vm->const_words, 4);
	header->has_lines = jvm_field(fields, vm->const_flags ?: vm->const_misc_flags, 2) &
			    (vm->const_has_lines ?: vm->const_misc_has_lines);

	fields.left = MIN(vm->pool_sizeof, sizeof(bytes));
	if (!memory_read(jvm->memory, method->pool, bytes, fields.left))
		return false;
	method->pool_cache = jvm_field(fields, vm->pool_cache, 8);
	header->holder = jvm_field(fields, vm->pool_holder, 8);
	header->source_index = jvm_field(fields, vm->pool_source_file, 2);
	if (!read_symbol(jvm, memory_u64(jvm->memory, header->holder + vm->class_name),
			 header->class_name))
		return false;
	method->identity = map_mix(map_mix(method->code, method->code_size),
				   map_mix(method->name_symbol, method->pool_cache));
	for (const char *at = header->class_name; *at; at++)
		method->identity = map_mix(method->identity, (uint8_t)*at);
	return true;
}

static bool is_in_jdk(const char *class_name)
{
	static const char *const packages[] = { "java/", "javax/", "jdk/", "sun/", "com/sun/" };

	for (size_t i = 0; i < ARRAY_SIZE(packages); i++)
		if (!strncmp(class_name, packages[i], strlen(packages[i])))
			return true;
	return false;
}

/* A class knows only its file's name. By convention the folder is its package. */
static const char *read_source_file(struct jvm *jvm, const struct method_header *header)
{
	uint64_t index = jvm->vm.class_source_file
				 ? read_u16(jvm, header->holder + jvm->vm.class_source_file)
				 : header->source_index;
	const char *slash = strrchr(header->class_name, '/');
	char name[SYMBOL_MAX];

	if (!read_symbol(jvm, pool_entry(jvm, header->method.pool, index), name))
		return NULL;

	AUTO_FREE char *path =
		mem_printf("%.*s%s", slash ? (int)(slash + 1 - header->class_name) : 0,
			   header->class_name, name);

	return arena_strdup(&jvm->arena, path);
}

static struct jvm_method *read_method(struct jvm *jvm, const struct method_header *header)
{
	struct jvm_method method = header->method;
	uint64_t lines = method.code + method.code_size;
	char name[SYMBOL_MAX];

	if (!read_symbol(jvm, method.name_symbol, name))
		return NULL;

	/* The name of a hidden class, such as a lambda's, ends in an address that varies by run. */
	const char *suffix = strstr(header->class_name, "+0x");
	AUTO_FREE char *function =
		mem_printf("%.*s.%s", suffix ? (int)(suffix - header->class_name) : SYMBOL_MAX,
			   header->class_name, name);

	for (char *slash = function; (slash = strchr(slash, '/'));)
		*slash = '.';
	method.place.function = arena_strdup(&jvm->arena, function);
	method.place.file = read_source_file(jvm, header);
	method.place.flags = is_in_jdk(header->class_name) ? FUNCTION_LIBRARY : 0;
	if (header->has_lines && header->end - lines <= LINES_MAX) {
		uint8_t *table = arena_alloc(&jvm->arena, header->end - lines);

		method.lines = table;
		method.lines_size = header->end - lines;
		if (!memory_read(jvm->memory, lines, table, method.lines_size))
			return NULL;
	}
	method.place.first_line = jvm_method_place(jvm, &method, 0).line;
	return arena_copy(&jvm->arena, &method, sizeof(method));
}

const struct jvm_method *jvm_method_since(struct jvm *jvm, uint64_t address, uint64_t since)
{
	struct jvm_method *known = map_get_pointer(&jvm->methods, address), *method;
	struct method_header header;

	if (known && known->lifetime.last_seen >= since)
		return known;

	uint64_t now = clock_now();

	if (!read_header(jvm, address, &header))
		return memory_u32(jvm->memory, jvm->vm.major_version) ? NULL : known;
	if (known && known->identity == header.method.identity) {
		known->lifetime.last_seen = now;
		return known;
	}
	method = read_method(jvm, &header);
	if (method) {
		method->lifetime = (struct jvm_lifetime){ now, now };
		method->previous = known;
		method->is_ambiguous =
			known && (known->is_ambiguous ||
				  (known->name_symbol == method->name_symbol &&
				   strcmp(known->place.function, method->place.function) != 0));
		map_put_pointer(&jvm->methods, address, method);
	}
	return method;
}

const struct jvm_method *jvm_method_at(struct jvm *jvm, uint64_t address, uint64_t time)
{
	const struct jvm_method *method = jvm_method_since(jvm, address, time);

	if (method && method->is_ambiguous)
		return NULL;
	while (method && method->previous && time < method->lifetime.first_seen) {
		method = method->previous;
		if (time > method->lifetime.last_seen)
			return NULL;
	}
	return method;
}

/* Linking replaces an invoke's operand with an index in the constant pool's cache. */
static uint64_t invoked_name(const struct jvm *jvm, const struct jvm_method *method, uint64_t index)
{
	const struct vmstructs *vm = &jvm->vm;
	uint64_t entry = vm->cache_methods
				 ? memory_u64(jvm->memory, method->pool_cache + vm->cache_methods) +
					   vm->resolved_data + index * vm->resolved_sizeof +
					   vm->resolved_index
				 : method->pool_cache + vm->cache_sizeof +
					   index * vm->cache_entry_sizeof + vm->cache_entry_index;
	uint64_t reference = pool_entry(jvm, method->pool, read_u16(jvm, entry));
	uint64_t name_and_type = pool_entry(jvm, method->pool, (uint16_t)(reference >> 16));

	return pool_entry(jvm, method->pool, (uint16_t)name_and_type);
}

/* The Symbol that names what a bytecode invokes, INVOKES_ANY or INVOKES_NOTHING; 0 if unread. */
static uint64_t read_call_site(const struct jvm *jvm, const struct jvm_method *method, uint64_t bci)
{
	uint8_t code[3];
	char name[SYMBOL_MAX];

	if (bci >= method->code_size ||
	    !memory_read(jvm->memory, method->code + bci, code, sizeof(code)))
		return 0;
	if (code[0] == INVOKEDYNAMIC || code[0] >= BREAKPOINT)
		return INVOKES_ANY;
	if (code[0] < INVOKEVIRTUAL || code[0] > INVOKEINTERFACE)
		return INVOKES_NOTHING;

	uint64_t symbol = invoked_name(jvm, method, code[1] | (uint64_t)code[2] << 8);

	if (!read_symbol(jvm, symbol, name))
		return 0;
	/* These methods of MethodHandle jump to any other. */
	return !strncmp(name, "linkTo", 6) || !strcmp(name, "invokeBasic") ? INVOKES_ANY : symbol;
}

enum jvm_evidence jvm_method_invokes(struct jvm *jvm, const struct jvm_method *caller, int64_t bci,
				     const struct jvm_method *callee)
{
	uint64_t key = map_mix((uintptr_t)caller, (uint64_t)bci);
	uint64_t symbol = map_get(&jvm->call_sites, key);

	/* Equal names are one Symbol. Only what agrees is kept, as the rest may be stale. */
	if (symbol != callee->name_symbol && symbol != INVOKES_ANY) {
		symbol = read_call_site(jvm, caller, (uint64_t)bci) ?: symbol;
		if (symbol == callee->name_symbol || symbol == INVOKES_ANY)
			map_put(&jvm->call_sites, key, symbol);
	}
	if (symbol == callee->name_symbol)
		return JVM_CONFIRMED;
	return !symbol || symbol == INVOKES_ANY ? JVM_UNDECIDED : JVM_CONTRADICTED;
}
