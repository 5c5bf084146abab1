// SPDX-License-Identifier: GPL-2.0
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>

#include "lib/util.h"
#include "netem.h"

#define NSEC_PER_TICK 64
/* Never reached: a packet that the queue turns away kills its queue pair. */
#define QUEUE_LIMIT 100000

struct change {
	struct nlmsghdr header;
	struct tcmsg qdisc;
	struct nlattr kind_attr;
	char kind[8];
	struct nlattr options_attr;
	struct tc_netem_qopt options;
};

/* Returns zero or an errno. */
static int submit(const struct change *change)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	struct {
		struct nlmsghdr header;
		struct nlmsgerr ack;
	} reply;

	MUST(fd >= 0);
	MUST(send(fd, change, sizeof(*change), 0) == sizeof(*change));
	MUST(recv(fd, &reply, sizeof(reply), MSG_DONTWAIT) == sizeof(reply));
	close(fd);
	return -reply.ack.error;
}

/* With the handle that is there already, the kernel changes the qdisc in place. */
void netem_set(const char *interface, const struct netem *netem)
{
	const struct change change = {
		.header.nlmsg_len = sizeof(change),
		.header.nlmsg_type = RTM_NEWQDISC,
		.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE,
		.qdisc.tcm_ifindex = if_nametoindex(interface),
		.qdisc.tcm_handle = TC_H_MAKE(1U << 16, 0),
		.qdisc.tcm_parent = TC_H_ROOT,
		.kind_attr = { NLA_HDRLEN + sizeof(change.kind), TCA_KIND },
		.kind = "netem",
		.options_attr = { NLA_HDRLEN + sizeof(change.options), TCA_OPTIONS },
		.options.limit = QUEUE_LIMIT,
		.options.loss = (uint64_t)UINT32_MAX * netem->loss_percent / 100,
		.options.latency = netem->delay_ms * NSEC_PER_MSEC / NSEC_PER_TICK,
		.options.gap = netem->overtake_every,
	};
	int err = submit(&change);

	if (err)
		FAIL("cannot set netem on %s: %s", interface, strerror(err));
}
