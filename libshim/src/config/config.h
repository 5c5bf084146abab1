/* SPDX-License-Identifier: MIT */
/* The settings, and their sources. The tool uses these too. */
#ifndef WEFT_CONFIG_CONFIG_H
#define WEFT_CONFIG_CONFIG_H

#include <stdio.h>
#include <weft.h>

#include "util/parse.h"

#define WEFT_CONFIG_PATH "/etc/weft.conf"
#define WEFT_MAX_SETTINGS 32
#define WEFT_VALUE_SIZE 512

struct config {
	struct weft_options options;
	/* Module parameters, which contexts check and then ignore */
	uint32_t peer_timeout_ms;
	uint32_t retry_count;
	uint32_t max_mtu;
	uint32_t strategy; /* only its name goes to the module */
	uint32_t class_tos; /* a byte for each service class, from the lowest */

	bool given[WEFT_MAX_SETTINGS]; /* by a variable or the file */
	char why[WEFT_ERROR_SIZE]; /* after a failure */
};

enum setting_type {
	SETTING_NUMBER,
	SETTING_FLAG,
	SETTING_DEVICE,
	SETTING_KEY_FILE,
	SETTING_CLASSES,
	SETTING_TOS,
};

struct setting {
	const char *section;
	const char *key;
	const char *variable;
	const char *parameter; /* of the module */
	const char *expected; /* the valid values, for the error text */
	size_t offset, size; /* in &struct config */
	enum setting_type type;

	/* For a flag: its bit. If @inverted, a set bit means off. */
	uint32_t flag;
	bool inverted;

	/* For a number: one of @keywords or, if there is a @quantity, an amount in this range. */
	bool power_of_two;
	const struct keyword *keywords;
	const struct quantity *quantity;
	uint64_t least, most;
};

/* Where a value came from: a variable, or a line of a file */
struct origin {
	const char *name;
	unsigned int line;
};

#pragma GCC visibility push(hidden)

/* settings.c */
extern const struct keyword weft_service_classes[];
extern const struct setting weft_settings[]; /* ends with a NULL key */
uint64_t weft_setting_get(const struct config *config, const struct setting *setting);
void weft_setting_put(struct config *config, const struct setting *setting, uint64_t value);
/* For any but the pool's classes. False if @text is no value of @setting. */
bool weft_setting_scan(struct config *config, const struct setting *setting, const char *text);
/* If @again, pool classes are added to those already set. */
int weft_setting_parse(struct config *config, const struct setting *setting, const char *text,
		       const struct origin *origin, bool again);
void weft_setting_format(const struct config *config, const struct setting *setting,
			 char text[WEFT_VALUE_SIZE]);

/* pool_classes.c: parsing returns what is wrong with the class left in @item, or NULL. */
const char *weft_parse_classes(struct weft_pool_options *pool, char *text, char **item);
void weft_format_classes(const struct weft_pool_options *pool, char text[WEFT_VALUE_SIZE]);

/* file.c */
int weft_config_parse(struct config *config, FILE *file, const char *path);

/* config.c */
int weft_config_fail(struct config *config, const struct origin *origin, int error,
		     const char *format, ...) __attribute__((format(printf, 4, 5)));
/* Apply the file, then the variables, on top of what @config holds. */
int weft_config_read(struct config *config, const char *default_path);
/* Fill a zeroed @config from all sources. @options may be NULL. */
int weft_config_load(struct config *config, const struct weft_options *options);

#pragma GCC visibility pop

static inline size_t weft_setting_index(const struct setting *setting)
{
	return setting - weft_settings;
}

static inline bool weft_wants_key(const struct weft_options *options)
{
	return options->key_file[0] && !weft_same_name(options->key_file, "none");
}

/* For the calls that have no context to hold their failure. Returns @error. */
static inline int weft_copy_why(char *why, size_t size, const char *text, int error)
{
	if (why)
		snprintf(why, size, "%s", text);
	return error;
}

#endif /* WEFT_CONFIG_CONFIG_H */
