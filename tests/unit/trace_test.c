// SPDX-License-Identifier: GPL-2.0-or-later
/* Samples of this program's own stack, as perf records: precise addresses, and chains that are cut.
 */
#include <link.h>

#include "base/buffer.h"
#include "capture/perf/record.h"
#include "resolve/trace.h"
#include "symbols/arch/arch.h"
#include "tests/unit/unit.h"

#define NOINLINE __attribute__((noinline))
#define RETURN_ADDRESS ((uintptr_t)__builtin_return_address(0))

/* Return addresses, noted as the program runs. */
static volatile uint64_t in_inner, in_outer, in_finished, after_finished;

static NOINLINE void note(volatile uint64_t *address)
{
	*address = RETURN_ADDRESS;
#ifdef __x86_64__
	/* Read as instructions, these operands' bytes would be jumps into the next functions. */
	__asm__ volatile(
		".irp far, 8, 24, 40, 56, 72, 88, 104, 120\nmov $(0x70 | \\far << 8), %%eax\n.endr" ::
			: "eax");
#endif
}

static NOINLINE void finished(void)
{
	note(&in_finished);
	after_finished = RETURN_ADDRESS;
}

static NOINLINE void inner(void)
{
	note(&in_inner);
	in_outer = RETURN_ADDRESS;
}

static NOINLINE void outer(void)
{
	finished();
	inner();
	__asm__ volatile(""); /* so that the last call is no jump */
}

static int map_program(struct dl_phdr_info *info, size_t size UNUSED, void *space)
{
	AUTO_FREE char *path = realpath("/proc/self/exe", NULL);

	for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++)
		if (at->p_type == PT_LOAD && at->p_flags & PF_X)
			space_map(space,
				  &(struct mapping){ info->dlpi_addr + at->p_vaddr, at->p_memsz,
						     at->p_offset, .path = path },
				  0, 0);
	return 1;
}

struct sample {
	uint64_t ip, chain[4];
	bool in_registers; /* the chain's head is in the user registers, and the rest on the stack
			    */
	uint16_t limit;
};

static void add_word(struct buffer *buffer, uint64_t word)
{
	buffer_add(buffer, &word, 8);
}

static void add_chain(struct buffer *record, const struct sample *sample)
{
	size_t count = 0;

	while (count < ARRAY_SIZE(sample->chain) && sample->chain[count])
		count++;
	add_word(record, count);
	buffer_add(record, sample->chain, 8 * count);
}

/* At a function's first instruction, the return address is all that there is of its frame. */
static void add_registers(struct buffer *record, const struct sample *sample)
{
	const struct architecture *arch = architecture_of(ARCH_HOST);

	add_word(record, PERF_SAMPLE_REGS_ABI_64);
	for (uint64_t left = arch->perf_mask; left; left &= left - 1) {
		int bit = __builtin_ctzll(left);

		add_word(record, bit == arch->perf_pc			       ? sample->chain[0]
				 : arch->perf_numbers[bit] == (int8_t)arch->sp ? 4096
				 : arch->perf_numbers[bit] == (int8_t)arch->fp ? 8192
									       : sample->chain[1]);
	}
	add_word(record, 8);
	add_word(record, sample->chain[1]);
	add_word(record, 8);
}

/* Its stack must have these functions, end so, and have the sample's own address as its leaf. */
static void expect_stack(struct sample sample, const char *names, enum stack_end end)
{
	struct perf_event_attr attr = {
		.sample_type = PERF_SAMPLE_IP |
			       (sample.in_registers ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER
						    : PERF_SAMPLE_CALLCHAIN),
		.sample_regs_user = architecture_of(ARCH_HOST)->perf_mask,
		.precise_ip = 2,
		.sample_max_stack = sample.limit,
	};
	struct perf_event_header header = { .type = PERF_RECORD_SAMPLE,
					    .misc = PERF_RECORD_MISC_USER };
	struct symbols *symbols =
		symbols_create(&(struct symbols_options){ .arch = ARCH_HOST, .offline = true });
	struct space *space = space_create(symbols, 1, NULL);
	struct unwinder *unwinder = unwinder_create(symbols);
	struct buffer bytes = { 0 }, text = { 0 };
	struct perf_record record;
	struct trace trace = { 0 };

	dl_iterate_phdr(map_program, space);
	buffer_add(&bytes, &header, sizeof(header));
	add_word(&bytes, sample.ip);
	(sample.in_registers ? add_registers : add_chain)(&bytes, &sample);
	ck_assert_int_eq(perf_record_parse(&attr, bytes.at, bytes.count, &record), PERF_EVENT);
	traces_unwind(&(struct trace_job){ &trace, space, &record.event }, 1, unwinder, ARCH_HOST);
	trace_finish(&trace, symbols, space, &record.event);
	vec_for_each(frame, &trace.frames)
		buffer_printf(&text, "%s%s", text.count ? ";" : "",
			      module_symbol(frame->module, frame->offset).name);
	ck_assert_str_eq(buffer_text(&text), names);
	ck_assert_int_eq(trace.end, end);
	ck_assert_uint_eq(trace.frames.at[trace.frames.count - 1].offset,
			  space_frame(space, sample.ip, 0).offset);
	vec_free(&bytes);
	vec_free(&text);
	vec_free(&trace.frames);
	unwinder_destroy(unwinder);
	space_destroy(space);
	symbols_destroy(symbols);
}

#define SAMPLE(...) ((struct sample){ __VA_ARGS__ })

TEST(a_precise_address_is_the_leaf_of_a_chain)
{
	outer();
	expect_stack(SAMPLE((uintptr_t)inner, .chain = { in_inner, in_outer }), "outer;inner",
		     STACK_END_UNCHECKED);
	/* Before the interrupt came, the thread made a call, or returned, or both. */
	expect_stack(SAMPLE(after_finished, .chain = { in_inner, in_outer }), "outer",
		     STACK_END_UNCHECKED);
	expect_stack(SAMPLE(in_finished, .chain = { after_finished }), "outer;finished",
		     STACK_END_UNCHECKED);
	expect_stack(SAMPLE(in_finished, .chain = { in_inner, in_outer }), "outer;finished",
		     STACK_END_UNCHECKED);
}

/* The rule at the precise address would not fit the stack pointer of the interrupt. */
TEST(unwinding_starts_from_the_registers)
{
	outer();
	expect_stack(SAMPLE(in_inner, { (uintptr_t)inner, in_outer }, .in_registers = true),
		     "outer;inner", STACK_END_COPY_CUT);
}

TEST(a_chain_is_cut_at_the_limit_of_its_event)
{
	outer();
	expect_stack(SAMPLE(in_inner, { in_inner, in_outer }, .limit = 2), "outer;inner",
		     STACK_END_TOO_DEEP);
	expect_stack(SAMPLE(in_inner, { in_inner, in_outer }, .limit = 3), "outer;inner",
		     STACK_END_UNCHECKED);
}

/* The interrupt came in a system call that the thread had entered since. */
TEST(a_precise_address_in_user_code_has_no_kernel_frames)
{
	outer();
	expect_stack(SAMPLE(in_inner, .chain = { PERF_CONTEXT_KERNEL, 0xffffffff81000000,
						 PERF_CONTEXT_USER, in_inner }),
		     "inner", STACK_END_UNCHECKED);
}
