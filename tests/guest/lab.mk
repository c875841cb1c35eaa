# SPDX-License-Identifier: GPL-2.0-or-later

.PHONY: guest-programs check-kernels

# What a guest runs. tests/guest/lab makes this for the guest's architecture.
guest-programs: $(addprefix $(BUILD)/,$(PROGRAMS))

$(BUILD)/guest/%: tests/guest/programs/%.c $(wildcard tests/guest/programs/*.h kmod/*.h)
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) -O2 -g $(LDFLAGS) -o $@ $< -lm

check-kernels: ## run the guest suites on 6.1, 6.12-rt, sid's kernel and one with KASAN and lockdep
	@.ci/install kernels
	@$(MAKE) -s -j"$$(nproc)" all
	@BUILD=$(BUILD) SAMPLETOP=$(abspath $(BUILD))/sampletop tests/run tests/guest/kernels/*.sh
