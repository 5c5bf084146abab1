// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "parameters.h"

static bool is_loaded(const char *dir)
{
	return !access(dir, F_OK);
}

static FILE *open_parameter(const char *dir, const struct setting *setting, const char *mode)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", dir, setting->parameter);
	file = fopen(path, mode);
	if (!file)
		die("cannot open %s: %s%s", path, strerror(errno),
		    errno == EACCES ? " (only root can change the module's parameters)" : "");
	return file;
}

static uint64_t read_parameter(const char *dir, const struct setting *setting)
{
	FILE *file = open_parameter(dir, setting, "re");
	char text[32];
	uint64_t value;

	if (!fgets(text, sizeof(text), file) ||
	    !weft_parse_amount(weft_trim(text), &weft_count, &value))
		die("%s/%s does not hold a number", dir, setting->parameter);
	fclose(file);
	return value;
}

bool parameters_read(const char *dir, struct config *config)
{
	if (!is_loaded(dir))
		return false;
	for (const struct setting *setting = weft_settings; setting->key; setting++)
		if (setting->parameter)
			weft_setting_put(config, setting, read_parameter(dir, setting));
	return true;
}

int parameters_write(const char *dir, const struct config *config)
{
	FILE *files[WEFT_MAX_SETTINGS] = {};
	int count = 0;

	if (!is_loaded(dir))
		die("the weft module is not loaded (load it with modprobe weft)");
	/* All are opened first, so that a refusal changes none. */
	for (const struct setting *setting = weft_settings; setting->key; setting++)
		if (parameter_given(config, setting))
			files[weft_setting_index(setting)] = open_parameter(dir, setting, "r+e");
	for (const struct setting *setting = weft_settings; setting->key; setting++) {
		FILE *file = files[weft_setting_index(setting)];

		if (!file)
			continue;
		fprintf(file, "%" PRIu64 "\n", weft_setting_get(config, setting));
		if (fclose(file))
			die("cannot write %s/%s: %s", dir, setting->parameter, strerror(errno));
		count++;
	}
	return count;
}
