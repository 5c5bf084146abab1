// SPDX-License-Identifier: MIT
#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/parse.h"

#define MAX_DECIMALS 6

/* clang-format off */
static const struct keyword no_units[] = { { "", 1 }, {} };

/* KB and MB are left out: people disagree on what they mean. */
static const struct keyword size_units[] = {
	{ "", 1 }, { "B", 1 }, { "bytes", 1 },
	{ "KiB", 1ULL << 10 }, { "K", 1ULL << 10 },
	{ "MiB", 1ULL << 20 }, { "M", 1ULL << 20 },
	{ "GiB", 1ULL << 30 }, { "G", 1ULL << 30 },
	{ "TiB", 1ULL << 40 }, { "T", 1ULL << 40 },
	{},
};

static const struct keyword time_units[] = {
	{ "us", 1 },
	{ "ms", 1000 },
	{ "s", 1000000 }, { "sec", 1000000 },
	{ "min", 60000000 },
	{ "h", 3600000000 },
	{},
};
/* clang-format on */

const struct quantity weft_count = { no_units, 1 };
const struct quantity weft_bytes = { size_units, 1 };
const struct quantity weft_microseconds = { time_units, 1 };
const struct quantity weft_milliseconds = { time_units, 1000 };

/* A set-user-ID program must not trust its caller's environment. */
const char *weft_getenv(const char *name)
{
	const char *value = name ? secure_getenv(name) : NULL;

	return value && *value ? value : NULL;
}

const char *weft_skip_blanks(const char *text)
{
	return text + strspn(text, WEFT_BLANKS);
}

char *weft_trim(char *text)
{
	size_t len = strlen(text);

	while (len && strchr(WEFT_BLANKS "\r\n", text[len - 1]))
		text[--len] = '\0';
	return text + strspn(text, WEFT_BLANKS);
}

char *weft_escape(char *to, size_t size, const char *text)
{
	char *at = to;

	for (; *text && at + sizeof("\\xff...") <= to + size; text++)
		at += sprintf(at, *text < ' ' || *text > '~' ? "\\x%02x" : "%c", (uint8_t)*text);
	sprintf(at, "%s", *text ? "..." : "");
	return to;
}

/* tolower() would give a Turkish user a dotless i. */
static int ascii_lower(char c)
{
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool equal_ignoring(const char *ignored, const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, ignored);
		b += strspn(b, ignored);
		if (!*a || ascii_lower(*a) != ascii_lower(*b))
			return !*a && !*b;
	}
}

bool weft_same_name(const char *a, const char *b)
{
	return equal_ignoring("", a, b);
}

bool weft_same_keyword(const char *a, const char *b)
{
	return equal_ignoring(WEFT_BLANKS "-_", a, b);
}

const struct keyword *weft_find_keyword(const struct keyword *keywords, const char *text)
{
	/* Otherwise "-1" would be "1". */
	if (*text == '-')
		return NULL;
	for (; keywords && keywords->name; keywords++)
		if (weft_same_keyword(keywords->name, text))
			return keywords;
	return NULL;
}

const struct keyword *weft_find_value(const struct keyword *keywords, uint64_t value)
{
	for (; keywords && keywords->name; keywords++)
		if (keywords->value == value)
			return keywords;
	return NULL;
}

/* Returns how many digits it took, or zero after an overflow. */
static int take_digits(const char **text, uint64_t *value)
{
	int count = 0;

	for (*value = 0; isdigit((unsigned char)**text); ++*text, count++)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, **text - '0', value))
			return 0;
	return count;
}

static bool take_fraction(const char **text, uint64_t *numerator, uint64_t *denominator)
{
	int decimals;

	if (**text != '.')
		return true;
	++*text;
	decimals = take_digits(text, numerator);
	if (!decimals || decimals > MAX_DECIMALS)
		return false;
	while (decimals--)
		*denominator *= 10;
	return true;
}

bool weft_parse_amount(const char *text, const struct quantity *quantity, uint64_t *amount)
{
	uint64_t whole, numerator = 0, denominator = 1, total;
	const struct keyword *unit;

	if (!take_digits(&text, &whole) || !take_fraction(&text, &numerator, &denominator))
		return false;
	unit = weft_find_keyword(quantity->units, weft_skip_blanks(text));
	/* Zero needs no unit. */
	if (!unit && !*text && !whole && !numerator)
		unit = quantity->units;
	/* The smallest unit has no fractions: there, a point is probably a thousands separator. */
	if (!unit || (denominator > 1 && unit->value <= quantity->step) ||
	    numerator * unit->value % denominator)
		return false;
	if (__builtin_mul_overflow(whole, unit->value, &total) ||
	    __builtin_add_overflow(total, numerator * unit->value / denominator, &total))
		return false;
	*amount = total / quantity->step;
	return total % quantity->step == 0;
}

/* In the largest unit that keeps it exact */
void weft_format_amount(char *text, size_t size, const struct quantity *quantity, uint64_t amount)
{
	const struct keyword *best = quantity->units;
	uint64_t total = amount * quantity->step;

	for (const struct keyword *unit = best + 1; total && unit->name; unit++)
		if (unit->value > best->value && total % unit->value == 0)
			best = unit;
	snprintf(text, size, "%" PRIu64 "%s%s", total / best->value, *best->name ? " " : "",
		 best->name);
}

char *weft_format_ip(char text[INET6_ADDRSTRLEN], const void *bytes)
{
	struct in6_addr ip;

	memcpy(&ip, bytes, sizeof(ip));
	if (IN6_IS_ADDR_V4MAPPED(&ip))
		inet_ntop(AF_INET, &ip.s6_addr[12], text, INET6_ADDRSTRLEN);
	else
		inet_ntop(AF_INET6, &ip, text, INET6_ADDRSTRLEN);
	return text;
}
