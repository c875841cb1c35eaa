/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Ticks that interrupt a KVM guest. KVM is no dependency, and may load at any time. */
#ifndef SAMPLETOP_GUEST_H
#define SAMPLETOP_GUEST_H

#include "stack.h"

struct st_guest;

/* The SAMPLETOP_HAS_GUEST* bits, and SAMPLETOP_KVM_WITHHOLDS. */
u32 st_guest_features(void);

/* Sets *out even on failure, for st_guest_destroy(), which takes NULL and needs sampling off. */
int st_guest_create(struct st_guest **out, bool with_state);
void st_guest_destroy(struct st_guest *guest);

/* Whether the interrupt or NMI that we are in made a guest exit. */
bool st_guest_interrupted(const struct st_guest *guest);

/* If so, fills in the vCPU and, if `with_address`, the guest's address, where known. */
void st_guest_describe(const struct st_guest *guest, struct sampletop_sample *sample,
		       bool with_address);

/* These two need a guest that was created `with_state`. The second writes a sample's runs. */
int st_guest_set_layout(struct st_guest *guest, const struct sampletop_guest_layout *layout);
void st_guest_copy_state(const struct st_guest *guest, const struct sampletop_sample *sample,
			 struct st_stack_output *out);

#endif
