// SPDX-License-Identifier: MIT
/*
 * The configuration file. inih would split a long line in two, treat an indented line as a
 * continuation, and skip a section without keys. Its options are global, so they are left
 * alone, and each line is cleaned and checked before inih gets it.
 */
#include <iconv.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include "config/config.h"
#include "core/context.h"

#define MAX_FILE_KIB 256
#define MAX_FILE (MAX_FILE_KIB * 1024UL)
#define UTF8_BOM "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

#define FAIL(reader, ...)                                                               \
	((reader)->err = weft_config_fail((reader)->config, &(reader)->origin, -EINVAL, \
					  __VA_ARGS__))

struct reader {
	struct config *config;
	struct origin origin;
	char *next, *end; /* the unread text; a NUL follows it */
	const char *section;
	unsigned int lines[WEFT_MAX_SETTINGS]; /* where each was set */
	int err;
};

/* Lines end in LF, CRLF or CR. */
static char *take_line(struct reader *reader)
{
	char *line = reader->next, *stop = line + strcspn(line, "\r\n");

	reader->origin.line++;
	if (!*stop && stop < reader->end)
		FAIL(reader, "a NUL byte: this is not a text file in UTF-8");
	reader->next = stop + (stop[0] == '\r' && stop[1] == '\n' ? 2 : 1);
	*stop = '\0';
	return line;
}

static char *tidy_line(char *line)
{
	char *at;

	/* A BOM may start any line, since files get concatenated. */
	if (!strncmp(line, UTF8_BOM, strlen(UTF8_BOM)))
		line += strlen(UTF8_BOM);
	for (at = line; (at = strstr(at, NO_BREAK_SPACE));)
		memset(at, ' ', strlen(NO_BREAK_SPACE));
	for (at = line; (at = strpbrk(at, "#;")); at++)
		if (at == line || strchr(WEFT_BLANKS, at[-1]))
			break;
	if (at)
		*at = '\0';
	return weft_trim(line);
}

static void enter_section(struct reader *reader, char *line)
{
	char *last = line + strlen(line) - 1;

	if (*last != ']') {
		FAIL(reader, "expected a [section] alone on its line, not '%s'", QUOTED(line));
		return;
	}
	*last = '\0';
	for (const struct setting *setting = weft_settings; setting->key; setting++) {
		if (weft_same_keyword(setting->section, line + 1)) {
			reader->section = setting->section;
			return;
		}
	}
	FAIL(reader, "unknown section [%s]: there are [context], [pool] and [link]",
	     QUOTED(line + 1));
}

/* inih's fgets() */
static char *next_line(char *to, int size, void *stream)
{
	/* inih allows for a line end, and may take a full buffer for half a line. */
	const int longest = size - (int)sizeof("\r\n");
	struct reader *reader = stream;
	char *line;

	if (reader->err || reader->next >= reader->end)
		return NULL;
	line = take_line(reader);
	if (reader->err)
		return NULL;
	line = tidy_line(line);
	if (snprintf(to, size, "%s", line) > longest)
		FAIL(reader, "the line is over %d bytes long", longest);
	else if (*line == '[')
		enter_section(reader, line);
	return reader->err ? NULL : to;
}

static int take_setting(struct reader *reader, const struct setting *setting, const char *value)
{
	unsigned int *line = &reader->lines[weft_setting_index(setting)];
	bool again = *line;

	if (!reader->section || strcmp(reader->section, setting->section) != 0)
		return FAIL(reader, "%s belongs under [%s]", setting->key, setting->section);
	if (again && setting->type != SETTING_CLASSES)
		return FAIL(reader, "%s is already set on line %u", setting->key, *line);
	*line = reader->origin.line;
	return weft_setting_parse(reader->config, setting, value, &reader->origin, again);
}

/* inih's handler, which returns false for a failure */
static int take_pair(void *user, const char *section, const char *key, const char *value)
{
	struct reader *reader = user;

	(void)section;
	for (const struct setting *setting = weft_settings; setting->key; setting++) {
		if (weft_same_keyword(setting->key, key)) {
			reader->err = take_setting(reader, setting, value ?: "");
			return !reader->err;
		}
	}
	return !FAIL(reader, "unknown key '%s' (the keys are those that weft config prints)",
		     QUOTED(key));
}

static int parse_text(struct reader *reader)
{
	int first_bad = ini_parse_stream(next_line, reader, take_pair, reader);

	if (first_bad < 0)
		return weft_config_fail(reader->config, &reader->origin, -ENOMEM, "out of memory");
	/* inih reads on after a line that it cannot split. */
	if (!first_bad || (reader->err && (unsigned int)first_bad == reader->origin.line))
		return reader->err;
	reader->origin.line = first_bad;
	return FAIL(reader, "expected key = value, a [section] or a # comment");
}

/* PowerShell writes UTF-16. The UTF-8, at most 1.5 times as long, goes after the input. */
static int recode_utf16(struct reader *reader)
{
	size_t left = reader->end - reader->next, room = 2 * left;
	iconv_t recoder = iconv_open("UTF-8", "UTF-16");
	char *in = reader->next;

	if (recoder == (iconv_t)-1)
		return FAIL(reader, "cannot read UTF-16 here: save the file as UTF-8");
	reader->next = reader->end;
	iconv(recoder, &in, &left, &reader->end, &room);
	iconv_close(recoder);
	*reader->end = '\0';
	return left ? FAIL(reader, "the file starts as UTF-16, but is damaged") : 0;
}

static int read_text(struct reader *reader, FILE *file, char *text)
{
	size_t len = fread(text, 1, MAX_FILE + 1, file);

	if (ferror(file))
		return weft_config_fail(reader->config, &reader->origin, -errno,
					"cannot read the configuration: %m");
	if (len > MAX_FILE)
		return FAIL(reader, "over %d KiB is too long for a configuration", MAX_FILE_KIB);
	text[len] = '\0';
	reader->next = text;
	reader->end = text + len;
	if (!strncmp(text, "\xff\xfe", 2) || !strncmp(text, "\xfe\xff", 2))
		return recode_utf16(reader);
	return 0;
}

int weft_config_parse(struct config *config, FILE *file, const char *path)
{
	struct reader reader = { .config = config, .origin.name = path };
	char *text = malloc(3 * MAX_FILE);
	int err;

	if (!text)
		return weft_config_fail(config, &reader.origin, -ENOMEM, "out of memory");
	err = read_text(&reader, file, text) ?: parse_text(&reader);
	free(text);
	return err;
}
