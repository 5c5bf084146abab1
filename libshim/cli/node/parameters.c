// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/cli.h"
#include "node/parameters.h"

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

/* The module spells an amount as a bare number, and all else as the configuration does. */
static bool scan_parameter(struct config *config, const struct setting *setting, const char *text)
{
	uint64_t value;

	if (!setting->quantity)
		return weft_setting_scan(config, setting, text);
	if (!weft_parse_amount(text, &weft_count, &value))
		return false;
	weft_setting_put(config, setting, value);
	return true;
}

static void print_parameter(FILE *file, const struct config *config, const struct setting *setting)
{
	char text[WEFT_VALUE_SIZE];

	if (setting->quantity)
		snprintf(text, sizeof(text), "%" PRIu64, weft_setting_get(config, setting));
	else
		weft_setting_format(config, setting, text);
	fprintf(file, "%s\n", text);
}

static void read_parameter(const char *dir, struct config *config, const struct setting *setting)
{
	FILE *file = open_parameter(dir, setting, "re");
	char text[32] = "";

	if (!fgets(text, sizeof(text), file) || !scan_parameter(config, setting, weft_trim(text)))
		die("%s/%s holds '%s', which this tool does not know", dir, setting->parameter,
		    QUOTED(text));
	fclose(file);
}

bool parameters_read(const char *dir, struct config *config)
{
	if (!is_loaded(dir))
		return false;
	for (const struct setting *setting = weft_settings; setting->key; setting++)
		if (setting->parameter)
			read_parameter(dir, config, setting);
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
		print_parameter(file, config, setting);
		if (fclose(file))
			die("cannot write %s/%s: %s", dir, setting->parameter, strerror(errno));
		count++;
	}
	return count;
}
