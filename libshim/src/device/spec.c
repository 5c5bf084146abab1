// SPDX-License-Identifier: MIT
/* Reading which device is wanted. */
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/spec.h"
#include "util/parse.h"

static bool parse_index(const char *text, const char *prefix, struct wish *wish)
{
	uint64_t number;

	if (!weft_parse_amount(text, &weft_count, &number) || number > INT_MAX)
		return false;
	wish->number = number;
	snprintf(wish->text, sizeof(wish->text), "%s:%u", prefix, wish->number);
	return true;
}

/* Take a number up to @most from *@text, and the character @then. */
static bool take_hex(const char **text, unsigned long most, char then, unsigned long *value)
{
	char *end;

	*value = strtoul(*text, &end, 16);
	if (!isxdigit((unsigned char)**text) || *value > most || *end != then)
		return false;
	*text = end + 1;
	return true;
}

/* lspci leaves the domain out, and nvidia-smi gives it eight digits. */
static bool parse_pci(const char *text, struct wish *wish)
{
	unsigned long domain = 0, bus, slot, function;

	if (strchr(text, ':') != strrchr(text, ':') && !take_hex(&text, INT_MAX, ':', &domain))
		return false;
	if (!take_hex(&text, 0xff, ':', &bus) || !take_hex(&text, 0x1f, '.', &slot) ||
	    !take_hex(&text, 7, '\0', &function))
		return false;
	snprintf(wish->text, sizeof(wish->text), "pci:%04lx:%02lx:%02lx.%lx", domain, bus, slot,
		 function);
	return true;
}

static bool is_name(const char *text)
{
	for (; *text; text++)
		if (*text <= ' ' || *text > '~' || strchr("/\"',;#=", *text))
			return false;
	return true;
}

bool weft_parse_wish(const char *text, struct wish *wish)
{
	static const struct word kinds[] = {
		{ "cpu", WISH_CPU },
		{ "cuda", WISH_GPU },
		{ "pci", WISH_PCI },
		{},
	};
	const struct word *kind;
	char *colon;

	if (strnlen(text, WEFT_NAME_SIZE) == WEFT_NAME_SIZE)
		return false;
	if (!*text || weft_same_word(text, "any")) {
		*wish = (struct wish){ WISH_ANY, 0, "any" };
		return true;
	}
	*wish = (struct wish){ .kind = WISH_NAME };
	snprintf(wish->text, sizeof(wish->text), "%s", text);
	colon = strchr(wish->text, ':');
	if (!colon)
		return is_name(text);
	*colon = '\0';
	kind = weft_find_word(kinds, wish->text);
	if (!kind)
		return false;
	wish->kind = kind->value;
	text = weft_skip_blanks(strchr(text, ':') + 1);
	return wish->kind == WISH_PCI ? parse_pci(text, wish) : parse_index(text, kind->name, wish);
}

/* A malformed wish counts, so that choosing reports it. */
bool weft_wants_device(const struct weft_options *options)
{
	struct wish wish;

	return options->protocol || !weft_parse_wish(options->device, &wish) ||
	       wish.kind != WISH_ANY;
}
