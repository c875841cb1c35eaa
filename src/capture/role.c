// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/role.h"

#include <string.h>

struct role_rule {
	const char *part; /* of the name */
	struct role role;
};

static const struct role_rule kernel_rules[] = {
	{ "futex", { .wait = WAIT_LOCK } },
	{ "mutex_lock", { .wait = WAIT_LOCK } },
	{ "rwsem_down", { .wait = WAIT_LOCK } },
	{ "lock_inode_wait", { .wait = WAIT_LOCK } },
	{ "fcntl_setlk", { .wait = WAIT_LOCK } },
	{ "semtimedop", { .wait = WAIT_LOCK } },
	{ "nanosleep", { .wait = WAIT_SLEEP } },
	{ "sys_pause", { .wait = WAIT_SLEEP } },
	{ "sigsuspend", { .wait = WAIT_SLEEP } },
	{ "sigtimedwait", { .wait = WAIT_SLEEP } },
	{ "do_wait", { .wait = WAIT_SLEEP } },
	{ "io_schedule", { .wait = WAIT_IO } },
	{ "poll", { .wait = WAIT_IO } },
	{ "select", { .wait = WAIT_IO } },
	{ "_read", { .wait = WAIT_IO } },
	{ "_write", { .wait = WAIT_IO } },
	{ "recvmsg", { .wait = WAIT_IO } },
	{ "sendmsg", { .wait = WAIT_IO } },
	{ "accept", { .wait = WAIT_IO } },
	{ "_connect", { .wait = WAIT_IO } },
	{ "fsync", { .wait = WAIT_IO } },
	{ "io_cqring_wait", { .wait = WAIT_IO } },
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

static const struct role_rule user_rules[] = {
	{ "lll_lock_wait", { .wait = WAIT_LOCK } },   { "pthread_mutex_", { .wait = WAIT_LOCK } },
	{ "pthread_rwlock_", { .wait = WAIT_LOCK } }, { "pthread_cond_", { .wait = WAIT_LOCK } },
	{ "nanosleep", { .wait = WAIT_SLEEP } },
};

static struct role role_find(const struct role_rule *rules, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strstr(name, rules[i].part))
			return rules[i].role;
	return (struct role){ 0 };
}

struct role role_of_kernel_function(const char *name)
{
	return role_find(kernel_rules, ARRAY_SIZE(kernel_rules), name);
}

struct role role_of_user_function(const char *name)
{
	return role_find(user_rules, ARRAY_SIZE(user_rules), name);
}
