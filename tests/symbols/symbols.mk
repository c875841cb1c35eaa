# SPDX-License-Identifier: GPL-2.0-or-later

test-programs: $(BUILD)/san/inspect
full-test-programs: $(BUILD)/symbols/inspect

$(BUILD)/san/inspect: $(BUILD)/san/tests/symbols/inspect.o $(SAN_LIBRARY)
	$(CC) $(SANITIZE_FLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/symbols/inspect: $(BUILD)/obj/tests/symbols/inspect.o \
		$(filter $(BUILD)/obj/symbols/% $(BUILD)/obj/src/base/%,$(OBJECTS))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# For the x86-64 guests.
$(BUILD)/symbols/assembly: tests/workloads/assembly.c tests/workloads/assembly.S
	@mkdir -p $(@D)
	$(CC) -O2 -fno-omit-frame-pointer -D_GNU_SOURCE $(LDFLAGS) -o $@ $^

# For the arm64 guest, which has no compiler.
$(BUILD)/symbols/shapes-framed: tests/workloads/shapes.c
	@mkdir -p $(@D)
	$(CC) -O2 -fno-omit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables \
		-D_GNU_SOURCE -pthread $(LDFLAGS) -o $@ $<
