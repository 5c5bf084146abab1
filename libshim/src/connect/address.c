// SPDX-License-Identifier: MIT
/* From "host:service" to addresses. */
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>

#include "connect/address.h"
#include "core/context.h"

#define SERVICE_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

struct target {
	char host[NI_MAXHOST];
	char service[WEFT_NAME_SIZE];
	bool bracketed;
};

int weft_copy_service(struct weft *ctx, char to[WEFT_NAME_SIZE], const char *service)
{
	size_t len = strspn(service, SERVICE_CHARS);

	if (!len || len >= WEFT_NAME_SIZE || service[len])
		return weft_fail(ctx, -EINVAL, WEFT_R_NAME, 0, 0, 0);
	memset(to, 0, WEFT_NAME_SIZE);
	memcpy(to, service, len + 1);
	return 0;
}

static int malformed(struct weft *ctx, const char *text, const char *why)
{
	return weft_fail_text(ctx, -EINVAL, WEFT_R_ADDRESS, "bad address \"%.100s\": %s", text,
			      why);
}

static int parse(struct weft *ctx, const char *text, struct target *target)
{
	const char *host = text, *end, *colon;

	target->bracketed = *text == '[';
	end = strchrnul(text, target->bracketed ? ']' : ':');
	colon = end;
	if (target->bracketed) {
		if (!*end)
			return malformed(ctx, text, "the closing bracket is missing");
		host++;
		colon++;
	} else if (*colon && strchr(colon + 1, ':')) {
		return malformed(ctx, text, "IPv6 goes in brackets, as in [fd00::1]:SERVICE");
	}
	if (*colon != ':' || end == host)
		return malformed(ctx, text, "expected HOST:SERVICE");
	if ((size_t)(end - host) >= sizeof(target->host))
		return malformed(ctx, text, "the host's name is too long");
	memcpy(target->host, host, end - host);
	target->host[end - host] = '\0';
	return weft_copy_service(ctx, target->service, colon + 1);
}

/* Returns false for a link-local address that names no interface. */
static bool convert(struct weft_address *to, const struct sockaddr *from, const char *service)
{
	const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)from;
	const struct sockaddr_in *v4 = (const struct sockaddr_in *)from;

	*to = (struct weft_address){};
	memcpy(to->service, service, sizeof(to->service));
	if (from->sa_family == AF_INET) {
		to->ip[10] = to->ip[11] = 0xff;
		memcpy(&to->ip[12], &v4->sin_addr, sizeof(v4->sin_addr));
		return true;
	}
	memcpy(to->ip, &v6->sin6_addr, sizeof(to->ip));
	to->scope_id = v6->sin6_scope_id;
	return to->scope_id || !IN6_IS_ADDR_LINKLOCAL(&v6->sin6_addr);
}

static int query(struct weft *ctx, const char *text, const struct target *target,
		 struct addrinfo **list)
{
	struct addrinfo hints = {
		.ai_flags = target->bracketed ? AI_NUMERICHOST : 0,
		.ai_family = target->bracketed ? AF_INET6 : AF_UNSPEC,
		.ai_socktype = SOCK_STREAM, /* or each address comes once for each type */
	};
	int err = getaddrinfo(target->host, NULL, &hints, list);

	if (!err)
		return 0;
	if (target->bracketed)
		return malformed(ctx, text, "not an IPv6 address, or no such interface");
	return weft_fail_text(ctx, -EHOSTUNREACH, WEFT_R_UNREACHABLE,
			      "cannot resolve \"%.100s\": %s (check the name, or give an address)",
			      target->host,
			      err == EAI_SYSTEM ? strerror(errno) : gai_strerror(err));
}

/* Returns how many addresses it found, from 1 to @max, or a negative errno. */
int weft_resolve_all(struct weft *ctx, const char *host_service, struct weft_address *addresses,
		     int max)
{
	struct target target = {};
	struct addrinfo *list;
	int count = 0, err;

	err = parse(ctx, host_service, &target);
	if (!err)
		err = query(ctx, host_service, &target, &list);
	if (err)
		return err;
	for (const struct addrinfo *entry = list; entry && count < max; entry = entry->ai_next)
		if (convert(&addresses[count], entry->ai_addr, target.service))
			count++;
	freeaddrinfo(list);
	if (!count)
		return malformed(ctx, host_service,
				 "link-local needs an interface, as in [fe80::1%eth0]:SERVICE");
	return count;
}

int weft_resolve(struct weft *ctx, const char *host_service, struct weft_address *address)
{
	struct weft_address first;
	int count = weft_resolve_all(ctx, host_service, &first, 1);

	if (count < 0)
		return count;
	put_result(address, first);
	return 0;
}
