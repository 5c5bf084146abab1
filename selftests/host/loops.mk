# SPDX-License-Identifier: MIT

loop_sets := base $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),avx2)

$(OBJ)/coll/loops_avx2.o: WEFT_CFLAGS += -mavx2 -mf16c
$(OUT)/loops_test: $(loop_sets:%=$(OBJ)/coll/loops_%.o)
$(OUT)/loops_test: WEFT_LIBS += -lm

# The simulator runs averages through the module's own loops.
simulated := $(patsubst %,$(OUT)/%_test,ballot plan plan_size)
$(simulated): $(OBJ)/coll/loops_base.o
$(simulated): WEFT_LIBS += -lm
