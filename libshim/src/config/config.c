// SPDX-License-Identifier: MIT
/* The sources of the configuration: the code wins over variables, and those over the file. */
#include <stdarg.h>
#include <string.h>

#include "config/config.h"
#include "core/context.h"

#define MAX_PATH_SHOWN 80

static const struct origin options_origin = { "struct weft_options", 0 };

int weft_config_fail(struct config *config, const struct origin *origin, int error,
		     const char *format, ...)
{
	size_t len = strlen(origin->name), cut = len > MAX_PATH_SHOWN ? len - MAX_PATH_SHOWN : 0;
	char line[16] = "", raw[sizeof(config->why)];
	va_list args;

	if (origin->line)
		snprintf(line, sizeof(line), ":%u", origin->line);
	/* A long path must not push the cause out. */
	len = snprintf(raw, sizeof(raw), "%s%s%s: ", cut ? "..." : "", origin->name + cut, line);
	va_start(args, format);
	vsnprintf(raw + len, sizeof(raw) - len, format, args);
	va_end(args);
	weft_escape(config->why, sizeof(config->why), raw);
	return error;
}

static int read_file(struct config *config, const char *default_path)
{
	const char *named = weft_getenv("WEFT_CONFIG");
	const struct origin origin = { named ?: default_path, 0 };
	FILE *file = fopen(origin.name, "re");
	int err;

	if (!file && !named && errno == ENOENT)
		return 0;
	if (!file)
		return weft_config_fail(config, &origin, -errno, "cannot open the %s: %m",
					named ? "file that WEFT_CONFIG names" : "configuration");
	err = weft_config_parse(config, file, origin.name);
	fclose(file);
	return err;
}

int weft_config_read(struct config *config, const char *default_path)
{
	int err = read_file(config, default_path);

	for (const struct setting *setting = weft_settings; setting->key; setting++) {
		const struct origin origin = { setting->variable, 0 };
		const char *text = weft_getenv(setting->variable);

		if (text && !err)
			err = weft_setting_parse(config, setting, text, &origin, false);
	}
	return err;
}

static bool all_zero(const void *data, size_t len)
{
	for (const char *byte = data; len; len--)
		if (*byte++)
			return false;
	return true;
}

static int take_options(struct config *config, const struct weft_options *options)
{
	const struct origin *origin = &options_origin;
	const size_t known = sizeof(*options);

	if (options->size < known)
		return weft_config_fail(config, origin, -EINVAL, "size is %u, and must be %zu",
					options->size, known);
	if (!all_zero((const char *)options + known, options->size - known))
		return weft_config_fail(config, origin, -E2BIG,
					"it sets a field that only a newer libweft knows");
	if (options->connect_timeout_ms > INT32_MAX)
		return weft_config_fail(config, origin, -EINVAL,
					"connect_timeout_ms is %u, and must be at most %d",
					options->connect_timeout_ms, INT32_MAX);
	memcpy(&config->options, options, known);
	if (!memchr(config->options.key_file, '\0', sizeof(config->options.key_file)))
		return weft_config_fail(config, origin, -EINVAL, "key_file has no closing NUL");
	return 0;
}

/* Fill in what the code left zero. */
static void complete(struct config *config, const struct config *external)
{
	for (const struct setting *setting = weft_settings; setting->key; setting++) {
		const char *from = (const char *)external + setting->offset;
		char *to = (char *)config + setting->offset;

		if (setting->type != SETTING_FLAG && all_zero(to, setting->size))
			memcpy(to, from, setting->size);
	}
	config->options.flags |= external->options.flags | WEFT_OPTIONS_EXACT;
	config->options.pool.flags |= external->options.pool.flags;
}

int weft_config_load(struct config *config, const struct weft_options *options)
{
	int err = options ? take_options(config, options) : 0;
	struct config external = {};

	if (err)
		return err;
	if (config->options.flags & WEFT_OPTIONS_EXACT)
		return 0;
	err = weft_config_read(&external, WEFT_CONFIG_PATH);
	if (err)
		memcpy(config->why, external.why, sizeof(config->why));
	else
		complete(config, &external);
	return err;
}

int weft_load_options(struct weft_options *options, char *why, size_t size)
{
	struct config config = {};
	int err = weft_config_load(&config, options);

	if (!err && options)
		*options = config.options;
	return weft_copy_why(why, size, config.why, err);
}
