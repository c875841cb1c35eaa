# SPDX-License-Identifier: GPL-2.0-or-later
# Each tests/fuzz/NAME.c is a libFuzzer target, built as $(BUILD)/fuzz/NAME.

FUZZ_CC ?= clang
FUZZ_FLAGS := -O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZERS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
FUZZ_SOURCES := $(filter-out ui/% src/cli/%,$(SOURCES)) $(wildcard tests/fuzz/support/*.c)
FUZZ_LIBRARY := $(BUILD)/fuzz/libsampletop.a

$(BUILD)/fuzz/obj/%.o: %.c
	@mkdir -p $(@D)
	$(FUZZ_CC) $(BASE_FLAGS) -DVERSION='"fuzz"' $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link \
		-MMD -MP -c -o $@ $<

$(FUZZ_LIBRARY): $(FUZZ_SOURCES:%.c=$(BUILD)/fuzz/obj/%.o)
	@rm -f $@
	@$(AR) rcsT $@ $^

$(FUZZERS): $(BUILD)/fuzz/%: $(BUILD)/fuzz/obj/tests/fuzz/%.o $(FUZZ_LIBRARY)
	$(FUZZ_CC) $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBS)
$(BUILD)/fuzz/perfdata: LIBS += -Wl,--wrap=open
$(BUILD)/fuzz/event_syntax: LIBS += -Wl,--wrap=event_name_nearest

.PHONY: fuzz fuzzers
fuzzers: $(FUZZERS)
full-test-programs: $(if $(shell command -v $(FUZZ_CC)),fuzzers)

fuzz: ## fuzz each parser for ten minutes (or ONLY=regex, FUZZ_SECONDS=n)
	@.ci/install check-full
	@$(MAKE) -s -j"$$(nproc)" all fuzzers
	@BUILD=$(BUILD) FUZZ_SECONDS=$${FUZZ_SECONDS:-600} VERBOSE=1 SAMPLETOP=$(abspath $(BUILD))/sampletop \
		tests/run tests/full/fuzz.sh

-include $(shell find $(BUILD)/fuzz/obj -name '*.d' 2>/dev/null)
