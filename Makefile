# SPDX-License-Identifier: GPL-2.0-or-later
# `make help` lists the targets. Everything is written under $(BUILD).

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
VERSION := $(shell cat .version 2>/dev/null || git describe --tags --dirty 2>/dev/null || \
	echo 1.1.0$$(git log -1 --format=+g%h 2>/dev/null))

PACKAGES := ncursesw libelf libdw capstone libzstd liblzma zlib libxxhash jansson libdebuginfod
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
PACKAGE_FLAGS := $(patsubst -I%,-isystem %,$(filter -I%,\
	$(shell $(PKG_CONFIG) --cflags $(PACKAGES) 2>/dev/null)))
BASE_FLAGS := -std=gnu17 -D_GNU_SOURCE -fno-strict-aliasing -ffunction-sections -pthread -Isrc -I. $(PACKAGE_FLAGS) $(WARNINGS)
LIBS = -Wl,--as-needed,--gc-sections $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -liberty -lpfm -lm -pthread
SANITIZE ?= -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZE_FLAGS = -O1 -g -fno-omit-frame-pointer $(SANITIZE)

SOURCES := $(sort $(shell find src symbols ui -name '*.c' 2>/dev/null))
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
# The same code under sanitizers: a program of its own, and a library for the unit tests.
SAN_OBJECTS := $(SOURCES:%.c=$(BUILD)/san/%.o)
SAN_LIBRARY := $(BUILD)/san/libsampletop.a
UNIT_TESTS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
UNIT_HELPERS := $(patsubst %.c,$(BUILD)/san/%.o,$(filter-out %_test.c,$(wildcard tests/unit/*.c)))

.PHONY: all objects run check check-full test-programs full-test-programs bench lint format clean help FORCE
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/sampletop ## build the program (installs nothing)

objects: $(OBJECTS)

$(BUILD)/sampletop: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/san/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(SANITIZE_FLAGS) -MMD -MP -c -o $@ $<

# One small file holds the version, so that a new commit rebuilds little.
VERSION_OBJECTS := $(BUILD)/obj/src/base/version.o $(BUILD)/san/src/base/version.o
VERSION_FLAG := -DVERSION='"$(VERSION)"'
$(VERSION_OBJECTS): BASE_FLAGS += $(VERSION_FLAG)
$(VERSION_OBJECTS): $(BUILD)/version
$(BUILD)/version: FORCE
	@mkdir -p $(@D)
	@[ "$$(cat $@ 2>/dev/null)" = '$(VERSION)' ] || echo '$(VERSION)' >$@

# Xen's libraries are optional, and are loaded at run time. `make XEN_VERSION=` leaves them out.
XEN_VERSION := $(basename $(shell $(PKG_CONFIG) --modversion xencontrol 2>/dev/null))
BASE_FLAGS += $(if $(XEN_VERSION),-DXEN_VERSION='"$(XEN_VERSION)"')
$(BUILD)/obj/src/capture/xen/libraries.o $(BUILD)/san/src/capture/xen/libraries.o: $(BUILD)/xen-version
$(BUILD)/xen-version: FORCE
	@mkdir -p $(@D)
	@[ -e $@ ] && [ "$$(cat $@)" = '$(XEN_VERSION)' ] || echo '$(XEN_VERSION)' >$@

$(BUILD)/san/sampletop: $(SAN_OBJECTS)
	$(CC) $(SANITIZE_FLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(SAN_LIBRARY): $(filter-out %/cli/main.o,$(SAN_OBJECTS))
	@rm -f $@
	@$(AR) rcsT $@ $^

$(BUILD)/unit/%_test: $(BUILD)/san/tests/unit/%_test.o $(UNIT_HELPERS) $(SAN_LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(SANITIZE_FLAGS) $(LDFLAGS) -o $@ $^ $(shell $(PKG_CONFIG) --libs check) $(LIBS)

$(BUILD)/workloads/%: tests/workloads/%.c
	@mkdir -p $(@D)
	$(CC) -O2 -g -fomit-frame-pointer -D_GNU_SOURCE -pthread $(LDFLAGS) -o $@ $< -lm

run: ## install what is missing, build, and profile a demo program (or ARGS='...')
	@.ci/install run
	@$(MAKE) -s -j"$$(nproc)" all $(BUILD)/workloads/demo
	@BUILD=$(BUILD) .ci/demo $(ARGS)

# The makefiles under tests/ add to both. The first links with the sanitized objects only.
test-programs: $(BUILD)/san/sampletop $(UNIT_TESTS)
full-test-programs: all test-programs

# In both lists the longest suites come first, so that the CPUs finish together.
check: ## install what the tests need, and run the quick ones under sanitizers
	@.ci/install check
	@$(MAKE) -s -j"$$(nproc)" test-programs
	@BUILD=$(BUILD) tests/run tests/guest/quick.sh tests/cli/*.sh $(UNIT_TESTS)

check-full: ## run the other tests: more guests, toolchains and peers, on the optimised program
	@.ci/install check-full
	@$(MAKE) -s -j"$$(nproc)" full-test-programs
	@BUILD=$(BUILD) SAMPLETOP=$(abspath $(BUILD))/sampletop \
		tests/run tests/guest/x86-64.sh tests/guest/arm64.sh tests/guest/sid.sh tests/full/*.sh

bench: ## measure speed and memory beside other profilers (or ONLY=regex)
	@.ci/install bench
	@$(MAKE) -s -j"$$(nproc)" all
	@BUILD=$(BUILD) tests/bench/run

clean: ## remove everything that was built
	rm -rf $(BUILD)

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' $(filter-out %.d,$(MAKEFILE_LIST)) | \
		awk -F'|' '{ printf "  make %-15s %s\n", $$1, $$2 }'

include $(wildcard tests/*/*.mk man/*.mk debian/*.mk preload/*.mk)
-include $(shell find $(BUILD)/obj $(BUILD)/san -name '*.d' 2>/dev/null)
