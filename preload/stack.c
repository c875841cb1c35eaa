// SPDX-License-Identifier: GPL-2.0-or-later
/* Copies the calling thread's registers and stack into a record. */
#include "preload/stack.h"

#include <sys/auxv.h>

#include "preload/copy.h"
#include "preload/sampler.h"

enum {
	COPY_MAX = 256 * 1024,
	/* Further below a known top lies some other stack: a coroutine's, or one for signals. */
	STACK_MAX = 8 * 1024 * 1024,
	OTHER_COPY_MAX = 64 * 1024,
};

extern WEAK void *__libc_stack_end;

static uintptr_t main_stack_top(void)
{
	/* The kernel puts these random bytes above the arrays of arguments. */
	return &__libc_stack_end ? (uintptr_t)__libc_stack_end + 8 : getauxval(AT_RANDOM);
}

static const void *main_variables;

static __attribute__((constructor)) void stack_start(void)
{
	main_variables = &sampler_countdown;
}

/* glibc and musl put any other thread's variables just above its stack. */
static uintptr_t stack_top(void)
{
	if (!main_variables || main_variables == &sampler_countdown)
		return main_stack_top();
	return (uintptr_t)&sampler_countdown;
}

struct stack_extent stack_extent_at(uintptr_t pointer)
{
	uint64_t depth = stack_top() - pointer;
	uint64_t size = depth > STACK_MAX ? OTHER_COPY_MAX : MIN(depth, COPY_MAX);

	return (struct stack_extent){ pointer, size / 8, size == depth };
}

void stack_add(struct writer *writer, const struct stack_extent *stack,
	       struct preload_sample *sample)
{
	struct copier copier = { .writer = writer, .is_stable = stack->reaches_top };

	copier_trust(&copier, stack->start);
	if (stack->reaches_top)
		copier_trust(&copier, stack->start + 8 * stack->words - 8);
	sample->stack_words = (uint32_t)copier_add(&copier, stack->start, stack->words);
	sample->stack_end = sample->stack_words < stack->words ? PRELOAD_STACK_UNREADABLE
			    : stack->reaches_top	       ? PRELOAD_STACK_TOP
							       : PRELOAD_STACK_LIMIT;
}
