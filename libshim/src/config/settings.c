// SPDX-License-Identifier: MIT
/*
 * Every setting, and how its value is written. Stored files must open in every
 * later release, so no key or spelling here can ever be taken back.
 */
#include <string.h>

#include "config/config.h"
#include "core/context.h"
#include "device/spec.h"

#define MAX_ENTRIES 65536
/* So that it fits on a line of a file */
#define MAX_KEY_PATH 180
#define DAY_MS (24 * 3600 * 1000)

#define FIELD(member) \
	.offset = offsetof(struct config, member), .size = sizeof((struct config){}.member)
#define SWITCH(member, bit)                                                       \
	.type = SETTING_FLAG, FIELD(member), .flag = (bit), .keywords = switches, \
	.expected = "on or off"

/* clang-format off */
static const struct keyword automatic[] = { { "auto", 0 }, {} };
static const struct keyword none[] = { { "none", 0 }, {} };

static const struct keyword switches[] = {
	{ "on", 1 }, { "yes", 1 }, { "true", 1 }, { "1", 1 },
	{ "off", 0 }, { "no", 0 }, { "false", 0 }, { "0", 0 },
	{},
};

static const struct keyword accesses[] = { { "user", 0 }, { "anyone", 1 }, {} };

static const struct keyword protocols[] = {
	{ "any", 0 },
	{ "infiniband", WEFT_PROTO_INFINIBAND },
	{ "roce_v1", WEFT_PROTO_ROCE_V1 },
	{ "roce_v2", WEFT_PROTO_ROCE_V2 },
	{ "iwarp", WEFT_PROTO_IWARP },
	{},
};

const struct keyword weft_service_classes[] = {
	{ "best_effort", WEFT_CLASS_BEST_EFFORT },
	{ "low_latency", WEFT_CLASS_LOW_LATENCY },
	{ "high_bandwidth", WEFT_CLASS_HIGH_BANDWIDTH },
	{ "real_time", WEFT_CLASS_REAL_TIME },
	{},
};

static const struct keyword strategies[] = {
	{ "adaptive", 0 }, { "latency", 1 }, { "balanced", 2 }, { "throughput", 3 }, {},
};

const struct setting weft_settings[] = {
	{ "context", "device", "WEFT_DEVICE", .type = SETTING_DEVICE, FIELD(options.device),
	  .expected = WEFT_DEVICE_SPEC_FORMS },
	{ "context", "protocol", "WEFT_PROTOCOL", FIELD(options.protocol), .keywords = protocols,
	  .expected = "any, infiniband, roce_v1, roce_v2 or iwarp" },
	{ "context", "service_class", "WEFT_SERVICE_CLASS", FIELD(options.service_class),
	  .keywords = weft_service_classes,
	  .expected = "best_effort, low_latency, high_bandwidth or real_time" },
	{ "context", "sq_entries", "WEFT_SQ_ENTRIES", FIELD(options.sq_entries),
	  .quantity = &weft_count, .least = 1, .most = MAX_ENTRIES,
	  .expected = "a number from 1 to 65536" },
	{ "context", "cq_entries", "WEFT_CQ_ENTRIES", FIELD(options.cq_entries),
	  .keywords = automatic, .quantity = &weft_count, .most = MAX_ENTRIES,
	  .expected = "auto or a number up to 65536" },
	{ "context", "max_message", "WEFT_MAX_MESSAGE", FIELD(options.max_message),
	  .keywords = none, .quantity = &weft_bytes, .most = UINT64_MAX,
	  .expected = "none or a size like 4096, 64K or 4 MiB, below 2^64" },
	{ "context", "poll", "WEFT_POLL", SWITCH(options.flags, WEFT_SETUP_POLL) },
	{ "context", "poll_idle", "WEFT_POLL_IDLE", FIELD(options.poll_idle_us),
	  .quantity = &weft_microseconds, .least = 1, .most = 1000000,
	  .expected = "a time with its unit, from 1 us to 1 s" },
	{ "context", "same_node", "WEFT_SAME_NODE", SWITCH(options.flags, WEFT_SETUP_NO_LOCAL),
	  .inverted = true },
	{ "context", "connect_timeout", "WEFT_CONNECT_TIMEOUT", FIELD(options.connect_timeout_ms),
	  .keywords = none, .quantity = &weft_milliseconds, .most = DAY_MS,
	  .expected = "none or a time with its unit, in whole ms up to 24 h" },
	{ "context", "access", "WEFT_ACCESS", .type = SETTING_FLAG, FIELD(options.flags),
	  .flag = WEFT_SETUP_ANYONE, .keywords = accesses, .expected = "user or anyone" },
	{ "context", "key_file", "WEFT_KEY_FILE", .type = SETTING_KEY_FILE, FIELD(options.key_file),
	  .expected = "none or a path of up to 180 bytes, with no control character or comment" },

	{ "pool", "classes", "WEFT_POOL_CLASSES", .type = SETTING_CLASSES,
	  FIELD(options.pool.classes) },
	{ "pool", "prefault", "WEFT_POOL_PREFAULT",
	  SWITCH(options.pool.flags, WEFT_POOL_PREFAULT) },
	{ "pool", "huge_pages", "WEFT_POOL_HUGE_PAGES",
	  SWITCH(options.pool.flags, WEFT_POOL_HUGE) },

	{ "link", "peer_timeout", "WEFT_LINK_PEER_TIMEOUT", "peer_timeout_ms",
	  FIELD(peer_timeout_ms), .quantity = &weft_milliseconds, .least = 1000, .most = DAY_MS,
	  .expected = "a time with its unit, in whole ms from 1 s to 24 h" },
	{ "link", "retry_count", "WEFT_LINK_RETRY_COUNT", "retry_count", FIELD(retry_count),
	  .quantity = &weft_count, .most = 7, .expected = "a number from 0 to 7" },
	{ "link", "max_mtu", "WEFT_LINK_MAX_MTU", "max_mtu", FIELD(max_mtu), .keywords = none,
	  .quantity = &weft_bytes, .least = 256, .most = 4096, .power_of_two = true,
	  .expected = "none, 256, 512, 1024, 2048 or 4096" },
	{ "link", "strategy", "WEFT_LINK_STRATEGY", "strategy", FIELD(strategy),
	  .keywords = strategies, .expected = "adaptive, latency, balanced or throughput" },
	{ "link", "class_tos", "WEFT_LINK_CLASS_TOS", "class_tos", .type = SETTING_TOS,
	  FIELD(class_tos), .expected = "four numbers from 0 to 255, like 0,104,0,184" },
	{},
};
/* clang-format on */

_Static_assert(ARRAY_SIZE(weft_settings) <= WEFT_MAX_SETTINGS, "too many settings");

uint64_t weft_setting_get(const struct config *config, const struct setting *setting)
{
	const void *field = (const char *)config + setting->offset;

	if (setting->type == SETTING_FLAG)
		return !(*(const uint32_t *)field & setting->flag) == setting->inverted;
	if (setting->size == sizeof(uint64_t))
		return *(const uint64_t *)field;
	return *(const uint32_t *)field;
}

void weft_setting_put(struct config *config, const struct setting *setting, uint64_t value)
{
	void *field = (char *)config + setting->offset;

	if (setting->type == SETTING_FLAG && value == setting->inverted)
		*(uint32_t *)field &= ~setting->flag;
	else if (setting->type == SETTING_FLAG)
		*(uint32_t *)field |= setting->flag;
	else if (setting->size == sizeof(uint64_t))
		*(uint64_t *)field = value;
	else
		*(uint32_t *)field = value;
}

static bool in_range(const struct setting *setting, uint64_t value)
{
	/* A value that has a keyword, such as none, can also be written as a number. */
	if (weft_find_value(setting->keywords, value))
		return true;
	if (setting->power_of_two && (value & (value - 1)))
		return false;
	return value >= setting->least && value <= setting->most;
}

static bool parse_number(struct config *config, const struct setting *setting, const char *text)
{
	const struct keyword *keyword = weft_find_keyword(setting->keywords, text);
	uint64_t value;

	if (keyword)
		value = keyword->value;
	else if (!setting->quantity || !weft_parse_amount(text, setting->quantity, &value) ||
		 !in_range(setting, value))
		return false;
	weft_setting_put(config, setting, value);
	return true;
}

static bool parse_device(struct config *config, const char *text)
{
	struct device_spec spec;

	if (!weft_parse_device_spec(text, &spec))
		return false;
	strncpy(config->options.device, spec.text, sizeof(spec.text));
	return true;
}

/* Whether a file could hold it, and a terminal show it. */
static bool reads_back(const char *path)
{
	if (strchr("#;'\"", *path) || strstr(path, " #") || strstr(path, " ;"))
		return false;
	for (const uint8_t *at = (const uint8_t *)path; *at; at++) {
		/* In UTF-8 the C1 controls are followed by the no-break space. */
		if (*at < ' ' || *at == 0x7f || (*at == 0xc2 && at[1] <= 0xa0))
			return false;
	}
	return *path != ' ' && path[strlen(path) - 1] != ' ';
}

static bool parse_key_file(struct config *config, const char *text)
{
	if (strlen(text) > MAX_KEY_PATH || !reads_back(text))
		return false;
	strncpy(config->options.key_file, text, sizeof(config->options.key_file));
	return true;
}

static bool parse_tos(struct config *config, const char *text)
{
	char copy[WEFT_VALUE_SIZE], *rest = copy;
	uint32_t all = 0;
	uint64_t tos;

	snprintf(copy, sizeof(copy), "%s", text);
	for (int i = 0; i <= WEFT_CLASS_REAL_TIME; i++) {
		if (!rest || !weft_parse_amount(weft_trim(strsep(&rest, ",")), &weft_count, &tos) ||
		    tos > UINT8_MAX)
			return false;
		all |= tos << 8 * i;
	}
	config->class_tos = all;
	return !rest;
}

static void format_tos(uint32_t all, char *text)
{
	for (int i = 0; i <= WEFT_CLASS_REAL_TIME; i++)
		text += sprintf(text, "%s%u", i ? "," : "", all >> 8 * i & UINT8_MAX);
}

bool weft_setting_scan(struct config *config, const struct setting *setting, const char *text)
{
	switch (setting->type) {
	case SETTING_DEVICE:
		return parse_device(config, text);
	case SETTING_KEY_FILE:
		return parse_key_file(config, text);
	case SETTING_TOS:
		return parse_tos(config, text);
	default:
		return parse_number(config, setting, text);
	}
}

static int parse_classes(struct config *config, char *text, const struct origin *origin, bool again)
{
	struct weft_pool_options *pool = &config->options.pool;
	const char *problem;
	char *item;

	if (!again)
		memset(pool->classes, 0, sizeof(pool->classes));
	problem = weft_parse_classes(pool, text, &item);
	if (!problem)
		return 0;
	return weft_config_fail(config, origin, -EINVAL, "%s: '%s'", problem, QUOTED(item));
}

static char *unquote(char *text)
{
	size_t len = strlen(text);

	if (len < 2 || !strchr("\"'", *text) || text[len - 1] != *text)
		return text;
	text[len - 1] = '\0';
	return weft_trim(text + 1);
}

int weft_setting_parse(struct config *config, const struct setting *setting, const char *text,
		       const struct origin *origin, bool again)
{
	char copy[WEFT_VALUE_SIZE], *value;

	if (snprintf(copy, sizeof(copy), "%s", text) >= (int)sizeof(copy))
		return weft_config_fail(config, origin, -EINVAL, "the value is over %zu bytes long",
					sizeof(copy) - 1);
	value = unquote(weft_trim(copy));
	if (!*value)
		return weft_config_fail(config, origin, -EINVAL, "%s has no value", setting->key);
	config->given[weft_setting_index(setting)] = true;
	if (setting->type == SETTING_CLASSES)
		return parse_classes(config, value, origin, again);
	if (weft_setting_scan(config, setting, value))
		return 0;
	return weft_config_fail(config, origin, -EINVAL, "%s takes %s, not '%s'", setting->key,
				setting->expected, QUOTED(value));
}

void weft_setting_format(const struct config *config, const struct setting *setting,
			 char text[WEFT_VALUE_SIZE])
{
	const char *device = config->options.device, *path = config->options.key_file;
	const struct keyword *keyword;

	if (setting->type == SETTING_CLASSES)
		return weft_format_classes(&config->options.pool, text);
	if (setting->type == SETTING_TOS)
		return format_tos(config->class_tos, text);
	if (setting->type == SETTING_DEVICE) {
		snprintf(text, WEFT_VALUE_SIZE, "%s", *device ? device : "any");
		return;
	}
	if (setting->type == SETTING_KEY_FILE) {
		snprintf(text, WEFT_VALUE_SIZE, "%s", *path ? path : "none");
		return;
	}
	keyword = weft_find_value(setting->keywords, weft_setting_get(config, setting));
	if (keyword)
		snprintf(text, WEFT_VALUE_SIZE, "%s", keyword->name);
	else
		weft_format_amount(text, WEFT_VALUE_SIZE, setting->quantity,
				   weft_setting_get(config, setting));
}
