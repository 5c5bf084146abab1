# SPDX-License-Identifier: GPL-2.0

include ../../libshim/common.mk

OBJ := $(O)/obj/selftests/chaos
WEFT_CFLAGS += -Wno-unused-parameter -Wno-sign-compare -pthread

# The shared helpers are compiled again, so as not to race with the directory above.
vpath %.c ../lib
objects := $(patsubst %.c,$(OBJ)/%.o,$(notdir $(wildcard *.c ../lib/*.c)))

.PHONY: all
all: $(O)/selftests/chaos/chaos_test

$(objects): $(OBJ)/%.o: %.c Makefile
	$(call step,CC) $(COMPILE)

$(O)/selftests/chaos/chaos_test: $(objects) | $(O)/lib/libweft.so
	$(call step,LD) $(LINK) -pthread $^ -L$(O)/lib -lweft -lm -Wl,-rpath,'$$ORIGIN/../../lib'

$(O)/lib/libweft.so:
	$(MAKE) -C $(TOP)/libshim O=$(O) lib

-include $(objects:.o=.d)
