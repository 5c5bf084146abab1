// SPDX-License-Identifier: GPL-2.0
/*
 * read_settings table       what each setting takes
 * read_settings values      those that the file and the variables give
 * read_settings key PATH    the key in a key file
 */
#include <inttypes.h>
#include <stdlib.h>

#include "config/config.h"
#include "connect/key.h"
#include "core/context.h"

static void print_setting(const struct setting *setting)
{
	const struct quantity *measure = setting->quantity;
	const struct keyword *word;

	printf("%s: %s.%s\n", setting->variable, setting->section, setting->key);
	if (setting->parameter)
		printf("parameter %s: %s.%s\n", setting->parameter, setting->section, setting->key);
	printf("%s.%s: key", setting->section, setting->key);
	for (word = setting->keywords; word && word->name; word++)
		printf(" %s=%" PRIu64, word->name, word->value);
	for (word = measure ? measure->units : NULL; word && word->name; word++)
		printf(" N%s=%" PRIu64, word->name, word->value);
	putchar('\n');
	if (measure)
		printf("%s.%s range: %" PRIu64 " %" PRIu64 "\n", setting->section, setting->key,
		       setting->least, setting->most);
}

/* As it is kept, so that a new way to print a value changes nothing here */
static void print_value(const struct config *config, const struct setting *setting)
{
	const struct weft_pool_class *classes = config->options.pool.classes;

	printf("%s.%s:", setting->section, setting->key);
	if (setting->type == SETTING_DEVICE || setting->type == SETTING_KEY_FILE)
		printf(" '%s'", (const char *)config + setting->offset);
	else if (setting->type == SETTING_FLAG)
		printf(" %" PRIu64 " bit=%#x", weft_setting_get(config, setting), setting->flag);
	else if (setting->type != SETTING_CLASSES)
		printf(" %" PRIu64, weft_setting_get(config, setting));
	else
		for (int i = 0; i < WEFT_POOL_CLASSES && classes[i].size; i++)
			printf(" %" PRIu64 "/%u/%u", classes[i].size, classes[i].min,
			       classes[i].max);
	putchar('\n');
}

static void print_values(void)
{
	struct config config = {};

	if (weft_config_read(&config, "/dev/null")) {
		printf("refused: %s\n", config.why);
		return;
	}
	for (const struct setting *setting = weft_settings; setting->key; setting++)
		if (config.given[weft_setting_index(setting)])
			print_value(&config, setting);
}

static void print_key(const char *path)
{
	struct ring ring = {};
	struct weft ctx = { .ring = &ring };

	if (weft_key_load(&ctx, path)) {
		printf("refused: %s\n", weft_error(&ctx));
		return;
	}
	fputs("key: ", stdout);
	for (uint32_t i = 0; i < ring.key.len; i++)
		printf("%02x", ring.key.bytes[i]);
	putchar('\n');
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "table")) {
		for (const struct setting *setting = weft_settings; setting->key; setting++)
			print_setting(setting);
	} else if (argc == 2 && !strcmp(argv[1], "values")) {
		print_values();
	} else if (argc == 3 && !strcmp(argv[1], "key")) {
		print_key(argv[2]);
	} else {
		fputs("usage: read_settings table | values | key PATH\n", stderr);
		return 2;
	}
	return EXIT_SUCCESS;
}
