/* SPDX-License-Identifier: MIT */
/* Parsing and printing keywords, amounts and addresses. Nothing depends on the locale. */
#ifndef WEFT_UTIL_PARSE_H
#define WEFT_UTIL_PARSE_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WEFT_BLANKS " \t\v\f"
#define WEFT_QUOTE_SIZE 48

/* The start of @text, safe to print. It lasts to the end of the block. */
#define QUOTED(text) weft_escape((char[WEFT_QUOTE_SIZE]){}, WEFT_QUOTE_SIZE, text)

/* A list ends with a NULL name. Of several names for a value, the first is printed. */
struct keyword {
	const char *name;
	uint64_t value;
};

struct quantity {
	const struct keyword *units; /* ascending; the name "" allows a bare number */
	uint64_t step; /* the unit in which amounts are kept */
};

#pragma GCC visibility push(hidden)

extern const struct quantity weft_count, weft_bytes, weft_microseconds, weft_milliseconds;

/* From the environment. NULL if it is empty or not set, or if @name is NULL. */
const char *weft_getenv(const char *name);

const char *weft_skip_blanks(const char *text);
/* Cuts the blanks from both ends. */
char *weft_trim(char *text);
char *weft_escape(char *to, size_t size, const char *text);

/* Both ignore letter case. Keywords may also differ in blanks, '-' and '_'. */
bool weft_same_name(const char *a, const char *b);
bool weft_same_keyword(const char *a, const char *b);
const struct keyword *weft_find_keyword(const struct keyword *keywords, const char *text);
const struct keyword *weft_find_value(const struct keyword *keywords, uint64_t value);

/* False if @text is malformed, overflows, or is not a whole number of steps. */
bool weft_parse_amount(const char *text, const struct quantity *quantity, uint64_t *amount);
void weft_format_amount(char *text, size_t size, const struct quantity *quantity, uint64_t amount);
/* From the 16 bytes that the module gives, in which IPv4 is mapped. Returns @text. */
char *weft_format_ip(char text[INET6_ADDRSTRLEN], const void *bytes);

#pragma GCC visibility pop

#endif /* WEFT_UTIL_PARSE_H */
