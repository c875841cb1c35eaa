// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * KVM's own walk of a guest's page tables sleeps, and sets accessed bits in them. This one only
 * reads, through the VMM's mapping of the guest's memory, and faults nothing in. The guest
 * controls every value that is read, so each loop here has a fixed bound.
 */
#include "guest_state.h"

#if ST_GUEST_STATE

#include <linux/kvm_host.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "arch.h"

#define LAYOUT_SLOTS 1024
#define LAYOUT_PROBES 8

#define ENTRY_ADDRESS GENMASK_ULL(51, 12)
#define PTI_USER_TABLE BIT_ULL(12) /* Linux keeps it in the page after the kernel's */

struct st_guest_state {
	typeof(&kvm_vcpu_gfn_to_hva) gfn_to_hva;
	typeof(&kvm_get_msr) get_msr;
	struct static_call_key *cache_reg;
	bool borrowed; /* all three; set last */
	/* Hashed by pid. A serial is 0 while its slot changes. */
	struct sampletop_guest_layout layouts[LAYOUT_SLOTS];
};

/* A guest's kernel address space. */
struct space {
	const struct st_guest_state *state;
	struct kvm_vcpu *vcpu;
	u64 root;
	unsigned int levels;
};

struct st_guest_state *st_guest_state_create(void)
{
	return kvzalloc(sizeof(struct st_guest_state), GFP_KERNEL_ACCOUNT);
}

void st_guest_state_borrow(struct st_guest_state *state)
{
	if (!state->gfn_to_hva)
		state->gfn_to_hva = symbol_get(kvm_vcpu_gfn_to_hva);
	if (!state->get_msr)
		state->get_msr = symbol_get(kvm_get_msr);
	if (!state->cache_reg)
		state->cache_reg = symbol_get(__SCK__kvm_x86_cache_reg);
	/* Pairs with st_guest_state_copy(). */
	smp_store_release(&state->borrowed,
			  state->gfn_to_hva && state->get_msr && state->cache_reg);
}

void st_guest_state_destroy(struct st_guest_state *state)
{
	if (!state)
		return;
	if (state->gfn_to_hva)
		symbol_put(kvm_vcpu_gfn_to_hva);
	if (state->get_msr)
		symbol_put(kvm_get_msr);
	if (state->cache_reg)
		symbol_put(__SCK__kvm_x86_cache_reg);
	kvfree(state);
}

/* The slot that has `pid`, or else a free one, or else the one that it must take over. */
static unsigned int find_slot(const struct st_guest_state *state, u32 pid)
{
	for (u32 i = 0; i < LAYOUT_PROBES; i++) {
		u32 slot = (pid + i) % LAYOUT_SLOTS, holder = READ_ONCE(state->layouts[slot].pid);

		if (holder == pid || !holder)
			return slot;
	}
	return pid % LAYOUT_SLOTS;
}

int st_guest_state_set_layout(struct st_guest_state *state,
			      const struct sampletop_guest_layout *layout)
{
	struct sampletop_guest_layout *slot = &state->layouts[find_slot(state, layout->pid)];
	struct sampletop_guest_layout unnumbered = *layout;

	if (!layout->pid || !layout->serial || layout->root & ~ENTRY_ADDRESS)
		return -EINVAL;
	unnumbered.serial = 0;
	WRITE_ONCE(slot->serial, 0);
	smp_wmb(); /* this and the release pair with find_layout() */
	data_race(*slot = unnumbered);
	smp_store_release(&slot->serial, layout->serial);
	return 0;
}

static bool find_layout(const struct st_guest_state *state, u32 pid,
			struct sampletop_guest_layout *layout)
{
	const struct sampletop_guest_layout *slot = &state->layouts[find_slot(state, pid)];
	u64 serial = smp_load_acquire(&slot->serial);

	*layout = data_race(*slot);
	smp_rmb();
	return serial && serial == READ_ONCE(slot->serial) && layout->pid == pid;
}

static bool is_kernel_address(u64 address)
{
	return address >> 63;
}

/* Within one page. */
static bool read_physical(const struct space *space, void *to, u64 address, size_t size)
{
	unsigned long page = space->state->gfn_to_hva(space->vcpu, address >> PAGE_SHIFT);

	return !kvm_is_error_hva(page) &&
	       st_arch_read_user(to, page + offset_in_page(address), size);
}

/* Fails with ENOENT if the guest maps nothing there, or EFAULT if its tables cannot be read. */
static int translate(const struct space *space, u64 address, u64 *physical)
{
	u64 entry = space->root;

	for (unsigned int level = space->levels; level; level--) {
		unsigned int shift = PAGE_SHIFT + 9 * (level - 1);
		u64 within = BIT_ULL(shift) - 1, index = address >> shift & 511;

		if (!read_physical(space, &entry, (entry & ENTRY_ADDRESS) + 8 * index, 8))
			return -EFAULT;
		if (!(entry & _PAGE_PRESENT))
			break;
		if (level == 1 || (level <= 3 && entry & _PAGE_PSE)) {
			*physical = (entry & ENTRY_ADDRESS & ~within) | (address & within);
			return 0;
		}
	}
	return -ENOENT;
}

/* Returns how many bytes it read. `*err` is why it stopped short, as for translate(). */
static size_t read_some(const struct space *space, u8 *to, u64 address, size_t size, int *err)
{
	size_t done = 0;

	for (*err = 0; done < size;) {
		u64 at = address + done, physical;
		size_t part = min_t(size_t, size - done, PAGE_SIZE - offset_in_page(at));

		*err = is_kernel_address(at) ? translate(space, at, &physical) : -ENOENT;
		if (!*err && !read_physical(space, to + done, physical, part))
			*err = -EFAULT;
		if (*err)
			break;
		done += part;
	}
	return done;
}

static bool read_all(const struct space *space, void *to, u64 address, size_t size)
{
	int err;

	return read_some(space, to, address, size, &err) == size;
}

static bool try_root(struct space *space, u64 root, u64 probe)
{
	u64 physical;

	space->root = root & ENTRY_ADDRESS;
	return is_kernel_address(probe) && !translate(space, probe, &physical);
}

/* What KVM's own kvm_register_read() does first: VMX leaves some registers in the VMCS. */
static void load_register(const struct space *space, enum kvm_reg reg)
{
	typeof(kvm_x86_ops.cache_reg) cache_reg = READ_ONCE(space->state->cache_reg->func);

	if (!(space->vcpu->arch.regs_avail & BIT(reg)))
		cache_reg(space->vcpu, reg);
}

static void save_registers(const struct space *space, __u64 *out)
{
	static const u8 dwarf[] = { VCPU_REGS_RAX, VCPU_REGS_RDX, VCPU_REGS_RCX, VCPU_REGS_RBX,
				    VCPU_REGS_RSI, VCPU_REGS_RDI, VCPU_REGS_RBP, VCPU_REGS_RSP };

	load_register(space, VCPU_REGS_RSP);
	for (unsigned int i = 0; i < SAMPLETOP_GUEST_REGS; i++)
		out[i] = space->vcpu->arch.regs[i < ARRAY_SIZE(dwarf) ? dwarf[i] : i];
}

/* In user mode, and on the way in and out, SWAPGS has the kernel's base in the other register. */
static u64 find_per_cpu_base(const struct space *space, bool in_kernel)
{
	u64 base;

	if (in_kernel && !space->state->get_msr(space->vcpu, MSR_GS_BASE, &base) &&
	    is_kernel_address(base))
		return base;
	if (!space->state->get_msr(space->vcpu, MSR_KERNEL_GS_BASE, &base) &&
	    is_kernel_address(base))
		return base;
	return 0;
}

static void read_task(const struct space *space, const struct sampletop_guest_layout *layout,
		      struct sampletop_guest *guest)
{
	char name[sizeof(guest->name)];
	u64 task, leader;
	u32 pid;

	if (!read_all(space, &task, guest->per_cpu_base + layout->current_task, sizeof(task)) ||
	    !read_all(space, &leader, task + layout->group_leader, sizeof(leader)) ||
	    !read_all(space, &pid, task + layout->tgid, sizeof(pid)) ||
	    !read_all(space, name, leader + layout->comm, sizeof(name)))
		return;
	guest->layout = layout->serial;
	guest->pid = pid;
	memcpy(guest->name, name, sizeof(name));
}

/*
 * Where the stack that ends at `end` was entered from, or 0. Linux keeps that in the last word of
 * an interrupt stack. The CPU pushes it as the last but one of an exception's stack.
 */
static u64 find_outer_stack(const u64 *end, size_t words)
{
	for (size_t i = 1; i <= min_t(size_t, words, 2); i++) {
		if (is_kernel_address(*(end - i)) && IS_ALIGNED(*(end - i), 8))
			return *(end - i);
	}
	return 0;
}

/* Each stack is followed by a guard page, which ends its copy. */
static void copy_stacks(const struct space *space, u64 sp, struct st_stack_output *out)
{
	for (unsigned int i = 0; i < SAMPLETOP_GUEST_STACKS; i++) {
		struct sampletop_run *run = (void *)out->next;
		u64 *address = (u64 *)(run + 1), *words = address + 1, outer;
		size_t size;
		int err;

		if (out->end - (u8 *)words < SAMPLETOP_GUEST_STACK_BYTES) {
			out->why = SAMPLETOP_END_RING_FULL;
			return;
		}
		size = read_some(space, (u8 *)words, sp, SAMPLETOP_GUEST_STACK_BYTES, &err);
		out->why = SAMPLETOP_END_UNREADABLE;
		if (!size)
			return;
		*run = (struct sampletop_run){ SAMPLETOP_RUN_GUEST_STACK, sizeof(*address) + size };
		*address = sp;
		out->next = (u8 *)words + size;
		if (err == -EFAULT)
			return;
		out->why = SAMPLETOP_END_LIMIT;
		if (!err)
			return;
		outer = find_outer_stack(words + size / 8, size / 8);
		if (!outer || outer - sp < size) {
			out->why = SAMPLETOP_END_TOP;
			return;
		}
		sp = outer;
	}
}

static u32 find_obstacle(const struct kvm_vcpu *vcpu)
{
	if (vcpu->arch.guest_state_protected)
		return SAMPLETOP_GUEST_PROTECTED;
	if (vcpu->arch.hflags & HF_GUEST_MASK)
		return SAMPLETOP_GUEST_NESTED;
	return vcpu->arch.efer & EFER_LMA ? 0 : SAMPLETOP_GUEST_NOT_64_BIT;
}

/* Under KVM's SRCU lock, which keeps its memory slots. */
static void copy_state(struct space *space, const struct sampletop_sample *sample,
		       struct sampletop_guest *guest, struct st_stack_output *out)
{
	bool in_kernel = is_kernel_address(sample->guest_address);
	struct sampletop_guest_layout layout;
	u64 sp, probe;

	if (in_kernel)
		save_registers(space, guest->regs);
	sp = round_down(guest->regs[SAMPLETOP_GUEST_SP], 8);
	guest->per_cpu_base = find_per_cpu_base(space, in_kernel);
	load_register(space, VCPU_EXREG_CR3);
	guest->cr3 = space->vcpu->arch.cr3;

	/* Under page-table isolation, user mode's table maps next to nothing of the kernel. */
	probe = is_kernel_address(sp) ? sp : guest->per_cpu_base;
	if (guest->cr3 & PTI_USER_TABLE && !try_root(space, guest->cr3, probe) &&
	    try_root(space, guest->cr3 & ~PTI_USER_TABLE, probe))
		guest->cr3 &= ~PTI_USER_TABLE;

	if (guest->per_cpu_base && find_layout(space->state, sample->pid, &layout) &&
	    try_root(space, layout.root, guest->per_cpu_base + layout.current_task))
		read_task(space, &layout, guest);
	else
		space->root = guest->cr3 & ENTRY_ADDRESS;
	if (in_kernel)
		copy_stacks(space, sp, out);
}

void st_guest_state_copy(const struct st_guest_state *state, struct kvm_vcpu *vcpu,
			 const struct sampletop_sample *sample, struct st_stack_output *out)
{
	struct space space = { state, vcpu, .levels = vcpu->arch.cr4 & X86_CR4_LA57 ? 5 : 4 };
	struct sampletop_run *run = (void *)out->next;
	struct sampletop_guest *guest = (void *)(run + 1);
	struct srcu_struct *srcu = &vcpu->kvm->srcu;
	int index;

	if (!smp_load_acquire(&state->borrowed))
		return;
	if ((u8 *)(guest + 1) > out->end) {
		out->why = SAMPLETOP_END_RING_FULL;
		return;
	}
	*run = (struct sampletop_run){ SAMPLETOP_RUN_GUEST, sizeof(*guest) };
	*guest = (struct sampletop_guest){ .flags = find_obstacle(vcpu) };
	out->next = (u8 *)(guest + 1);
	if (guest->flags)
		return;
	/* On AMD, KVM reads CR3 back only after it has let the host's interrupts in. */
	guest->flags = (space.levels == 5 ? SAMPLETOP_GUEST_5_LEVELS : 0) |
		       (boot_cpu_has(X86_FEATURE_SVM) ? SAMPLETOP_GUEST_OLD_CR3 : 0);
	/* x86's SRCU counters are safe in an NMI, but the checked form of the lock warns there. */
	if (in_nmi()) {
		index = __srcu_read_lock(srcu);
		copy_state(&space, sample, guest, out);
		__srcu_read_unlock(srcu, index);
	} else {
		index = srcu_read_lock(srcu);
		copy_state(&space, sample, guest, out);
		srcu_read_unlock(srcu, index);
	}
}

#endif
