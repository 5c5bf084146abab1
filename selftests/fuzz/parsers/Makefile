# SPDX-License-Identifier: MIT
#
# A libFuzzer program for each *_fuzz.c. make [O=DIR] builds them into DIR/selftests/parsers.
# DIR/selftests/parsers_test runs them.

include ../../../libshim/common.mk

OUT := $(O)/selftests/parsers
OBJ := $(O)/obj/selftests/parsers

override CC := clang
SANITIZE := -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
WEFT_CFLAGS += $(SANITIZE) -fno-omit-frame-pointer -fno-strict-aliasing \
	-Wno-missing-field-initializers
WEFT_CPPFLAGS += -I$(TOP)/selftests/unit/kmod/include -iquote $(TOP)/kmod \
	-iquote $(TOP)/libshim/cli

programs := $(patsubst %.c,$(OUT)/%,$(wildcard *_fuzz.c))
# These are built again, with the sanitizers. What else they call comes from libweft.a.
library = $(patsubst %,$(OBJ)/libshim/src/%.o,$(1)) $(O)/lib/libweft.a
reader := $(OBJ)/settings.o \
	$(patsubst %,$(OBJ)/libshim/cli/%.o,common/args common/output common/progress node/parameters) \
	$(call library,config/config config/file config/pool_classes config/settings device/spec \
		pool/pool util/parse)

.PHONY: all clean
all: $(programs)

$(O)/lib/libweft.a:
	@$(MAKE) -s -C $(TOP)/libshim O=$(O) lib

$(OBJ)/%.o: %.c Makefile
	$(call step,CC) $(COMPILE)

$(OBJ)/%.o: $(TOP)/%.c Makefile
	$(call step,CC) $(COMPILE)

$(patsubst %,$(OUT)/%_fuzz,frame cm_data token blob): $(OBJ)/kmod/wire/check.o $(OBJ)/status.o
$(OUT)/token_fuzz $(OUT)/blob_fuzz: $(OBJ)/sealed.o
$(OUT)/config_fuzz $(OUT)/variable_fuzz: $(reader)
$(OUT)/rank_addr_fuzz: $(call library,group/rank_addr error/error)
$(OUT)/address_fuzz: $(call library,connect/address error/error)
$(OUT)/address_fuzz: wrapped := getaddrinfo freeaddrinfo

# A recent kernel may load a position-independent program where clang 14's ASan has its heap.
$(programs): $(OUT)/%: $(OBJ)/%.o $(OBJ)/fuzz.o
	$(call step,LD) $(LINK) $(SANITIZE) -no-pie $(filter %.o,$^) $(filter %.a,$^) \
		$(WEFT_LIBS) -lz $(wrapped:%=-Xlinker --wrap=%)

clean:
	$(RM) -r $(OUT) $(OBJ)

-include $(wildcard $(OBJ)/*.d $(OBJ)/*/*/*.d $(OBJ)/*/*/*/*.d)
