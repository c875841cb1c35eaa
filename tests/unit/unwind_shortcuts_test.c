// SPDX-License-Identifier: GPL-2.0-or-later
/* Each shortcut of the unwinder gives the answer of the long way, on this program and its libc. */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>

#include "base/file.h"
#include "symbols/elf/binary.h"
#include "symbols/unwind/cfi_rule.h"
#include "symbols/unwind/walk.h"
#include "tests/unit/unit.h"

enum {
	WORDS_MAX = 8192,
	SNAPSHOTS = 12,
};

static struct snapshot {
	struct regs regs;
	uint64_t words[WORDS_MAX];
	size_t count;
} snapshots[SNAPSHOTS];

static size_t taken;
static uint64_t seed = 1;

/* Of its caller. The kernel makes the copy, since the sanitizer guards parts of each frame. */
__attribute__((noinline)) static void take_snapshot(void)
{
	const struct architecture *arch = architecture_of(ARCH_HOST);
	struct snapshot *snapshot = &snapshots[taken++];
	struct regs *regs = &snapshot->regs;
	AUTO_CLOSE int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);

	regs->pc = (uintptr_t)__builtin_return_address(0);
	regs->value[arch->sp] = (uintptr_t)__builtin_dwarf_cfa();
	regs->value[arch->fp] = *(uint64_t *)__builtin_frame_address(0);
	regs->valid = arch->preserved | 1u << arch->sp;

	ssize_t size = pread(memory, snapshot->words, sizeof(snapshot->words),
			     (off_t)regs->value[arch->sp]);

	ck_assert_int_gt(size, 0);
	snapshot->count = (size_t)size / 8;
}

static void descend(void);
static unsigned depth;

static int descend_in_comparison(const void *a UNUSED, const void *b UNUSED)
{
	descend();
	return 0;
}

static void descend_in_handler(int signal UNUSED)
{
	descend(); /* NOLINT(bugprone-signal-handler, cert-sig30-c): raise() delivers it */
}

/* Through this program, libc and signal frames, at random. */
__attribute__((noinline)) static void descend(void) /* NOLINT(misc-no-recursion) */
{
	uint64_t way = unit_random(&seed) % 16;
	int pair[2] = { 0 };

	if (!depth--)
		take_snapshot();
	else if (way == 0)
		raise(SIGUSR1);
	else if (way < 4)
		ck_assert(bsearch(pair, pair, 1, sizeof(int), descend_in_comparison));
	else
		descend();
	depth++;
}

static struct space *own_space(struct symbols *symbols)
{
	struct space *space = space_create(symbols, (uint32_t)getpid(), NULL);
	AUTO_FREE char *maps = file_read_text("/proc/self/maps");

	for (char *rest = maps, *line; (line = strsep(&rest, "\n")) && *line;) {
		struct mapping mapping = { .start = strtoull(line, &line, 16) };

		mapping.length = strtoull(line + 1, &line, 16) - mapping.start;
		mapping.file_offset = strtoull(line + 5, NULL, 16);
		mapping.path = strpbrk(line, "/[");
		if (line[3] == 'x' && mapping.path)
			space_map(space, &mapping, 0, 0);
	}
	return space;
}

/* Moves words about, so that return addresses and saved registers turn up in wrong places. */
static void damage(struct snapshot *snapshot)
{
	for (uint64_t left = unit_random(&seed) % 3 * 20; left; left--)
		snapshot->words[unit_random(&seed) % snapshot->count] =
			snapshot->words[unit_random(&seed) % snapshot->count];
	if (unit_random(&seed) % 8 == 0)
		snapshot->regs.valid = 1u << architecture_of(ARCH_HOST)->sp;
}

/* Cuts the copy anywhere, and may leave a hole in it. Returns the number of pieces. */
static size_t cut(struct snapshot *snapshot, struct stack_piece pieces[2])
{
	uint64_t sp = snapshot->regs.value[architecture_of(ARCH_HOST)->sp];
	size_t size = 8 * snapshot->count, split = unit_random(&seed) % size;
	size_t hole = unit_random(&seed) % MIN(24, size - split + 1);
	char *bytes = (char *)snapshot->words;
	uint64_t way = unit_random(&seed) % 3;

	pieces[0] = (struct stack_piece){ sp, way ? split : size };
	pieces[1] = (struct stack_piece){ sp + split + hole, size - split - hole };
	if (way == 2)
		memmove(bytes + split, bytes + split + hole, pieces[1].size);
	return way == 2 ? 2 : 1;
}

static struct unwind_input draw_input(struct snapshot *copy, struct stack_piece pieces[2])
{
	*copy = snapshots[unit_random(&seed) % SNAPSHOTS];
	damage(copy);

	struct unwind_input input = { .regs = &copy->regs,
				      .stack = (uint8_t *)copy->words,
				      .pieces = pieces,
				      .piece_count = cut(copy, pieces) };

	input.stack_size = pieces[0].size + (input.piece_count - 1) * pieces[1].size;
	return input;
}

/* What a later step could depend on, wherever a walk stops. */
static void assert_same_state(struct unwinder *const unwinders[2], struct space *space,
			      const struct unwind_input *input)
{
	size_t most = unit_random(&seed) % 40;
	struct frame_list lists[2] = { 0 };
	struct walk walks[2];
	enum stack_end ends[2];

	for (int i = 0; i < 2; i++) {
		walks[i] =
			(struct walk){ .unwinder = unwinders[i],
				       .arch = unwinders[i]->arch,
				       .input = input,
				       .space = space,
				       .stack = { input->stack, input->pieces, input->piece_count },
				       .regs = *input->regs,
				       .interrupted = true };
		ends[i] = walk_until(&walks[i], &lists[i], most);
	}
	ck_assert(ends[0] == ends[1] && lists[0].count == lists[1].count);
	ck_assert(walks[0].regs.pc == walks[1].regs.pc);
	ck_assert(walks[0].regs.valid == walks[1].regs.valid);
	ck_assert_mem_eq(walks[0].regs.value, walks[1].regs.value, sizeof(walks[0].regs.value));
	ck_assert(walks[0].return_slot == walks[1].return_slot);
	ck_assert(walks[0].interrupted == walks[1].interrupted);
	ck_assert(walks[0].stack.missed == walks[1].stack.missed);
}

TEST(the_inner_loop_on_groups_equals_single_steps)
{
	struct symbols *symbols =
		symbols_create(&(struct symbols_options){ ARCH_HOST, .offline = true });
	struct space *space = own_space(symbols);
	struct unwinder *unwinders[] = { unwinder_create(symbols), unwinder_create(symbols) };
	size_t ends[STACK_END_COUNT] = { 0 }, tops = 0;
	static struct snapshot copies[UNWIND_GROUP_MAX];
	struct stack_piece pieces[UNWIND_GROUP_MAX][2];

	unwinders[1]->is_stepwise = true;
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_handler = descend_in_handler, .sa_flags = SA_NODEFER },
		  NULL);
	for (; taken < SNAPSHOTS; depth += 2)
		descend();
	for (size_t round = 0; round < 360; round++) {
		size_t count = 1 + round % UNWIND_GROUP_MAX;
		struct unwind_job jobs[UNWIND_GROUP_MAX];

		for (size_t i = 0; i < count; i++)
			jobs[i] = (struct unwind_job){ .space = space,
						       .input = draw_input(&copies[i], pieces[i]) };
		unwinder_run_group(unwinders[0], jobs, count);
		for (size_t i = 0; i < count; i++) {
			struct unwind_result fast = jobs[i].result;
			struct unwind_result slow =
				unwinder_run(unwinders[1], space, &jobs[i].input);

			ck_assert(fast.end == slow.end && fast.count == slow.count);
			ck_assert(fast.stack_used == slow.stack_used);
			ck_assert(!memcmp(fast.frames, slow.frames,
					  fast.count * sizeof(*fast.frames)));
			ck_assert(fast.flags == slow.flags);
			ck_assert(!(fast.flags & UNWIND_REACHED_TOP) ||
				  fast.end == STACK_END_COMPLETE);
			tops += !!(fast.flags & UNWIND_REACHED_TOP);
			ends[fast.end]++;
		}
		ck_assert(!memcmp(unwinders[0]->sps, unwinders[1]->sps,
				  jobs[count - 1].result.count * 8));
		for (size_t i = 0; i < count; i++)
			assert_same_state(unwinders, space, &jobs[i].input);
	}
	ck_assert(tops && ends[STACK_END_COPY_CUT]);
	unwinder_destroy(unwinders[0]);
	unwinder_destroy(unwinders[1]);
	space_destroy(space);
	symbols_destroy(symbols);
}

static void assert_same_rule(const struct rule *a, const struct rule *b)
{
	ck_assert(a->kind == b->kind && a->cfa_register == b->cfa_register);
	ck_assert(a->cfa_offset == b->cfa_offset && a->saved == b->saved);
	ck_assert(!memcmp(a->slots, b->slots, sizeof(a->slots)));
}

TEST(the_rule_cache_never_answers_with_another_rule)
{
	enum {
		KEYS = 50000 /* more than it has room for, and with more shapes */
	};
	struct rule_cache cache;
	size_t hits = 0;

	rule_cache_init(&cache, architecture_of(ARCH_HOST));
	for (size_t round = 0; round < 2 * (size_t)KEYS; round++) {
		uint64_t number = unit_random(&seed) % KEYS,
			 key = rule_cache_key(rule_cache_base(1), number, true);
		struct rule rule = { RULE_OFFSETS, .cfa_offset = (int32_t)number };
		const struct cached_rule *cached = rule_cache_find(&cache, key);

		rule_save(&rule, number % 3, -8 * (int64_t)(number % 5000));
		hits += cached != NULL;
		cached = cached ?: rule_cache_add(&cache, key, rule);

		struct rule found = cache.shapes.at[cached->shape].rule;

		if (cached->cfa_offset != rule.cfa_offset || found.saved != rule.saved ||
		    found.slots[0] != rule.slots[0])
			ck_abort_msg("round %zu", round);
	}
	ck_assert(hits);
	rule_cache_deinit(&cache);
}

static size_t read_binary(void *binary, uint64_t address, void *bytes, size_t size)
{
	return binary_read(binary, address, bytes, size);
}

/* The reference is libdw on the section as it is: every instruction, and no index. */
TEST(rules_by_the_search_table_and_from_extracts_equal_those_of_libdw)
{
	const struct architecture *arch = architecture_of(ARCH_HOST);
	struct symbols *symbols =
		symbols_create(&(struct symbols_options){ ARCH_HOST, .offline = true });
	struct space *space = own_space(symbols);
	struct binary *libc = binary_of(
		space_frame(space, (uintptr_t)dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), 0)
			.module);
	AUTO_CLOSE int fd = binary_descriptor(libc, false);
	AUTO_IMAGE Elf *elf = image_open(fd);
	GElf_Shdr text, section;
	const Elf_Data *data = image_data(image_section(elf, ".eh_frame", &section));
	struct cfi *tables[] = { cfi_open(fd, CFI_EH_FRAME),
				 cfi_open_lazily(fd, (struct cfi_reader){ read_binary, libc }, 0) };
	struct arena programs = { 0 };

	ck_assert(data && image_section(elf, ".text", &text) && tables[0] && tables[1]);
	ck_assert(!cfi_open_lazily(fd, (struct cfi_reader){ read_binary, libc }, data->d_size + 1));
	for (size_t round = 0; round < 1000; round++) {
		uint64_t address = text.sh_addr + unit_random(&seed) % text.sh_size;
		uint64_t ranges[2][2] = { 0 };
		struct rule expected, rule;
		bool exists = cfi_rule_read(&(struct buffer){ data->d_buf, data->d_size, 0 }, arch,
					    address - section.sh_addr, &programs, &expected);

		for (int i = 0; i < 2; i++) {
			ck_assert(cfi_find_rule(tables[i], arch, address, &rule) == exists);
			if (exists)
				assert_same_rule(&rule, &expected);
			cfi_find_range(tables[i], address, &ranges[i][0], &ranges[i][1]);
		}
		ck_assert(ranges[0][0] == ranges[1][0] && ranges[0][1] == ranges[1][1]);
	}
	arena_deinit(&programs);
	cfi_close(tables[0]);
	cfi_close(tables[1]);
	space_destroy(space);
	symbols_destroy(symbols);
}

/* Changes a byte in some of the reads, and cuts others short. */
static size_t read_badly(void *binary, uint64_t address, void *bytes, size_t size)
{
	size_t got = binary_read(binary, address, bytes, size);
	uint64_t way = unit_random(&seed) % 8;

	if (got && way < 4)
		((uint8_t *)bytes)[unit_random(&seed) % MIN(got, 40)] = (uint8_t)unit_random(&seed);
	return got && way == 4 ? unit_random(&seed) % got : got;
}

TEST(damage_behind_the_search_table_is_survived)
{
	struct symbols *symbols =
		symbols_create(&(struct symbols_options){ ARCH_HOST, .offline = true });
	struct space *space = own_space(symbols);
	struct frame frame =
		space_frame(space, (uintptr_t)dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), 0);
	AUTO_CLOSE int fd = binary_descriptor(binary_of(frame.module), false);
	size_t found = 0;

	for (size_t round = 0; round < 300; round++) {
		struct cfi *cfi =
			cfi_open_lazily(fd, (struct cfi_reader){ read_badly, frame.module }, 0);
		struct rule rule;

		for (size_t i = 0; i < 50; i++)
			found += cfi_find_rule(cfi, architecture_of(ARCH_HOST),
					       frame.offset + unit_random(&seed) % MIB, &rule);
		cfi_close(cfi);
	}
	ck_assert(found);
	space_destroy(space);
	symbols_destroy(symbols);
}
