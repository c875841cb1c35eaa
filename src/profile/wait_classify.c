// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/wait_classify.h"

#include <string.h>

#include "base/text.h"

struct rule {
	const char *part; /* of the name */
	struct function_class class;
};

// clang-format off
#define WAITS(part, kind) { part, { .wait = (kind) } }
#define FOR_WORK(part, kind) { part, { .wait = (kind), .for_work = true } }
#define FOR_LOCK(part, kind) { part, { .wait = (kind), .for_lock = true } }

/* The first match decides. */
static const struct rule kernel_rules[] = {
	WAITS("futex", WAIT_LOCK),
	FOR_LOCK("mutex_lock", WAIT_LOCK),
	FOR_LOCK("rwsem_down", WAIT_LOCK),
	FOR_LOCK("lock_inode_wait", WAIT_LOCK),
	FOR_LOCK("fcntl_setlk", WAIT_LOCK),
	FOR_LOCK("flock", WAIT_NONE),
	WAITS("semtimedop", WAIT_LOCK),
	WAITS("nanosleep", WAIT_SLEEP),
	FOR_WORK("sys_pause", WAIT_SLEEP),
	FOR_WORK("sigsuspend", WAIT_SLEEP),
	FOR_WORK("sigtimedwait", WAIT_SLEEP),
	FOR_WORK("do_wait", WAIT_SLEEP),
	{ "io_schedule", { .wait = WAIT_IO, .scheduler = true } },
	FOR_WORK("poll", WAIT_IO),
	FOR_WORK("select", WAIT_IO),
	FOR_WORK("accept", WAIT_IO),
	WAITS("_read", WAIT_IO),
	WAITS("_write", WAIT_IO),
	WAITS("recvmsg", WAIT_IO),
	WAITS("sendmsg", WAIT_IO),
	WAITS("_connect", WAIT_IO),
	WAITS("fsync", WAIT_IO),
	WAITS("io_cqring_wait", WAIT_IO),
	FOR_WORK("worker_thread", WAIT_NONE),
	FOR_WORK("kthread", WAIT_NONE),
	{ "schedule", { .scheduler = true } },
	{ "context_switch", { .scheduler = true } },
	{ "__switch_to", { .scheduler = true } },
	{ "finish_task_switch", { .scheduler = true } },
	{ "perf_", { .scheduler = true } },
	{ "__do_softirq", { .interrupt = true } },
	{ "handle_softirqs", { .interrupt = true } },
	{ "handle_irq_event", { .interrupt = true } },
	{ "__sysvec_", { .interrupt = true } },
	{ "do_interrupt_handler", { .interrupt = true } },
	{ "do_exit", { .no_user_stack = true } },
	{ "load_elf_binary", { .no_user_stack = true } },
	{ "bprm_execve", { .no_user_stack = true } },
	{ "do_execveat_common", { .no_user_stack = true } },
};

static const struct rule user_rules[] = {
	FOR_LOCK("lll_lock_wait", WAIT_LOCK),
	FOR_LOCK("pthread_mutex_", WAIT_LOCK),
	FOR_LOCK("pthread_rwlock_", WAIT_LOCK),
	FOR_WORK("pthread_cond_", WAIT_LOCK),
	WAITS("nanosleep", WAIT_SLEEP),
	FOR_WORK("ondvar", WAIT_NONE),
	FOR_WORK("condition_variable", WAIT_NONE),
	FOR_WORK("poll", WAIT_NONE),
	FOR_WORK("select", WAIT_NONE),
	FOR_WORK("sem_", WAIT_NONE),
	FOR_WORK("accept", WAIT_NONE),
	FOR_WORK("sigtimedwait", WAIT_NONE),
	FOR_WORK("sigsuspend", WAIT_NONE),
	FOR_WORK("pause", WAIT_NONE),
	FOR_WORK("join", WAIT_NONE),
	FOR_WORK("park", WAIT_NONE),
	FOR_WORK("wait4", WAIT_NONE),
	FOR_WORK("waitid", WAIT_NONE),
	FOR_LOCK("mutex", WAIT_NONE),
	FOR_LOCK("Mutex", WAIT_NONE),
	FOR_LOCK("RwLock", WAIT_NONE),
	FOR_LOCK("flock", WAIT_NONE),
};
// clang-format on

static const char *const runtime_modules[] = {
	"libc.so",	"libc-",     "libpthread", "librt",  "ld-musl",
	"libstdc++.so", "libc++.so", "libgomp.so", "[vdso]", NULL,
};
/* The same code, where it is inlined or linked statically. */
static const char *const runtime_functions[] = {
	"__",	"pthread_",   "std::",	   "<std::",	      "void std::", "bool std::",
	"lll_", "futex_wait", "nanosleep", "clock_nanosleep", "runtime.",   NULL,
};

struct function_class wait_classify(const char *function, bool in_kernel)
{
	const struct rule *rules = in_kernel ? kernel_rules : user_rules;
	size_t count = in_kernel ? ARRAY_SIZE(kernel_rules) : ARRAY_SIZE(user_rules);

	for (size_t i = 0; i < count; i++)
		if (strstr(function, rules[i].part))
			return rules[i].class;
	return (struct function_class){ 0 };
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && !text_starts_with(text, *prefixes))
		prefixes++;
	return *prefixes;
}

bool wait_is_in_runtime(const char *module_name, const char *function)
{
	return starts_with_any(module_name, runtime_modules) ||
	       starts_with_any(function, runtime_functions);
}
