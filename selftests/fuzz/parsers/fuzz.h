/* SPDX-License-Identifier: MIT */
/* What a target provides, and what all of them share. */
#ifndef PARSERS_FUZZ_H
#define PARSERS_FUZZ_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define REQUIRE(condition) \
	((condition) ? (void)0 : broken("%s:%d: not %s", __FILE__, __LINE__, #condition))

/* Calls seed() for each input to start from. */
void make_seeds(void);
/* Whether the parser accepted it. @data is on the heap, and ends where its allocation does. */
bool try_input(const uint8_t *data, size_t len);

void seed(const void *data, size_t len);
void broken(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));
/* Exactly @size bytes on the heap: as many of @data as fit, and then zeros */
void *copy_of(const void *data, size_t len, size_t size);

/* Little-endian numbers of @width bytes */
uint64_t get(const uint8_t *at, size_t width);
void put(uint8_t *at, size_t width, uint64_t value);

/* 1 to 63 letters, digits, '.', '_' or '-', and a NUL */
bool is_plain_name(const void *name);
/* Not empty, ended within @size, and safe for a terminal */
bool is_printable(const char *text, size_t size);

#endif /* PARSERS_FUZZ_H */
