// SPDX-License-Identifier: MIT
/* Adding a software RDMA device over netlink, which gives an errno and needs no iproute2. */
#include <errno.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "rdma_link.h"

/* The kernel takes a string that is padded with NULs, up to the size of its field. */
struct request {
	struct nlmsghdr header;
	struct text {
		struct nlattr attr;
		char value[16];
	} name, type, netdev;
};

struct reply {
	struct nlmsghdr header;
	struct nlmsgerr ack;
};

static struct text text_attribute(unsigned int type, const char *value)
{
	struct text text = { .attr = { sizeof(text), type } };

	snprintf(text.value, sizeof(text.value), "%s", value);
	return text;
}

/* The kernel has answered by the time that send() returns. */
static int transact(int fd, const struct request *request)
{
	struct reply reply;
	ssize_t len;

	if (send(fd, request, sizeof(*request), 0) < 0)
		return -errno;
	len = recv(fd, &reply, sizeof(reply), MSG_DONTWAIT);
	if (len < 0)
		return -errno;
	if (len != sizeof(reply) || reply.header.nlmsg_type != NLMSG_ERROR)
		return -EBADMSG;
	return reply.ack.error;
}

int rdma_link_add(const char *name, const char *type, const char *netdev)
{
	const struct request request = {
		.header.nlmsg_len = sizeof(request),
		.header.nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_NEWLINK),
		.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK,
		.name = text_attribute(RDMA_NLDEV_ATTR_DEV_NAME, name),
		.type = text_attribute(RDMA_NLDEV_ATTR_LINK_TYPE, type),
		.netdev = text_attribute(RDMA_NLDEV_ATTR_NDEV_NAME, netdev),
	};
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_RDMA), err;

	if (fd < 0)
		return -errno;
	err = transact(fd, &request);
	close(fd);
	return err;
}
