// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Drives symbols/ without sampling, so that tests can check it exactly.
 *
 *   inspect step COMMAND...  Steps from the command's first SIGSTOP to its second. After every
 *                            instruction the unwound stack must be the calls that are open.
 *   inspect stack PID        Compares a stopped process's stack with the addresses on stdin.
 *   inspect name FILE        Names the link-time addresses on stdin.
 *   inspect guest FILE       Names the addresses on stdin as a guest's, once all have been seen.
 */
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/file.h"
#include "symbols/guest/guest.h"
#include "symbols/arch/arch.h"
#include "symbols/elf/binary.h"
#include "symbols/space.h"

struct subject {
	pid_t pid;
	int memory;
	struct symbols *symbols;
	struct space *space;
	struct unwinder *unwinder;
	struct regs regs;
	uint64_t sp;
};

struct call {
	struct frame caller;
	uint64_t sp; /* the call is over once the stack pointer is above this */
};

static void subject_open(struct subject *subject, pid_t pid)
{
	AUTO_FREE char *maps = file_read_text("/proc/%d/maps", pid);
	AUTO_FREE char *memory = mem_printf("/proc/%d/mem", pid);

	subject->pid = pid;
	subject->memory = open(memory, O_RDONLY | O_CLOEXEC);
	subject->space = space_create(subject->symbols, pid, NULL);
	subject->unwinder = unwinder_create(subject->symbols);
	for (char *rest = maps, *line; (line = strsep(&rest, "\n")) && *line;) {
		struct mapping mapping = { .start = strtoull(line, &line, 16) };

		mapping.length = strtoull(line + 1, &line, 16) - mapping.start;
		if (line[3] != 'x')
			continue;
		mapping.file_offset = strtoull(line + 5, &line, 16);
		mapping.path = line + strcspn(line, "/[");
		space_map(subject->space, &mapping, pid, 0);
	}
}

static void subject_read_registers(struct subject *subject)
{
	/* Where each of perf's registers lies in x86-64's user_regs_struct. arm64 has one order. */
	static const uint8_t places[] = {
		10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0
	};
	uint64_t words[34] = { 0 }, values[34];
	struct iovec into = { words, sizeof(words) };

	ptrace(PTRACE_GETREGSET, subject->pid, (long)NT_PRSTATUS, &into);
	memcpy(values, words, sizeof(words));
	for (size_t i = 0; !architecture_of(ARCH_HOST)->has_link_register && i < ARRAY_SIZE(places);
	     i++)
		values[i] = words[places[i]];
	regs_from_perf(&subject->regs, ARCH_HOST, architecture_of(ARCH_HOST)->perf_mask, values,
		       false);
	subject->sp = subject->regs.value[architecture_of(ARCH_HOST)->sp];
}

static struct unwind_result subject_unwind(struct subject *subject)
{
	static uint8_t stack[256 * KIB];
	ssize_t size = pread(subject->memory, stack, sizeof(stack), (off_t)subject->sp);

	return unwinder_run(subject->unwinder, subject->space,
			    &(struct unwind_input){ .regs = &subject->regs,
						    .stack = stack,
						    .stack_size = (size_t)MAX(size, 0) });
}

static void print_stack(const struct unwind_result *result)
{
	for (size_t i = 0; i < result->count; i++)
		printf("%s(%" PRIx64 ") ",
		       module_symbol(result->frames[i].module, result->frames[i].offset).name,
		       result->frames[i].offset);
	printf("end %d\n", result->end);
}

/* The return address, if the instruction that ran at `pc` was a call. */
static uint64_t subject_find_call(const struct subject *subject, uint64_t pc, uint64_t sp)
{
	const struct architecture *arch = architecture_of(ARCH_HOST);
	uint64_t back = subject->regs.value[arch->return_address];

	if (arch->has_link_register)
		return back == pc + 4 && subject->regs.pc != back ? back : 0;
	if (subject->sp != sp - 8 || pread(subject->memory, &back, 8, (off_t)subject->sp) != 8)
		return 0;
	return back - pc < 16 && subject->regs.pc - pc > back - pc ? back : 0;
}

static bool stack_is(const struct unwind_result *result, const struct call *calls, size_t count,
		     enum stack_end end)
{
	for (size_t i = 0; i < count && result->count == count + 1; i++)
		if (result->frames[count - i].module != calls[i].caller.module ||
		    result->frames[count - i].offset != calls[i].caller.offset)
			return false;
	return result->count == count + 1 && result->end == end;
}

static bool subject_step(struct subject *subject)
{
	int status = 0;

	ptrace(PTRACE_SINGLESTEP, subject->pid, 0L, 0L);
	waitpid(subject->pid, &status, 0);
	subject_read_registers(subject);
	return WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP;
}

static int inspect_steps(struct subject *subject, char **command)
{
	VEC(struct call) calls = { 0 };
	size_t steps = 0, wrong = 0;
	pid_t pid = fork();

	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, 0L, 0L);
		execv(command[0], command);
		_exit(127);
	}
	waitpid(pid, NULL, 0);
	ptrace(PTRACE_CONT, pid, 0L, 0L);
	waitpid(pid, NULL, 0);
	subject_open(subject, pid);
	subject_read_registers(subject);

	struct unwind_result first = subject_unwind(subject);

	print_stack(&first);
	for (size_t i = first.count; --i;)
		vec_push(&calls, (struct call){ first.frames[i], UINT64_MAX });
	for (uint64_t pc = subject->regs.pc, sp = subject->sp; subject_step(subject);
	     pc = subject->regs.pc, sp = subject->sp, steps++) {
		uint64_t back = subject_find_call(subject, pc, sp);
		struct frame here = space_frame(subject->space, subject->regs.pc - 1, 0);
		const struct call *last = calls.count ? &calls.at[calls.count - 1] : NULL;

		if (back)
			vec_push(&calls, (struct call){ space_frame(subject->space, back - 1, 0),
							subject->sp });
		else if (last && here.module == last->caller.module &&
			 here.offset == last->caller.offset &&
			 (last->sp == UINT64_MAX || subject->sp >= last->sp))
			calls.count--;

		struct unwind_result result = subject_unwind(subject);

		if (!stack_is(&result, calls.at, calls.count, first.end) && wrong++ < 10)
			print_stack(&result);
	}
	kill(pid, SIGKILL);
	vec_free(&calls);
	printf("%zu steps, %zu wrong\n", steps, wrong);
	return wrong || steps < 100;
}

static int inspect_stack(struct subject *subject, pid_t pid)
{
	size_t count = 0, wrong = 0;
	char line[64];

	ptrace(PTRACE_SEIZE, pid, 0L, 0L);
	waitpid(pid, NULL, __WALL);
	subject_open(subject, pid);
	subject_read_registers(subject);

	struct unwind_result result = subject_unwind(subject);

	print_stack(&result);
	for (; fgets(line, sizeof(line), stdin); count++) {
		struct frame wanted = space_frame(subject->space, strtoull(line, NULL, 16), 0);

		/* A caller's frame is one byte before its return address. */
		wrong += count >= result.count || result.frames[count].module != wanted.module ||
			 wanted.offset - result.frames[count].offset > 1;
	}
	printf("%zu frames, the debugger has %zu, %zu differ\n", result.count, count, wrong);
	return wrong || count != result.count || result.end != STACK_END_COMPLETE;
}

static int inspect_names(struct subject *subject, const char *path)
{
	AUTO_FREE char *whole = realpath(path, NULL);
	struct mapping mapping = { .start = 4096, .length = 4096, .path = whole ? whole : path };
	char line[64];

	subject->space = space_create(subject->symbols, 0, NULL);
	subject->unwinder = unwinder_create(subject->symbols);
	space_map(subject->space, &mapping, 0, 0);

	struct module *module = space_frame(subject->space, mapping.start, 0).module;

	while (fgets(line, sizeof(line), stdin))
		puts(module_symbol(module, strtoull(line, NULL, 16)).name);
	return 0;
}

static int inspect_guest(struct subject *subject, const char *path)
{
	VEC(struct frame) frames = { 0 };
	struct error err;
	char line[64];

	if (!symbols_add_guest(subject->symbols, NULL, path, &err))
		return error_print(&err);
	while (fgets(line, sizeof(line), stdin)) {
		struct guest_sample sample = { .vm = "vm", .ip = strtoull(line, NULL, 16) };
		struct guest_trace trace;

		symbols_trace_guest(subject->symbols, &sample, &trace);
		vec_push(&frames, (struct frame){ trace.module, sample.ip });
	}
	vec_for_each(frame, &frames)
		puts(module_symbol(frame->module, frame->offset).name);
	vec_free(&frames);
	return 0;
}

int main(int argc, char **argv)
{
	struct subject subject = { 0 };
	int status;

	if (argc < 3)
		return 2;
	subject.symbols = symbols_create(&(struct symbols_options){ .arch = ARCH_HOST });
	if (!strcmp(argv[1], "step"))
		status = inspect_steps(&subject, argv + 2);
	else if (!strcmp(argv[1], "stack"))
		status = inspect_stack(&subject, (pid_t)strtol(argv[2], NULL, 10));
	else if (!strcmp(argv[1], "guest"))
		status = inspect_guest(&subject, argv[2]);
	else
		status = inspect_names(&subject, argv[2]);
	if (subject.space) {
		unwinder_destroy(subject.unwinder);
		space_destroy(subject.space);
	}
	symbols_destroy(subject.symbols);
	return status;
}
