# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build
KOUT ?= $(O)/kmod/host
O := $(CURDIR)/build

MAKEFLAGS += --no-print-directory

.PHONY: all module lib selftests demo test soak bench lint clean

all: module lib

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

selftests: lib
	@scripts/deps source
	$(MAKE) -C selftests O=$(O)

demo:
	@scripts/demo "$$FILE"

test soak:
	@scripts/deps base $(if $(filter soak,$@),bench)
	@$(MAKE) -s -j$$(nproc) selftests
	@selftests/run $@ $(ONLY)

bench:
	@scripts/deps base bench
	@$(MAKE) -s -j$$(nproc) selftests
	@selftests/bench/run $(if $(ONLY),--only $(ONLY))

lint:
	@scripts/lint

clean:
	rm -rf $(O)
