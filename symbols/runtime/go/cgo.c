// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Finds the goroutine behind a call into C. Its stack is read after the sample, so it counts only
 * if it is in a call to the same C function at the same depth, and is then marked as unconfirmed.
 */
#include "symbols/runtime/go/cgo.h"

enum {
	CHAIN_MAX = 256,
	CALLS_MAX = 4096,
	WINDOW = 4096, /* a page, so that no read reaches into memory that is not mapped */
};

/* The last chain that was read at one frame pointer, for samples whose call has returned since. */
struct cgo_call {
	bool varies; /* several chains have been seen, so it tells nothing */
	size_t count;
	uint64_t addresses[];
};

static size_t read_chain(struct memory *memory, uint64_t fp, uint64_t *addresses)
{
	uint64_t window[WINDOW / 8 + 1], start = 0, end = 0;
	size_t count = 0;

	while (count < CHAIN_MAX && fp && fp % 8 == 0 && fp < UINT64_MAX - 2 * (uint64_t)WINDOW) {
		if (fp + 16 > end) {
			start = fp;
			end = roundup(fp + 16, WINDOW);
			if (!memory_read(memory, start, window, end - start))
				break;
		}

		uint64_t next = window[(fp - start) / 8];

		addresses[count++] = window[(fp - start) / 8 + 1];
		fp = next > fp ? next : 0;
	}
	return count;
}

/* cgo calls NAME from "pkg._Cfunc_NAME" through "_cgo_HASH_Cfunc_NAME", if symbols tell. */
static bool is_same_call(struct runtime *runtime, struct go_chain chain, struct frame callee)
{
	const struct go_process *go = runtime->state;
	const char *name =
		binary_of(callee.module) ? binary_symbol(callee.module, callee.offset).name : NULL;
	const char *wanted = name ? strstr(name, "func_") : NULL;

	for (size_t i = 0; i < MIN(chain.count, 3); i++) {
		const struct go_function *function =
			go_table_find(go->table, go_chain_at(chain, i) - 1 - runtime->bias);
		const char *stub =
			function ? strstr(go_table_name(go->table, function->name), "._C") : NULL;

		if (stub)
			return !wanted || !strcmp(strstr(stub, "func_") ?: "", wanted);
	}
	return false;
}

static void remember(struct go_process *go, uint64_t key, struct go_chain chain)
{
	struct cgo_call *call = map_get_pointer(&go->cgo_calls, key);

	if (call) {
		call->varies |= call->count != chain.count ||
				memcmp(call->addresses, chain.addresses, 8 * chain.count) != 0;
		return;
	}
	if (go->cgo_calls.count == CALLS_MAX)
		go_cgo_deinit(go);
	call = mem_alloc(1, sizeof(*call) + 8 * chain.count);
	call->count = chain.count;
	memcpy(call->addresses, chain.addresses, 8 * chain.count);
	map_put_pointer(&go->cgo_calls, key, call);
}

enum stack_end go_cgo_append(struct runtime *runtime, struct runtime_stack *stack, uint64_t fp)
{
	struct go_process *go = runtime->state;
	uint64_t addresses[CHAIN_MAX];
	struct go_chain chain = { addresses, read_chain(runtime->memory, fp, addresses) };
	struct frame callee = stack->frames[stack->count - 2];
	uint64_t key = map_mix(fp, binary_of(callee.module)
					   ? binary_symbol(callee.module, callee.offset).start
					   : 0);
	const struct cgo_call *known = map_get_pointer(&go->cgo_calls, key);
	enum stack_end end = STACK_END_NO_RULE;

	if (is_same_call(runtime, chain, callee))
		end = go_chain_append(runtime, stack, chain);
	if (end != STACK_END_NO_RULE)
		remember(go, key, chain);
	else if (known && !known->varies)
		end = go_chain_append(runtime, stack,
				      (struct go_chain){ known->addresses, known->count });
	return end == STACK_END_COMPLETE ? STACK_END_GUESSED : end;
}

void go_cgo_deinit(struct go_process *go)
{
	map_for_each(slot, &go->cgo_calls)
		free(slot->pointer);
	map_deinit(&go->cgo_calls);
}
