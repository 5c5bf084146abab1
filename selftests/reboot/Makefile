# SPDX-License-Identifier: GPL-2.0
# Built like the tests above, but it needs a cluster to itself.

O ?= ../../build
override O := $(abspath $(O))

.PHONY: all
all:
	$(MAKE) -C .. O=$(O) tests tests=$(O)/selftests/reboot/reboot_test
