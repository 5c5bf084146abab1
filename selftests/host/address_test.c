// SPDX-License-Identifier: MIT
/* Parsing host:service, and connecting to a host with several addresses. */
#include <arpa/inet.h>
#include <net/if.h>
#include <netdb.h>

#include "fake.h"
#include "host.h"

int __real_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
		       struct addrinfo **list);
void __real_freeaddrinfo(struct addrinfo *list);

static struct addrinfo trio[3];

/* The only name is "trio", which has 192.0.2.1 to 192.0.2.3. Nothing reaches a resolver. */
int __wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
		       struct addrinfo **list)
{
	static struct sockaddr_in addresses[3];
	struct addrinfo numeric = *hints;

	numeric.ai_flags |= AI_NUMERICHOST;
	if (strcmp(host, "trio") != 0)
		return __real_getaddrinfo(host, service, &numeric, list);
	for (int i = 0; i < 3; i++) {
		addresses[i].sin_family = AF_INET;
		addresses[i].sin_addr.s_addr = htonl(0xc0000201 + i);
		trio[i].ai_addr = (struct sockaddr *)&addresses[i];
		trio[i].ai_next = i < 2 ? &trio[i + 1] : NULL;
	}
	*list = trio;
	return 0;
}

void __wrap_freeaddrinfo(struct addrinfo *list)
{
	if (list != trio)
		__real_freeaddrinfo(list);
}

static struct weft *open_context(void)
{
	struct weft *ctx;

	if (weft_open(&ctx, NULL))
		abort();
	return ctx;
}

TEST(each_form_resolves)
{
	const struct {
		const char *text, *ip, *service;
		unsigned int scope_id;
	} cases[] = {
		{ "192.0.2.7:files", "::ffff:192.0.2.7", "files", 0 },
		{ "trio:A.z_0-9", "::ffff:192.0.2.1", "A.z_0-9", 0 },
		{ "[2001:db8::1]:7", "2001:db8::1", "7", 0 },
		{ "[fe80::1%lo]:s", "fe80::1", "s", if_nametoindex("lo") },
	};
	struct weft *ctx = open_context();

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct weft_address got, want = { .scope_id = cases[i].scope_id };

		inet_pton(AF_INET6, cases[i].ip, want.ip);
		snprintf(want.service, sizeof(want.service), "%s", cases[i].service);
		memset(&got, 0xff, sizeof(got));
		EXPECT_EQ(0, weft_resolve(ctx, cases[i].text, &got));
		EXPECT_EQ(0, memcmp(&want, &got, sizeof(got)));
	}
}

TEST(each_mistake_is_named)
{
	static const struct {
		const char *text, *says;
		enum weft_reason reason;
	} cases[] = {
		{ "", "HOST:SERVICE", WEFT_R_ADDRESS },
		{ "trio", "HOST:SERVICE", WEFT_R_ADDRESS },
		{ ":s", "HOST:SERVICE", WEFT_R_ADDRESS },
		{ "[]:s", "HOST:SERVICE", WEFT_R_ADDRESS },
		{ "[::1]", "HOST:SERVICE", WEFT_R_ADDRESS },
		{ "[::1]x:s", "HOST:SERVICE", WEFT_R_ADDRESS },
		{ "[::1:s", "closing bracket", WEFT_R_ADDRESS },
		{ "2001:db8::1:s", "in brackets", WEFT_R_ADDRESS },
		{ "[192.0.2.1]:s", "not an IPv6 address", WEFT_R_ADDRESS },
		{ "[fe80::1]:s", "needs an interface", WEFT_R_ADDRESS },
		{ "[fe80::1%nosuch0]:s", "no such interface", WEFT_R_ADDRESS },
		{ "trio:", "1 to 63", WEFT_R_NAME },
		{ "trio:a/b", "1 to 63", WEFT_R_NAME },
	};
	struct weft *ctx = open_context();

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_FAILS(ctx, weft_resolve(ctx, cases[i].text, NULL), EINVAL, cases[i].reason);
		EXPECT_HAS(weft_error(ctx), cases[i].says);
	}
	EXPECT_EQ(-EHOSTUNREACH, weft_connect(ctx, "nobody:s", NULL));
	EXPECT_HAS(weft_error(ctx), "cannot resolve \"nobody\"");
}

TEST(long_names_are_refused_not_cut)
{
	struct weft *ctx = open_context();
	char text[2 * NI_MAXHOST];

	snprintf(text, sizeof(text), "trio:%063d", 0);
	EXPECT_EQ(0, weft_resolve(ctx, text, NULL));
	snprintf(text, sizeof(text), "trio:%064d", 0);
	EXPECT_FAILS(ctx, weft_resolve(ctx, text, NULL), EINVAL, WEFT_R_NAME);
	EXPECT_FAILS(ctx, weft_listen(ctx, strchr(text, '0'), NULL), EINVAL, WEFT_R_NAME);
	snprintf(text, sizeof(text), "%0*d:s", NI_MAXHOST, 0);
	EXPECT_FAILS(ctx, weft_resolve(ctx, text, NULL), EINVAL, WEFT_R_ADDRESS);
	EXPECT_HAS(weft_error(ctx), "too long");
}

/* For each address of "trio": how a connect ends, and the deadline that it had */
static enum weft_reason answers[3];
static uint64_t deadlines[3];

static void answer_connect(void)
{
	const struct weft_address *address = (const void *)(uintptr_t)fake.last.addr;
	int i = address->ip[15] - 1;

	deadlines[i] = fake.last.deadline;
	if (answers[i] == WEFT_OK)
		fake_complete(0)->value = 100 + i;
	else
		fake_fail(0, answers[i] == WEFT_R_NO_SERVICE ? ECONNREFUSED : EHOSTUNREACH,
			  answers[i]);
}

TEST(connect_tries_addresses_until_one_works)
{
	struct weft *ctx = open_context();
	weft_handle endpoint = 0;

	answers[0] = WEFT_R_UNREACHABLE;
	fake.on_sleep = answer_connect;
	weft_set_timeout(ctx, 3000000);
	EXPECT_EQ(0, weft_connect(ctx, "trio:s", &endpoint));
	EXPECT_EQ(101, endpoint);
	EXPECT_LE(deadlines[0], weft_deadline(1000000));
	EXPECT_GT(deadlines[1], weft_deadline(1000000));
	EXPECT_EQ(0, deadlines[2]);
}

TEST(connect_reports_the_try_that_came_furthest)
{
	struct weft *ctx = open_context();

	answers[0] = answers[2] = WEFT_R_UNREACHABLE;
	answers[1] = WEFT_R_NO_SERVICE;
	fake.on_sleep = answer_connect;
	EXPECT_FAILS(ctx, weft_connect(ctx, "trio:s", NULL), ECONNREFUSED, WEFT_R_NO_SERVICE);
}

TEST(connect_stops_at_a_signal)
{
	struct weft *ctx = open_context();

	fake.signals = 1;
	fake.on_sleep = answer_connect;
	EXPECT_EQ(-EINTR, weft_connect(ctx, "trio:s", NULL));
}

TEST_HARNESS_MAIN
