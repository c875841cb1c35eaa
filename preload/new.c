// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * C++'s operators new and delete. Those of jemalloc and tcmalloc call no malloc(), so they are
 * counted here. Any others do, and are only passed on. A C program has none to pass them on to, but
 * can load C++ code later, which is then bound to these: for that they do the work themselves.
 */
#include <dlfcn.h>
#include <stdlib.h>

#include "preload/next.h"
#include "preload/sampler.h"

/* Every variant takes up to two more arguments in registers, which are passed on unseen. */
typedef void *new_function(size_t size, size_t second, size_t third);
typedef void delete_function(void *block, size_t second, size_t third);

enum variant_flag {
	ALIGNED = 1 << 0,
	NOTHROW = 1 << 1,
};

#define NEW_VARIANTS(X, base)             \
	X(base, 0)                        \
	X(base##RKSt9nothrow_t, NOTHROW)  \
	X(base##St11align_val_t, ALIGNED) \
	X(base##St11align_val_tRKSt9nothrow_t, ALIGNED | NOTHROW)
#define NEWS(X) NEW_VARIANTS(X, _Znwm) NEW_VARIANTS(X, _Znam)

#define DELETE_VARIANTS(X, base) \
	NEW_VARIANTS(X, base) X(base##m, 0) X(base##mSt11align_val_t, ALIGNED)
#define DELETES(X) DELETE_VARIANTS(X, _ZdlPv) DELETE_VARIANTS(X, _ZdaPv)

struct variant {
	void *next; /* or NULL */
	bool is_counted;
	uint8_t flags;
	const char *name;
};

#define OPERATOR(symbol, its_flags) \
	static struct variant symbol##_variant = { .flags = (its_flags), .name = #symbol };
NEWS(OPERATOR)
DELETES(OPERATOR)

/* The standard has the other variants call the plain one, which a program may have replaced. */
static void *variant_find_replacement(const char *name)
{
	void *function = dlsym(RTLD_DEFAULT, name);

	return code_range_has(next_module_of(&next), function) ? NULL : function;
}

static void variant_find(struct variant *variant, bool has_cplusplus, void *replacement)
{
	variant->next = has_cplusplus ? dlsym(RTLD_NEXT, variant->name) : NULL;
	variant->is_counted = next_is_allocator(variant->next);
	if (!variant->next && !(variant->flags & ALIGNED))
		variant->next = replacement;
}

void new_find_operators(void)
{
	bool has_cplusplus = dlsym(RTLD_NEXT, "_Znwm");
	void *own_new = variant_find_replacement("_Znwm");
	void *own_delete = variant_find_replacement("_ZdlPv");

#define FIND_NEW(symbol, flags) variant_find(&symbol##_variant, has_cplusplus, own_new);
#define FIND_DELETE(symbol, flags) variant_find(&symbol##_variant, has_cplusplus, own_delete);
	NEWS(FIND_NEW)
	DELETES(FIND_DELETE)
}

static SLOW_PATH void *new_sampled(size_t size, size_t second, size_t third,
				   const struct variant *variant, const void *caller)
{
	/* An exception would leave a pause unended, so the count is drawn again first. */
	uint64_t weight = sampler_draw(sampler_pause_at(size), size);
	void *block = ((new_function *)variant->next)(size, second, third);

	sampler_report(PRELOAD_ALLOC, block, size, weight, caller);
	return block;
}

static SLOW_PATH void *new_by_malloc(size_t size, size_t second, size_t third,
				     const struct variant *variant, const void *caller)
{
	void *block = NULL;

	if (!(variant->flags & ALIGNED))
		block = malloc(size ?: 1);
	else if (posix_memalign(&block, MAX(second, sizeof(void *)), size ?: 1))
		block = NULL;
	if (block)
		return block;

	/* Only the C++ library can call the new_handler, and throw. */
	new_function *real = next_find_from(caller, variant->name);

	if (real)
		return real(size, second, third);
	if (!(variant->flags & NOTHROW))
		abort();
	return NULL;
}

/* The first call of all may be an operator's, before any has been found. */
static SLOW_PATH void *new_without_next(size_t size, size_t second, size_t third,
					const struct variant *variant, const void *caller)
{
	if (!next_is_ready() || !variant->next)
		return new_by_malloc(size, second, third, variant, caller);
	if (variant->is_counted && !sampler_skips(size))
		return new_sampled(size, second, third, variant, caller);
	return ((new_function *)variant->next)(size, second, third);
}

static inline void *new_call(size_t size, size_t second, size_t third,
			     const struct variant *variant, const void *caller)
{
	if (UNLIKELY(!variant->next))
		return new_without_next(size, second, third, variant, caller);
	if (variant->is_counted && !sampler_skips(size))
		return new_sampled(size, second, third, variant, caller);
	return ((new_function *)variant->next)(size, second, third);
}

static SLOW_PATH void delete_slowly(void *block, size_t second, size_t third,
				    const struct variant *variant)
{
	if (!next_is_ready() || !variant->next) {
		free(block);
		return;
	}
	sampler_free(block);
	((delete_function *)variant->next)(block, second, third);
}

static inline void delete_call(void *block, size_t second, size_t third,
			       const struct variant *variant)
{
	if (UNLIKELY(!variant->next || (variant->is_counted && blocks_may_have(block))))
		delete_slowly(block, second, third, variant);
	else
		((delete_function *)variant->next)(block, second, third);
}

#define DEFINE_NEW(symbol, flags)                                                \
	EXPORT new_function symbol;                                              \
	void *symbol(size_t size, size_t second, size_t third)                   \
	{                                                                        \
		return new_call(size, second, third, &symbol##_variant, CALLER); \
	}
NEWS(DEFINE_NEW)

#define DEFINE_DELETE(symbol, flags)                                  \
	EXPORT delete_function symbol;                                \
	void symbol(void *block, size_t second, size_t third)         \
	{                                                             \
		delete_call(block, second, third, &symbol##_variant); \
	}
DELETES(DEFINE_DELETE)
