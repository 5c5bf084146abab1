// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/cli.h"
#include "node/netlink.h"

/* The kernel fills no more than this at a time. */
#define DATAGRAM_SIZE (32 * KIB)
#define MORE 1

struct netlink_request netlink_start(enum rdma_nldev_command command, uint16_t flags)
{
	return (struct netlink_request){
		.header.nlmsg_len = NLMSG_HDRLEN,
		.header.nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command),
		.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags,
	};
}

void netlink_put(struct netlink_request *request, uint16_t type, const void *value, size_t len)
{
	const struct nlattr attr = { NLA_HDRLEN + len, type };
	size_t used = request->header.nlmsg_len - NLMSG_HDRLEN;

	if (used + NLA_HDRLEN + len > sizeof(request->attributes))
		die("a name of %zu bytes is too long for a netlink request", len);
	memcpy(request->attributes + used, &attr, sizeof(attr));
	memcpy(request->attributes + used + NLA_HDRLEN, value, len);
	request->header.nlmsg_len += NLA_ALIGN(attr.nla_len);
}

static int take_message(const struct nlmsghdr *header, netlink_visit *visit, void *arg)
{
	const struct netlink_span body = { NLMSG_DATA(header), header->nlmsg_len - NLMSG_HDRLEN };

	/* Both of these start with the result. */
	if (header->nlmsg_type == NLMSG_ERROR || header->nlmsg_type == NLMSG_DONE)
		return body.len < sizeof(int) ? -EBADMSG : MIN(*(const int *)body.data, 0);
	return visit && visit(body, arg) ? 0 : MORE;
}

/* The kernel has the next datagram ready by the time that send() or recv() returns. */
static int take_datagram(int fd, netlink_visit *visit, void *arg)
{
	struct nlmsghdr datagram[DATAGRAM_SIZE / sizeof(struct nlmsghdr)], *header = datagram;
	ssize_t len = recv(fd, datagram, sizeof(datagram), MSG_DONTWAIT);
	int result = MORE;

	if (len < 0)
		return -errno;
	for (; result == MORE && NLMSG_OK(header, len); header = NLMSG_NEXT(header, len))
		result = take_message(header, visit, arg);
	return result;
}

int netlink_ask(const struct netlink_request *request, netlink_visit *visit, void *arg)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_RDMA), result;

	if (fd < 0)
		return -errno;
	result = send(fd, request, request->header.nlmsg_len, 0) < 0 ? -errno : MORE;
	while (result == MORE)
		result = take_datagram(fd, visit, arg);
	close(fd);
	return result;
}

struct netlink_span netlink_next(struct netlink_span *list, uint16_t type)
{
	while (list->len >= NLA_HDRLEN) {
		const struct nlattr *attr = (const struct nlattr *)list->data;
		size_t len = attr->nla_len, step = MIN(NLA_ALIGN(len), list->len);

		if (len < NLA_HDRLEN || len > list->len)
			break;
		list->data += step;
		list->len -= step;
		if ((attr->nla_type & NLA_TYPE_MASK) == type)
			return (struct netlink_span){ (const char *)(attr + 1), len - NLA_HDRLEN };
	}
	return (struct netlink_span){};
}

bool netlink_get(struct netlink_span list, uint16_t type, void *value, size_t size)
{
	struct netlink_span found = netlink_next(&list, type);

	if (!found.len || found.len > size)
		return false;
	memcpy(value, found.data, found.len);
	return true;
}
