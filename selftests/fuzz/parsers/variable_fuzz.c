// SPDX-License-Identifier: MIT
/* The value of a WEFT_* variable. The first byte of the input says which. */
#include <errno.h>

#include "settings.h"

static const struct setting *pick_setting(unsigned int index)
{
	const struct setting *setting = weft_settings;

	while (index--)
		setting = setting[1].key ? setting + 1 : weft_settings;
	return setting;
}

/* A number that wrapped around could well be in range, and read back the same. */
static void check_number(const struct config *config, const struct setting *setting,
			 const char *text)
{
	uint64_t number;

	if (!setting->quantity || text[strspn(text, "0123456789")])
		return;
	errno = 0;
	number = strtoull(text, NULL, 10);
	REQUIRE(!errno && weft_setting_get(config, setting) == number);
}

static bool try_value(const struct setting *setting, const char *text)
{
	const struct origin origin = { setting->variable, 0 };
	struct config config = default_config();
	int err = weft_setting_parse(&config, setting, text, &origin, false);

	if (!err)
		check_number(&config, setting, text);
	return check_outcome(&config, err, setting->variable);
}

bool try_input(const uint8_t *data, size_t len)
{
	bool accepted;
	char *text;

	if (!len)
		return false;
	text = copy_of(data + 1, len - 1, len);
	accepted = try_value(pick_setting(data[0]), text);
	free(text);
	return accepted;
}

static void seed_value(const struct setting *setting, const char *value)
{
	char input[WEFT_VALUE_SIZE];

	seed(input,
	     snprintf(input, sizeof(input), "%c%s", (int)weft_setting_index(setting), value));
}

static void seed_around(const struct setting *setting, uint64_t bound)
{
	char value[32];

	for (int by = -1; by <= 1; by++) {
		weft_format_amount(value, sizeof(value), setting->quantity, bound + by);
		seed_value(setting, value);
	}
}

void make_seeds(void)
{
	each_example(seed_value);
	for (const struct setting *setting = weft_settings; setting->key; setting++) {
		if (setting->quantity) {
			seed_around(setting, setting->least);
			seed_around(setting, setting->most);
		}
	}
}
