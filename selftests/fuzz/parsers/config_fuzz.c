// SPDX-License-Identifier: MIT
/* The configuration file, from memory. */
#include "settings.h"

bool try_input(const uint8_t *data, size_t len)
{
	struct config config = default_config();

	return check_outcome(&config, read_text(&config, data, len), "input");
}

static void seed_utf16(const char *text)
{
	uint8_t wide[2 * WEFT_VALUE_SIZE + 2] = { 0xff, 0xfe };
	size_t len = 2;

	for (; *text; len += 2)
		wide[len] = *text++;
	seed(wide, len);
}

static void seed_setting(const struct setting *setting, const char *value)
{
	struct config config = default_config();
	char text[WEFT_VALUE_SIZE];

	snprintf(text, sizeof(text), "[%s]\n%s = %s\n", setting->section, setting->key, value);
	if (read_text(&config, text, strlen(text)))
		broken("an example is refused: %s", config.why);
	seed(text, strlen(text));
}

void make_seeds(void)
{
	struct config config = default_config();
	char *all = print_text(&config);

	seed(all, strlen(all));
	free(all);
	seed_utf16("[pool] ; twice\r\n  classes = 4K # one\r\nclasses = 1M\r\n");
	each_example(seed_setting);
}
