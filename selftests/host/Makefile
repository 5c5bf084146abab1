# SPDX-License-Identifier: MIT
#
# Tests that need no module. make [O=DIR] builds them into DIR/selftests/host;
# make run also runs them; make lint runs clang-format and clang-tidy.

include ../../libshim/common.mk

OUT := $(O)/selftests/host
OBJ := $(O)/obj/selftests/host
TOOLS := $(shell $(TOP)/scripts/deps path)/source/tools
HARNESS := $(TOOLS)/testing/selftests

# The harness's macros have unused parameters and compare any two integers.
WEFT_CFLAGS += -Wno-unused-parameter -Wno-sign-compare
WEFT_CPPFLAGS += -isystem $(HARNESS) -I$(OBJ) -I$(TOP)/libshim/cli
# With the stand-ins in kernel/, the pure files of kmod/coll compile here.
WEFT_CPPFLAGS += -Ikernel -I$(TOP)/kmod/coll
# The scheduler's line takes its lists and trees from the kernel's tools, and so all else too.
line_cppflags := $(filter-out -Ikernel,$(WEFT_CPPFLAGS)) -iquote $(TOP)/kmod/link \
	-isystem $(TOOLS)/include -idirafter kernel

sources := $(wildcard *.c sim/*.c)
objects := $(sources:%.c=$(OBJ)/%.o)
tests := $(patsubst %.c,$(OUT)/%,$(filter %_test.c,$(sources)))
faked := $(patsubst %.c,$(OUT)/%,$(shell grep -l '"fake.h"' *_test.c))
generated := $(OBJ)/reasons.inc $(OBJ)/functions.inc
cli_objects := $(patsubst %,$(O)/obj/libshim/cli/%.o,transfer/dest common/output common/progress \
	node/parameters)
sim_objects := $(filter $(OBJ)/sim/%,$(objects)) $(patsubst %,$(OBJ)/coll/%.o,ballot tally team)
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

$(objects): $(OBJ)/%.o: %.c Makefile | $(generated)
	$(call step,CC) $(COMPILE)

$(OBJ)/coll/%.o: WEFT_CFLAGS += -Wno-missing-field-initializers
$(OBJ)/coll/%.o: $(TOP)/kmod/coll/%.c Makefile
	$(call step,CC) $(COMPILE)

$(OBJ)/coll/small_%.o: $(TOP)/kmod/coll/%.c Makefile
	$(call step,CC) $(COMPILE)

$(OBJ)/coll/small_plan.o $(OBJ)/plan_test.o: WEFT_CPPFLAGS += -DWEFT_CHUNK=32U \
	-DWEFT_LEAST_CHUNK=16U -DWEFT_LEAST_BLOCK=1U -DWEFT_SMALL_RIDE=2U -DWEFT_LARGE_RIDE=16U
$(OUT)/plan_test: $(OBJ)/coll/small_plan.o $(sim_objects)
$(OUT)/plan_size_test $(OUT)/ballot_test: $(OBJ)/coll/plan.o $(sim_objects)

-include loops.mk

line_objects := $(OBJ)/line_test.o $(OBJ)/link/line.o $(OBJ)/link/rbtree.o
$(line_objects): WEFT_CPPFLAGS := $(line_cppflags)
$(line_objects): WEFT_CFLAGS += -fno-strict-aliasing
$(OUT)/line_test: $(line_objects)

$(OBJ)/link/line.o: $(TOP)/kmod/link/line.c Makefile
	$(call step,CC) $(COMPILE)

$(OBJ)/link/rbtree.o: $(TOOLS)/lib/rbtree.c Makefile
	$(call step,CC) $(COMPILE)

parsers: libshim
	@$(MAKE) -C $(TOP)/selftests/parsers O=$(O)

man: libshim
	@$(MAKE) -s -C $(TOP)/libshim/man O=$(O)

$(OUT)/abi_test: $(TOP)/selftests/abi/abi_test
$(OUT)/docs_test: $(TOP)/selftests/docs/docs_test | man
$(OUT)/model_test: $(TOP)/selftests/model/check
$(OUT)/parsers_test: $(TOP)/selftests/parsers/check | parsers
$(OUT)/report_test: $(TOP)/selftests/bench/report_test
$(scripts):
	$(call step,LN) ln -sfr $< $@

$(faked): $(OBJ)/fake.o
$(faked): wrapped := open64 ioctl
$(OUT)/address_test: wrapped += getaddrinfo freeaddrinfo
$(OUT)/device_test: wrapped += weft_ioctl weft_query_device
$(OUT)/config_test $(OUT)/dest_test: $(cli_objects)
$(OUT)/dest_test: wrapped := openat64

$(tests): $(OUT)/%: $(OBJ)/%.o $(O)/lib/libweft.a
	$(call step,LD) $(LINK) $(filter %.o,$^) $(filter %.a,$^) $(WEFT_LIBS) \
		$(wrapped:%=-Xlinker --wrap=%)

run: $(tests) $(scripts)
	@set -e; for test in $^; do $$test; done

lint: $(generated)
	clang-format --dry-run -Werror $(sources) $(wildcard *.h sim/*.h kernel/*/*.h)
	clang-tidy --quiet $(abspath $(filter-out line_test.c,$(sources))) -- \
		$(WEFT_CPPFLAGS) $(WEFT_CFLAGS)
	clang-tidy --quiet $(abspath line_test.c) -- $(line_cppflags) $(WEFT_CFLAGS)

clean:
	$(RM) -r $(OUT) $(OBJ)

-include $(wildcard $(OBJ)/*.d $(OBJ)/*/*.d)
