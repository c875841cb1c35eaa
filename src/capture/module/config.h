// SPDX-License-Identifier: GPL-2.0-or-later
/* A run's options and target, as the commands that set up a context of the module. */
#pragma once

#include "capture/events/event.h"
#include "capture/module/device.h"
#include "capture/source.h"

/*
 * Opens the device and makes it ready to start, with rings as large as the limits allow. `config`
 * is set to what the module was given. Close the device after a failure too.
 */
bool kmod_config_apply(struct kmod_device *device, const struct source_setup *setup,
		       const struct event_list *events, struct sampletop_config *config,
		       struct error *err);
/* Why the module cannot give guests' stacks and tasks; or NULL. */
const char *kmod_guest_obstacle(const struct sampletop_info *info);
