// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Memory may hold several kernels: the one that runs, and those of earlier boots. A clock that
 * ticks settles it. A guest may also be idle or hung, and then the sampled address has to.
 */
#include "symbols/guest/search.h"

#include <errno.h>
#include <unistd.h>

#define TICK_PATIENCE (24 * MSEC)

enum {
	LIKELY_PAGES = 256 * 1024,
	/* Any process in the guest can fill pages with what looks like VMCOREINFO. */
	CANDIDATES_MAX = 32,
	ENTROPY_PAGES = 1024,
};

struct guest_search {
	struct guest_search_request request;
	struct guest_search_result result;
	struct guest_ram *ram;
	struct vmcoreinfo_scan scan;
	struct map tried;	    /* by hash */
	struct guest_kernel *still; /* the first that might run, though it did not tick */
	size_t still_count;

	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool has_thread, is_past_likely, is_done;
	atomic_bool is_cancelled;
};

static void search_announce(struct guest_search *search, bool *flag)
{
	pthread_mutex_lock(&search->lock);
	*flag = true;
	pthread_cond_broadcast(&search->changed);
	pthread_mutex_unlock(&search->lock);
}

static bool search_sees_tick(struct guest_search *search, struct guest_kernel *kernel)
{
	enum guest_pulse pulse;

	kernel->ram = search->ram;
	for (uint64_t waited = 0; (pulse = guest_kernel_read_clock(kernel, false)) == GUEST_STILL &&
				  kernel->clock && waited < TICK_PATIENCE;
	     waited += 2 * MSEC)
		usleep(2 * MSEC / USEC);
	kernel->ram = NULL;
	return pulse == GUEST_TICKED;
}

static void search_try(struct guest_search *search, uint64_t page)
{
	const struct guest_search_request *request = &search->request;
	struct vmcoreinfo info;

	if (!vmcoreinfo_read(search->ram->memory, page, &info) ||
	    map_get(&search->tried, info.hash))
		return;
	map_put(&search->tried, info.hash, 1);

	struct guest_kernel *kernel = guest_kernel_open(search->ram, &info, &search->result.why);

	if (!kernel)
		return;
	if (search_sees_tick(search, kernel))
		search->result.kernel = kernel;
	else if (info.hash != request->stopped &&
		 (!request->address || guest_kernel_could_run(kernel, request->address)) &&
		 !search->still_count++)
		search->still = kernel;
	else
		guest_kernel_release(kernel);
}

static bool search_goes_on(struct guest_search *search)
{
	if (search->result.kernel || search->is_cancelled || search->tried.count >= CANDIDATES_MAX)
		return false;
	if (search->scan.pages_seen < LIKELY_PAGES)
		return true;
	if (search->still || search->request.is_quick)
		return false;
	if (!search->is_past_likely)
		search_announce(search, &search->is_past_likely);
	return true;
}

static void search_explain(struct guest_search *search)
{
	const struct vmcoreinfo_scan *scan = &search->scan;
	struct error *why = &search->result.why;

	if (search->ram->has_ended(search->ram))
		error_set(why, "it ended before its memory was read");
	else if (search->is_cancelled)
		error_set(why, "the run ended before its memory had been searched");
	else if (search->still_count)
		error_set(why,
			  "its memory holds the kernels of several boots, and none is running");
	else if (*why->message)
		return;
	else if (search->tried.count)
		error_set(why, "the Linux kernel in its memory is not running: it is rebooting, or "
			       "has booted something else");
	else if (scan->pages_read >= ENTROPY_PAGES &&
		 scan->pages_with_zeros < scan->pages_read / 64)
		error_set(why, "its memory is encrypted");
	else
		error_set(why, "no Linux kernel was found in its memory: it is still booting, is "
			       "not Linux, or keeps its memory from the host");
}

static void search_run(struct guest_search *search)
{
	struct guest_search_result *result = &search->result;
	uint64_t began = clock_now(), pages[GUEST_CHUNK_PAGES];

	vmcoreinfo_scan_init(&search->scan, search->ram);
	for (int count;
	     search_goes_on(search) && (count = vmcoreinfo_scan_next(&search->scan, pages)) >= 0;)
		for (int i = 0;
		     i < count && !result->kernel && search->tried.count < CANDIDATES_MAX; i++)
			search_try(search, pages[i]);
	if (!result->kernel && search->still_count == 1 &&
	    (search->tried.count == 1 ||
	     search->ram->attach(search->ram, &search->still->info, &search->still->paging)))
		result->kernel = search->still;
	else
		guest_kernel_release(search->still);
	if (result->kernel) {
		guest_kernel_complete(result->kernel, search->ram, search->request.wants_stacks);
	} else {
		search_explain(search);
		search->ram->destroy(search->ram);
	}
	vmcoreinfo_scan_deinit(&search->scan);
	map_deinit(&search->tried);
	result->duration = clock_now() - began;
}

static struct guest_ram *search_open(const struct guest_search_request *request, struct error *err)
{
	const struct raw_guest *state = &request->state;

	if (!state->open_memory)
		return guest_ram_of_vmm(request->pid, err);

	struct guest_memory *frames = state->open_memory(state->memory_id, err);

	return frames ? guest_ram_of_vcpu(frames, state->cr3, state->five_levels, err) : NULL;
}

static void *search_thread(void *data)
{
	struct guest_search *search = data;
	struct error *why = &search->result.why;

	search->ram = search_open(&search->request, why);
	if (search->ram) {
		search_run(search);
	} else if (why->number == EACCES || why->number == EPERM) {
		error_set(why, "%s; run with sudo", why->message);
		search->result.is_hopeless = true;
	} else if (why->number == ENOENT || why->number == ESRCH) {
		error_set(why, "it ended before its memory was read");
	}
	search_announce(search, &search->is_done);
	return NULL;
}

static struct guest_search *search_create(const struct guest_search_request *request)
{
	struct guest_search *search = mem_new(struct guest_search);

	search->request = *request;
	pthread_mutex_init(&search->lock, NULL);
	pthread_cond_init(&search->changed, NULL);
	return search;
}

struct guest_search *guest_search_start(const struct guest_search_request *request)
{
	struct guest_search *search = search_create(request);

	/* It inherits the signal mask of the thread that resolves. */
	errno = pthread_create(&search->thread, NULL, search_thread, search);
	search->has_thread = !errno;
	if (!search->has_thread) {
		error_errno(&search->result.why, "cannot start a thread");
		search->is_done = true;
	}
	return search;
}

bool guest_search_is_done(struct guest_search *search)
{
	pthread_mutex_lock(&search->lock);

	bool is_done = search->is_done;

	pthread_mutex_unlock(&search->lock);
	return is_done;
}

bool guest_search_wait(struct guest_search *search)
{
	pthread_mutex_lock(&search->lock);
	while (!search->is_done && !search->is_past_likely)
		pthread_cond_wait(&search->changed, &search->lock);
	pthread_mutex_unlock(&search->lock);
	return guest_search_is_done(search);
}

struct guest_search_result guest_search_finish(struct guest_search *search)
{
	search->is_cancelled = true;
	if (search->has_thread)
		pthread_join(search->thread, NULL);

	struct guest_search_result result = search->result;

	pthread_cond_destroy(&search->changed);
	pthread_mutex_destroy(&search->lock);
	free(search);
	return result;
}

struct guest_search_result guest_search_run(struct guest_ram *ram,
					    const struct guest_search_request *request)
{
	struct guest_search *search = search_create(request);

	search->ram = ram;
	search_run(search);
	return guest_search_finish(search);
}
