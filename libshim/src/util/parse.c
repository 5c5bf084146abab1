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
static const struct word no_units[] = { { "", 1 }, {} };

/* KB and MB are left out: people disagree on what they mean. */
static const struct word size_units[] = {
	{ "", 1 }, { "B", 1 }, { "bytes", 1 },
	{ "KiB", 1ULL << 10 }, { "K", 1ULL << 10 },
	{ "MiB", 1ULL << 20 }, { "M", 1ULL << 20 },
	{ "GiB", 1ULL << 30 }, { "G", 1ULL << 30 },
	{ "TiB", 1ULL << 40 }, { "T", 1ULL << 40 },
	{},
};

static const struct word time_units[] = {
	{ "us", 1 },
	{ "ms", 1000 },
	{ "s", 1000000 }, { "sec", 1000000 },
	{ "min", 60000000 },
	{ "h", 3600000000 },
	{},
};
/* clang-format on */

const struct measure weft_count = { no_units, 1 };
const struct measure weft_bytes = { size_units, 1 };
const struct measure weft_microseconds = { time_units, 1 };
const struct measure weft_milliseconds = { time_units, 1000 };

/* A set-user-ID program takes no orders from its caller. */
const char *weft_variable(const char *name)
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
static int fold(char c)
{
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool same_but_for(const char *ignored, const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, ignored);
		b += strspn(b, ignored);
		if (!*a || fold(*a) != fold(*b))
			return !*a && !*b;
	}
}

bool weft_same_name(const char *a, const char *b)
{
	return same_but_for("", a, b);
}

bool weft_same_word(const char *a, const char *b)
{
	return same_but_for(WEFT_BLANKS "-_", a, b);
}

const struct word *weft_find_word(const struct word *words, const char *text)
{
	/* Otherwise "-1" would be "1". */
	if (*text == '-')
		return NULL;
	for (; words && words->name; words++)
		if (weft_same_word(words->name, text))
			return words;
	return NULL;
}

const struct word *weft_find_value(const struct word *words, uint64_t value)
{
	for (; words && words->name; words++)
		if (words->value == value)
			return words;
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

static bool take_fraction(const char **text, uint64_t *above, uint64_t *below)
{
	int decimals;

	if (**text != '.')
		return true;
	++*text;
	decimals = take_digits(text, above);
	if (!decimals || decimals > MAX_DECIMALS)
		return false;
	while (decimals--)
		*below *= 10;
	return true;
}

bool weft_parse_amount(const char *text, const struct measure *measure, uint64_t *amount)
{
	uint64_t whole, above = 0, below = 1, total;
	const struct word *unit;

	if (!take_digits(&text, &whole) || !take_fraction(&text, &above, &below))
		return false;
	unit = weft_find_word(measure->units, weft_skip_blanks(text));
	/* Nothing needs no unit. */
	if (!unit && !*text && !whole && !above)
		unit = measure->units;
	/* In the finest unit, a point can only have been meant to set off thousands. */
	if (!unit || (below > 1 && unit->value <= measure->step) || above * unit->value % below)
		return false;
	if (__builtin_mul_overflow(whole, unit->value, &total) ||
	    __builtin_add_overflow(total, above * unit->value / below, &total))
		return false;
	*amount = total / measure->step;
	return total % measure->step == 0;
}

/* In the largest unit that keeps it exact */
void weft_format_amount(char *text, size_t size, const struct measure *measure, uint64_t amount)
{
	const struct word *best = measure->units;
	uint64_t total = amount * measure->step;

	for (const struct word *unit = best + 1; total && unit->name; unit++)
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
