// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The drain thread reads the probes' hits and keeps their accounts. Whatever can block is a job for
 * the thread `probes`, which reports back through a list of news.
 */
#include "capture/calls/source.h"

#include "base/clock.h"
#include "base/text.h"
#include "capture/calls/requests.h"
#include "capture/calls/startup.h"

/* How long a command may take to load the functions that it did not start with. */
#define START_TIME (2 * SEC)

enum {
	SEEN_CALLERS_MAX = 1 << 16,
	IDLE_CHANGES_MAX = 256 /* that wait for the thread while no function is timed */
};

enum job_kind {
	JOB_TASK_CHANGE,
	JOB_MAPPING,
	JOB_CALLER,
	JOB_TOGGLE,
	JOB_DROP,
	JOB_TELL_OF_MISSING,
};

struct job {
	enum job_kind kind;
	struct raw_event event; /* without its texts */
	char *text;		/* a mapping's path, a function's name, or the notice of a drop */
};

struct news {
	uint32_t number; /* of a function that started or stopped; 0 for a notice */
	uint64_t time;
	char *function, *module;
	char *text; /* the notice, or why the function stopped */
};

/* The drain thread's view of one function. */
struct account {
	char *function, *module;
	bool is_on;
	uint64_t since, hits, cost; /* since its last row */
	uint64_t recent_cost;	    /* halved at each reading */
};

struct calls_source {
	struct source source;
	struct source_shared *shared;
	const struct target *target;
	struct thread_handle thread;
	struct startup startup;

	pthread_mutex_t timing_lock; /* taken first */
	struct timing timing;

	pthread_mutex_t lock; /* guards these */
	pthread_cond_t has_jobs;
	VEC(struct job) jobs;
	VEC(struct news) news;
	bool is_stopped;

	/* The drain thread's. */
	struct account accounts[TIMED_MAX];
	struct probe_budget budget;
	struct map seen_callers;
	uint64_t missing_due; /* when to tell of the names that are still unknown, or 0 */
	bool has_event, is_over_budget;
	atomic_bool is_used; /* a function has been asked for */
};

#define CALLS(base) CONTAINER_OF(base, struct calls_source, source)

static void calls_add_job(struct calls_source *calls, struct job job)
{
	pthread_mutex_lock(&calls->lock);
	vec_push(&calls->jobs, job);
	/* The target pays for every moment that a drop waits. */
	if (job.kind == JOB_DROP) {
		memmove(calls->jobs.at + 1, calls->jobs.at, (calls->jobs.count - 1) * sizeof(job));
		calls->jobs.at[0] = job;
	}

	bool wakes = calls->is_used || calls->jobs.count >= IDLE_CHANGES_MAX;

	pthread_mutex_unlock(&calls->lock);
	if (wakes)
		pthread_cond_signal(&calls->has_jobs);
}

static bool calls_take_job(struct calls_source *calls, struct job *job)
{
	pthread_mutex_lock(&calls->lock);
	while (!calls->jobs.count && !calls->is_stopped)
		pthread_cond_wait(&calls->has_jobs, &calls->lock);

	bool has_one = calls->jobs.count;

	if (has_one) {
		*job = calls->jobs.at[0];
		vec_remove(&calls->jobs, 0, 1);
	}
	pthread_mutex_unlock(&calls->lock);
	return has_one;
}

static void job_do(const struct job *job, struct timing *timing)
{
	const struct raw_event *event = &job->event;

	switch (job->kind) {
	case JOB_TASK_CHANGE:
		timing_follow(timing, event);
		break;
	case JOB_MAPPING:
		timing_see_mapping(timing, event);
		break;
	case JOB_CALLER:
		timing_see_caller(timing, event);
		break;
	case JOB_TOGGLE:
		timing_toggle(timing, job->text);
		break;
	case JOB_TELL_OF_MISSING:
		timing_tell_of_missing(timing);
		break;
	case JOB_DROP:
		timing_stop(timing, event->sample.probe, "dropped: called too often");
		timing_notice(timing, "%s", job->text);
		break;
	}
}

/* Until the source is stopped and none is left. */
static void calls_do_jobs(struct calls_source *calls)
{
	for (struct job job; calls_take_job(calls, &job); free(job.text)) {
		pthread_mutex_lock(&calls->timing_lock);
		job_do(&job, &calls->timing);
		pthread_mutex_unlock(&calls->timing_lock);
	}
}

static void *calls_work(void *data)
{
	thread_ask_priority();
	calls_do_jobs(data);
	return NULL;
}

static bool calls_see_startup(void *context, pid_t pid, bool is_exec)
{
	struct calls_source *calls = context;
	const struct raw_event exec = {
		.time = clock_now(), .pid = pid, .tid = pid, .kind = RAW_COMM, .comm.is_exec = true
	};

	pthread_mutex_lock(&calls->timing_lock);
	if (is_exec)
		timing_follow(&calls->timing, &exec);
	timing_see_process(&calls->timing, pid);

	bool is_waiting = timing_is_waiting(&calls->timing);

	pthread_mutex_unlock(&calls->timing_lock);
	return is_waiting;
}

static char *copy_or_null(const char *text)
{
	return text ? mem_strdup(text) : NULL;
}

static void calls_add_news(struct calls_source *calls, uint32_t number, const char *function,
			   const char *module, const char *text)
{
	pthread_mutex_lock(&calls->lock);
	vec_push(&calls->news, (struct news){ number, clock_now(), copy_or_null(function),
					      copy_or_null(module), copy_or_null(text) });
	pthread_mutex_unlock(&calls->lock);
}

static void calls_hear_start(void *context, uint32_t number, const char *function,
			     const char *module)
{
	calls_add_news(context, number, function, module, NULL);
}

static void calls_hear_stop(void *context, uint32_t number, const char *function,
			    const char *problem)
{
	calls_add_news(context, number, function, NULL, problem);
}

static void calls_hear_notice(void *context, const char *text)
{
	calls_add_news(context, 0, NULL, NULL, text);
}

static void account_add_row(struct account *account, struct raw_batch *batch, uint64_t now,
			    const char *problem)
{
	struct probe_row row = { .span = sub_or_zero(now, account->since),
				 .hits = account->hits,
				 .cost = account->cost };

	raw_batch_add_row(batch, now, TABLE_PROBE, &row,
			  (const char *[]){ account->function, account->module, problem });
	account->since = now;
	account->hits = account->cost = 0;
}

static void calls_add_event_row(struct calls_source *calls, struct raw_batch *batch)
{
	if (calls->is_used && !calls->has_event)
		source_add_event(calls->shared, batch, 0, &event_type_calls, 1);
	calls->has_event |= calls->is_used;
}

/* Takes over its texts. */
static void calls_apply_news(struct calls_source *calls, struct news *news, struct raw_batch *batch)
{
	AUTO_FREE char *text = news->text;

	if (!news->number) {
		raw_batch_add_notice(batch, news->time, "%s", text);
		return;
	}

	struct account *account = &calls->accounts[news->number - 1];

	free(account->function);
	account->function = news->function;
	if (text) {
		raw_batch_add(batch, RAW_RETURN, news->time, 0, 0)->sample =
			(struct raw_sample){ .probe = news->number, .site = MARK_REMOVED };
	} else {
		free(account->module);
		account->module = news->module;
		map_deinit(&calls->seen_callers);
	}
	if (!text || !account->since)
		account->since = news->time;
	account->is_on = !text;
	account->recent_cost = 0;
	account_add_row(account, batch, news->time, text);
}

static void calls_take_news(struct calls_source *calls, struct raw_batch *batch)
{
	pthread_mutex_lock(&calls->lock);
	vec_for_each(news, &calls->news)
		calls_apply_news(calls, news, batch);
	calls->news.count = 0;
	pthread_mutex_unlock(&calls->lock);
}

static void calls_see_hit(void *context, const struct probe *probe, const struct raw_event *event,
			  uint64_t count)
{
	struct calls_source *calls = context;
	struct account *account = &calls->accounts[probe->function - 1];
	uint64_t cost = count * probe->cost;

	account->hits += count;
	account->cost += cost;
	if (!account->is_on)
		return;
	account->recent_cost += cost;
	calls->is_over_budget |=
		!probe_budget_spend(&calls->budget, event->tid, event->time, count, probe->cost);
	if (!probe->learns || !event->sample.caller)
		return;

	uint64_t key = map_mix((uint64_t)event->pid << 32 | probe->function, event->sample.caller);

	if (map_get(&calls->seen_callers, key))
		return;
	if (calls->seen_callers.count == SEEN_CALLERS_MAX)
		map_deinit(&calls->seen_callers);
	map_put(&calls->seen_callers, key, 1);
	calls_add_job(calls, (struct job){ .kind = JOB_CALLER, .event = *event });
}

static void calls_drop_dearest(struct calls_source *calls, uint64_t now)
{
	struct account *dearest = calls->accounts;
	struct job job = { .kind = JOB_DROP };

	for (struct account *account = calls->accounts; account < calls->accounts + TIMED_MAX;
	     account++)
		if (account->recent_cost > dearest->recent_cost)
			dearest = account;
	if (!dearest->is_on)
		return;
	dearest->is_on = false;
	dearest->recent_cost = 0;
	job.event.sample.probe = (uint32_t)(dearest - calls->accounts) + 1;
	job.text = mem_printf("Dropped %s, which is called too often to be timed: at %s a hit, its "
			      "probes would slow the target by more than 10%%. Its later calls are "
			      "not counted. Time one of its callers instead.",
			      dearest->function,
			      text_duration(dearest->cost / MAX(dearest->hits, 1)).text);
	calls_add_job(calls, job);
	probe_budget_relieve(&calls->budget, now);
}

static void calls_drain(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct calls_source *calls = CALLS(source);

	calls_add_event_row(calls, batch);
	if (!calls->has_event)
		return;
	calls_take_news(calls, batch);
	calls->is_over_budget = false;
	probes_drain(&calls->timing.prober.probes,
		     &(struct probes_reader){ calls, calls_see_hit, batch, now });
	if (calls->is_over_budget && !calls->is_stopped)
		calls_drop_dearest(calls, now);
}

static void calls_read(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct calls_source *calls = CALLS(source);

	if (calls->is_stopped) {
		/* The last drain may have shown mappings whose calls were missed. */
		calls_do_jobs(calls);
		timing_finish(&calls->timing);
		calls_drain(source, batch, clock_now());
	} else if (calls->missing_due && now >= calls->missing_due) {
		calls_add_job(calls, (struct job){ .kind = JOB_TELL_OF_MISSING });
		calls->missing_due = 0;
	}
	for (struct account *account = calls->accounts; account < calls->accounts + TIMED_MAX;
	     account++) {
		if (account->is_on)
			account_add_row(account, batch, now, NULL);
		account->recent_cost /= 2;
	}
	probe_budget_sweep(&calls->budget, now);
}

static bool calls_start(struct source *source, struct raw_batch *batch, uint64_t now,
			struct error *err)
{
	struct calls_source *calls = CALLS(source);

	if (!timing_start(&calls->timing, err))
		return false;
	calls_add_event_row(calls, batch);
	calls->missing_due = now + (target_starts_at_exec(calls->target) ? START_TIME : 0);
	if (target_starts_at_exec(calls->target) && timing_is_waiting(&calls->timing)) {
		calls->startup = (struct startup){ .pid = calls->target->command_pid,
						   .code_mapped = calls_see_startup,
						   .context = calls };
		if (!startup_follow(&calls->startup, err))
			return false;
	}
	return thread_start(&calls->thread, "probes", calls_work, calls, err);
}

static void calls_task_changed(struct source *source, UNUSED struct raw_batch *batch,
			       const struct raw_event *event)
{
	if (event->kind == RAW_COMM)
		map_deinit(&CALLS(source)->seen_callers);
	if (target_is_tasks(CALLS(source)->target))
		calls_add_job(CALLS(source),
			      (struct job){ .kind = JOB_TASK_CHANGE, .event = *event });
}

static void calls_code_mapped(struct source *source, const struct raw_event *mmap)
{
	struct calls_source *calls = CALLS(source);
	const char *path = mmap->mmap.path;
	struct job job = { .kind = JOB_MAPPING, .event = *mmap };

	if (!calls->is_used || path[0] != '/' || path[1] == '/' ||
	    ((pid_t)mmap->pid == calls->startup.pid && mmap->time < calls->startup.traced_until))
		return;
	job.event.mmap.path = job.text = mem_strdup(path);
	calls_add_job(calls, job);
}

static void calls_stop(struct source *source)
{
	struct calls_source *calls = CALLS(source);

	startup_end(&calls->startup);
	pthread_mutex_lock(&calls->lock);
	calls->is_stopped = true;
	pthread_mutex_unlock(&calls->lock);
	pthread_cond_signal(&calls->has_jobs);
	thread_join(&calls->thread);
}

static void calls_destroy(struct source *source)
{
	struct calls_source *calls = CALLS(source);

	calls_stop(source);
	timing_deinit(&calls->timing);
	vec_for_each(job, &calls->jobs)
		free(job->text);
	vec_for_each(news, &calls->news) {
		free(news->function);
		free(news->module);
		free(news->text);
	}
	for (size_t i = 0; i < TIMED_MAX; i++) {
		free(calls->accounts[i].function);
		free(calls->accounts[i].module);
	}
	vec_free(&calls->jobs);
	vec_free(&calls->news);
	map_deinit(&calls->budget.threads);
	map_deinit(&calls->seen_callers);
	free(calls);
}

static const struct source_ops calls_ops = {
	.start = calls_start,
	.drain = calls_drain,
	.task_changed = calls_task_changed,
	.code_mapped = calls_code_mapped,
	.read = calls_read,
	.stop = calls_stop,
	.destroy = calls_destroy,
};

struct source *calls_source_open(const struct source_setup *setup, struct error *err)
{
	struct calls_source *calls = mem_new(struct calls_source);

	calls->source.ops = &calls_ops;
	calls->shared = setup->shared;
	calls->target = setup->target;
	calls->budget.cpus = cpuset_count(&setup->target->cpus);
	calls->is_used = setup->options->calls;
	pthread_mutex_init(&calls->timing_lock, NULL);
	pthread_mutex_init(&calls->lock, NULL);
	pthread_cond_init(&calls->has_jobs, NULL);
	timing_init(&calls->timing, setup,
		    (struct timing_listener){ calls, calls_hear_start, calls_hear_stop,
					      calls_hear_notice });
	if (!calls->is_used || timing_add(&calls->timing, setup->options->calls, err))
		return &calls->source;
	calls_destroy(&calls->source);
	return NULL;
}

void calls_source_toggle(struct source *source, const char *function)
{
	CALLS(source)->is_used = true;
	calls_add_job(CALLS(source),
		      (struct job){ .kind = JOB_TOGGLE, .text = mem_strdup(function) });
}
