// SPDX-License-Identifier: MIT
/* Parsing host:service, connecting to a host with several addresses, and finding it again. */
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
	struct weft *ctx = fake_open(0, 0, 0);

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
	struct weft *ctx = fake_open(0, 0, 0);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_FAILS(ctx, weft_resolve(ctx, cases[i].text, NULL), EINVAL, cases[i].reason);
		EXPECT_HAS(weft_error(ctx), cases[i].says);
	}
	EXPECT_EQ(-EHOSTUNREACH, weft_connect(ctx, "nobody:s", NULL));
	EXPECT_HAS(weft_error(ctx), "cannot resolve \"nobody\"");
}

TEST(long_names_are_refused_not_cut)
{
	struct weft *ctx = fake_open(0, 0, 0);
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
	struct weft *ctx = fake_open(0, 0, 0);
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
	struct weft *ctx = fake_open(0, 0, 0);

	answers[0] = answers[2] = WEFT_R_UNREACHABLE;
	answers[1] = WEFT_R_NO_SERVICE;
	fake.on_sleep = answer_connect;
	EXPECT_FAILS(ctx, weft_connect(ctx, "trio:s", NULL), ECONNREFUSED, WEFT_R_NO_SERVICE);
}

TEST(connect_stops_at_a_signal)
{
	struct weft *ctx = fake_open(0, 0, 0);

	fake.signals = 1;
	fake.on_sleep = answer_connect;
	EXPECT_EQ(-EINTR, weft_connect(ctx, "trio:s", NULL));
}

static void accept_any(void)
{
	fake_complete(0)->value = 100;
}

TEST(connect_takes_the_nearer_of_two_timeouts)
{
	struct weft_options options = { .size = sizeof(options), .connect_timeout_ms = 2000000 };
	const int timeouts[][2] = {
		{ WEFT_FOREVER, 2000000 },
		{ 3000000, 2000000 },
		{ 1000000, 1000000 },
	};
	const struct weft_blob blob = {};
	struct weft *ctx;

	options.flags = WEFT_OPTIONS_EXACT;
	ASSERT_EQ(0, weft_open(&ctx, &options));
	fake.on_sleep = accept_any;
	for (size_t i = 0; i < 2 * ARRAY_SIZE(timeouts); i++) {
		uint64_t earliest = weft_deadline(timeouts[i / 2][1]);
		weft_handle endpoint = 0;

		weft_set_timeout(ctx, timeouts[i / 2][0]);
		EXPECT_EQ(0, i % 2 ? weft_connect_blob(ctx, &blob, &endpoint) :
				     weft_connect(ctx, "192.0.2.1:s", &endpoint));
		EXPECT_EQ(100, endpoint);
		EXPECT_GE(fake.last.deadline, earliest);
		EXPECT_LE(fake.last.deadline, weft_deadline(timeouts[i / 2][1]));
	}
}

/* There is one endpoint, to the service "s" at the second address of "trio". */
static int answer_find(unsigned long request, void *arg)
{
	struct weft_find_arg *cmd = arg;

	if (cmd->arg.flags || cmd->address.ip[15] != 2 || strcmp(cmd->address.service, "s") != 0)
		return fake_refuse(arg, ENOENT, WEFT_R_NOT_FOUND);
	cmd->handle = 101;
	return 0;
}

TEST(find_tries_each_address)
{
	struct weft *ctx = fake_open(0, 0, 0);
	const struct weft_blob blob = {};
	weft_handle endpoint = 0;

	fake.on_ioctl = answer_find;
	EXPECT_EQ(0, weft_find(ctx, "trio:s", &endpoint));
	EXPECT_EQ(101, endpoint);
	EXPECT_FAILS(ctx, weft_find(ctx, "trio:t", NULL), ENOENT, WEFT_R_NOT_FOUND);
	EXPECT_HAS(weft_error(ctx), "no working endpoint leads to trio:t");
	EXPECT_FAILS(ctx, weft_find(ctx, "trio", NULL), EINVAL, WEFT_R_ADDRESS);
	EXPECT_FAILS(ctx, weft_find_blob(ctx, &blob, NULL), ENOENT, WEFT_R_NOT_FOUND);
	EXPECT_HAS(weft_error(ctx), "this blob");
}

TEST_HARNESS_MAIN
