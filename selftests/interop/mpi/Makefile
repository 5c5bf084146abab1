# SPDX-License-Identifier: GPL-2.0
#
# The programs that need Open MPI. Without it ("scripts/deps bench") nothing is built.

include ../../../libshim/common.mk

OUT := $(O)/selftests/mpi
OBJ := $(O)/obj/selftests/mpi
MPI_LIBS := $(shell pkg-config --silence-errors --libs ompi-c)
WEFT_CPPFLAGS += -iquote $(TOP)/selftests

objects := $(patsubst %.c,$(OBJ)/%.o,$(wildcard *.c))
programs := $(OUT)/allreduce $(OUT)/compare

.PHONY: all
all: $(if $(MPI_LIBS),$(programs))

$(objects): $(OBJ)/%.o: %.c Makefile
	$(call step,CC) $(COMPILE)

$(OUT)/compare: libs := -L$(O)/lib -lweft -Wl,-rpath,'$$ORIGIN/../../lib'
$(programs): $(OUT)/%: $(OBJ)/%.o
	$(call step,LD) $(LINK) $< $(MPI_LIBS) $(libs)

-include $(objects:.o=.d)
