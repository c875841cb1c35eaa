// SPDX-License-Identifier: GPL-2.0-or-later
/* Names, stacks and processes from the memory of made-up guests. This process is their VMM. */
#include <sys/wait.h>

#include "base/file.h"
#include "symbols/guest/search.h"
#include "tests/unit/fake_guest.h"
#include "tests/unit/unit.h"

#define HIGH (4 * GIB)
#define USER_CODE 0x401000

static struct fake_guest guest;
static struct symbols *symbols;
static struct guest_sample sample;
static struct guest_trace trace;

static void start_profiling(void)
{
	if (symbols)
		symbols_destroy(symbols);
	symbols = symbols_create(&(struct symbols_options){ .arch = ARCH_X86_64 });
	sample = (struct guest_sample){
		.vm = "web", .pid = (uint32_t)getpid(), .is_live = true, .wants_stacks = true
	};
}

static void forget_guest(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(guest.regions); i++)
		if (guest.regions[i].size)
			munmap(guest.regions[i].host, guest.regions[i].size);
}

/* As QEMU has it: one mapping, of which 32 MiB lie above the hole. */
static void prepare(struct fake_guest wanted)
{
	start_profiling();
	forget_guest();

	char *host = fake_map_memory(64 * MIB);

	guest = wanted;
	guest.regions[0] = (struct fake_region){ 0, 32 * MIB, host };
	guest.regions[1] = (struct fake_region){ HIGH, 32 * MIB, host + 32 * MIB };
	guest.image = guest.image ? guest.image : 16 * MIB;
	guest.heap = guest.heap ? guest.heap : HIGH + 2 * MIB;
}

static void boot(struct fake_guest wanted)
{
	prepare(wanted);
	fake_boot(&guest);
}

static struct frame take_at(uint64_t time, uint64_t ip, const struct raw_guest *state)
{
	sample.time = time;
	sample.ip = ip;
	sample.state = state;
	symbols_trace_guest(symbols, &sample, &trace);
	sample.state = NULL;
	return (struct frame){ trace.module, ip };
}

static struct frame take(uint64_t ip, const struct raw_guest *state)
{
	return take_at(clock_now(), ip, state);
}

static const char *name_of(struct frame frame)
{
	return module_symbol(frame.module, frame.offset).name;
}

static uint64_t in(enum fake_function function)
{
	return fake_function(&guest, function) + 0x20;
}

static void assert_unnamed(struct frame frame, const char *why)
{
	ck_assert_ptr_nonnull(strstr(name_of(frame), "[guest]+0x"));
	ck_assert_msg(strstr(module_info(frame.module)->advice, why), "the advice is '%s'",
		      module_info(frame.module)->advice);
}

/* The last trace's functions, outermost first. */
static void assert_stack(const char *wanted, enum stack_end end)
{
	struct buffer text = { 0 };

	for (size_t i = trace.stack.count; i--;)
		buffer_printf(&text, "%s%s",
			      name_of((struct frame){ trace.module, trace.stack.addresses[i] }),
			      i ? ";" : "");
	ck_assert_str_eq(buffer_text(&text), wanted);
	ck_assert_int_eq(trace.stack.end, end);
	vec_free(&text);
}

static void assert_process(const char *name, uint32_t pid)
{
	ck_assert(trace.has_process);
	ck_assert_str_eq(trace.process.name, name);
	ck_assert_uint_eq(trace.process.pid, pid);
}

static struct raw_guest with_stack(uint64_t sp, uint64_t bp, const uint64_t *words, size_t size)
{
	return (struct raw_guest){ .registers = { [GUEST_SP] = sp, [GUEST_BP] = bp },
				   .valid = 1 << GUEST_SP | 1 << GUEST_BP,
				   .pieces = { { sp, size } },
				   .piece_count = 1,
				   .stack_size = (uint32_t)size,
				   .stack = words };
}

TEST(names_of_each_kallsyms_format_with_four_and_five_levels)
{
	for (unsigned i = 0; i < 2 * FAKE_VERSIONS; i++) {
		boot((struct fake_guest){
			.version = i / 2, .five_levels = i % 2, .slide = 34 * MIB * i });
		fake_load_module(&guest, "e1000_poll");
		fake_load_program(&guest, FAKE_MODULES + MIB);

		struct frame frame = take(in(FAKE_ENTRY), NULL);
		struct symbol symbol = module_symbol(frame.module, frame.offset);

		ck_assert_str_eq(symbol.name, "entry_SYSCALL_64");
		ck_assert(symbol.start == fake_function(&guest, FAKE_ENTRY) &&
			  symbol.size == FAKE_FUNCTION_BYTES && !symbol.provisional);
		ck_assert_str_eq(module_info(frame.module)->advice, "");
		ck_assert_str_eq(name_of(take(guest.text, NULL)), "startup_64");
		ck_assert_uint_eq(strlen(name_of(take(in(FAKE_LONG_NAME), NULL))), 299);
		ck_assert_str_eq(name_of(take(FAKE_MODULES + 0x1ff, NULL)), "e1000_poll");
		ck_assert_str_eq(name_of(take(FAKE_MODULES + 0x200, NULL)),
				 "[guest]+0xffffffffc0000200");
		ck_assert_str_eq(name_of(take(FAKE_MODULES + MIB + 8, NULL)),
				 "bpf_prog_0123_filter");
		ck_assert_str_eq(name_of(take(USER_CODE, NULL)), "[guest user code]");
	}
}

/* The module is reached through the image and the heap both. */
static void assert_all_memory_is_found(void)
{
	fake_boot(&guest);
	fake_load_module(&guest, "found");
	start_profiling();
	ck_assert_str_eq(name_of(take(FAKE_MODULES + 0x10, NULL)), "found");
	forget_guest();
}

TEST(the_image_and_the_heap_may_lie_in_any_region_of_any_vmm)
{
	const uint64_t places[] = { 4 * MIB, 24 * MIB, HIGH + 8 * MIB };

	for (size_t i = 0; i < 9; i++) {
		struct fake_guest wanted = { .image = places[i / 3],
					     .heap = places[i % 3] + 2 * MIB };
		char *merged = fake_map_memory(48 * MIB + 5 * GUEST_PAGE) + 5 * GUEST_PAGE;

		/* One mapping that the hole divides. */
		prepare(wanted);
		assert_all_memory_is_found();

		/* A mapping for each NUMA node, and for each side of the hole. */
		guest = wanted;
		for (size_t j = 0; j < 3; j++)
			guest.regions[(i + j) % 3] =
				(struct fake_region){ (uint64_t[]){ 0, 16 * MIB,
								    HIGH }[(i + j) % 3],
						      16 * MIB, fake_map_memory(16 * MIB) };
		assert_all_memory_is_found();

		/* Mappings that the host's kernel has merged, with each other and a small
		 * neighbour. */
		guest = wanted;
		guest.regions[0] = (struct fake_region){ HIGH, 16 * MIB, merged };
		guest.regions[1] = (struct fake_region){ 0, 32 * MIB, merged + 16 * MIB };
		assert_all_memory_is_found();
		guest = (struct fake_guest){ 0 };
	}
}

static size_t resident_pages(void)
{
	static unsigned char pages[64 * MIB / GUEST_PAGE];
	size_t count = 0;

	ck_assert(!mincore(guest.regions[0].host, 64 * MIB, pages));
	for (size_t i = 0; i < ARRAY_SIZE(pages); i++)
		count += pages[i] & 1;
	return count;
}

TEST(no_page_is_touched_for_the_first_time)
{
	boot((struct fake_guest){ 0 });
	fake_load_module(&guest, "unread");
	/* The guest points into memory that it has never used. */
	((struct fake_list *)fake_at(&guest, guest.modules))->next =
		guest.direct_map + HIGH + 20 * MIB;

	size_t before = resident_pages();

	ck_assert_str_eq(name_of(take(in(FAKE_LEAF), NULL)), "leaf");
	ck_assert_str_eq(name_of(take(FAKE_MODULES + 0x10, NULL)), "[guest]+0xffffffffc0000010");
	ck_assert_uint_eq(resident_pages(), before);
}

static struct guest_memory *open_frames(uint32_t id, struct error *err)
{
	return id == 7 ? &guest.frames : (error_set(err, "no such domain"), NULL);
}

TEST(a_guest_that_no_process_maps_is_entered_by_its_cr3)
{
	for (int five_levels = 0; five_levels < 2; five_levels++) {
		boot((struct fake_guest){ .five_levels = five_levels, .slide = 64 * MIB });

		const struct fake_task *task =
			fake_at(&guest, fake_add_task(&guest, 0, 9, "spin", false));
		struct raw_guest state = { .cr3 = fake_to_physical(&guest, task->pgd) |
						  GUEST_PTI_BIT | 0x803,
					   .five_levels = five_levels,
					   .open_memory = open_frames,
					   .memory_id = 7 };

		sample.pid = 1 << 30;
		take(USER_CODE, &state);
		assert_process("spin", 9);
		ck_assert_str_eq(name_of(take(in(FAKE_LEAF), &state)), "leaf");
		sample.pid++;
		state.memory_id = 8;
		assert_unnamed(take(in(FAKE_LEAF), &state), "VM web: no such domain");
	}
}

TEST(samples_from_before_the_search_ends_are_named_afterwards)
{
	boot((struct fake_guest){ 0 });
	sample.wants_stacks = false;

	struct frame frame = take(in(FAKE_LEAF), NULL);
	struct symbol early = module_symbol(frame.module, frame.offset);

	ck_assert(early.provisional != !strcmp(early.name, "leaf"));
	symbols_review_guests(symbols, true);
	ck_assert_str_eq(name_of(frame), "leaf");
	ck_assert(!module_symbol(frame.module, frame.offset).provisional);
}

TEST(a_file_of_the_users_wins_and_memory_gives_the_rest)
{
	AUTO_CLOSE int fd = memfd_create("symbols", MFD_CLOEXEC);
	AUTO_FREE char *path = mem_printf("/proc/self/fd/%d", fd);
	struct error err;

	boot((struct fake_guest){ 0 });
	dprintf(fd, "%" PRIx64 " T from_the_file\n", fake_function(&guest, FAKE_LEAF));
	ck_assert(symbols_add_guest(symbols, "web", path, &err));
	ck_assert_str_eq(name_of(take(in(FAKE_LEAF), NULL)), "from_the_file");
	ck_assert_str_eq(name_of(take(in(FAKE_FRAMED), NULL)), "framed");
}

/* A system call in a module, through a function with a frame pointer. */
static struct raw_guest system_call(uint64_t sp, uint64_t words[32])
{
	const uint64_t frames[] = {
		0, in(FAKE_LEAF), 0, in(FAKE_FRAMED), 0, 0, 0x1234, in(FAKE_SYSCALL), 0, 0,
		0, in(FAKE_ENTRY)
	};

	memset(words, 0, 32 * sizeof(*words));
	memcpy(words, frames, sizeof(frames));
	words[ARRAY_SIZE(frames) + 16] = USER_CODE;
	return with_stack(sp, sp + 48, words, 32 * sizeof(*words));
}

TEST(stacks_by_each_format_of_orc)
{
	for (enum fake_version version = 0; version < FAKE_VERSIONS; version++) {
		boot((struct fake_guest){ .version = version, .slide = 100 * MIB });
		fake_load_module(&guest, "driver");

		uint64_t words[32], sp = FAKE_STACKS + 0x3000, irq = FAKE_STACKS + MIB;
		struct raw_guest state = system_call(sp, words);

		take(FAKE_MODULES + 0x20, &state);
		assert_stack("entry_SYSCALL_64;do_syscall_64;framed;leaf;driver",
			     STACK_END_COMPLETE);
		*(uint8_t *)fake_at(&guest, fake_function(&guest, FAKE_THUNK)) = 0xe8;
		take(in(FAKE_THUNK), &state);
		assert_stack("entry_SYSCALL_64;do_syscall_64;framed;leaf;__x86_indirect_thunk_rax",
			     STACK_END_COMPLETE);
		state.pieces[0].size = state.stack_size = 64;
		take(FAKE_MODULES + 0x20, &state);
		assert_stack("do_syscall_64;framed;leaf;driver", STACK_END_COPY_CUT);
		words[3] = 0xffff888000001000;
		take(FAKE_MODULES + 0x20, &state);
		assert_stack("leaf;driver", STACK_END_NO_MAPPING);
		take(in(FAKE_NO_RULE), &state);
		assert_stack("no_rule", STACK_END_NO_RULE);

		/* An interrupt on its own stack, of a kernel thread at a function's very first
		 * byte. */
		const uint64_t both[] = { 0,
					  in(FAKE_SWITCHED),
					  sp,
					  0,
					  in(FAKE_INTERRUPT),
					  0,
					  fake_function(&guest, FAKE_LEAF),
					  0x10,
					  0,
					  sp + 64,
					  0x18,
					  0,
					  in(FAKE_THREAD) };

		state = with_stack(irq, 0, both, sizeof(both));
		state.pieces[0].size = 24;
		state.pieces[state.piece_count++] = (struct stack_piece){ sp, sizeof(both) - 24 };
		take(in(FAKE_LEAF), &state);
		assert_stack("ret_from_fork;leaf;asm_sysvec;sysvec;leaf", STACK_END_COMPLETE);
		assert_process("swapper", 0);
	}
}

TEST(stacks_by_frame_pointers)
{
	boot((struct fake_guest){ .has_frame_pointers = true });

	uint64_t sp = FAKE_STACKS + 0x3000;
	/* An interrupt's saved registers lie from word 5, and the frames that it interrupted
	 * from 26. */
	uint64_t words[28] = {
		in(FAKE_FRAMED),    sp + 24,	    in(FAKE_SWITCHED),	     sp + 40 + 1,
		in(FAKE_INTERRUPT), [9] = sp + 208, [21] = in(FAKE_SYSCALL), [24] = sp + 208,
		[26] = 0,	    in(FAKE_ENTRY)
	};
	struct raw_guest state = with_stack(sp, sp + 8, words, sizeof(words));

	take(in(FAKE_LEAF), &state);
	assert_stack("entry_SYSCALL_64;do_syscall_64;asm_sysvec;sysvec;leaf", STACK_END_UNCHECKED);
	memcpy(fake_at(&guest, in(FAKE_LEAF)), "\x55\x48\x89\xe5", 4);
	take(in(FAKE_LEAF), &state);
	assert_stack("entry_SYSCALL_64;do_syscall_64;asm_sysvec;sysvec;framed;leaf",
		     STACK_END_UNCHECKED);
	words[1] = sp + 8;
	take(in(FAKE_FRAMED), &state);
	assert_stack("sysvec;framed", STACK_END_BAD_RULE);
}

TEST(a_copy_of_the_stacks_follows_the_link_at_the_top_and_stops_at_guard_pages)
{
	uint64_t irq = FAKE_STACKS + MIB, pages[2];
	static char copy[32 * KIB];

	boot((struct fake_guest){ 0 });
	for (size_t i = 0; i < 2; i++) {
		pages[i] = fake_put(&guest, &guest.heap_used, NULL, GUEST_PAGE);
		fake_map(&guest, &guest.heap_used, i ? FAKE_STACKS : irq,
			 fake_to_physical(&guest, pages[i]), 1);
	}
	*(uint64_t *)fake_at(&guest, pages[0] + GUEST_PAGE - 8) = FAKE_STACKS + GUEST_PAGE - 16;
	*(uint64_t *)fake_at(&guest, pages[1] + GUEST_PAGE - 8) = 0x2b;

	struct raw_guest state = { .registers[GUEST_SP] = irq + GUEST_PAGE - 40,
				   .cr3 = guest.root };

	guest_copy_stack(&guest.frames.memory, &state, copy, sizeof(copy));
	ck_assert(state.piece_count == 2 && state.pieces[0].size == 40 &&
		  state.pieces[1].size == 16);
	ck_assert(state.stack_size == 56 && copy[48] == 0x2b);
	state.registers[GUEST_SP] = USER_CODE;
	guest_copy_stack(&guest.frames.memory, &state, copy, sizeof(copy));
	ck_assert(!state.piece_count && !state.stack_size);
}

TEST(the_process_comes_from_the_source_or_the_stack_or_cr3)
{
	boot((struct fake_guest){ .version = FAKE_6_12 });

	uint64_t words[32], leader = fake_add_task(&guest, 0, 80, "sixteen_bytes_xx", false);
	const struct fake_task *thread =
		fake_at(&guest, fake_add_task(&guest, leader, 81, "worker", false));
	const struct fake_task *kworker =
		fake_at(&guest, fake_add_task(&guest, 0, 5, "kworker/0:1", true));
	uint64_t cr3 = fake_to_physical(&guest, ((struct fake_task *)fake_at(&guest, leader))->pgd);
	struct raw_guest state = system_call(thread->stack + 0x3000, words);
	struct guest_task_layout layout;

	take(in(FAKE_LEAF), &state);
	assert_process("sixteen_bytes_x", 80);
	state = system_call(kworker->stack + 0x100, words);
	state.cr3 = cr3;
	take(in(FAKE_LEAF), &state);
	assert_process("kworker/0:1", 5);

	state = (struct raw_guest){ .cr3 = cr3 | GUEST_PTI_BIT | 0x801 };
	take(USER_CODE, &state);
	assert_process("sixteen_bytes_x", 80);
	state.cr3_is_stale = true;
	take(USER_CODE, &state);
	ck_assert(!trace.has_process);

	ck_assert(guest_task_layouts_take(symbols_guest_task_layouts(symbols), &layout));
	ck_assert(layout.pid == sample.pid && layout.root == guest.root &&
		  layout.current == 0x1fb80);
	ck_assert(layout.comm == offsetof(struct fake_task, comm) &&
		  layout.tgid == offsetof(struct fake_task, tgid));
	state = (struct raw_guest){ .layout = layout.serial, .pid = 999, .name = "cc1" };
	take(USER_CODE, &state);
	assert_process("cc1", 999);
	state.layout++;
	take(USER_CODE, &state);
	ck_assert(!trace.has_process);

	/* A process that is new, and one that has ended. */
	state = system_call(
		((struct fake_task *)fake_at(&guest, fake_add_task(&guest, 0, 90, "new", false)))
			->stack,
		words);
	take_at(clock_now() + 3600 * SEC, in(FAKE_LEAF), &state);
	assert_process("new", 90);
	((struct fake_task *)fake_at(&guest, leader))->pgd = 0;
	take(USER_CODE, &(struct raw_guest){ .cr3 = cr3 });
	ck_assert(!trace.has_process);
}

TEST(a_kernel_without_btf_or_variables_keeps_its_names_and_says_what_it_lacks)
{
	for (int lacks_variables = 0; lacks_variables < 2; lacks_variables++) {
		boot((struct fake_guest){ .lacks_btf = true, .lacks_variables = lacks_variables });

		uint64_t words[32];
		struct raw_guest state = system_call(FAKE_STACKS, words);

		take(in(FAKE_LEAF), &state);
		if (lacks_variables)
			assert_stack("leaf", STACK_END_NO_RULE);
		else
			assert_stack("entry_SYSCALL_64;do_syscall_64;framed;leaf;leaf",
				     STACK_END_COMPLETE);
		ck_assert(!trace.has_process);

		AUTO_FREE char *notice = symbols_take_notice(symbols);

		ck_assert_str_eq(
			notice,
			lacks_variables
				? "VM web shows no callers or processes: its kernel was built without KALLSYMS_ALL."
				: "VM web shows no processes: its kernel was built without BTF.");
	}
}

TEST(a_module_that_takes_the_place_of_another_gets_its_own_names)
{
	boot((struct fake_guest){ 0 });
	fake_load_module(&guest, "first");

	struct frame first = take(FAKE_MODULES + 0x20, NULL);

	ck_assert_str_eq(name_of(first), "first");
	fake_load_module(&guest, "second");

	struct frame second = take_at(clock_now() + SEC, FAKE_MODULES + 0x20, NULL);

	ck_assert_str_eq(name_of(second), "second");
	ck_assert_ptr_ne(first.module, second.module);
	ck_assert_str_ne(name_of(first), "second");
}

/* Boots a guest whose clock is this machine's, and lets a sample see it tick. */
static struct frame boot_and_tick(void)
{
	boot((struct fake_guest){ .clock = clock_now() });
	take(in(FAKE_LEAF), NULL);

	uint64_t now = clock_now();

	fake_set_clock(&guest, now + 1);
	return take_at(now, in(FAKE_LEAF), NULL);
}

TEST(a_reboot_that_leaves_the_old_kernel_in_memory_gives_no_stale_names)
{
	struct frame before = boot_and_tick();
	uint64_t later = clock_now() + SEC;

	ck_assert_str_eq(name_of(before), "leaf");

	/* The next kernel starts where the last one had its code. */
	struct frame between = take_at(later, in(FAKE_LEAF), NULL);

	take_at(later + SEC, in(FAKE_LEAF), NULL);
	assert_unnamed(between, "VM web: its kernel stopped running");
	guest.slide = 200 * MIB;
	guest.image = 24 * MIB;
	guest.heap = HIGH + 8 * MIB;
	guest.clock = 0;
	fake_boot(&guest);

	struct frame after = take_at(later + 2 * SEC, in(FAKE_FRAMED), NULL);

	symbols_review_guests(symbols, true);
	ck_assert_str_eq(name_of(after), "framed");
	ck_assert_str_eq(name_of(before), "leaf");
	assert_unnamed(between, "VM web: it rebooted");
}

TEST(a_kernel_that_is_overwritten_is_dropped_at_once)
{
	boot((struct fake_guest){ .lacks_variables = true });
	ck_assert_str_eq(name_of(take(in(FAKE_LEAF), NULL)), "leaf");
	memset(fake_at(&guest, guest.vmcoreinfo), 0, GUEST_PAGE);
	assert_unnamed(take_at(clock_now() + 1, in(FAKE_LEAF), NULL), "it rebooted");
}

TEST(samples_after_a_pause_are_named_once_the_clock_goes_on)
{
	boot_and_tick();

	struct frame frame = take_at(clock_now() + SEC, in(FAKE_FRAMED), NULL);

	ck_assert(module_symbol(frame.module, frame.offset).provisional);
	ck_assert_str_ne(name_of(frame), "framed");
	fake_set_clock(&guest, clock_now() + 2);
	symbols_review_guests(symbols, false);
	ck_assert_str_eq(name_of(frame), "framed");
}

TEST(the_last_samples_of_a_vm_that_has_ended_keep_their_names)
{
	int gate[2];

	boot((struct fake_guest){ 0 });
	ck_assert(!pipe(gate));
	sample.pid = (uint32_t)fork();
	if (!sample.pid)
		_exit(close(gate[1]) || read(gate[0], gate, 1));
	take(in(FAKE_LEAF), NULL);
	close(gate[1]);
	ck_assert(!waitid(P_PID, sample.pid, &(siginfo_t){ 0 }, WEXITED | WNOWAIT));
	ck_assert_str_eq(name_of(take_at(clock_now() + 1, in(FAKE_FRAMED), NULL)), "framed");
	sample.serial++;
	assert_unnamed(take(in(FAKE_LEAF), NULL), "it ended before its memory was read");
}

/* Searches these megabytes alone, and none of this process's other memory. */
static void assert_search_fails(const char *why)
{
	struct error err;
	struct guest_ram *ram = guest_ram_of_vmm((uint32_t)getpid(), &err);
	uint64_t start = (uintptr_t)guest.regions[0].host;

	ck_assert(ram);
	ram->extents.count = 0;
	vec_push(&ram->extents, (struct guest_extent){ start, start + 64 * MIB });

	struct guest_search_result result = guest_search_run(
		ram, &(struct guest_search_request){ .address = 0xfffff80000001000 });

	ck_assert(!result.kernel);
	ck_assert_msg(strstr(result.why.message, why), "it says '%s'", result.why.message);
}

TEST(a_guest_that_cannot_be_read_says_why)
{
	uint64_t seed = 1;

	prepare((struct fake_guest){ 0 });
	assert_search_fails("is not Linux");
	for (size_t i = 0; i < 2048; i++)
		for (size_t word = 0; word < 2; word++)
			((uint64_t *)(guest.regions[0].host + i * GUEST_PAGE))[word] =
				unit_random(&seed);
	assert_search_fails("its memory is encrypted");
	strcpy(guest.regions[0].host, "OSRELEASE=5.15.0\nSYMBOL(_stext)=ffffffff81000000\n");
	assert_search_fails("it runs Linux 5.15.0, whose memory does not say");

	/* Linux ran there before, but the sample is of another system. */
	boot((struct fake_guest){ 0 });
	assert_search_fails("has booted something else");
	memset(fake_at(&guest, guest.text), 0, guest.image_used - guest.text);
	assert_search_fails("whose symbols are not there");

	struct frame frame = take(in(FAKE_LEAF), NULL);

	symbols_review_guests(symbols, true);
	assert_unnamed(frame, "--guest-symbols");
}

TEST(lists_that_never_end_are_cut)
{
	boot((struct fake_guest){ 0 });
	fake_load_module(&guest, "looped");

	uint64_t words[32], task = fake_add_task(&guest, 0, 3, "looped", false);
	uint64_t nodes[] = { ((struct fake_list *)fake_at(&guest, guest.modules))->next,
			     task + offsetof(struct fake_task, tasks),
			     task + offsetof(struct fake_task, thread_node) };
	struct raw_guest state = system_call(FAKE_STACKS + MIB, words);

	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++)
		((struct fake_list *)fake_at(&guest, nodes[i]))->next = nodes[i];
	take(FAKE_MODULES + 0x20, &state);
	ck_assert(!trace.has_process);
	ck_assert_str_eq(name_of(take(in(FAKE_LEAF), NULL)), "leaf");
}
