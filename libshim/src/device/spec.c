// SPDX-License-Identifier: MIT
/* Parsing a device spec. */
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/spec.h"
#include "util/parse.h"

static bool parse_index(const char *text, const char *prefix, struct device_spec *spec)
{
	uint64_t number;

	if (!weft_parse_amount(text, &weft_count, &number) || number > INT_MAX)
		return false;
	spec->number = number;
	snprintf(spec->text, sizeof(spec->text), "%s:%u", prefix, spec->number);
	return true;
}

/* Take a number up to @most from *@text, and the character @separator. */
static bool take_hex(const char **text, unsigned long most, char separator, unsigned long *value)
{
	char *end;

	*value = strtoul(*text, &end, 16);
	if (!isxdigit((unsigned char)**text) || *value > most || *end != separator)
		return false;
	*text = end + 1;
	return true;
}

/* lspci leaves the domain out, and nvidia-smi gives it eight digits. */
static bool parse_pci(const char *text, struct device_spec *spec)
{
	unsigned long domain = 0, bus, slot, function;

	if (strchr(text, ':') != strrchr(text, ':') && !take_hex(&text, INT_MAX, ':', &domain))
		return false;
	if (!take_hex(&text, 0xff, ':', &bus) || !take_hex(&text, 0x1f, '.', &slot) ||
	    !take_hex(&text, 7, '\0', &function))
		return false;
	snprintf(spec->text, sizeof(spec->text), "pci:%04lx:%02lx:%02lx.%lx", domain, bus, slot,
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

bool weft_parse_device_spec(const char *text, struct device_spec *spec)
{
	static const struct keyword kinds[] = {
		{ "cpu", SPEC_CPU },
		{ "cuda", SPEC_GPU },
		{ "pci", SPEC_PCI },
		{},
	};
	const struct keyword *kind;
	char *colon;

	if (strnlen(text, WEFT_NAME_SIZE) == WEFT_NAME_SIZE)
		return false;
	if (!*text || weft_same_keyword(text, "any")) {
		*spec = (struct device_spec){ SPEC_ANY, 0, "any" };
		return true;
	}
	*spec = (struct device_spec){ .kind = SPEC_NAME };
	snprintf(spec->text, sizeof(spec->text), "%s", text);
	colon = strchr(spec->text, ':');
	if (!colon)
		return is_name(text);
	*colon = '\0';
	kind = weft_find_keyword(kinds, spec->text);
	if (!kind)
		return false;
	spec->kind = kind->value;
	text = weft_skip_blanks(strchr(text, ':') + 1);
	return spec->kind == SPEC_PCI ? parse_pci(text, spec) : parse_index(text, kind->name, spec);
}

/* A malformed spec counts as wanting one, so that weft_choose_port() reports it. */
bool weft_wants_device(const struct weft_options *options)
{
	struct device_spec spec;

	return options->protocol || !weft_parse_device_spec(options->device, &spec) ||
	       spec.kind != SPEC_ANY;
}
