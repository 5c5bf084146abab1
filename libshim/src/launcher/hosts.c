// SPDX-License-Identifier: MIT
/* Parsing the host names, node lists and URIs that launchers set. */
#include "launcher/launcher.h"

#define DIGITS "0123456789"
#define NAME_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._-" DIGITS

static bool append(char host[HOST_SIZE], const char *text, size_t len)
{
	size_t used = strlen(host);

	if (used + len >= HOST_SIZE)
		return false;
	memcpy(host + used, text, len);
	host[used + len] = '\0';
	return true;
}

/* Takes a name or an address, with or without brackets. Returns what follows, or NULL. */
static const char *take_host(const char *text, const char *chars, char host[HOST_SIZE])
{
	bool bracketed = *text == '[';
	size_t len = strspn(text + bracketed, bracketed ? NAME_CHARS ":%" : chars);

	text += bracketed;
	*host = '\0';
	if (!len || !append(host, text, len) || (bracketed && text[len] != ']'))
		return NULL;
	return text + len + bracketed;
}

bool weft_host_from_name(const char *text, char host[HOST_SIZE])
{
	const char *end = take_host(text, NAME_CHARS ":%", host);
	const char *colon = strchr(host, ':');

	/* One colon is a port, not IPv6. */
	return end && !*end && (!colon || strchr(colon + 1, ':'));
}

/* Slurm's "rack[2-3]n[08-11,14],login" starts with rack2n08. */
bool weft_host_from_node_list(const char *text, char host[HOST_SIZE])
{
	*host = '\0';
	while (*text && *text != ',') {
		bool range = *text == '[';
		size_t len = strspn(text + range, range ? DIGITS : NAME_CHARS);

		if (!len || !append(host, text + range, len))
			return false;
		text += range + len;
		if (range) {
			text += strspn(text, DIGITS ",-");
			if (*text++ != ']')
				return false;
		}
	}
	return *host;
}

/* Open MPI's "JOB.0;tcp://10.0.0.1,10.1.0.1:PORT;tcp6://[fd00::1]:PORT" */
bool weft_host_from_uri(const char *text, char host[HOST_SIZE])
{
	while ((text = strstr(text, "://"))) {
		text += strlen(":/");
		do {
			text = take_host(text + 1, NAME_CHARS, host);
			if (!text)
				return false;
			/* A loopback address is useless to other nodes. */
			if (strncmp(host, "127.", 4) != 0 && strcmp(host, "::1") != 0)
				return true;
		} while (*text == ',');
	}
	return false;
}
