# SPDX-License-Identifier: GPL-2.0-or-later
# One target a file and tool, so that the linters run side by side. FILES narrows the set.

FILES ?= $(sort $(shell find .ci debian kmod man preload src symbols tests ui -type f 2>/dev/null))
LINT_C = $(filter %.c %.h %.cc,$(FILES))
# Modules need a kernel's headers: sparse and the compilers check ours in `lint-kmod`.
LINT_TIDY = $(filter-out kmod/% tests/guest/fakepmu/% tests/guest/stale_int3/%,$(filter %.c,$(FILES)))
LINT_SHELL = $(shell grep -lIE '^(.!.*[/ ](ba)?sh$$|. shellcheck shell=)' /dev/null $(FILES))
LINT_MAN = $(filter man/%.1 man/%.4 man/%.5 man/%.7,$(FILES))
LINT_FLAGS = $(BASE_FLAGS) $(VERSION_FLAG) -Ikmod
CHANGED = $(wildcard $(shell git diff --name-only --merge-base origin/main; \
	git ls-files --others --exclude-standard))

.PHONY: lint-files lint-mine lint-format lint-shell lint-man lint-layers lint-kmod

lint: ## run the linters and the compilers' strict checks (or on FILES='...')
	@$(if $(filter file,$(origin FILES)),.ci/install lint)
	@$(MAKE) -s -k -j"$$(nproc)" lint-files $(if $(filter file,$(origin FILES)),lint-kmod)

lint-mine: ## lint the files that differ from origin/main
	@$(MAKE) -s -k lint-files FILES='$(CHANGED)'

format: ## format the files that differ from origin/main
	@$(if $(filter %.c %.h %.cc,$(CHANGED)),clang-format -i $(filter %.c %.h %.cc,$(CHANGED)))

lint-files: lint-format lint-shell lint-man lint-layers $(LINT_TIDY:%=$(BUILD)/lint/%.ok)

lint-format:
	$(if $(LINT_C),clang-format --dry-run --Werror $(LINT_C))

lint-shell:
	$(if $(LINT_SHELL),shellcheck -x $(LINT_SHELL))

lint-man:
	$(if $(LINT_MAN),mandoc -Tlint -Wwarning $(LINT_MAN))

lint-layers:
	tests/lint/layers

# A C file is checked again only when it, a header that it includes, or the rules have changed.
$(BUILD)/lint/%.ok: % .clang-tidy tests/lint/lint.mk Makefile
	@mkdir -p $(@D)
	gcc $(LINT_FLAGS) -MMD -MP -MT $@ -MF $@.d -o /dev/null $< \
		$(if $(filter $<,$(SOURCES) preload/%),-O2 -Werror -S,-E)
	$(if $(filter $<,$(SOURCES) preload/%),clang $(LINT_FLAGS) -Werror -fsyntax-only $<)
	clang-tidy --quiet $< -- $(LINT_FLAGS) -w -fno-caret-diagnostics
	@touch $@

-include $(shell find $(BUILD)/lint -name '*.d' 2>/dev/null)
