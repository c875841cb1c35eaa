/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An x86-64 guest's registers, kernel stacks and current task, at a tick that interrupted it. */
#ifndef SAMPLETOP_GUEST_STATE_H
#define SAMPLETOP_GUEST_STATE_H

#include "compat.h"
#include "stack.h"

#if IS_ENABLED(CONFIG_KVM) && ST_KVM_EXPORTS && defined(CONFIG_X86)
#define ST_GUEST_STATE 1
#else
#define ST_GUEST_STATE 0
#endif

struct kvm_vcpu;
struct st_guest_state;

#if ST_GUEST_STATE

/* Returns NULL without memory. */
struct st_guest_state *st_guest_state_create(void);
/* Takes NULL. */
void st_guest_state_destroy(struct st_guest_state *state);
/* Takes KVM's functions, if it is loaded. One caller at a time. */
void st_guest_state_borrow(struct st_guest_state *state);
/* One caller at a time. */
int st_guest_state_set_layout(struct st_guest_state *state,
			      const struct sampletop_guest_layout *layout);
/* Writes the runs of a sample that has its pid and its guest_address. Safe in an NMI. */
void st_guest_state_copy(const struct st_guest_state *state, struct kvm_vcpu *vcpu,
			 const struct sampletop_sample *sample, struct st_stack_output *out);

#else

static inline struct st_guest_state *st_guest_state_create(void)
{
	return NULL;
}

static inline void st_guest_state_destroy(struct st_guest_state *state)
{
}

static inline void st_guest_state_borrow(struct st_guest_state *state)
{
}

static inline int st_guest_state_set_layout(struct st_guest_state *state,
					    const struct sampletop_guest_layout *layout)
{
	return -EOPNOTSUPP;
}

static inline void st_guest_state_copy(const struct st_guest_state *state, struct kvm_vcpu *vcpu,
				       const struct sampletop_sample *sample,
				       struct st_stack_output *out)
{
}

#endif

#endif
