# SPDX-License-Identifier: GPL-2.0

O ?= ../../build
override O := $(abspath $(O))

CFLAGS ?= -O2 -g
flags := -Wall -Wextra -Werror -D_GNU_SOURCE

.PHONY: all flags
all: $(O)/bench/cm_connect

$(O)/bench/cm_connect: cm_connect.c Makefile
	@mkdir -p $(@D)
	$(CC) $(flags) $(CFLAGS) $(LDFLAGS) -o $@ $< -lrdmacm -libverbs

-include reduce.mk

# For clang-tidy
flags:
	@echo $(flags)
