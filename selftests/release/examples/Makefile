# SPDX-License-Identifier: MIT
#
# The examples of the last release, from git, for last_release_test. make [O=DIR] builds them
# with that release's headers: in DIR/selftests/release/dynamic for today's libweft.so, and in
# DIR/selftests/release/static with the release's own libweft.a.

include ../../../libshim/common.mk

RELEASE := ca1c7d5ae2b92a001be5ac6c9c63426ffcef78a2
OUT := $(O)/selftests/release
SOURCE := $(OUT)/source
LIBRARY := $(SOURCE)/build/lib/libweft.a

# A tarball may be unpacked inside another repository, so this one is named.
git := git --git-dir=$(TOP)/.git
listed := $(shell $(git) ls-tree --name-only $(RELEASE):libshim/examples 2>/dev/null)
examples := $(basename $(filter %.c,$(listed)))
objects := $(examples:%=$(OUT)/obj/%.o)
dynamic := $(examples:%=$(OUT)/dynamic/%)
static := $(examples:%=$(OUT)/static/%)

WEFT_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(SOURCE)/uapi -I$(SOURCE)/libshim/include

.PHONY: all
all: $(dynamic) $(static)
ifeq ($(examples),)
	@mkdir -p $(OUT)
	@echo "git has no commit $(RELEASE) here, as in a source tarball or a shallow clone" \
		>$(OUT)/skipped
else
	@$(RM) $(OUT)/skipped
endif

$(SOURCE)/$(RELEASE).tar:
	@$(RM) -r $(SOURCE)
	$(call step,GIT) $(git) archive -o $@ $(RELEASE) libshim uapi && tar -xf $@ -C $(SOURCE)

$(LIBRARY): $(SOURCE)/$(RELEASE).tar
	$(MAKE) -C $(SOURCE)/libshim O=$(SOURCE)/build $@

$(objects): $(OUT)/obj/%.o: $(SOURCE)/$(RELEASE).tar Makefile
	$(call step,CC) $(CC) $(WEFT_CPPFLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ \
		$(SOURCE)/libshim/examples/$*.c

$(dynamic): $(OUT)/dynamic/%: $(OUT)/obj/%.o | $(O)/lib/libweft.so
	$(call step,LD) $(LINK) $< -L$(O)/lib -lweft -Wl,-rpath,'$$ORIGIN/../../../lib'

$(static): $(OUT)/static/%: $(OUT)/obj/%.o $(LIBRARY)
	$(call step,LD) $(LINK) $^ $(WEFT_LIBS)

$(O)/lib/libweft.so:
	$(MAKE) -C $(TOP)/libshim O=$(O) lib
