# SPDX-License-Identifier: MIT
#
# Flags for user-space code. O is the build directory; V=1 shows the commands.

TOP := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))/..)
O ?= $(TOP)/build
override O := $(abspath $(O))

VERSION := 0.2.0
PREFIX ?= /usr/local

CFLAGS ?= -O2 -g
WEFT_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DWEFT_VERSION='"$(VERSION)"' \
	-I$(TOP)/uapi -I$(TOP)/libshim/include -iquote $(TOP)/libshim/src
WEFT_CFLAGS := -std=gnu11 -Wall -Wextra -Werror
COMPILE = $(CC) $(WEFT_CPPFLAGS) $(CPPFLAGS) $(WEFT_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -o $@
# What libweft itself links with
WEFT_LIBS := -linih

# $(call step,VERB) starts a recipe: it announces the target and makes its directory.
ifeq ($(V),1)
step = mkdir -p $(@D);
else ifneq ($(findstring s,$(firstword -$(MAKEFLAGS))),)
step = @mkdir -p $(@D);
else
step = @printf '  %-7s %s\n' $(1) $(@:$(O)/%=%); mkdir -p $(@D);
endif

.DELETE_ON_ERROR:
