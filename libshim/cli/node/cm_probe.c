// SPDX-License-Identifier: MIT
/*
 * Asking a device's own connection manager for a datagram service that nobody offers. That needs
 * no queue pair, and is refused at once. It goes through rdma_cm's char device, without rdma-core.
 */
#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <poll.h>
#include <rdma/rdma_user_cm.h>
#include <string.h>
#include <unistd.h>

#include "common/cli.h"
#include "node/cm_probe.h"
#include "node/netlink.h"

#define CM_DEVICE "/dev/infiniband/rdma_cm"
/* The answer takes milliseconds, but a repair hurts if a busy node was only slow. */
#define ANSWER_MS 3000
/* An address gets its GID a moment after the interface comes up. */
#define GID_WAIT_NS 1000000000
#define GID_PAUSE_US 50000

enum verdict {
	NOT_ASKED,
	ANSWERED,
	UNANSWERED
};

static int open_cm(void)
{
	struct netlink_request load = netlink_start(RDMA_NLDEV_CMD_GET_CHARDEV, 0);

	/* This loads rdma_ucm, for any user. If it cannot, open() fails. */
	netlink_put(&load, RDMA_NLDEV_ATTR_CHARDEV_TYPE, "rdma_cm", sizeof("rdma_cm"));
	netlink_ask(&load, NULL, NULL);
	return open(CM_DEVICE, O_RDWR | O_CLOEXEC);
}

static bool command(int fd, uint32_t code, const void *arg, uint16_t len, uint16_t reply_len)
{
	struct {
		struct rdma_ucm_cmd_hdr header;
		char arg[sizeof(struct rdma_ucm_connect)];
	} message = { .header = { code, len, reply_len } };

	memcpy(message.arg, arg, len);
	return write(fd, &message, sizeof(message.header) + len) > 0;
}

/* The status of the next event, or a negative errno */
static int await_event(int fd)
{
	struct rdma_ucm_event_resp event = {};
	const struct rdma_ucm_get_event get = { .response = (uintptr_t)&event };
	int ready = poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, ANSWER_MS);

	if (!ready)
		return -ETIMEDOUT;
	if (ready < 0 || !command(fd, RDMA_USER_CM_CMD_GET_EVENT, &get, sizeof(get), sizeof(event)))
		return -errno;
	return (int)event.status;
}

static bool resolve(int fd, uint32_t id, const struct sockaddr *own)
{
	struct rdma_ucm_resolve_ip address = { .id = id, .timeout_ms = ANSWER_MS };
	const struct rdma_ucm_resolve_route route = { .id = id, .timeout_ms = ANSWER_MS };

	memcpy(&address.src_addr, own,
	       own->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(address.src_addr));
	address.dst_addr = address.src_addr;
	return command(fd, RDMA_USER_CM_CMD_RESOLVE_IP, &address, sizeof(address), 0) &&
	       !await_event(fd) &&
	       command(fd, RDMA_USER_CM_CMD_RESOLVE_ROUTE, &route, sizeof(route), 0) &&
	       !await_event(fd);
}

/* The address chooses the device, and another interface may have the same one. */
static bool is_on(int fd, uint32_t id, uint32_t device)
{
	struct rdma_ucm_query_route_resp route = {};
	const struct rdma_ucm_query query = { .response = (uintptr_t)&route, .id = id };

	return command(fd, RDMA_USER_CM_CMD_QUERY_ROUTE, &query, sizeof(query), sizeof(route)) &&
	       route.ibdev_index == device;
}

static enum verdict ask_on(int fd, uint32_t device, const struct sockaddr *own)
{
	struct rdma_ucm_create_id_resp created = {};
	const struct rdma_ucm_create_id create = {
		.uid = 1, /* with none, no event is reported */
		.response = (uintptr_t)&created,
		.ps = RDMA_PS_UDP,
	};
	struct rdma_ucm_connect request = { .conn_param.valid = 1 };

	if (!command(fd, RDMA_USER_CM_CMD_CREATE_ID, &create, sizeof(create), sizeof(created)) ||
	    !resolve(fd, created.id, own) || !is_on(fd, created.id, device))
		return NOT_ASKED;
	request.id = created.id;
	if (!command(fd, RDMA_USER_CM_CMD_CONNECT, &request, sizeof(request), 0))
		return NOT_ASKED;
	return await_event(fd) == -ETIMEDOUT ? UNANSWERED : ANSWERED;
}

static enum verdict ask_patiently(uint32_t device, const struct sockaddr *own)
{
	const uint64_t end = now_ns() + GID_WAIT_NS;

	while (now_ns() < end) {
		int fd = open_cm();
		enum verdict verdict;

		if (fd < 0)
			break;
		verdict = ask_on(fd, device, own);
		close(fd);
		if (verdict != NOT_ASKED)
			return verdict;
		usleep(GID_PAUSE_US);
	}
	return NOT_ASKED;
}

static bool has_own_address(const struct ifaddrs *entry, const char *netdev)
{
	const struct sockaddr_in6 *own = (const struct sockaddr_in6 *)entry->ifa_addr;

	return own && (entry->ifa_flags & IFF_UP) && !strcmp(entry->ifa_name, netdev) &&
	       (own->sin6_family == AF_INET ||
		(own->sin6_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&own->sin6_addr)));
}

bool cm_probe_unanswered(uint32_t device, const char *netdev)
{
	struct ifaddrs *all, *entry;
	bool unanswered;

	if (getifaddrs(&all))
		return false;
	for (entry = all; entry && !has_own_address(entry, netdev);)
		entry = entry->ifa_next;
	unanswered = entry && ask_patiently(device, entry->ifa_addr) == UNANSWERED;
	freeifaddrs(all);
	return unanswered;
}
