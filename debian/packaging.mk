# SPDX-License-Identifier: GPL-2.0-or-later
# Installing, the source tarball, and the Debian packages.
# needs: build-essential debhelper dh-dkms

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
# The program looks for its library there.
PRELOADDIR = $(BINDIR)/../lib/sampletop
UNITDIR ?= $(PREFIX)/lib/systemd/system
INSTALL ?= install

MAN_PAGES := $(notdir $(wildcard man/*.[1-8]))
man_place = "$(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $1))/$1"
DIST := sampletop-$(patsubst v%,%,$(VERSION))

.PHONY: install uninstall dist deb check-packaging

install: all ## install the program, its library, the manual and the completions (PREFIX, DESTDIR)
	$(INSTALL) -D -m 755 $(BUILD)/sampletop "$(DESTDIR)$(BINDIR)/sampletop"
	$(INSTALL) -D -m 644 $(BUILD)/$(PRELOAD) "$(DESTDIR)$(PRELOADDIR)/$(PRELOAD)"
	$(INSTALL) -D -m 644 src/cli/completion/bash "$(DESTDIR)$(BASHDIR)/sampletop"
	$(INSTALL) -D -m 644 src/cli/completion/zsh "$(DESTDIR)$(ZSHDIR)/_sampletop"
	sed 's,@BINDIR@,$(BINDIR),' systemd/sampletop-push.service | \
		$(INSTALL) -D -m 644 /dev/stdin "$(DESTDIR)$(UNITDIR)/sampletop-push.service"
	$(foreach page,$(MAN_PAGES),$(INSTALL) -D -m 644 man/$(page) $(call man_place,$(page)) &&) :

uninstall: ## remove what install put there
	rm -f "$(DESTDIR)$(PRELOADDIR)/$(PRELOAD)"
	rm -f "$(DESTDIR)$(BINDIR)/sampletop" "$(DESTDIR)$(BASHDIR)/sampletop" \
		"$(DESTDIR)$(UNITDIR)/sampletop-push.service" \
		"$(DESTDIR)$(ZSHDIR)/_sampletop" $(foreach page,$(MAN_PAGES),$(call man_place,$(page)))

# A tarball has no git, so it carries its version and the list of its own files.
dist: ## write the source tarball, build/sampletop-VERSION.tar.gz
	@rm -rf $(BUILD)/dist && mkdir -p $(BUILD)/dist/$(DIST)
	@$(if $(wildcard .files),cat .files,git ls-files) >$(BUILD)/dist/$(DIST)/.files
	@echo '$(VERSION)' >$(BUILD)/dist/$(DIST)/.version
	@xargs -d '\n' cp -pP --parents -t $(BUILD)/dist/$(DIST) <$(BUILD)/dist/$(DIST)/.files
	tar -czf $(BUILD)/$(DIST).tar.gz --sort=name --owner=0 --group=0 -C $(BUILD)/dist $(DIST)

deb: dist ## build the packages sampletop and sampletop-dkms, in build/dist
	@.ci/install deb
	cd $(BUILD)/dist/$(DIST) && env -u MAKEFLAGS -u BUILD dpkg-buildpackage --build=binary --no-sign

check-packaging: ## as root: test the packages and the set-up in fresh Debian roots (slow)
	@.ci/install packaging
	@$(MAKE) -s -j"$$(nproc)" all
	@BUILD=$(BUILD) KEEP='http_proxy https_proxy no_proxy' \
		tests/run tests/packaging/*_test.sh
