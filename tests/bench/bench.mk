# SPDX-License-Identifier: GPL-2.0-or-later

SIMULATOR_SOURCES := $(wildcard tests/bench/simulator/*.c)
SIMULATOR_WRAPS := -Wl,--wrap=clock_gettime,--wrap=resolver_push,--wrap=perf_source_open \
	-Wl,--wrap=unwind_workers_max

.PHONY: bench-programs check-threads

bench-programs: all $(BUILD)/bench/meter $(BUILD)/bench/simulator
full-test-programs: $(BUILD)/bench/simulator

$(BUILD)/bench/meter: $(BUILD)/obj/tests/bench/meter.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(BUILD)/bench/simulator: $(OBJECTS) $(SIMULATOR_SOURCES:%.c=$(BUILD)/obj/%.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(SIMULATOR_WRAPS) -o $@ $^ $(LIBS)

check-threads: ## run the live pipeline, the screen and the readers under ThreadSanitizer
	@.ci/install user-space
	@$(MAKE) -s -j"$$(nproc)" BUILD=$(BUILD)/tsan CFLAGS='-O1 -g -fsanitize=thread' bench-programs
	@BUILD=$(BUILD)/tsan SAMPLETOP=$(abspath $(BUILD))/tsan/sampletop \
		tests/run tests/threads/races.sh
