// SPDX-License-Identifier: GPL-2.0-or-later
/* /dev/sampletop: who may open it, and the table of its commands. */
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "context.h"
#include "cpu.h"
#include "lists.h"

struct command {
	unsigned int code;     /* holds the direction and the argument's present size */
	unsigned int min_size; /* the argument's size when the command was added */
	unsigned int states;
	int (*run)(struct st_context *ctx, union st_argument *arg);
};

#define IN(state) BIT(SAMPLETOP_##state)
#define ATTACHED (IN(CONFIGURED) | IN(RUNNING) | IN(PAUSED))
#define ALWAYS (IN(NEW) | ATTACHED | IN(STOPPED))
#define COMMAND(name, min_size, states, run) \
	[_IOC_NR(SAMPLETOP_IOC_##name)] = { SAMPLETOP_IOC_##name, min_size, states, run }

static const struct command commands[] = {
	COMMAND(INFO, 32, ALWAYS, st_context_info),
	COMMAND(CONFIGURE, 360, IN(NEW), st_context_configure),
	COMMAND(ADD_RING, 16, ATTACHED, st_context_add_ring),
	COMMAND(ADD_TASK, 8, ATTACHED, st_context_add_task),
	COMMAND(START, 0, IN(CONFIGURED), st_context_run),
	COMMAND(PAUSE, 0, IN(RUNNING), st_context_pause),
	COMMAND(RESUME, 0, IN(PAUSED), st_context_run),
	COMMAND(STOP, 0, ATTACHED, st_context_stop),
	COMMAND(STATUS, 32, ALWAYS, st_context_status),
	COMMAND(CPU_STATS, 272, ATTACHED | IN(STOPPED), st_context_cpu_stats),
	COMMAND(SET_LISTS, 104, ATTACHED, st_lists_set),
	COMMAND(SET_GUEST, 40, ATTACHED, st_context_set_guest),
};

static const struct command *find_command(unsigned int code)
{
	const struct command *command;

	if (_IOC_NR(code) >= ARRAY_SIZE(commands))
		return NULL;
	command = &commands[array_index_nospec(_IOC_NR(code), ARRAY_SIZE(commands))];
	return (code ^ command->code) & ~IOCSIZE_MASK ? NULL : command;
}

static int run_command(struct st_context *ctx, const struct command *command,
		       union st_argument *arg)
{
	int result;

	if (mutex_lock_killable(&ctx->lock))
		return -EINTR;
	result = command->states & BIT(ctx->state) ? command->run(ctx, arg) : -EBADFD;
	mutex_unlock(&ctx->lock);
	return result;
}

static long device_ioctl(struct file *file, unsigned int code, unsigned long address)
{
	const struct command *command = find_command(code);
	void __user *user = (void __user *)address;
	size_t size = _IOC_SIZE(code), known;
	union st_argument arg;
	int result;

	if (!command)
		return -ENOTTY;
	known = min_t(size_t, _IOC_SIZE(command->code), sizeof(arg));
	if (size < command->min_size || (size && !known))
		return -EINVAL;
	memset(&arg, 0, sizeof(arg));
	if (_IOC_DIR(code) & _IOC_WRITE) {
		result = copy_struct_from_user(&arg, known, user, size);
		if (result)
			return result;
	}
	result = run_command(file->private_data, command, &arg);
	if (result < 0 || !(_IOC_DIR(code) & _IOC_READ))
		return result;
	if (copy_to_user(user, &arg, min(size, known)) ||
	    (size > known && clear_user(user + known, size - known)))
		return -EFAULT;
	return result;
}

static int device_open(struct inode *inode, struct file *file)
{
	if (!perfmon_capable())
		return -EPERM;
	file->private_data = st_context_create();
	return file->private_data ? nonseekable_open(inode, file) : -ENOMEM;
}

static int device_release(struct inode *inode, struct file *file)
{
	st_context_destroy(file->private_data);
	return 0;
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	return st_context_poll(file->private_data, file, table);
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.poll = device_poll,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "sampletop",
	.fops = &device_operations,
	.mode = 0666, /* the capability is the gate, so that CAP_PERFMON alone suffices */
};

static int __init device_init(void)
{
	int err = st_cpus_module_init();

	if (err)
		return err;
	err = misc_register(&device);
	if (err)
		st_cpus_module_exit();
	return err;
}

static void __exit device_exit(void)
{
	misc_deregister(&device);
	st_rings_module_exit();
	st_cpus_module_exit();
}

module_init(device_init);
module_exit(device_exit);
MODULE_DESCRIPTION("Stack sampler for the sampletop profiler");
MODULE_LICENSE("GPL");
