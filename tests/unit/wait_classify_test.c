// SPDX-License-Identifier: GPL-2.0-or-later
/* The names here are spelled as real kernels, libcs and compilers spell them. */
#include "profile/wait_classify.h"
#include "unit.h"

enum idleness {
	EITHER,
	FOR_WORK,
	NEVER
};

struct example {
	const char *name;
	enum wait_kind wait;
	enum idleness idleness;
};

static void assert_classes(const struct example *examples, size_t count, bool in_kernel)
{
	for (const struct example *example = examples; example < examples + count; example++) {
		struct function_class class = wait_classify(example->name, in_kernel);

		ck_assert_msg(class.wait == example->wait &&
				      class.for_work == (example->idleness == FOR_WORK) &&
				      class.never_idle == (example->idleness == NEVER),
			      "%s: kind %d, for work %d, never idle %d", example->name, class.wait,
			      class.for_work, class.never_idle);
	}
}

TEST(kernel_functions_match_by_their_whole_names)
{
	static const struct example examples[] = {
		{ "rwsem_down_read_slowpath", WAIT_LOCK, NEVER },
		{ "down_write_killable", WAIT_LOCK, NEVER },
		{ "__mutex_lock.constprop.0", WAIT_LOCK, NEVER },
		{ "futex_wait_queue_me", WAIT_LOCK, EITHER },
		{ "futex_do_wait", WAIT_LOCK, EITHER },
		{ "ep_poll", WAIT_POLL, FOR_WORK },
		{ "do_poll.constprop.0", WAIT_POLL, FOR_WORK },
		{ "__x64_sys_epoll_wait", WAIT_POLL, FOR_WORK },
		{ "__arm64_sys_pselect6", WAIT_POLL, FOR_WORK },
		{ "__do_sys_pause", WAIT_SLEEP, FOR_WORK },
		{ "hrtimer_nanosleep", WAIT_SLEEP, EITHER },
		{ "anon_pipe_read", WAIT_IO, EITHER },
		{ "io_schedule", WAIT_IO, NEVER },
		{ "inet_csk_accept", WAIT_IO, FOR_WORK },
		{ "ep_poll_callback", WAIT_NONE, EITHER },
		{ "select_task_rq_fair", WAIT_NONE, EITHER },
		{ "__napi_poll", WAIT_NONE, EITHER },
		{ "kthread_stop", WAIT_NONE, EITHER },
		{ "accept_memory", WAIT_NONE, EITHER },
		{ "_raw_read_lock", WAIT_NONE, EITHER },
		{ "", WAIT_NONE, EITHER },
	};

	assert_classes(examples, ARRAY_SIZE(examples), true);
	ck_assert(wait_classify("finish_task_switch.isra.0", true).scheduler);
	ck_assert(wait_classify("__sysvec_apic_timer_interrupt", true).interrupt);
	ck_assert(!wait_classify("asm_sysvec_apic_timer_interrupt", true).interrupt);
	ck_assert(wait_classify("do_execveat_common.isra.0", true).no_user_stack);
}

TEST(library_functions_match_without_their_prefixes_and_arguments)
{
	static const struct example examples[] = {
		{ "ObjectMonitor::enter(JavaThread*)", WAIT_LOCK, NEVER },
		{ "ObjectMonitor::wait(long, bool, JavaThread*)", WAIT_NONE, EITHER },
		{ "java.util.concurrent.locks.ReentrantLock.lock", WAIT_LOCK, NEVER },
		{ "java.util.concurrent.locks.LockSupport.park", WAIT_NONE, EITHER },
		{ "JVM_SleepNanos", WAIT_SLEEP, EITHER },
		{ "__GI___lll_lock_wait_private", WAIT_LOCK, NEVER },
		{ "___pthread_mutex_lock", WAIT_LOCK, NEVER },
		{ "pthread_cond_wait@@GLIBC_2.3.2", WAIT_LOCK, FOR_WORK },
		{ "__new_sem_wait_slow64.constprop.0", WAIT_LOCK, FOR_WORK },
		{ "__pthread_clockjoin_ex", WAIT_LOCK, FOR_WORK },
		{ "__GI___libc_poll", WAIT_POLL, FOR_WORK },
		{ "epoll_pwait", WAIT_POLL, FOR_WORK },
		{ "usleep [compat.c]", WAIT_SLEEP, EITHER },
		{ "runtime.netpoll", WAIT_POLL, FOR_WORK },
		{ "runtime.lock2", WAIT_LOCK, NEVER },
		{ "std::mutex::lock()", WAIT_LOCK, NEVER },
		{ "std::condition_variable::wait(std::unique_lock<std::mutex>&)", WAIT_LOCK,
		  FOR_WORK },
		{ "void std::__1::condition_variable::wait<f()::{lambda()#1}>(int)", WAIT_LOCK,
		  FOR_WORK },
		{ "std::sys::sync::condvar::futex::Condvar::wait", WAIT_LOCK, FOR_WORK },
		{ "<std::sys::sync::rwlock::futex::RwLock>::read_contended", WAIT_LOCK, NEVER },
		{ "std::thread::JoinHandle<T>::join", WAIT_NONE, FOR_WORK },
		{ "std::vector<std::mutex>::size() const", WAIT_NONE, EITHER },
		{ "std::swap(std::mutex*&, std::mutex*&)", WAIT_NONE, EITHER },
		{ "rwsem_lock", WAIT_NONE, EITHER },
		{ "select_best_plan", WAIT_NONE, EITHER },
		{ "poll(Device&)", WAIT_NONE, EITHER },
		{ "new_read", WAIT_NONE, EITHER },
		{ "___", WAIT_NONE, EITHER },
	};

	assert_classes(examples, ARRAY_SIZE(examples), false);
}

TEST(the_runtime_is_libc_wherever_it_is_linked_and_nothing_that_only_looks_like_it)
{
	ck_assert(wait_is_in_runtime("libc.so.6", "libc.so.6+0x85f16"));
	ck_assert(wait_is_in_runtime("ld-musl-x86_64.so.1", "sccp"));
	ck_assert(wait_is_in_runtime("static-program", "epoll_wait"));
	ck_assert(!wait_is_in_runtime("librte_eal.so.23", "rte_delay_us_sleep"));
	ck_assert(!wait_is_in_runtime("libc-client.so.2007e", "mail_fetch"));
	ck_assert(!wait_is_in_runtime("program", "nanosleep_until_ready"));
}
