# SPDX-License-Identifier: GPL-2.0
#
# The reduce row's program. CFLAGS is left out: the flags are part of what is measured.

reduce := $(O)/selftests/bench/reduce
reduce_flags := $(flags) -g -MMD -MP -I../unit/kmod/include -I../../uapi -I../../kmod/coll
reduce_objects := $(reduce).o $(reduce)_loops_base.o

# Those of the kernel's flags that shape the loops
loop_flags := -O2 -fno-strict-aliasing -fno-strict-overflow -fstack-protector-strong
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
loop_flags += -falign-jumps=1 -falign-loops=1 -mpreferred-stack-boundary=3 -mno-red-zone
reduce_objects += $(reduce)_loops_avx2.o
$(reduce)_loops_avx2.o: loop_flags += -mavx2 -mf16c
endif

all: $(reduce)

$(reduce): $(reduce_objects)
	$(CC) $(LDFLAGS) -o $@ $^

$(reduce).o: reduce.c reduce.mk
	@mkdir -p $(@D)
	$(CC) $(reduce_flags) -O3 -march=native -c -o $@ $<

$(reduce)_%.o: ../../kmod/coll/%.c reduce.mk
	@mkdir -p $(@D)
	$(CC) $(reduce_flags) -Wno-unused-parameter $(loop_flags) -c -o $@ $<

-include $(reduce_objects:.o=.d)
