# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build
KOUT ?= $(O)/kmod/host
O := $(CURDIR)/build

PREFIX ?= /usr/local
PYTHON ?= /usr/bin/python3
KERNEL_RELEASE = $(or $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	$(KDIR)/include/generated/utsrelease.h 2>/dev/null),$(shell uname -r))

# Without cffi and Python's headers, all else is still built and installed.
WITH_PYTHON ?= $(shell $(PYTHON) -c 'import cffi, os, sysconfig; \
	os.stat(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null && echo 1)
python_if_possible := $(if $(filter 1,$(WITH_PYTHON)),python)

ifeq ($(filter /%,$(firstword $(PREFIX))),)
$(error PREFIX must be an absolute path, not '$(PREFIX)')
endif

MAKEFLAGS += --no-print-directory

.PHONY: all user module lib man python install install-module install-user uninstall \
	uninstall-module uninstall-user package compat selftests selftests32 demo \
	check test soak coverage fuzz bench lint clean

all: module user

user: lib man $(python_if_possible)

# Before Linux 6.13 a module is built where its sources are, so link them there.
module:
	@test -d $(KDIR) || { echo "no kernel headers in $(KDIR): install them, or set KDIR=" \
		"('make demo' needs none)" >&2; exit 1; }
	@mkdir -p $(KOUT)
	@find $(KOUT) -xtype l -delete
	@cp -rsf $(CURDIR)/Kbuild $(CURDIR)/kmod $(CURDIR)/uapi $(KOUT)
	$(MAKE) -C $(KDIR) M=$(abspath $(KOUT)) CONFIG_DEBUG_INFO_BTF_MODULES= modules

lib:
	$(MAKE) -C libshim O=$(O)

man: lib
	$(MAKE) -C libshim/man O=$(O)

python: lib
	$(MAKE) -C libshim/python O=$(O)

# udev and systemd-sysusers look under these two prefixes, and in /etc.
system = $(DESTDIR)$(if $(filter /usr /usr/local,$(PREFIX:/=)),$(PREFIX)/lib,/etc)
installed_module = $(DESTDIR)/lib/modules/$(KERNEL_RELEASE)/updates/weft.ko
installed_rule = $(system)/udev/rules.d/60-weft.rules
installed_group = $(system)/sysusers.d/weft.conf
installed_completion = $(DESTDIR)$(PREFIX)/share/bash-completion/completions/weft
# Only root can renew the linker's cache, and a user's own prefix is not in it.
ldconfig = if [ "$$(id -u)" = 0 ]; then ldconfig; fi

install uninstall: %: %-module %-user
install-% uninstall-%: export PATH := $(PATH):/usr/sbin:/sbin

install-module: module
	install -D -m 644 $(KOUT)/weft.ko "$(installed_module)"
	install -D -m 644 scripts/package/weft.rules "$(installed_rule)"
	install -D -m 644 scripts/package/weft.sysusers "$(installed_group)"
ifeq ($(DESTDIR),)
	depmod $(KERNEL_RELEASE)
	groupadd --system --force weft
	if [ -S /run/udev/control ]; then udevadm control --reload; fi
endif

install-user: user
	$(MAKE) -C libshim O=$(O) PREFIX="$(PREFIX)" install
	$(MAKE) -C libshim/man O=$(O) PREFIX="$(PREFIX)" install
	install -D -m 644 scripts/package/weft.bash "$(installed_completion)"
ifdef python_if_possible
	$(MAKE) -C libshim/python O=$(O) PREFIX="$(PREFIX)" install
else ifneq ($(WITH_PYTHON),0)
	@echo "The Python package is left out: it needs python3-dev and python3-cffi." >&2
endif
	$(if $(DESTDIR),,$(ldconfig))

# The group stays, since files may belong to it.
uninstall-module:
	$(RM) "$(installed_module)" "$(installed_rule)" "$(installed_group)"
	$(if $(DESTDIR),,depmod $(KERNEL_RELEASE))

uninstall-user:
	$(MAKE) -C libshim PREFIX="$(PREFIX)" uninstall
	$(RM) "$(installed_completion)" "$(DESTDIR)$(PREFIX)"/share/man/man[137]/weft[-_.]*
	$(MAKE) -C libshim/python PREFIX="$(PREFIX)" uninstall
	$(if $(DESTDIR),,$(ldconfig))

package:
	@scripts/deps package
	@scripts/package/build $(O)/package

compat:
	@scripts/compat

selftests: lib
	@scripts/deps source
	$(MAKE) -C selftests O=$(O)

# The 64-bit asm/ headers serve both. x87 arithmetic would round unlike the module's.
m32 = O=$(O)/32 CC='$(CC) -m32 -msse2 -mfpmath=sse -idirafter /usr/include/x86_64-linux-gnu' \
	WEFT_LIBS=$(shell scripts/deps path)/i386/usr/lib/i386-linux-gnu/libinih.a

selftests32:
	@scripts/deps source i386
	$(MAKE) -C libshim $(m32) lib
	$(MAKE) -C selftests $(m32) tests

demo:
	@scripts/demo "$$FILE"

check test soak fuzz:
	@scripts/deps base $(if $(filter soak,$@),bench)
	@$(MAKE) -s -j$$(nproc) selftests $(if $(filter check,$@),,selftests32)
	@selftests/run $@ $(ONLY) $(if $(JOBS),--jobs $(JOBS))

coverage:
	@scripts/deps base
	@$(MAKE) -s -j$$(nproc) selftests
	@rm -rf $(O)/coverage && mkdir $(O)/coverage
	@selftests/run $@ $(ONLY)
	@scripts/coverage $(O)/coverage

bench:
	@scripts/deps base bench torch
	@$(MAKE) -s -j$$(nproc) selftests
	@selftests/bench/run $(if $(ONLY),--only $(ONLY)) $(if $(KERNEL),--kernel $(KERNEL)) \
		$(if $(PAIRS),--pairs $(PAIRS))

lint:
	@scripts/lint $(if $(CI),--all)

clean:
	rm -rf $(O)
