// SPDX-License-Identifier: GPL-2.0-or-later
/* The interface of runtimes, through one that is found in this very program. */
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "symbols/files/process.h"
#include "symbols/runtime/runtime.h"
#include "tests/unit/unit.h"

static enum runtime_status next_status = RUNTIME_ATTACHED;
static unsigned attaches;

static bool toy_detect(const struct runtime_file *file)
{
	return file->is_program && runtime_file_symbol(file, "toy_detect");
}

static enum runtime_status toy_attach(struct runtime *runtime, const struct runtime_file *file)
{
	attaches++;
	ck_assert_uint_eq(runtime_file_symbol(file, "attaches") + runtime->bias,
			  (uintptr_t)&attaches);
	if (next_status == RUNTIME_REFUSED)
		return runtime_refuse_version(runtime, "0.1", "1.0 to 2.0");
	return next_status;
}

static void place(struct runtime *runtime, struct runtime_stack *stack, size_t index,
		  const char *name)
{
	runtime_place(runtime, stack, index,
		      runtime_frame(runtime, &(struct runtime_place){ .function = name }, 1));
}

static void toy_finish(struct runtime *runtime, struct runtime_stack *stack)
{
	place(runtime, stack, stack->count, "root");
	place(runtime, stack, 0, "inner");
	place(runtime, stack, 0, "outer");
}

static const struct runtime_ops toy_ops = { .language = "Toy",
					    .module = "[toy]",
					    .detect = toy_detect,
					    .attach = toy_attach,
					    .finish = toy_finish };
RUNTIME(toy_ops);

struct subject {
	struct symbols *symbols;
	struct space *space;
	struct unwinder *unwinder;
	char stack[128];
};

/* Maps this program's code for `pid`, which is this process or a fork of it. */
static struct subject subject_create(pid_t pid, struct symbols_options options)
{
	struct subject subject = { 0 };
	struct process_maps maps;

	options.arch = ARCH_HOST;
	subject.symbols = symbols_create(&options);
	subject.space = space_create(subject.symbols, (uint32_t)pid, NULL);
	subject.unwinder = unwinder_create(subject.symbols);
	process_maps_read(&maps, (uint32_t)getpid());
	vec_for_each(map, &maps.all)
		if ((uintptr_t)toy_detect - map->mapping.start < map->mapping.length)
			space_map(subject.space, &map->mapping, (uint32_t)getpid(), 0);
	process_maps_deinit(&maps);
	return subject;
}

static void subject_destroy(struct subject *subject)
{
	unwinder_destroy(subject->unwinder);
	space_destroy(subject->space);
	symbols_destroy(subject->symbols);
}

/* The names in a stack of two native frames, leaf first. */
static const char *sample(struct subject *subject, struct space *space)
{
	const uint64_t chain[] = { (uintptr_t)toy_attach, (uintptr_t)toy_finish + 1 };
	struct unwind_result result = unwinder_follow(
		subject->unwinder, space, &(struct unwind_input){ .time = SEC }, chain, 2);
	size_t used = 0;

	for (size_t i = 0; i < result.count; i++)
		used += (size_t)snprintf(
			subject->stack + used, sizeof(subject->stack) - used, "%.20s ",
			module_symbol(result.frames[i].module, result.frames[i].offset).name);
	return subject->stack;
}

#define NATIVE "toy_attach toy_finish "
#define MIXED "toy_attach inner outer toy_finish root "

TEST(frames_become_callers_once_the_runtime_has_started)
{
	struct subject subject = subject_create(getpid(), (struct symbols_options){ 0 });

	attaches = 0;
	next_status = RUNTIME_STARTING;
	ck_assert_str_eq(sample(&subject, subject.space), NATIVE);
	next_status = RUNTIME_ATTACHED;
	ck_assert_str_eq(sample(&subject, subject.space), MIXED);
	ck_assert_str_eq(sample(&subject, subject.space), MIXED);
	ck_assert_uint_eq(attaches, 2);

	struct space *child = space_fork(subject.space, (uint32_t)getpid());

	ck_assert_str_eq(sample(&subject, child), MIXED);
	ck_assert_uint_eq(attaches, 3);
	space_destroy(child);
	subject_destroy(&subject);
}

TEST(nothing_is_read_offline_or_when_runtimes_are_off)
{
	for (int offline = 0; offline < 2; offline++) {
		struct subject subject = subject_create(
			getpid(),
			(struct symbols_options){ .offline = offline, .no_runtimes = !offline });

		ck_assert_str_eq(sample(&subject, subject.space), NATIVE);
		subject_destroy(&subject);
	}
}

TEST(an_unknown_version_is_named_once)
{
	struct subject subject = subject_create(getpid(), (struct symbols_options){ 0 });
	struct space *child = space_fork(subject.space, (uint32_t)getpid());

	next_status = RUNTIME_REFUSED;
	ck_assert_str_eq(sample(&subject, subject.space), NATIVE);
	ck_assert_str_eq(sample(&subject, child), NATIVE);
	next_status = RUNTIME_ATTACHED;

	AUTO_FREE char *notice = symbols_take_notice(subject.symbols);

	ck_assert_str_eq(notice,
			 "Toy 0.1 is shown by its native frames only: sampletop reads 1.0 to 2.0.");
	ck_assert_ptr_null(symbols_take_notice(subject.symbols));
	space_destroy(child);
	subject_destroy(&subject);
}

static size_t read_forbidden(struct memory *memory, const struct memory_range *ranges UNUSED,
			     size_t count UNUSED)
{
	CONTAINER_OF(memory, struct process_memory, memory)->error = EPERM;
	return 0;
}

TEST(a_forbidden_read_says_why)
{
	struct subject subject = subject_create(getpid(), (struct symbols_options){ 0 });

	subject.space->runtimes[0]->memory->read = read_forbidden;
	ck_assert_str_eq(sample(&subject, subject.space), NATIVE);

	AUTO_FREE char *notice = symbols_take_notice(subject.symbols);

	ck_assert_ptr_nonnull(strstr(
		notice, "Toy functions are missing, as the process's memory cannot be read: "));
	subject_destroy(&subject);
}

TEST(reads_stop_at_what_is_not_mapped)
{
	size_t page = (size_t)getpagesize();
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t end = (uintptr_t)pages + page;
	struct process_memory process;
	char text[16], other[4];

	ck_assert_int_eq(mprotect(pages + page, page, PROT_NONE), 0);
	memcpy(pages + page - 4, "abc", 4);
	process_memory_init(&process, (uint32_t)getpid());
	ck_assert(memory_read_string(&process.memory, end - 4, text, sizeof(text)));
	ck_assert_str_eq(text, "abc");
	ck_assert(!memory_read_string(&process.memory, end - 4, text, 3));
	ck_assert_uint_eq(memory_u64(&process.memory, end - 4), 0);

	const struct memory_range ranges[] = { { end - 4, other, 4 },
					       { end - 4, text, 8 },
					       { end - 4, other, 4 } };

	ck_assert_uint_eq(process.memory.read(&process.memory, ranges, 3), 1);
	munmap(pages, 2 * page);
}
