// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/vm/vm.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/text.h"

#define VCPU_LINK "anon_inode:kvm-vcpu:"

bool vm_kvm_is_loaded(void)
{
	return !access("/sys/class/misc/kvm", F_OK);
}

bool vm_examine(pid_t pid, struct vcpu_list *vcpus)
{
	AUTO_FREE char *path = mem_printf("/proc/%d/fd", pid);
	DIR *folder = opendir(path);
	bool is_vm = false;

	vcpus->count = 0;
	if (!folder)
		return false;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		char link[64] = "";

		if (readlinkat(dirfd(folder), entry->d_name, link, sizeof(link) - 1) < 0)
			continue;
		is_vm |= !strcmp(link, "anon_inode:kvm-vm");
		if (text_starts_with(link, VCPU_LINK))
			vec_push(vcpus,
				 (struct vcpu_descriptor){
					 (int)strtol(entry->d_name, NULL, 10),
					 (uint32_t)strtoul(link + strlen(VCPU_LINK), NULL, 10) });
	}
	closedir(folder);
	return is_vm || vcpus->count;
}

/* QEMU's "NAME" or "guest=NAME,debug-threads=on", in which ",," is a comma. */
static char *vm_name_in_options(const char *at)
{
	struct buffer item = { 0 };

	for (bool first = true; *at; first = false, at += *at == ',') {
		item.count = 0;
		for (; *at && (*at != ',' || at[1] == ','); at += 1 + (*at == ','))
			buffer_add(&item, at, 1);

		char *text = buffer_text(&item);

		if (text_starts_with(text, "guest="))
			vec_remove(&item, 0, strlen("guest="));
		else if (!first || strchr(text, '='))
			continue;
		if (item.count)
			return buffer_text(&item);
	}
	vec_free(&item);
	return NULL;
}

/* The value of the last -FLAG or --FLAG, or NULL. */
static const char *vm_flag_value(const char *arguments, size_t size, const char *flag)
{
	const char *end = arguments + size, *value = NULL;

	for (const char *word = arguments; word < end; word += strlen(word) + 1) {
		const char *name = word + strspn(word, "-");

		if (name == word || !text_starts_with(name, flag))
			continue;
		name += strlen(flag);
		if ((!*name || *name == '=') && name + 1 < end && name[1])
			value = name + 1;
	}
	return value;
}

char *vm_name_in_arguments(const char *arguments, size_t size)
{
	const char *options = vm_flag_value(arguments, size, "name");
	const char *id = vm_flag_value(arguments, size, "id");
	char *name = options ? vm_name_in_options(options) : NULL;

	return name || !id ? name : mem_strdup(id);
}

char *vm_name(pid_t pid)
{
	AUTO_FREE char *path = mem_printf("/proc/%d/cmdline", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct buffer arguments = { 0 };

	file_read_all(fd, &arguments, MIB);

	char *name = vm_name_in_arguments(buffer_text(&arguments), arguments.count);
	AUTO_FREE char *process = name ? NULL : file_read_text("/proc/%d/comm", pid);

	vec_free(&arguments);
	return name ? name : mem_strdup(process && *text_trim(process) ? text_trim(process) : "vm");
}

/* "CPU 0/KVM" in QEMU, "fc_vcpu 0" in Firecracker, "vcpu0" in cloud-hypervisor. */
static uint32_t vm_vcpu_in_name(pid_t pid, pid_t tid)
{
	AUTO_FREE char *name = file_read_text("/proc/%d/task/%d/comm", pid, tid);
	const char *at = name ? strcasestr(name, strstr(name, "/KVM") ? "cpu" : "vcpu") : NULL;

	if (!at)
		return 0;
	at += strcspn(at, "0123456789");
	return *at ? (uint32_t)strtoul(at, NULL, 10) + 1 : 0;
}

uint32_t vm_vcpu_of_thread(pid_t pid, pid_t tid, const struct vcpu_list *vcpus)
{
	/* This shows the call only while the thread sleeps in it. */
	AUTO_FREE char *call = file_read_text("/proc/%d/task/%d/syscall", pid, tid);
	char *at = call;

	/* KVM's own workers are cloned from a vCPU with its registers, but have no user address. */
	if (call && !text_ends_with(call, " 0x0\n") && strtol(at, &at, 10) == SYS_ioctl) {
		long fd = strtol(at, &at, 16);
		bool runs = (uint32_t)strtoull(at, NULL, 16) == KVM_RUN;

		vec_for_each(vcpu, vcpus)
			if (runs && vcpu->fd == fd)
				return vcpu->number + 1;
	}
	return vm_vcpu_in_name(pid, tid);
}

struct running_vm {
	pid_t pid;
	char *name;
};

struct running_vms {
	struct running_vm *at;
	size_t count, capacity;
};

static void vm_list(struct running_vms *vms)
{
	CLEANUP(pid_list_deinit) struct pid_list pids = { 0 };
	struct vcpu_list vcpus = { 0 };

	if (vm_kvm_is_loaded())
		proc_list(0, &pids);
	vec_for_each(pid, &pids)
		if (vm_examine(*pid, &vcpus))
			vec_push(vms, (struct running_vm){ *pid, vm_name(*pid) });
	vec_free(&vcpus);
}

static bool vm_pick(const struct running_vms *vms, const char *word, struct target *target)
{
	bool found = false;

	vec_for_each(vm, vms) {
		AUTO_FREE char *pid = mem_printf("%d", vm->pid);
		bool is_new = true;

		if (strcasecmp(word, vm->name) != 0 && strcmp(word, pid) != 0)
			continue;
		found = true;
		vec_for_each(id, &target->ids)
			is_new &= *id != vm->pid;
		if (is_new)
			vec_push(&target->ids, vm->pid);
	}
	return found;
}

static bool vm_refuse(const struct running_vms *vms, const char *word, struct error *err)
{
	error_set(err, "no VM '%s': %s", word,
		  vms->count ? "those running are" : "no KVM guest is running");
	vec_for_each(vm, vms)
		error_set(err, "%s%s %s (%d)", err->message, vm == vms->at ? "" : ",", vm->name,
			  vm->pid);
	if (geteuid() && vm_kvm_is_loaded())
		error_set(err, "%s; to see other users' VMs, run with sudo", err->message);
	return false;
}

bool vm_find_pids(const char *name, struct target *target, struct error *err)
{
	struct running_vms vms = { 0 };
	AUTO_FREE char *copy = mem_strdup(name);
	char *rest = text_trim(copy);
	bool found = true;

	vm_list(&vms);
	if (vm_pick(&vms, rest, target)) /* a name may hold a comma */
		rest = NULL;
	for (char *word; found && (word = strsep(&rest, ","));)
		found = vm_pick(&vms, text_trim(word), target) ||
			vm_refuse(&vms, text_trim(word), err);
	vec_for_each(vm, &vms)
		free(vm->name);
	vec_free(&vms);
	return found;
}
