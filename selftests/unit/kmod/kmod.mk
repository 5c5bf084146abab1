# SPDX-License-Identifier: MIT
#
# The module's pure files, and the tests that link with them. Part of ../Makefile.

coll := $(TOP)/kmod/coll
runqueue := $(TOP)/kmod/sched/runqueue.c

# With the stand-ins in include/, the pure files compile here.
WEFT_CPPFLAGS += -Ikmod/include -iquote $(TOP)/kmod

$(OBJ)/coll/%.o: WEFT_CFLAGS += -Wno-missing-field-initializers
$(OBJ)/coll/%.o: $(coll)/%.c kmod/kmod.mk
	$(call step,CC) $(COMPILE)

$(OBJ)/coll/small_%.o: $(coll)/plan/%.c kmod/kmod.mk
	$(call step,CC) $(COMPILE)

# The simulator runs averages through the module's own reduction kernels.
simulated := $(patsubst %,$(OUT)/%_test,agreement plan plan_size)
$(simulated): $(filter $(OBJ)/kmod/sim/%,$(objects)) \
	$(patsubst %,$(OBJ)/coll/%.o,plan/agree_hdr plan/count_check plan/team reduce/kernels_base)
$(simulated): WEFT_LIBS += -lm

$(OBJ)/coll/small_plan.o $(OBJ)/kmod/plan_test.o: WEFT_CPPFLAGS += -DWEFT_MAX_XFER=32U \
	-DWEFT_MIN_XFER=16U -DWEFT_LEAST_BLOCK=1U -DWEFT_SMALL_PIGGYBACK=2U \
	-DWEFT_LARGE_PIGGYBACK=16U
$(OUT)/plan_test: $(OBJ)/coll/small_plan.o
$(OUT)/plan_size_test $(OUT)/agreement_test: $(OBJ)/coll/plan/plan.o

kernel_sets := base $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),avx2)
$(OBJ)/coll/reduce/kernels_avx2.o: WEFT_CFLAGS += -mavx2 -mf16c
$(OUT)/reduce_kernels_test: $(kernel_sets:%=$(OBJ)/coll/reduce/kernels_%.o)
$(OUT)/reduce_kernels_test: WEFT_LIBS += -lm

# The run queue takes its lists and trees from the kernel's tools, and so all else too.
runqueue_cppflags := $(filter-out -Ikmod/include,$(WEFT_CPPFLAGS)) \
	-isystem $(TOOLS)/include -idirafter kmod/include
runqueue_objects := $(OBJ)/kmod/runqueue_test.o $(OBJ)/sched/runqueue.o $(OBJ)/sched/rbtree.o
$(runqueue_objects): WEFT_CPPFLAGS := $(runqueue_cppflags)
$(runqueue_objects): WEFT_CFLAGS += -fno-strict-aliasing
$(OUT)/runqueue_test: $(runqueue_objects)

$(OBJ)/sched/runqueue.o: $(runqueue) kmod/kmod.mk
	$(call step,CC) $(COMPILE)

$(OBJ)/sched/rbtree.o: $(TOOLS)/lib/rbtree.c kmod/kmod.mk
	$(call step,CC) $(COMPILE)
