# SPDX-License-Identifier: MIT
#
# make [O=DIR]   libweft, the tool and the examples, in DIR/{lib,include,bin,examples}
# make install   into DESTDIR, under PREFIX and LIBDIR; make uninstall takes it out again
# make lint      clang-format and clang-tidy

include common.mk

OBJ := $(O)/obj/libshim
SONAME := libweft.so.1
SHARED := $(SONAME).0.0
LIBDIR ?= $(PREFIX)/lib

sources := $(wildcard src/*/*.c cli/*.c cli/*/*.c examples/*.c)
objects := $(sources:%.c=$(OBJ)/%.o)
lib_objects := $(filter $(OBJ)/src/%,$(objects))
cli_objects := $(filter $(OBJ)/cli/%,$(objects))
examples := $(patsubst %.c,$(O)/%,$(filter examples/%,$(sources)))
libraries := $(addprefix $(O)/lib/,libweft.a libweft.so $(SONAME) $(SHARED) pkgconfig/weft.pc)
headers := $(addprefix $(O)/,$(wildcard include/*.h) include/linux/weft.h)

.PHONY: all lib install uninstall lint clean
all: lib $(O)/bin/weft $(examples)
lib: $(libraries) $(headers)

WEFT_CFLAGS += -Wshadow -Wmissing-prototypes -Wstrict-prototypes -Wundef -Wvla
$(lib_objects): WEFT_CFLAGS += -fPIC -fno-semantic-interposition
$(cli_objects) lint: WEFT_CPPFLAGS += -iquote $(TOP)/libshim/cli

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

# $(call pkg_config,PREFIX,LIBDIR)
pkg_config = sed -e '/^\#/d' -e 's|@PREFIX@|$(1)|' -e 's|@LIBDIR@|$(2)|' \
	-e 's|@VERSION@|$(VERSION)|' weft.pc.in

$(O)/lib/pkgconfig/weft.pc: weft.pc.in common.mk
	$(call step,GEN) $(call pkg_config,$${pcfiledir}/../..,$${prefix}/lib) >$@

$(O)/include/linux/%.h: $(TOP)/uapi/linux/%.h
	$(call step,COPY) cp $< $@

$(O)/include/%.h: include/%.h
	$(call step,COPY) cp $< $@

$(O)/bin/weft: $(cli_objects) $(O)/lib/libweft.a
	$(call step,LD) $(LINK) $^ $(WEFT_LIBS) -lxxhash

$(examples): $(O)/%: $(OBJ)/%.o $(O)/lib/libweft.so
	$(call step,LD) $(LINK) $< -L$(O)/lib -lweft -Wl,-rpath,'$$ORIGIN/../lib'

to_prefix = "$(DESTDIR)$(PREFIX)"
to_lib = "$(DESTDIR)$(LIBDIR)"

install: lib $(O)/bin/weft
	install -D -t $(to_prefix)/bin $(O)/bin/weft
	install -D -m 644 -t $(to_lib) $(O)/lib/libweft.a $(O)/lib/$(SHARED)
	ln -sf $(SHARED) $(to_lib)/$(SONAME)
	ln -sf $(SONAME) $(to_lib)/libweft.so
	$(call pkg_config,$(PREFIX),$(LIBDIR:$(PREFIX)/%=$${prefix}/%)) | \
		install -D -m 644 /dev/stdin $(to_lib)/pkgconfig/weft.pc
	install -D -m 644 -t $(to_prefix)/include $(wildcard include/*.h)
	install -D -m 644 -t $(to_prefix)/include/linux $(TOP)/uapi/linux/weft.h
	install -D -m 644 -t $(to_prefix)/share/doc/weft/examples $(wildcard examples/*.[ch])

uninstall:
	$(RM) $(to_prefix)/bin/weft $(headers:$(O)/%=$(to_prefix)/%) \
		$(libraries:$(O)/lib/%=$(to_lib)/%)
	$(RM) -r $(to_prefix)/share/doc/weft/examples
	rmdir $(to_prefix)/share/doc/weft 2>/dev/null || true

lint:
	clang-format --dry-run -Werror $(sources) $(wildcard */*.h */*/*.h)
	clang-tidy --quiet $(abspath $(sources)) -- $(WEFT_CPPFLAGS) $(WEFT_CFLAGS)

clean:
	$(RM) -r $(OBJ) $(libraries) $(headers) $(O)/bin/weft $(examples)

-include $(objects:.o=.d)
