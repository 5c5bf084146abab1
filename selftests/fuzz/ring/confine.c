// SPDX-License-Identifier: GPL-2.0
/*
 * Addresses, blobs and tokens. Whatever was done to a connect, it names this node or nothing:
 * it reads a checked copy, which is written once and lies where no request can write.
 */
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include "protocol/peer/format.h"
#include "fuzz.h"

#define MAX_OWN 16
#define MAX_CONNECTS 512

union destination {
	struct weft_address address;
	struct weft_blob bytes;
	struct blob blob;
};

/* Those of loopback come first. */
static uint8_t addresses[MAX_OWN][16];
static unsigned int nr_addresses, nr_loopback;

static void learn(const struct sockaddr *address)
{
	const struct in6_addr *ip6 = &((const struct sockaddr_in6 *)address)->sin6_addr;
	uint8_t *ip = addresses[nr_addresses];

	if (address->sa_family == AF_INET) {
		memset(ip + 10, 0xff, 2);
		memcpy(ip + 12, &((const struct sockaddr_in *)address)->sin_addr, 4);
		nr_addresses++;
	} else if (address->sa_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(ip6)) {
		memcpy(ip, ip6, sizeof(*ip6));
		nr_addresses++;
	}
}

static void learn_all(const struct ifaddrs *list, unsigned int loopback)
{
	for (; list && nr_addresses < MAX_OWN; list = list->ifa_next)
		if (list->ifa_addr && (list->ifa_flags & IFF_LOOPBACK) == loopback)
			learn(list->ifa_addr);
}

void learn_addresses(void)
{
	struct ifaddrs *list;

	MUST(!getifaddrs(&list));
	learn_all(list, IFF_LOOPBACK);
	nr_loopback = nr_addresses;
	learn_all(list, 0);
	freeifaddrs(list);
}

struct weft_address own_address(const struct context *from, const char *service)
{
	struct weft_address address = { 0 };
	unsigned int index = below(nr_addresses);

	/* Mostly the same one, whose link is there already. */
	if (from->raw.setup.arg.flags & WEFT_SETUP_NO_LOCAL && nr_loopback < nr_addresses &&
	    (turn.earnest || !one_in(4)))
		index = nr_loopback;
	memcpy(address.ip, addresses[index], sizeof(address.ip));
	memcpy(address.service, service, sizeof(address.service));
	return address;
}

/* Mostly with the right checksum, or nothing else would be looked at. */
struct weft_token twisted_token(const struct weft_token *token)
{
	union {
		struct weft_token bytes;
		struct token token;
	} copy = { *token };

	twist_bytes(&copy, sizeof(copy));
	if (!one_in(4))
		token_seal(&copy.token);
	return copy.bytes;
}

static uint32_t checksum(const struct blob *blob)
{
	return crc32_of(blob, offsetof(struct blob, crc));
}

struct weft_blob twisted_blob(const struct weft_blob *blob)
{
	union destination copy = { .bytes = *blob };

	twist_bytes(&copy, sizeof(copy));
	if (!one_in(4))
		copy.blob.crc = checksum(&copy.blob);
	return copy.bytes;
}

/* Any other becomes the unspecified address. */
static void confine_ip(uint8_t ip[16])
{
	for (unsigned int i = 0; i < nr_addresses; i++)
		if (!memcmp(ip, addresses[i], sizeof(addresses[i])))
			return;
	memset(ip, 0, sizeof(addresses[0]));
}

static void confine_blob(struct blob *blob)
{
	uint32_t damage = blob->crc ^ checksum(blob);

	for (unsigned int i = 0; i < BLOB_ADDRESSES; i++)
		confine_ip(blob->address[i]);
	blob->crc = checksum(blob) ^ damage;
}

bool is_connect(unsigned int opcode)
{
	return opcode < nr_opcodes && opcodes[opcode].traits & CONNECTS;
}

void confine(struct weft_sqe *sqe)
{
	static union destination copies[MAX_CONNECTS];
	static atomic_uint used;
	const void *given = note_at(sqe->addr, sizeof(*copies));
	unsigned int index;

	if (!is_connect(sqe->opcode))
		return;
	index = used++;
	sqe->addr = 0;
	if (!given || index >= MAX_CONNECTS)
		return;
	memcpy(&copies[index], given, sizeof(*copies));
	if (sqe->opcode == WEFT_OP_CONNECT_BLOB)
		confine_blob(&copies[index].blob);
	else
		confine_ip(copies[index].address.ip);
	sqe->addr = (uintptr_t)&copies[index];
}
