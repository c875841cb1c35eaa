# SPDX-License-Identifier: GPL-2.0-or-later
# The module is built from a copy of kmod/, because Kbuild writes beside the sources.
# It gets no BTF, which would need pahole.

KERNEL_DIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: kmod

kmod: ## build build/kmod/sampletop.ko for the running kernel (or KERNEL_DIR=...)
	@[ -e "$(KERNEL_DIR)/Makefile" ] || { echo "There are no kernel headers in $(KERNEL_DIR)." \
		"On Debian, run: sudo apt-get install linux-headers-$$(uname -r)" >&2; exit 1; }
	@mkdir -p $(BUILD)/kmod
	@cp -pu kmod/Kbuild kmod/*.[ch] $(BUILD)/kmod
	@$(MAKE) -s -C "$(KERNEL_DIR)" M="$(abspath $(BUILD)/kmod)" \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules
	@echo "Load it with: sudo insmod $(BUILD)/kmod/sampletop.ko"

lint-kmod:
	tests/lint/kmod
