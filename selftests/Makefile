# SPDX-License-Identifier: GPL-2.0
#
# No two tests share a name, so each FOLDER/NAME_test.c becomes DIR/selftests/NAME_test.
# This file builds those that run in a guest, and unit/Makefile those that run on the host.

O ?= ../build
override O := $(abspath $(O))
out := $(O)/selftests
obj := $(O)/obj/selftests
harness := $(shell ../scripts/deps path)/source/tools/testing/selftests

CFLAGS ?= -O2 -g
# The harness's macros have unused parameters and compare any two integers.
flags := -Wall -Wextra -Werror -Wno-unused-parameter -Wno-sign-compare -pthread \
	-D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -iquote . -I../uapi -I../libshim/include \
	-isystem $(harness)

# In these folders each file is a test. They are also built as 32-bit programs.
plain := $(wildcard api/*) recovery security stress/soak tool
# Each of these holds one test, made of all its files.
large := fuzz/ring stress/alloc_fail stress/chaos stress/scale
subdirs := unit bench interop/mpi release/examples

program = $(addprefix $(out)/,$(basename $(notdir $(1))))
programs_in = $(call program,$(wildcard $(1:=/*_test.c)))
objects_in = $(patsubst %.c,$(obj)/%.o,$(wildcard $(1:=/*.c)))
sources := $(wildcard $(addsuffix /*_test.c,$(plain) $(large) protocol))
programs := $(call program,$(sources))

.PHONY: all tests flags $(subdirs)
all: $(programs) $(subdirs)
tests: $(call programs_in,$(plain))

interop/mpi release/examples: | $(O)/lib/libweft.so
$(subdirs):
	$(MAKE) -C $@ O=$(O)

$(foreach test,$(sources),$(eval $(call program,$(test)): $(obj)/$(test:.c=.o)))
$(foreach dir,$(large),$(eval $(call programs_in,$(dir)): $(call objects_in,$(dir))))
$(out)/ring_fuzz_test: $(obj)/protocol/peer/format.o
$(call programs_in,protocol): $(call objects_in,protocol/peer protocol/support)
$(call programs_in,protocol): libraries := -lrdmacm -libverbs -lnettle

$(programs): $(call objects_in,lib) | $(O)/lib/libweft.so
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -pthread -o $@ $^ -L$(O)/lib -lweft $(libraries) -lm \
		-Wl,-rpath,'$$ORIGIN/../lib'

$(obj)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(flags) $(CFLAGS) -MD -MP -c -o $@ $<

$(O)/lib/libweft.so:
	$(MAKE) -C ../libshim O=$(O) lib

# For clang-tidy
flags:
	@echo $(flags)

-include $(wildcard $(patsubst %,$(obj)/%/*.d,lib protocol protocol/* $(plain) $(large)))
