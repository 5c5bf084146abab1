# SPDX-License-Identifier: GPL-2.0

O ?= ../build
override O := $(abspath $(O))
out := $(O)/selftests
harness := $(shell ../scripts/deps path)/source/tools/testing/selftests

CFLAGS ?= -O2 -g
# The harness's macros have unused parameters and compare any two integers.
flags := -Wall -Wextra -Werror -Wno-unused-parameter -Wno-sign-compare -pthread \
	-D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I../uapi -I../libshim/include -isystem $(harness)

tests := $(patsubst %.c,$(out)/%,$(wildcard *_test.c))
# Each of these directories holds one test, made of all its files.
large := chaos fuzz reboot scale sweep
large_tests := $(patsubst %.c,$(out)/%,$(wildcard $(large:=/*_test.c)))
objects_in = $(patsubst %.c,$(out)/%.o,$(wildcard $(1)/*.c))
support := $(call objects_in,lib)
subdirs := host wire bench mpi release

.PHONY: all tests flags $(subdirs)
all: tests $(large_tests) $(subdirs)
tests: $(tests)

mpi release: | $(O)/lib/libweft.so
$(subdirs):
	$(MAKE) -C $@ O=$(O)

$(foreach dir,$(large),$(eval $(filter $(out)/$(dir)/%,$(large_tests)): $(call objects_in,$(dir))))
$(out)/fuzz/ring_test: $(out)/fuzz/format.o

$(tests) $(large_tests): %: %.o $(support) | $(O)/lib/libweft.so
	$(CC) $(LDFLAGS) -pthread -o $@ $^ -L$(O)/lib -lweft -lm \
		-Wl,-rpath,'$$ORIGIN/../lib:$$ORIGIN/../../lib'

compile = mkdir -p $(@D) && $(CC) $(flags) $(CFLAGS) -MD -MP -c -o $@ $<
$(out)/%.o: %.c Makefile
	$(compile)
$(out)/fuzz/%.o: wire/%.c Makefile
	$(compile)

$(O)/lib/libweft.so:
	$(MAKE) -C ../libshim O=$(O) lib

# For clang-tidy
flags:
	@echo $(flags)

-include $(wildcard $(patsubst %,$(out)/%/*.d,. lib $(large)))
