// SPDX-License-Identifier: MIT
/* weft config */
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "node/parameters.h"

/* With one more class, a line still stays well within what the reader takes. */
#define CLASSES_WIDTH 70

/* The module's defaults, for the parameters in which zero is not a valid value */
static const struct config defaults = {
	.options.sq_entries = 256,
	.options.poll_idle_us = 10000,
	.peer_timeout_ms = 30000,
	.retry_count = 7,
};

/* Only the classes can be long, and their key may be repeated. */
static void print_setting(const struct config *config, const struct setting *setting)
{
	char text[WEFT_VALUE_SIZE], *rest = text, *comma;

	weft_setting_format(config, setting, text);
	while (setting->type == SETTING_CLASSES && strlen(rest) > CLASSES_WIDTH &&
	       (comma = strchr(rest + CLASSES_WIDTH, ','))) {
		printf("%s = %.*s\n", setting->key, (int)(comma - rest), rest);
		rest = comma + strlen(", ");
	}
	printf("%s = %s\n", setting->key, rest);
}

static void print_config(const struct config *config, const struct config *module)
{
	const char *section = NULL;
	char text[WEFT_VALUE_SIZE];

	for (const struct setting *setting = weft_settings; setting->key; setting++) {
		if (!section || strcmp(section, setting->section) != 0)
			printf("%s[%s]\n", section ? "\n" : "", setting->section);
		section = setting->section;
		if (module && setting->parameter &&
		    weft_setting_get(config, setting) != weft_setting_get(module, setting)) {
			weft_setting_format(module, setting, text);
			printf("# the module has %s until weft config --apply\n", text);
		}
		print_setting(config, setting);
	}
}

static void apply(const struct config *config)
{
	if (!parameters_write(PARAMETERS_DIR, config))
		puts("nothing to apply: no variable or file sets a key of [link]");
	for (const struct setting *setting = weft_settings; setting->key; setting++)
		if (parameter_given(config, setting))
			print_setting(config, setting);
}

static int config_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "apply", no_argument, NULL, 'a' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	struct config module = defaults, config;
	bool applying = false, loaded;

	while (next_option(argc, argv, options) == 'a')
		applying = true;
	operands(argc, argv, 0, "");
	loaded = parameters_read(PARAMETERS_DIR, &module);
	config = module;
	if (weft_config_read(&config, WEFT_CONFIG_PATH))
		die("%s", config.why);
	if (applying)
		apply(&config);
	else
		print_config(&config, loaded ? &module : NULL);
	return EXIT_SUCCESS;
}

const struct command config_command = {
	.name = "config",
	.summary = "check and print the configuration",
	.help = "usage: weft config [--apply]\n"
		"\n"
		"Print every setting, in the form of a configuration file. A WEFT_* variable wins\n"
		"over the file, which is $WEFT_CONFIG or else " WEFT_CONFIG_PATH ".\n"
		"\n"
		"  --apply  write what they set in [link] to the module's parameters; needs root\n",
	.run = config_main,
};
