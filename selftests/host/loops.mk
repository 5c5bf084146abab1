# SPDX-License-Identifier: MIT

loop_sets := base $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),avx2)

$(OBJ)/coll/loops_avx2.o: WEFT_CFLAGS += -mavx2 -mf16c
$(OUT)/loops_test: $(loop_sets:%=$(OBJ)/coll/loops_%.o)
$(OUT)/loops_test: WEFT_LIBS += -lm
