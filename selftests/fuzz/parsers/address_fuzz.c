// SPDX-License-Identifier: MIT
/* "HOST:SERVICE". The linker replaces the resolver, so no name is ever looked up. */
#include <netdb.h>
#include <regex.h>

#include "connect/address.h"
#include "core/context.h"
#include "fuzz.h"

#define FORM "^(\\[([^]]+)]|([^:[][^:]*)):([-._0-9A-Za-z]+)$"

enum {
	BRACKETED = 2,
	BARE,
	SERVICE,
	PARTS
};

static char *host_asked;
static bool numeric_only;

int __wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
		       struct addrinfo **list)
{
	static struct sockaddr_in6 address = { .sin6_family = AF_INET6 };
	static struct addrinfo answer = { .ai_addr = (struct sockaddr *)&address };

	REQUIRE(!service && !host_asked);
	host_asked = strdup(host);
	numeric_only = hints->ai_flags & AI_NUMERICHOST;
	*list = &answer;
	return 0;
}

void __wrap_freeaddrinfo(struct addrinfo *list)
{
	(void)list;
}

static size_t length(regmatch_t part)
{
	return part.rm_eo - part.rm_so;
}

static bool split(const char *text, regmatch_t parts[PARTS])
{
	static regex_t form;

	if (!form.re_nsub)
		REQUIRE(!regcomp(&form, FORM, REG_EXTENDED));
	return !regexec(&form, text, PARTS, parts, 0) && length(parts[SERVICE]) < 64 &&
	       length(parts[BRACKETED]) + length(parts[BARE]) < NI_MAXHOST;
}

static bool try_text(const char *text)
{
	struct weft_address address;
	regmatch_t parts[PARTS], host;
	struct weft ctx = {};
	int err = weft_resolve(&ctx, text, &address);

	if (!split(text, parts)) {
		REQUIRE(err == -EINVAL && !host_asked && *weft_error(&ctx));
		REQUIRE(is_printable(weft_error(&ctx), sizeof(ctx.text)));
		return false;
	}
	REQUIRE(!err && host_asked && numeric_only == (*text == '['));
	host = parts[numeric_only ? BRACKETED : BARE];
	REQUIRE(strlen(host_asked) == length(host));
	REQUIRE(!strncmp(host_asked, text + host.rm_so, length(host)));
	REQUIRE(is_plain_name(address.service));
	REQUIRE(!strcmp(address.service, text + parts[SERVICE].rm_so));
	return true;
}

bool try_input(const uint8_t *data, size_t len)
{
	char *text = copy_of(data, len, len + 1);
	bool accepted = try_text(text);

	free(text);
	free(host_asked);
	host_asked = NULL;
	return accepted;
}

void make_seeds(void)
{
	char text[2 * NI_MAXHOST];

	seed(text, sprintf(text, "node0:job-1.a_b"));
	seed(text, sprintf(text, "\033[2J"));
	seed(text, sprintf(text, "[fe80::1%%eth0]:%063d", 0));
	seed(text, sprintf(text, "%0*d:a", NI_MAXHOST - 1, 0));
	seed(text, sprintf(text, "%0*d:a", NI_MAXHOST, 0));
}
