# SPDX-License-Identifier: MIT
#
# Tests that need no module. make [O=DIR] builds them into DIR/selftests;
# make run also runs them; make lint runs clang-format and clang-tidy.

include ../../libshim/common.mk

OUT := $(O)/selftests
OBJ := $(O)/obj/selftests/unit
TOOLS := $(shell $(TOP)/scripts/deps path)/source/tools
HARNESS := $(TOOLS)/testing/selftests

# The harness's macros have unused parameters and compare any two integers.
WEFT_CFLAGS += -Wno-unused-parameter -Wno-sign-compare
WEFT_CPPFLAGS += -isystem $(HARNESS) -I$(OBJ) -I$(TOP)/libshim/cli \
	-iquote . -iquote $(TOP)/selftests

sources := $(wildcard */*.c kmod/sim/*.c)
objects := $(sources:%.c=$(OBJ)/%.o)
program = $(addprefix $(OUT)/,$(basename $(notdir $(1))))
test_sources := $(filter %_test.c,$(sources))
tests := $(call program,$(test_sources))
faked := $(call program,$(shell grep -l '"fake.h"' $(test_sources)))
generated := $(OBJ)/reasons.inc $(OBJ)/functions.inc
cli_objects := $(patsubst %,$(O)/obj/libshim/cli/%.o,transfer/dest common/output common/progress \
	node/parameters)
scripts := $(OUT)/abi_test $(OUT)/docs_test $(OUT)/model_test $(OUT)/parsers_test \
	$(OUT)/report_test

.PHONY: man all libshim parsers run lint clean
all: $(tests) $(scripts)

libshim:
	@$(MAKE) -s -C $(TOP)/libshim O=$(O)
$(O)/lib/libweft.a $(cli_objects): libshim ;

# Taken from the headers, so that nothing added there can go untested.
$(OBJ)/reasons.inc: $(TOP)/uapi/linux/weft.h Makefile
	$(call step,GEN) sed -En '/WEFT_R_WC/d; s|^\t(WEFT_R_\w+) = .*/\* (.*) \*/|{ \1, "\2" },|p' $< >$@

$(OBJ)/functions.inc: $(wildcard $(TOP)/libshim/include/*.h) Makefile
	$(call step,GEN) sed -En 's/^\w.*[ *](weft_[a-z][a-z_]*)\(.*/"\1",/p' $(filter %.h,$^) >$@

$(objects): $(OBJ)/%.o: %.c Makefile kmod/kmod.mk | $(generated)
	$(call step,CC) $(COMPILE)

include kmod/kmod.mk

parsers: libshim
	@$(MAKE) -C $(TOP)/selftests/fuzz/parsers O=$(O)

man: libshim
	@$(MAKE) -s -C $(TOP)/libshim/man O=$(O)

$(OUT)/abi_test: $(TOP)/selftests/abi/abi_test
$(OUT)/docs_test: $(TOP)/selftests/release/docs/docs_test | man
$(OUT)/model_test: $(TOP)/selftests/model/model_test
$(OUT)/parsers_test: $(TOP)/selftests/fuzz/parsers/parsers_test | parsers
$(OUT)/report_test: $(TOP)/selftests/bench/report_test
$(scripts):
	$(call step,LN) ln -sfr $< $@

$(faked): $(OBJ)/lib/fake.o
$(faked): wrapped := open64 ioctl
$(OUT)/join_test: $(OBJ)/lib/fabric.o
$(OUT)/address_test: wrapped += getaddrinfo freeaddrinfo
$(OUT)/device_choice_test: wrapped += weft_ioctl weft_query_device
$(OUT)/config_test $(OUT)/recv_file_test: $(cli_objects)
$(OUT)/recv_file_test: wrapped := openat64

$(foreach test,$(test_sources),$(eval $(call program,$(test)): $(OBJ)/$(test:.c=.o)))
$(tests): $(O)/lib/libweft.a
	$(call step,LD) $(LINK) $(filter %.o,$^) $(filter %.a,$^) $(WEFT_LIBS) \
		$(wrapped:%=-Xlinker --wrap=%)

run: $(tests) $(scripts)
	@set -e; for test in $^; do $$test; done

lint: $(generated)
	clang-format --dry-run -Werror $(shell find . -name '*.[ch]')
	clang-tidy --quiet $(abspath $(filter-out kmod/runqueue_test.c,$(sources))) -- \
		$(WEFT_CPPFLAGS) $(WEFT_CFLAGS)
	clang-tidy --quiet $(abspath kmod/runqueue_test.c) -- $(runqueue_cppflags) $(WEFT_CFLAGS)

clean:
	$(RM) -r $(tests) $(scripts) $(OBJ)

-include $(wildcard $(OBJ)/*/*.d $(OBJ)/*/*/*.d)
