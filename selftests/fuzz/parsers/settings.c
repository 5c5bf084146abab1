// SPDX-License-Identifier: MIT
/* What is accepted is within docs/reference/configuration.md, and reads back as it prints. */
#include <errno.h>

#include "settings.h"

/* For the tool's own printer and defaults, which are static */
#include "node/config.c" /* NOLINT(bugprone-suspicious-include) */

#define LONG_NAME "0123456789012345678901234567890123456789012345678901234567"
#define DAY_MS (24 * 3600 * 1000)

static bool device_allowed(const struct config *config)
{
	const char *device = config->options.device;

	return is_printable(device, sizeof(config->options.device)) && !strpbrk(device, " /");
}

static bool key_file_allowed(const struct config *config)
{
	const char *path = config->options.key_file;

	return strnlen(path, sizeof(config->options.key_file)) <= 180 && !strpbrk(path, "\033\r\n");
}

static bool classes_allowed(const struct config *config)
{
	const struct weft_pool_class *classes = config->options.pool.classes;

	for (int i = 0; i < 8; i++) {
		if (classes[i].max && classes[i].min > classes[i].max)
			return false;
		if (i && classes[i].size &&
		    (!classes[i - 1].size || classes[i - 1].size >= classes[i].size))
			return false;
	}
	return classes[0].size;
}

static bool mtu_allowed(const struct config *config)
{
	return !config->max_mtu || (config->max_mtu >= 256 && 4096 % config->max_mtu == 0);
}

/* A setting has a range, or else a function. */
static const struct rule {
	const char *key;
	const char *example;
	uint64_t least, most;
	bool (*allows)(const struct config *config);
} rules[] = {
	{ "device", "pci:0000:3b:00.0", .allows = device_allowed },
	{ "protocol", "RoCE v2", 0, WEFT_PROTO_IWARP },
	{ "service_class", "real-time", 0, 3 },
	{ "sq_entries", "65536", 1, 65536 },
	{ "cq_entries", "65536", 0, 65536 },
	{ "max_message", "18446744073709551615", 0, UINT64_MAX },
	{ "poll", "'on'", 0, 1 },
	{ "poll_idle", "0.5 ms", 1, 1000000 },
	{ "same_node", "\"no\"", 0, 1 },
	{ "connect_timeout", "24 h", 0, DAY_MS },
	{ "access", "Anyone", 0, 1 },
	{ "key_file", "/a path/that/is/long/enough/" LONG_NAME "/" LONG_NAME "/to/be,split#2",
	  .allows = key_file_allowed },
	{ "classes", "1, 64 max 9, 4 KiB min 2 max 8, 0.5M, 1M max 4 min 1, 2M, 3M, 1G,",
	  .allows = classes_allowed },
	{ "prefault", "true", 0, 1 },
	{ "huge_pages", "1", 0, 1 },
	{ "peer_timeout", "1000 ms", 1000, DAY_MS },
	{ "retry_count", "7", 0, 7 },
	{ "max_mtu", "4K", .allows = mtu_allowed },
	{ "strategy", "Throughput", 0, 3 },
	{ "class_tos", "0,104, 0,255", 0, UINT32_MAX },
};

static const struct rule *rule_for(const struct setting *setting)
{
	static const struct rule *found[WEFT_MAX_SETTINGS];
	const struct rule **rule = &found[weft_setting_index(setting)];

	for (size_t i = 0; !*rule && i < COUNT(rules); i++)
		if (!strcmp(rules[i].key, setting->key))
			*rule = &rules[i];
	if (!*rule)
		broken("%s needs a row in rules[] of %s", setting->key, __FILE__);
	return *rule;
}

static bool is_allowed(const struct config *config, const struct setting *setting)
{
	const struct rule *rule = rule_for(setting);

	if (rule->allows)
		return rule->allows(config);
	return weft_setting_get(config, setting) >= rule->least &&
	       weft_setting_get(config, setting) <= rule->most;
}

int read_text(struct config *config, const void *text, size_t len)
{
	FILE *file = fmemopen((void *)text, len, "r");
	int err;

	REQUIRE(file);
	err = weft_config_parse(config, file, "input");
	fclose(file);
	return err;
}

char *print_text(const struct config *config)
{
	FILE *before = stdout;
	char *text;
	size_t len;

	stdout = open_memstream(&text, &len);
	REQUIRE(stdout);
	print_config(config, NULL);
	REQUIRE(!fclose(stdout));
	stdout = before;
	return text;
}

static struct config read_back(const struct config *config)
{
	char *text = print_text(config);
	struct config again = {};

	if (read_text(&again, text, strlen(text)))
		broken("%s, in what was printed:\n%s", again.why, text);
	free(text);
	return again;
}

/* Reading them back spells out those that zero stands for. */
struct config default_config(void)
{
	static struct config config;

	if (!config.options.sq_entries)
		config = read_back(&defaults);
	return config;
}

static void check_accepted(const struct config *config)
{
	struct config again = read_back(config);

	for (const struct setting *setting = weft_settings; setting->key; setting++) {
		if (!is_allowed(config, setting))
			broken("%s is out of range in:\n%s", setting->key, print_text(config));
		if (memcmp((const char *)config + setting->offset,
			   (const char *)&again + setting->offset, setting->size) != 0)
			broken("%s reads back changed from:\n%s", setting->key, print_text(config));
	}
}

bool check_outcome(const struct config *config, int err, const char *name)
{
	if (!err) {
		check_accepted(config);
		return true;
	}
	REQUIRE(err == -EINVAL);
	REQUIRE(is_printable(config->why, sizeof(config->why)));
	REQUIRE(!strncmp(config->why, name, strlen(name)) && config->why[strlen(name)] == ':');
	return false;
}

void each_example(void (*take)(const struct setting *setting, const char *value))
{
	for (const struct setting *setting = weft_settings; setting->key; setting++) {
		take(setting, rule_for(setting)->example);
		for (const struct keyword *word = setting->keywords; word && word->name; word++)
			take(setting, word->name);
	}
}
