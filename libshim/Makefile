# SPDX-License-Identifier: MIT
#
# make [O=DIR]   libweft, the tool and the examples, in DIR/{lib,include,bin,examples}
# make lint      clang-format and clang-tidy

include common.mk

OBJ := $(O)/obj/libshim
SONAME := libweft.so.1
SHARED := $(SONAME).0.0

sources := $(wildcard src/*.c cli/*.c examples/*.c)
objects := $(sources:%.c=$(OBJ)/%.o)
lib_objects := $(filter $(OBJ)/src/%,$(objects))
cli_objects := $(filter $(OBJ)/cli/%,$(objects))
examples := $(patsubst %.c,$(O)/%,$(filter examples/%,$(sources)))
libraries := $(addprefix $(O)/lib/,libweft.a libweft.so $(SONAME) $(SHARED) pkgconfig/weft.pc)
headers := $(addprefix $(O)/,$(wildcard include/*.h) include/linux/weft.h)

.PHONY: all lib lint clean
all: lib $(O)/bin/weft $(examples)
lib: $(libraries) $(headers)

WEFT_CFLAGS += -Wshadow -Wmissing-prototypes -Wstrict-prototypes -Wundef -Wvla
$(lib_objects): WEFT_CFLAGS += -fPIC -fno-semantic-interposition

$(objects): $(OBJ)/%.o: %.c Makefile common.mk
	$(call step,CC) $(COMPILE)

$(O)/lib/libweft.a: $(lib_objects)
	$(call step,AR) $(RM) $@; $(AR) rcs $@ $^

$(O)/lib/$(SHARED): $(lib_objects) libweft.map
	$(call step,LD) $(LINK) -shared $(lib_objects) $(WEFT_LIBS) -Wl,-soname,$(SONAME) \
		-Wl,--version-script=libweft.map,--no-undefined-version,-z,defs,-Bsymbolic-functions

$(O)/lib/$(SONAME): $(O)/lib/$(SHARED)
$(O)/lib/libweft.so: $(O)/lib/$(SONAME)
$(O)/lib/$(SONAME) $(O)/lib/libweft.so:
	$(call step,LN) ln -sf $(<F) $@

$(O)/lib/pkgconfig/weft.pc: weft.pc.in common.mk
	$(call step,GEN) sed -e '/^#/d' -e 's/@VERSION@/$(VERSION)/' $< >$@

$(O)/include/linux/%.h: $(TOP)/uapi/linux/%.h
	$(call step,COPY) cp $< $@

$(O)/include/%.h: include/%.h
	$(call step,COPY) cp $< $@

$(O)/bin/weft: $(cli_objects) $(O)/lib/libweft.a
	$(call step,LD) $(LINK) $^ $(WEFT_LIBS) -lxxhash

$(examples): $(O)/%: $(OBJ)/%.o $(O)/lib/libweft.so
	$(call step,LD) $(LINK) $< -L$(O)/lib -lweft -Wl,-rpath,'$$ORIGIN/../lib'

lint:
	clang-format --dry-run -Werror $(sources) $(wildcard */*.h)
	clang-tidy --quiet $(abspath $(sources)) -- $(WEFT_CPPFLAGS) $(WEFT_CFLAGS)

clean:
	$(RM) -r $(OBJ) $(libraries) $(headers) $(O)/bin/weft $(examples)

-include $(objects:.o=.d)
