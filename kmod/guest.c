// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Where KVM exports the running vCPU and its address, they are borrowed with symbol_get(). Where
 * it keeps them to itself, its kvm_entry tracepoint shows the vCPU on x86.
 */
#include <linux/module.h>
#include <linux/slab.h>

#include "compat.h"
#include "guest.h"
#include "guest_state.h"
#include "probe.h"

#if IS_ENABLED(CONFIG_KVM) && (ST_KVM_EXPORTS || defined(CONFIG_X86))
#include <linux/kvm_host.h>

static void set_address(struct sampletop_sample *sample, unsigned long address)
{
	sample->guest_address = address;
	sample->flags |= SAMPLETOP_SAMPLE_GUEST_ADDRESS;
}

/* PF_VCPU also covers the host's way into and out of the guest, where an NMI can land. */
static bool exited_for_us(struct kvm_vcpu *vcpu)
{
#ifdef CONFIG_X86
	return kvm_arch_pmi_in_guest(vcpu);
#else
	return vcpu && !in_nmi();
#endif
}
#endif

#if IS_ENABLED(CONFIG_KVM) && ST_KVM_EXPORTS

struct st_guest {
	struct notifier_block modules;
	struct mutex lock;			/* for borrowing */
	struct kvm_vcpu *(*running_vcpu)(void); /* set last */
	unsigned long (*linear_rip)(struct kvm_vcpu *vcpu);
	struct st_guest_state *state; /* or NULL */
};

u32 st_guest_features(void)
{
	return SAMPLETOP_HAS_GUESTS | SAMPLETOP_HAS_GUEST_ADDRESSES |
	       (ST_GUEST_STATE ? SAMPLETOP_HAS_GUEST_STATE : 0);
}

static void borrow(struct st_guest *guest)
{
	mutex_lock(&guest->lock);
	if (guest->state)
		st_guest_state_borrow(guest->state);
#ifdef CONFIG_X86
	if (!guest->linear_rip)
		guest->linear_rip = symbol_get(kvm_get_linear_rip);
#endif
	if (!guest->running_vcpu && (guest->linear_rip || !IS_ENABLED(CONFIG_X86)))
		smp_store_release(&guest->running_vcpu, symbol_get(kvm_get_running_vcpu));
	mutex_unlock(&guest->lock);
}

static int on_module(struct notifier_block *block, unsigned long state, void *module)
{
	if (state == MODULE_STATE_LIVE)
		borrow(container_of(block, struct st_guest, modules));
	return NOTIFY_OK;
}

int st_guest_create(struct st_guest **out, bool with_state)
{
	struct st_guest *guest = kzalloc(sizeof(*guest), GFP_KERNEL_ACCOUNT);

	*out = guest;
	if (!guest)
		return -ENOMEM;
	mutex_init(&guest->lock);
	guest->state = with_state ? st_guest_state_create() : NULL;
	guest->modules.notifier_call = on_module;
	register_module_notifier(&guest->modules);
	borrow(guest);
	return with_state && !guest->state ? -ENOMEM : 0;
}

void st_guest_destroy(struct st_guest *guest)
{
	if (!guest)
		return;
	unregister_module_notifier(&guest->modules);
	if (guest->running_vcpu)
		symbol_put(kvm_get_running_vcpu);
	if (guest->linear_rip)
		symbol_put(kvm_get_linear_rip);
	st_guest_state_destroy(guest->state);
	mutex_destroy(&guest->lock);
	kfree(guest);
}

bool st_guest_interrupted(const struct st_guest *guest)
{
	return current->flags & PF_VCPU && smp_load_acquire(&guest->running_vcpu) &&
	       exited_for_us(guest->running_vcpu());
}

void st_guest_describe(const struct st_guest *guest, struct sampletop_sample *sample,
		       bool with_address)
{
	struct kvm_vcpu *vcpu = guest->running_vcpu();

	sample->vcpu = vcpu->vcpu_id;
	if (!with_address)
		return;
#ifdef CONFIG_X86
	set_address(sample, guest->linear_rip(vcpu));
#else
	set_address(sample, vcpu_gp_regs(vcpu)->pc);
#endif
}

int st_guest_set_layout(struct st_guest *guest, const struct sampletop_guest_layout *layout)
{
	return st_guest_state_set_layout(guest->state, layout);
}

void st_guest_copy_state(const struct st_guest *guest, const struct sampletop_sample *sample,
			 struct st_stack_output *out)
{
	st_guest_state_copy(guest->state, guest->running_vcpu(), sample, out);
}

#elif IS_ENABLED(CONFIG_KVM) && defined(CONFIG_X86)

/* The last entry into a guest on a CPU. The vCPU is valid while that task has PF_VCPU. */
struct entry {
	struct task_struct *task;
	struct kvm_vcpu *vcpu;
};

struct st_guest {
	struct notifier_block modules;
	struct module *kvm;
	struct st_probe probe;
	struct entry __percpu *last;
};

u32 st_guest_features(void)
{
	return SAMPLETOP_HAS_GUESTS | SAMPLETOP_KVM_WITHHOLDS;
}

static void on_entry(void *data, struct kvm_vcpu *vcpu, bool force_immediate_exit)
{
	struct st_guest *guest = data;

	*this_cpu_ptr(guest->last) = (struct entry){ current, vcpu };
}

/* Also called for each loaded module, as the notifier is registered and unregistered. */
static int on_module(struct notifier_block *block, unsigned long state, void *data)
{
	struct st_guest *guest = container_of(block, struct st_guest, modules);
	struct module *module = ((struct tp_module *)data)->mod;

	if (state == MODULE_STATE_GOING && module == guest->kvm && st_probe_detach(&guest->probe))
		tracepoint_synchronize_unregister();
	if (state != MODULE_STATE_COMING || strcmp(module->name, "kvm"))
		return NOTIFY_OK;
	for (unsigned int i = 0; i < module->num_tracepoints; i++) {
		struct tracepoint *tracepoint = tracepoint_ptr_deref(&module->tracepoints_ptrs[i]);

		if (!strcmp(tracepoint->name, "kvm_entry") &&
		    !st_probe_attach(&guest->probe, tracepoint, on_entry, guest))
			guest->kvm = module;
	}
	return NOTIFY_OK;
}

int st_guest_create(struct st_guest **out, bool with_state)
{
	struct st_guest *guest = kzalloc(sizeof(*guest), GFP_KERNEL_ACCOUNT);

	*out = guest;
	if (!guest)
		return -ENOMEM;
	guest->last = alloc_percpu_gfp(struct entry, GFP_KERNEL_ACCOUNT);
	if (!guest->last)
		return -ENOMEM;
	if (IS_BUILTIN(CONFIG_KVM))
		return st_probe_attach_named(&guest->probe, "kvm_entry", on_entry, guest);
	guest->modules.notifier_call = on_module;
	return register_tracepoint_module_notifier(&guest->modules);
}

void st_guest_destroy(struct st_guest *guest)
{
	if (!guest)
		return;
	if (guest->modules.notifier_call)
		unregister_tracepoint_module_notifier(&guest->modules);
	if (st_probe_detach(&guest->probe))
		tracepoint_synchronize_unregister();
	free_percpu(guest->last);
	kfree(guest);
}

bool st_guest_interrupted(const struct st_guest *guest)
{
	const struct entry *last = this_cpu_ptr(guest->last);

	return current->flags & PF_VCPU && last->task == current && exited_for_us(last->vcpu);
}

void st_guest_describe(const struct st_guest *guest, struct sampletop_sample *sample,
		       bool with_address)
{
	struct kvm_vcpu *vcpu = this_cpu_ptr(guest->last)->vcpu;

	sample->vcpu = vcpu->vcpu_id;
	/* SVM saves the address at each exit. VMX leaves it in the VMCS until KVM has needed it. */
	if (with_address && ST_KVM_HAS_RIP(vcpu))
		set_address(sample, ST_KVM_RIP(vcpu));
}

#else /* All that is known is that the task is running a guest. */

u32 st_guest_features(void)
{
	return 0;
}

int st_guest_create(struct st_guest **out, bool with_state)
{
	*out = NULL;
	return 0;
}

void st_guest_destroy(struct st_guest *guest)
{
}

bool st_guest_interrupted(const struct st_guest *guest)
{
	return current->flags & PF_VCPU && !in_nmi();
}

void st_guest_describe(const struct st_guest *guest, struct sampletop_sample *sample,
		       bool with_address)
{
}

#endif

#if !(IS_ENABLED(CONFIG_KVM) && ST_KVM_EXPORTS)

int st_guest_set_layout(struct st_guest *guest, const struct sampletop_guest_layout *layout)
{
	return -EOPNOTSUPP;
}

void st_guest_copy_state(const struct st_guest *guest, const struct sampletop_sample *sample,
			 struct st_stack_output *out)
{
}

#endif
