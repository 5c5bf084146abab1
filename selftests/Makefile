# SPDX-License-Identifier: GPL-2.0

O ?= ../build
override O := $(abspath $(O))
out := $(O)/selftests
harness := $(shell ../scripts/deps path)/source/tools/testing/selftests

CFLAGS ?= -O2 -g
# The harness's macros have unused parameters and compare any two integers.
flags := -Wall -Wextra -Werror -Wno-unused-parameter -Wno-sign-compare -pthread \
	-D_GNU_SOURCE -I../uapi -I../libshim/include -isystem $(harness)

tests := $(patsubst %.c,$(out)/%,$(wildcard *_test.c))
support := $(patsubst %.c,$(out)/%.o,$(wildcard lib/*.c))
subdirs := $(patsubst %/Makefile,%,$(wildcard $(addsuffix /Makefile,host wire chaos reboot bench mpi)))

.PHONY: all tests flags $(subdirs)
all: tests $(subdirs)
tests: $(tests)

mpi: | $(O)/lib/libweft.so
reboot: | tests
$(subdirs):
	$(MAKE) -C $@ O=$(O)

$(tests): %: %.o $(support) | $(O)/lib/libweft.so
	$(CC) $(LDFLAGS) -pthread -o $@ $^ -L$(O)/lib -lweft -lm -Wl,-rpath,'$$ORIGIN/../lib'

$(out)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(flags) $(CFLAGS) -MD -MP -c -o $@ $<

$(O)/lib/libweft.so:
	$(MAKE) -C ../libshim O=$(O) lib

# For clang-tidy
flags:
	@echo $(flags)

-include $(tests:=.d) $(support:.o=.d)
