# SPDX-License-Identifier: GPL-2.0
#
# The reduce row's program. CFLAGS is left out: the flags are part of what is measured.

reduce := $(O)/selftests/bench/reduce
reduce_flags := $(flags) -g -MMD -MP -I../unit/kmod/include -I../../uapi -iquote ../../kmod
reduce_objects := $(reduce).o $(reduce)_kernels_base.o

# Those of Linux's flags that shape the reduction kernels
kernel_flags := -O2 -fno-strict-aliasing -fno-strict-overflow -fstack-protector-strong
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
kernel_flags += -falign-jumps=1 -falign-loops=1 -mpreferred-stack-boundary=3 -mno-red-zone
reduce_objects += $(reduce)_kernels_avx2.o
$(reduce)_kernels_avx2.o: kernel_flags += -mavx2 -mf16c
endif

all: $(reduce)

$(reduce): $(reduce_objects)
	$(CC) $(LDFLAGS) -o $@ $^

$(reduce).o: reduce.c reduce.mk
	@mkdir -p $(@D)
	$(CC) $(reduce_flags) -O3 -march=native -c -o $@ $<

$(reduce)_%.o: ../../kmod/coll/reduce/%.c reduce.mk
	@mkdir -p $(@D)
	$(CC) $(reduce_flags) -Wno-unused-parameter $(kernel_flags) -c -o $@ $<

-include $(reduce_objects:.o=.d)
