// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/wait_classify.h"

#include <string.h>

#include "base/text.h"
#include "symbols/runtime/python/sampler.h"

#define JAVA_LOCKS "java.util.concurrent.locks."

struct rule {
	const char *name;
	uint8_t length;
	bool is_prefix;
	struct function_class class;
};

// clang-format off
#define NAMED(name, ...) { name, sizeof(name) - 1, false, { __VA_ARGS__ } }
#define STARTING(prefix, ...) { prefix, sizeof(prefix) - 1, true, { __VA_ARGS__ } }

#define BLOCKS(kind) .wait = (kind)
#define FOR_WORK(kind) .wait = (kind), .for_work = true
#define FOR_LOCK .wait = WAIT_LOCK, .never_idle = true

/*
 * Kernels inline differently, and /proc/PID/wchan gives one frame only, so each wait is listed by
 * every function that can be the innermost one outside the scheduler.
 */
static const struct rule kernel_functions[] = {
	/* A futex serves both locks and condition variables; the user's frames tell which. */
	NAMED("do_futex", BLOCKS(WAIT_LOCK)),
	NAMED("futex_do_wait", BLOCKS(WAIT_LOCK)),
	NAMED("__futex_wait", BLOCKS(WAIT_LOCK)),
	STARTING("futex_wait", BLOCKS(WAIT_LOCK)),
	NAMED("do_semtimedop", BLOCKS(WAIT_LOCK)),
	NAMED("__do_semtimedop", BLOCKS(WAIT_LOCK)),

	NAMED("futex_lock_pi", FOR_LOCK),
	STARTING("mutex_lock", FOR_LOCK),
	STARTING("__mutex_lock", FOR_LOCK),
	STARTING("__ww_mutex_lock", FOR_LOCK),
	STARTING("rt_mutex_slowlock", FOR_LOCK),
	STARTING("__rt_mutex_slowlock", FOR_LOCK),
	NAMED("rt_mutex_schedule", FOR_LOCK),
	NAMED("schedule_rtlock", FOR_LOCK, .scheduler = true),
	STARTING("rwsem_down_", FOR_LOCK),
	STARTING("down_read", FOR_LOCK),
	STARTING("down_write", FOR_LOCK),
	NAMED("percpu_rwsem_wait", FOR_LOCK),
	NAMED("__down_common", FOR_LOCK),
	NAMED("__lock_sock", FOR_LOCK),
	NAMED("locks_lock_inode_wait", FOR_LOCK),
	NAMED("do_lock_file_wait", FOR_LOCK),
	NAMED("fcntl_setlk", FOR_LOCK),

	NAMED("do_nanosleep", BLOCKS(WAIT_SLEEP)),
	NAMED("hrtimer_nanosleep", BLOCKS(WAIT_SLEEP)),
	NAMED("do_cpu_nanosleep", BLOCKS(WAIT_SLEEP)),
	NAMED("alarmtimer_do_nsleep", BLOCKS(WAIT_SLEEP)),
	NAMED("sigsuspend", FOR_WORK(WAIT_SLEEP)),
	NAMED("do_sigtimedwait", FOR_WORK(WAIT_SLEEP)),
	NAMED("do_wait", FOR_WORK(WAIT_SLEEP)),
	NAMED("kernel_wait4", FOR_WORK(WAIT_SLEEP)),
	NAMED("kernel_waitid", FOR_WORK(WAIT_SLEEP)),

	NAMED("ep_poll", FOR_WORK(WAIT_POLL)),
	NAMED("do_epoll_wait", FOR_WORK(WAIT_POLL)),
	NAMED("do_epoll_pwait", FOR_WORK(WAIT_POLL)),
	NAMED("do_poll", FOR_WORK(WAIT_POLL)),
	NAMED("do_sys_poll", FOR_WORK(WAIT_POLL)),
	NAMED("do_select", FOR_WORK(WAIT_POLL)),
	NAMED("core_sys_select", FOR_WORK(WAIT_POLL)),
	NAMED("poll_schedule_timeout", FOR_WORK(WAIT_POLL), .scheduler = true),

	NAMED("do_accept", FOR_WORK(WAIT_IO)),
	NAMED("inet_csk_accept", FOR_WORK(WAIT_IO)),
	NAMED("unix_accept", FOR_WORK(WAIT_IO)),
	NAMED("io_schedule", BLOCKS(WAIT_IO), .never_idle = true, .scheduler = true),
	NAMED("io_schedule_timeout", BLOCKS(WAIT_IO), .never_idle = true, .scheduler = true),
	NAMED("vfs_read", BLOCKS(WAIT_IO)),
	NAMED("vfs_write", BLOCKS(WAIT_IO)),
	NAMED("pipe_read", BLOCKS(WAIT_IO)),
	NAMED("pipe_write", BLOCKS(WAIT_IO)),
	NAMED("anon_pipe_read", BLOCKS(WAIT_IO)),
	NAMED("anon_pipe_write", BLOCKS(WAIT_IO)),
	STARTING("pipe_wait_", BLOCKS(WAIT_IO)),
	NAMED("wait_for_partner", BLOCKS(WAIT_IO)),
	NAMED("n_tty_read", BLOCKS(WAIT_IO)),
	NAMED("n_tty_write", BLOCKS(WAIT_IO)),
	NAMED("eventfd_read", BLOCKS(WAIT_IO)),
	NAMED("do_wait_intr_irq", BLOCKS(WAIT_IO)),
	NAMED("wait_woken", BLOCKS(WAIT_IO)),
	NAMED("sk_wait_data", BLOCKS(WAIT_IO)),
	STARTING("sk_stream_wait_", BLOCKS(WAIT_IO)),
	NAMED("sock_alloc_send_pskb", BLOCKS(WAIT_IO)),
	NAMED("__skb_wait_for_more_packets", BLOCKS(WAIT_IO)),
	NAMED("unix_stream_data_wait", BLOCKS(WAIT_IO)),
	NAMED("unix_stream_read_generic", BLOCKS(WAIT_IO)),
	NAMED("unix_wait_for_peer", BLOCKS(WAIT_IO)),
	NAMED("__inet_stream_connect", BLOCKS(WAIT_IO)),
	NAMED("do_msgrcv", BLOCKS(WAIT_IO)),
	NAMED("do_mq_timedreceive", BLOCKS(WAIT_IO)),
	NAMED("read_events", BLOCKS(WAIT_IO)),
	NAMED("io_cqring_wait", BLOCKS(WAIT_IO)),
	NAMED("request_wait_answer", BLOCKS(WAIT_IO)),
	NAMED("rpc_wait_bit_killable", BLOCKS(WAIT_IO)),

	NAMED("kthread", FOR_WORK(WAIT_NONE)),
	NAMED("kthreadd", FOR_WORK(WAIT_NONE)),
	NAMED("worker_thread", FOR_WORK(WAIT_NONE)),

	NAMED("schedule", .scheduler = true),
	NAMED("__schedule", .scheduler = true),
	STARTING("schedule_", .scheduler = true),
	STARTING("preempt_schedule", .scheduler = true),
	NAMED("__cond_resched", .scheduler = true),
	NAMED("context_switch", .scheduler = true),
	NAMED("__switch_to", .scheduler = true),
	NAMED("finish_task_switch", .scheduler = true),
	STARTING("perf_", .scheduler = true),
	STARTING("__perf_", .scheduler = true),
	STARTING("___perf_", .scheduler = true),

	NAMED("__do_softirq", .interrupt = true),
	NAMED("handle_softirqs", .interrupt = true),
	STARTING("handle_irq_event", .interrupt = true),
	NAMED("__handle_irq_event_percpu", .interrupt = true),
	STARTING("__sysvec_", .interrupt = true),
	NAMED("do_interrupt_handler", .interrupt = true),

	NAMED("do_exit", .no_user_stack = true),
	NAMED("load_elf_binary", .no_user_stack = true),
	NAMED("bprm_execve", .no_user_stack = true),
	NAMED("do_execveat_common", .no_user_stack = true),
};

/* System calls, which have the same names in the kernel (after its prefixes) and in libc. */
static const struct rule system_calls[] = {
	STARTING("futex_wait", BLOCKS(WAIT_LOCK)),
	NAMED("futex", BLOCKS(WAIT_LOCK)),
	NAMED("semop", BLOCKS(WAIT_LOCK)),
	NAMED("semtimedop", BLOCKS(WAIT_LOCK)),
	NAMED("flock", FOR_LOCK),

	NAMED("nanosleep", BLOCKS(WAIT_SLEEP)),
	NAMED("clock_nanosleep", BLOCKS(WAIT_SLEEP)),
	NAMED("pause", FOR_WORK(WAIT_SLEEP)),
	NAMED("rt_sigsuspend", FOR_WORK(WAIT_SLEEP)),
	NAMED("rt_sigtimedwait", FOR_WORK(WAIT_SLEEP)),
	NAMED("wait4", FOR_WORK(WAIT_SLEEP)),
	NAMED("waitid", FOR_WORK(WAIT_SLEEP)),

	NAMED("epoll_wait", FOR_WORK(WAIT_POLL)),
	NAMED("epoll_pwait", FOR_WORK(WAIT_POLL)),
	NAMED("epoll_pwait2", FOR_WORK(WAIT_POLL)),
	NAMED("poll", FOR_WORK(WAIT_POLL)),
	NAMED("ppoll", FOR_WORK(WAIT_POLL)),
	NAMED("select", FOR_WORK(WAIT_POLL)),
	NAMED("pselect6", FOR_WORK(WAIT_POLL)),

	NAMED("accept", FOR_WORK(WAIT_IO)),
	NAMED("accept4", FOR_WORK(WAIT_IO)),
	NAMED("connect", BLOCKS(WAIT_IO)),
	NAMED("read", BLOCKS(WAIT_IO)),
	NAMED("readv", BLOCKS(WAIT_IO)),
	NAMED("pread64", BLOCKS(WAIT_IO)),
	NAMED("preadv", BLOCKS(WAIT_IO)),
	NAMED("preadv2", BLOCKS(WAIT_IO)),
	NAMED("write", BLOCKS(WAIT_IO)),
	NAMED("writev", BLOCKS(WAIT_IO)),
	NAMED("pwrite64", BLOCKS(WAIT_IO)),
	NAMED("pwritev", BLOCKS(WAIT_IO)),
	NAMED("pwritev2", BLOCKS(WAIT_IO)),
	NAMED("recv", BLOCKS(WAIT_IO)),
	NAMED("recvfrom", BLOCKS(WAIT_IO)),
	NAMED("recvmsg", BLOCKS(WAIT_IO)),
	NAMED("recvmmsg", BLOCKS(WAIT_IO)),
	NAMED("send", BLOCKS(WAIT_IO)),
	NAMED("sendto", BLOCKS(WAIT_IO)),
	NAMED("sendmsg", BLOCKS(WAIT_IO)),
	NAMED("sendmmsg", BLOCKS(WAIT_IO)),
	NAMED("sendfile64", BLOCKS(WAIT_IO)),
	NAMED("splice", BLOCKS(WAIT_IO)),
	NAMED("fsync", BLOCKS(WAIT_IO)),
	NAMED("fdatasync", BLOCKS(WAIT_IO)),
	NAMED("msync", BLOCKS(WAIT_IO)),
	NAMED("io_getevents", BLOCKS(WAIT_IO)),
	NAMED("io_uring_enter", BLOCKS(WAIT_IO)),
};

/* Of glibc and musl, without the prefixes of their internal aliases. */
static const struct rule libc_functions[] = {
	STARTING("lll_lock_wait", FOR_LOCK),
	STARTING("pthread_mutex_", FOR_LOCK),
	STARTING("pthread_rwlock_", FOR_LOCK),
	NAMED("mtx_lock", FOR_LOCK),
	NAMED("mtx_timedlock", FOR_LOCK),
	NAMED("flockfile", FOR_LOCK),
	NAMED("lockfile", FOR_LOCK),
	NAMED("lockf", FOR_LOCK),
	NAMED("lockf64", FOR_LOCK),
	STARTING("pthread_cond_", FOR_WORK(WAIT_LOCK)),
	NAMED("cnd_wait", FOR_WORK(WAIT_LOCK)),
	NAMED("cnd_timedwait", FOR_WORK(WAIT_LOCK)),
	STARTING("sem_wait", FOR_WORK(WAIT_LOCK)),
	STARTING("sem_timedwait", FOR_WORK(WAIT_LOCK)),
	STARTING("sem_clockwait", FOR_WORK(WAIT_LOCK)),
	NAMED("pthread_join", FOR_WORK(WAIT_LOCK)),
	STARTING("pthread_clockjoin_", FOR_WORK(WAIT_LOCK)),
	STARTING("pthread_timedjoin_", FOR_WORK(WAIT_LOCK)),
	NAMED("thrd_join", FOR_WORK(WAIT_LOCK)),
	NAMED("pthread_barrier_wait", BLOCKS(WAIT_LOCK)),

	NAMED("sleep", BLOCKS(WAIT_SLEEP)),
	NAMED("usleep", BLOCKS(WAIT_SLEEP)),
	NAMED("thrd_sleep", BLOCKS(WAIT_SLEEP)),
	NAMED("clock_nanosleep_2", BLOCKS(WAIT_SLEEP)),
	NAMED("sigsuspend", FOR_WORK(WAIT_SLEEP)),
	NAMED("sigtimedwait", FOR_WORK(WAIT_SLEEP)),
	NAMED("sigwait", FOR_WORK(WAIT_SLEEP)),
	NAMED("sigwaitinfo", FOR_WORK(WAIT_SLEEP)),
	NAMED("waitpid", FOR_WORK(WAIT_SLEEP)),

	NAMED("pselect", FOR_WORK(WAIT_POLL)),
	NAMED("syscall", BLOCKS(WAIT_NONE)),
};

/* After "runtime.". Only the runtime's own threads block; a goroutine just gives up its thread. */
static const struct rule go_functions[] = {
	NAMED("lock2", FOR_LOCK),
	NAMED("netpoll", FOR_WORK(WAIT_POLL)),
	NAMED("notesleep", FOR_WORK(WAIT_LOCK)),
	STARTING("notetsleep", FOR_WORK(WAIT_LOCK)),
	NAMED("sysmon", FOR_WORK(WAIT_NONE)),
};

/* CPython waits for its GIL on a condition variable, but it has work to do. */
static const struct rule gil_functions[] = { NAMED("take_gil", FOR_LOCK) };

/* HotSpot builds its monitors and Thread.sleep() on condition variables. */
static const struct rule jvm_functions[] = {
	STARTING("ObjectMonitor::enter", FOR_LOCK),
	STARTING("ObjectMonitor::EnterI", FOR_LOCK),
	STARTING("JVM_Sleep", BLOCKS(WAIT_SLEEP), .overrides = true),
};

/* After "java.util.concurrent.locks.". They park, as a thread that waits for work does. */
static const struct rule java_locks[] = {
	STARTING("ReentrantLock.", FOR_LOCK),
	STARTING("ReentrantReadWriteLock$", FOR_LOCK),
	STARTING("StampedLock.", FOR_LOCK),
};

/* The functions of Python's library that wait for work on a lock, without their classes. */
static const struct rule python_functions[] = {
	NAMED("wait", FOR_WORK(WAIT_NONE)),
	NAMED("join", FOR_WORK(WAIT_NONE)),
	NAMED("get", FOR_WORK(WAIT_NONE)),
	NAMED("_wait_for_tstate_lock", FOR_WORK(WAIT_NONE)),
	NAMED("_worker", FOR_WORK(WAIT_NONE)),
	NAMED("_shutdown", FOR_WORK(WAIT_NONE)),
	NAMED("worker", FOR_WORK(WAIT_NONE)),
	NAMED("_handle_tasks", FOR_WORK(WAIT_NONE)),
};

/* One part of a qualified name in the standard library of C++ or Rust. */
static const struct rule std_parts[] = {
	NAMED("mutex", FOR_LOCK),
	NAMED("recursive_mutex", FOR_LOCK),
	NAMED("timed_mutex", FOR_LOCK),
	NAMED("shared_mutex", FOR_LOCK),
	NAMED("shared_timed_mutex", FOR_LOCK),
	NAMED("Mutex", FOR_LOCK),
	NAMED("RwLock", FOR_LOCK),
	NAMED("condition_variable", FOR_WORK(WAIT_LOCK)),
	NAMED("condition_variable_any", FOR_WORK(WAIT_LOCK)),
	NAMED("Condvar", FOR_WORK(WAIT_LOCK)),
	NAMED("Parker", FOR_WORK(WAIT_LOCK)),
	NAMED("park", FOR_WORK(WAIT_LOCK)),
	NAMED("park_timeout", FOR_WORK(WAIT_LOCK)),
	NAMED("join", FOR_WORK(WAIT_NONE)),
};
// clang-format on

static const char *const system_call_prefixes[] = {
	"__x64_sys_",
	"__arm64_sys_",
	"__ia32_sys_",
	"__do_sys_",
	"__se_sys_",
	"__ia32_compat_sys_",
	"__arm64_compat_sys_",
	"__do_compat_sys_",
	"__se_compat_sys_",
	"__sys_",
	NULL,
};
static const char *const libc_prefixes[] = { "GI_", "libc_", "new_", NULL };
static const char *const std_prefixes[] = { "std::", "<std::", "void std::", "bool std::", NULL };
static const char *const runtime_modules[] = {
	"libc.so",     "libc-2.",  "libc.musl",	   "ld-musl", "libpthread.so",
	"libpthread-", "librt.so", "libstdc++.so", "librt-",  "libc++.so",
	"libgomp.so",  "[vdso]",   NULL,
};
/* The same code, where it is inlined or linked statically. */
static const char *const runtime_prefixes[] = { "__", "pthread_", "lll_", "runtime.", NULL };

/* The length of the first of the prefixes that the text starts with, or 0. */
static size_t prefix_length(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (**prefixes == *text && text_starts_with(text, *prefixes))
			return strlen(*prefixes);
	return 0;
}

static const struct rule *rules_find(const struct rule *rules, size_t count, const char *name,
				     size_t length)
{
	for (const struct rule *rule = rules; rule < rules + count; rule++)
		if ((rule->is_prefix ? length >= rule->length : length == rule->length) &&
		    *name == *rule->name && !memcmp(name, rule->name, rule->length))
			return rule;
	return NULL;
}

/* A name ends before a clone's suffix (".isra.0"), a symbol version, or a file (" [a.c]"). */
#define RULES_FIND(rules, name) rules_find(rules, ARRAY_SIZE(rules), name, strcspn(name, ".@ "))

static const struct rule *find_in_kernel(const char *name)
{
	size_t prefix = prefix_length(name, system_call_prefixes);

	return prefix ? RULES_FIND(system_calls, name + prefix)
		      : RULES_FIND(kernel_functions, name);
}

/* "__GI___libc_poll" is poll. */
static const struct rule *find_in_libc(const char *name)
{
	while (*name == '_') {
		name += strspn(name, "_");
		name += prefix_length(name, libc_prefixes);
	}

	const struct rule *rule = RULES_FIND(libc_functions, name);

	return rule ? rule : RULES_FIND(system_calls, name);
}

/* Template arguments and parameters do not count: a condition variable's wait takes a mutex. */
static const struct rule *find_in_std(const char *name)
{
	const struct rule *rule = NULL;
	size_t depth = 0;

	for (name += *name == '<'; *name && !rule && (depth || *name != '(');) {
		size_t length = strcspn(name, ":<>( ");

		if (length && !depth)
			rule = rules_find(std_parts, ARRAY_SIZE(std_parts), name, length);
		depth += *name == '<';
		depth -= *name == '>' && depth;
		name += MAX(length, 1);
	}
	return rule;
}

static bool is_gil_wait(const char *name)
{
	return !strcmp(name, PYTHON_GIL_WAIT) || RULES_FIND(gil_functions, name);
}

static const struct rule *find_in_user(const char *name)
{
	if (is_gil_wait(name))
		return gil_functions;
	if (prefix_length(name, std_prefixes))
		return find_in_std(name);
	if (text_starts_with(name, "runtime."))
		return RULES_FIND(go_functions, name + strlen("runtime."));
	if (text_starts_with(name, JAVA_LOCKS))
		return rules_find(java_locks, ARRAY_SIZE(java_locks), name + strlen(JAVA_LOCKS),
				  strlen(name) - strlen(JAVA_LOCKS));
	return RULES_FIND(jvm_functions, name) ?: find_in_libc(name);
}

struct function_class wait_classify(const char *function, bool in_kernel)
{
	const struct rule *rule = in_kernel ? find_in_kernel(function) : find_in_user(function);

	return rule ? rule->class : (struct function_class)
	{
		0
	};
}

bool wait_in_python_is_for_work(const char *function)
{
	const char *dot = memrchr(function, '.', strcspn(function, " "));

	return RULES_FIND(python_functions, dot ? dot + 1 : function);
}

bool wait_is_in_runtime(const char *module_name, const char *function)
{
	return prefix_length(module_name, runtime_modules) ||
	       prefix_length(function, runtime_prefixes) || prefix_length(function, std_prefixes) ||
	       find_in_libc(function) || is_gil_wait(function);
}
