// SPDX-License-Identifier: MIT
/* The pool's classes as text: "4 KiB min 8 max 64, 1 MiB". */
#include <string.h>

#include "config/config.h"
#include "pool/pool.h"

#define MALFORMED "a class of the pool is like 64K or 4 MiB min 2 max 8"

/* Cut "@keyword N" from the end of @text, if it is there. */
static void cut_limit(char *text, const char *keyword, uint32_t *limit)
{
	size_t len = strlen(keyword);
	char part[sizeof("min")];
	uint64_t value;

	for (char *at = text; (at = strpbrk(at, WEFT_BLANKS)); at++) {
		snprintf(part, sizeof(part), "%.*s", (int)len, at + 1);
		if (!weft_same_name(part, keyword) ||
		    !weft_parse_amount(weft_skip_blanks(at + 1 + len), &weft_count, &value) ||
		    value > UINT32_MAX)
			continue;
		*limit = value;
		*at = '\0';
		weft_trim(text);
		return;
	}
}

static bool parse_class(const char *item, struct weft_pool_class *class)
{
	char text[WEFT_VALUE_SIZE];

	snprintf(text, sizeof(text), "%s", item);
	/* In either order, but each only once */
	cut_limit(text, "max", &class->max);
	cut_limit(text, "min", &class->min);
	if (!class->max)
		cut_limit(text, "max", &class->max);
	return weft_parse_amount(text, &weft_bytes, &class->size) && class->size;
}

/* Keeps them smallest first. */
static const char *add_class(struct weft_pool_options *pool, const char *item)
{
	struct weft_pool_class class = {}, *slot = &pool->classes[WEFT_POOL_CLASSES - 1];

	if (!parse_class(item, &class))
		return MALFORMED;
	if (slot->size)
		return "the pool has room for 8 classes, and this is one more";
	for (; slot > pool->classes && (!slot[-1].size || slot[-1].size > class.size); slot--)
		*slot = slot[-1];
	*slot = class;
	return weft_pool_check(pool);
}

/* Is "1,024" one class or two? */
static char *find_thousands(char *text)
{
	for (char *at = text; (at = strchr(at, ',')); at++)
		if (at > text && strspn(at - 1, "0123456789") && strspn(at + 1, "0123456789") == 3)
			return at;
	return NULL;
}

const char *weft_parse_classes(struct weft_pool_options *pool, char *text, char **item)
{
	const char *problem = NULL;

	*item = text;
	if (find_thousands(text))
		return "write numbers without commas, and a space after a comma between classes";
	/* A comma may end the list. */
	while (!problem && text && *text) {
		*item = weft_trim(strsep(&text, ","));
		problem = add_class(pool, *item);
	}
	return problem;
}

void weft_format_classes(const struct weft_pool_options *pool, char text[WEFT_VALUE_SIZE])
{
	const struct weft_pool_class *list = pool->classes[0].size ? pool->classes :
								     weft_pool_defaults;
	char size[32];

	for (int i = 0; i < WEFT_POOL_CLASSES && list[i].size; i++) {
		weft_format_amount(size, sizeof(size), &weft_bytes, list[i].size);
		text += sprintf(text, "%s%s", i ? ", " : "", size);
		if (list[i].min)
			text += sprintf(text, " min %u", list[i].min);
		if (list[i].max)
			text += sprintf(text, " max %u", list[i].max);
	}
}
