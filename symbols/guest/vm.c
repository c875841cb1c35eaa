// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A sample gets the names of a kernel only once that kernel is known to have run at its time. Until
 * then it is in a span that waits: for the first search, for the kernel's clock to pass it, or
 * after a reboot for the next kernel. A span from before that kernel's boot keeps its addresses.
 */
#include "symbols/guest/vm.h"

#define CLOCK_INTERVAL (10 * MSEC)
/* A kernel whose clock stands for so long while samples come is looked for anew. */
#define STOP_PATIENCE (500 * MSEC)
#define FIRST_PAUSE (250 * MSEC)
#define LAST_PAUSE (30 * SEC)
#define IDLE_INTERVAL (5 * SEC)
#define FORGET_AFTER (600 * SEC)

#define USE_A_FILE "; --guest-symbols [VM=]FILE gives names from a copy of its /proc/kallsyms"
#define STOPPED "its kernel stopped running: it hung, crashed or rebooted"
#define REBOOTED "it rebooted, and there are no names until a new Linux kernel runs"

enum {
	SEARCHES_MAX = 2,
	WAITING_MAX = 8,
	SEARCH_REST = 200, /* times as long as a search of all memory took, before the next */
};

struct guest_vm {
	struct guest_common *common;
	char *name;
	const struct guest_names *names;
	struct guest_file_use *file;

	struct guest_kernel *kernel;	  /* or NULL */
	uint64_t boot;			  /* its serial, or that of the last one */
	bool has_ended, has_stopped;	  /* the VM; the kernel's clock, which may yet go on */
	struct guest_span *current;	  /* settled, or NULL */
	VEC(struct guest_span *) waiting; /* oldest first */
	bool starts_span;		  /* the next sample that waits does */
	char *why;			  /* they wait, or NULL */

	struct guest_search *search;
	struct guest_search_request request;
	bool is_given_up, has_failed;
	uint64_t last_sample, next_clock; /* these and the rest are times of samples */
	uint64_t search_began, next_search, next_full_search, pause;
};

static void vm_set_current(struct guest_vm *vm, struct guest_span *span)
{
	if (vm->current)
		module_release(&vm->current->module);
	vm->current = span;
}

static void vm_explain(struct guest_vm *vm, const char *why, const char *remedy)
{
	free(vm->why);
	vm->why = why ? mem_printf("%s%s", why, remedy) : NULL;
	vec_for_each(span, &vm->waiting)
		if (why)
			guest_span_explain(*span, vm->name, vm->why);
}

/* The spans that began at `from` or later are the kernel's, and the others no kernel's. */
static void vm_settle(struct guest_vm *vm, uint64_t from)
{
	vec_for_each(span, &vm->waiting) {
		bool is_kernels = vm->kernel && (*span)->start >= from;

		guest_span_settle(*span, is_kernels ? vm->kernel : NULL);
		if (is_kernels)
			vm_set_current(vm, *span);
		else
			module_release(&(*span)->module);
	}
	vm->waiting.count = 0;
	if (vm->kernel)
		vm_explain(vm, NULL, "");
}

static void vm_renew_file(struct guest_vm *vm)
{
	guest_file_use_release(vm->file);
	vm->file = vm->names ? guest_file_use_create(vm->names) : NULL;
	vm->starts_span = true;
}

static void vm_drop_kernel(struct guest_vm *vm)
{
	if (vm->kernel)
		guest_kernel_detach(vm->kernel);
	guest_kernel_release(vm->kernel);
	vm->kernel = NULL;
	vm_set_current(vm, NULL);
}

static void vm_doubt_kernel(struct guest_vm *vm, const char *why)
{
	vm->request.stopped = vm->kernel->has_ticked ? vm->kernel->info.hash : 0;
	vm->has_stopped = true;
	vm->next_search = vm->pause = 0;
	vm_renew_file(vm);
	vm_explain(vm, why, "");
}

static void vm_lose_kernel(struct guest_vm *vm)
{
	vm_doubt_kernel(vm, REBOOTED);
	vm_drop_kernel(vm);
}

static void vm_read_clock(struct guest_vm *vm)
{
	switch (guest_kernel_read_clock(vm->kernel, vm->waiting.count)) {
	case GUEST_TICKED:
		vm->has_stopped = false;
		vm_settle(vm, 0);
		break;
	case GUEST_REPLACED:
		vm_lose_kernel(vm);
		break;
	case GUEST_ENDED:
		vm->has_ended = true;
		guest_kernel_detach(vm->kernel);
		break;
	case GUEST_STILL:
		if (!vm->kernel->has_ticked)
			vm_settle(vm, 0);
		else if (!vm->has_stopped && vm->waiting.count &&
			 vm->last_sample - vm->waiting.at[0]->start > STOP_PATIENCE)
			vm_doubt_kernel(vm, STOPPED);
	}
}

/* What --guest-stacks cannot give in this kernel. */
static void vm_tell_limits(struct guest_vm *vm, bool has_layout)
{
	const struct guest_kernel *kernel = vm->kernel;
	struct notices *notices = &vm->common->symbols->notices;
	bool lacks_orc = kernel->variables.orc_unwinder && !kernel->image.orc.count;

	if (has_layout && !lacks_orc)
		return;
	pthread_mutex_lock(&notices->lock);
	vec_push(&notices->waiting,
		 mem_printf("VM %s shows no %s: its kernel was built without %s.", vm->name,
			    !lacks_orc	 ? "processes"
			    : has_layout ? "callers"
					 : "callers or processes",
			    kernel->variables.init_task ? "BTF" : "KALLSYMS_ALL"));
	pthread_mutex_unlock(&notices->lock);
}

static void vm_adopt(struct guest_vm *vm, struct guest_kernel *kernel)
{
	bool is_first = !vm->boot && !vm->has_failed;
	struct guest_task_layout layout;
	bool has_layout = guest_tasks_layout(kernel, &layout);

	if (!is_first)
		vm_explain(vm, vm->boot ? REBOOTED : "its kernel was not running yet", "");
	vm_drop_kernel(vm);
	vm->kernel = kernel;
	vm->has_stopped = false;
	vm->boot = layout.serial = ++vm->common->boots;
	layout.pid = vm->request.pid;
	if (is_first)
		vm_settle(vm, 0);
	else if (kernel->has_ticked)
		vm_settle(vm, sub_or_zero(kernel->clock_read_at, kernel->clock));
	else
		vm_settle(vm, vm->search_began);
	if (!vm->request.wants_stacks)
		return;
	if (has_layout)
		guest_task_layouts_put(vm->common->layouts, &layout);
	vm_tell_limits(vm, has_layout);
}

static struct guest_search_result vm_stop_search(struct guest_vm *vm)
{
	struct guest_search *search = vm->search;

	vm->search = NULL;
	vm->common->searches--;
	return guest_search_finish(search);
}

static void vm_finish_search(struct guest_vm *vm)
{
	struct guest_search_result result = vm_stop_search(vm);

	/* A clock that stood has gone on meanwhile. */
	if (vm->kernel && !vm->has_ended && result.kernel &&
	    result.kernel->info.hash == vm->kernel->info.hash)
		vm_read_clock(vm);
	if (vm->kernel && !vm->has_stopped) {
		guest_kernel_release(result.kernel);
		return;
	}
	if (result.kernel) {
		vm_adopt(vm, result.kernel);
		return;
	}
	if (!vm->boot)
		vm_explain(vm, result.why.message, USE_A_FILE);
	vm->has_failed = true;
	vm->is_given_up = result.is_hopeless && !vm->boot;
	vm->pause = CLAMP(2 * vm->pause, FIRST_PAUSE, LAST_PAUSE);
	vm->next_search = vm->last_sample + MAX(vm->pause, 4 * result.duration);
	if (!vm->request.is_quick)
		vm->next_full_search = vm->last_sample + SEARCH_REST * result.duration;
	if (vm->is_given_up)
		vm_settle(vm, 0);
}

static void vm_start_search(struct guest_vm *vm)
{
	vm->request.is_quick = vm->last_sample < vm->next_full_search;
	vm->search_began = vm->last_sample;
	/* If a kernel is found that booted lately, the span from here on is surely its own. */
	vm->starts_span |= vm->has_failed || vm->boot;
	vm->common->searches++;
	vm->search = guest_search_start(&vm->request);
}

static bool vm_wants_search(const struct guest_vm *vm)
{
	return (!vm->kernel || vm->has_stopped) && !vm->search && !vm->is_given_up;
}

static void vm_look_for_kernel(struct guest_vm *vm, const struct guest_sample *sample)
{
	bool must_wait = sample->wants_stacks && !vm->boot && !vm->has_failed;

	if (guest_is_kernel_address(sample->ip))
		vm->request.address = sample->ip;
	if (sample->state && sample->state->open_memory)
		vm->request.state = (struct raw_guest){ .cr3 = sample->state->cr3,
							.five_levels = sample->state->five_levels,
							.open_memory = sample->state->open_memory,
							.memory_id = sample->state->memory_id };
	if (vm_wants_search(vm) && sample->time >= vm->next_search &&
	    (must_wait || vm->common->searches < SEARCHES_MAX))
		vm_start_search(vm);
	if (vm->search && (must_wait ? guest_search_wait : guest_search_is_done)(vm->search))
		vm_finish_search(vm);
}

/* Whether the VM's kernel is known to have run at the time of the sample. */
static bool vm_confirms(struct guest_vm *vm, const struct guest_sample *sample)
{
	if (vm->has_ended)
		return !vm->waiting.count;
	/* Without a clock, this is all that shows a reboot that has left the old kernel whole. */
	if (!vm->kernel->has_ticked && guest_is_kernel_address(sample->ip) &&
	    !guest_kernel_could_run(vm->kernel, sample->ip)) {
		vm_lose_kernel(vm);
		vm->next_search = sample->time + FIRST_PAUSE;
		return false;
	}
	if (!vm->waiting.count && guest_kernel_ran_at(vm->kernel, sample->time))
		return true;
	if (sample->time >= vm->next_clock || !vm->waiting.count) {
		vm->next_clock = sample->time + CLOCK_INTERVAL;
		vm_read_clock(vm);
	}
	return vm->kernel && !vm->waiting.count &&
	       (vm->has_ended || !vm->kernel->has_ticked ||
		guest_kernel_ran_at(vm->kernel, sample->time));
}

static struct guest_span *vm_waiting_span(struct guest_vm *vm, uint64_t time)
{
	if (vm->waiting.count && !vm->starts_span)
		return vm->waiting.at[vm->waiting.count - 1];
	if (vm->waiting.count == WAITING_MAX) {
		guest_span_settle(vm->waiting.at[0], NULL);
		module_release(&vm->waiting.at[0]->module);
		vec_remove(&vm->waiting, 0, 1);
	}

	struct guest_span *span = guest_span_create(vm->common->symbols, vm->file, time);

	vm->starts_span = false;
	if (vm->why)
		guest_span_explain(span, vm->name, vm->why);
	vec_push(&vm->waiting, span);
	return span;
}

/* The span of a VM whose kernel is known, or is given up. */
static struct guest_span *vm_settled_span(struct guest_vm *vm, uint64_t time)
{
	if (vm->current && (!vm->kernel || vm->current->unloads == vm->kernel->unloads))
		return vm->current;
	vm_set_current(vm, guest_span_create(vm->common->symbols, vm->file, time));
	if (vm->why)
		guest_span_explain(vm->current, vm->name, vm->why);
	guest_span_settle(vm->current, vm->kernel);
	return vm->current;
}

static bool vm_find_process(struct guest_vm *vm, const struct guest_sample *sample,
			    struct guest_trace *trace)
{
	const struct raw_guest *state = sample->state;
	struct guest_process *process = &trace->process;

	if (state->layout == vm->boot) {
		process->pid = state->pid;
		memcpy(process->name, state->name, sizeof(process->name));
		return true;
	}
	if (!vm->kernel->ram)
		return false;
	/*
	 * A kernel thread runs on the page tables of whichever process ran before it, so only the
	 * stack tells. Where unwinding ended on an interrupt's stack, the task's is the last that
	 * was copied.
	 */
	if (guest_is_kernel_address(sample->ip))
		return guest_tasks_find_by_stack(vm->kernel, trace->stack.outer_sp, sample->time,
						 process) ||
		       (state->piece_count > 1 &&
			guest_tasks_find_by_stack(vm->kernel,
						  state->pieces[state->piece_count - 1].address,
						  sample->time, process));
	return state->cr3 && !state->cr3_is_stale &&
	       guest_tasks_find_by_table(vm->kernel, state->cr3, sample->time, process);
}

static void vm_read_state(struct guest_vm *vm, const struct guest_sample *sample,
			  struct guest_trace *trace)
{
	const struct raw_guest *state = sample->state;
	char *name = trace->process.name;

	if (state->valid >> GUEST_SP & 1)
		trace->stack.outer_sp = state->registers[GUEST_SP];
	/* User code is one frame by design, so nothing is missing above it. */
	if (!guest_is_kernel_address(sample->ip))
		trace->stack.end = STACK_END_COMPLETE;
	else if (state->stack_size && vm->kernel->ram)
		guest_unwind(vm->kernel, state, sample->ip, sample->time, &trace->stack);
	trace->has_process = vm_find_process(vm, sample, trace);
	name[GUEST_NAME_BYTES - 1] = '\0';
	/* Each CPU has an idle task, named swapper/N, and all are pid 0. */
	if (trace->has_process && !trace->process.pid)
		name[strcspn(name, "/")] = '\0';
}

void guest_vm_trace(struct guest_vm *vm, const struct guest_sample *sample,
		    struct guest_trace *trace)
{
	bool has_state = sample->wants_stacks && sample->state;

	vm->last_sample = MAX(vm->last_sample, sample->time);
	trace->stack.addresses[0] = sample->ip;
	trace->stack.count = 1;
	trace->stack.outer_sp = 0;
	trace->stack.end =
		has_state && sample->state->stack_size ? STACK_END_NO_FILE : STACK_END_NOT_ASKED;
	trace->has_process = false;
	if (!vm->kernel || vm->has_stopped)
		vm_look_for_kernel(vm, sample);

	bool is_confirmed = vm->kernel && vm_confirms(vm, sample);

	if (is_confirmed) {
		guest_modules_update(vm->kernel, sample->ip, sample->time);
		if (has_state)
			vm_read_state(vm, sample, trace);
	}
	if (vm->file)
		guest_slide_observe(&vm->file->slide, vm->names, sample->ip);
	trace->module = is_confirmed || vm->is_given_up
				? &vm_settled_span(vm, sample->time)->module
				: &vm_waiting_span(vm, sample->time)->module;
}

/* Samples that still wait at the end of the run get one more chance. */
static void vm_finish(struct guest_vm *vm)
{
	if (vm->search) {
		guest_search_wait(vm->search);
		vm_finish_search(vm);
	}
	if (vm->waiting.count && vm->kernel && !vm->why)
		vm_explain(vm, "its kernel's clock did not show that it ran at the end", "");
	vm_settle(vm, UINT64_MAX);
}

bool guest_vm_review(struct guest_vm *vm, bool is_last)
{
	uint64_t now = clock_now();

	if (vm_wants_search(vm) && !vm->boot && !vm->has_failed &&
	    (is_last || vm->common->searches < SEARCHES_MAX))
		vm_start_search(vm);
	if (vm->search && guest_search_is_done(vm->search))
		vm_finish_search(vm);
	if (vm->kernel && !vm->has_ended &&
	    (vm->waiting.count || now > vm->kernel->clock_read_at + IDLE_INTERVAL))
		vm_read_clock(vm);
	if (is_last)
		vm_finish(vm);
	if (vm->has_ended)
		return now < vm->last_sample + 12 * IDLE_INTERVAL;
	return vm->kernel || vm->is_given_up || now < vm->last_sample + FORGET_AFTER;
}

struct guest_vm *guest_vm_create(struct guest_common *common, const struct guest_sample *first,
				 const struct guest_names *names)
{
	struct guest_vm *vm = mem_new(struct guest_vm);

	vm->common = common;
	vm->name = mem_strdup(first->vm);
	vm->names = names;
	vm->request.pid = first->pid;
	vm->request.wants_stacks = first->wants_stacks;
	vm_renew_file(vm);
	if (!first->is_live)
		vm_explain(vm, "its memory is not there to be read", USE_A_FILE);
	else if (common->symbols->options.arch != ARCH_X86_64)
		vm_explain(vm, "only x86-64 guests can be read", USE_A_FILE);
	vm->is_given_up = vm->why;
	return vm;
}

void guest_vm_destroy(struct guest_vm *vm)
{
	if (vm->search)
		guest_kernel_release(vm_stop_search(vm).kernel);
	vm_drop_kernel(vm);
	vm_settle(vm, 0);
	vec_free(&vm->waiting);
	guest_file_use_release(vm->file);
	free(vm->why);
	free(vm->name);
	free(vm);
}
