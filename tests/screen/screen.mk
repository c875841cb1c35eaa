# SPDX-License-Identifier: GPL-2.0-or-later
# The programs that the screen's tests use.

SCREEN_PROGRAMS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/screen/*.c))
DRIVER_WRAPS := isatty clock_gettime terminal_wait session_open

.PHONY: screens

test-programs: $(SCREEN_PROGRAMS)

$(BUILD)/screen/%: $(BUILD)/san/tests/screen/%.o $(SAN_LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(SANITIZE_FLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/screen/driver: $(BUILD)/san/tests/screen/driver.o $(SAN_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(SANITIZE_FLAGS) $(LDFLAGS) $(DRIVER_WRAPS:%=-Wl,--wrap=%) -o $@ $^ $(LIBS)

screens: $(BUILD)/san/sampletop $(SCREEN_PROGRAMS) ## rewrite the tests' expected screens and the manual's key list
	@REWRITE=1 BUILD=$(BUILD) ONLY=as_expected tests/run tests/cli/screen.sh tests/cli/screen_time.sh
