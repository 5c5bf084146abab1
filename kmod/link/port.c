// SPDX-License-Identifier: GPL-2.0
/* The node's one rdma_cm port: vetting connect requests, and finding each its link. */
#include <crypto/algapi.h>
#include <linux/moduleparam.h>
#include <net/ipv6.h>
#include <rdma/ib_cm.h>

#include "internal.h"

#define WEFT_MAX_HALF_OPEN	256

unsigned short weft_port = 19533;
module_param_named(port, weft_port, ushort, 0444);
MODULE_PARM_DESC(port, "The rdma_cm port, the same on all nodes (default 19533)");

static DEFINE_MUTEX(weft_port_lock);
static unsigned int weft_port_users;
static struct rdma_cm_id *weft_listener4, *weft_listener6;

static void weft_caller_address(const struct rdma_cm_id *id, struct weft_node_address *address)
{
	const struct sockaddr_storage *from = &id->route.addr.dst_addr;

	address->scope_id = 0;
	if (from->ss_family == AF_INET) {
		ipv6_addr_set_v4mapped(((const struct sockaddr_in *)from)->sin_addr.s_addr,
				       &address->ip);
		return;
	}
	address->ip = ((const struct sockaddr_in6 *)from)->sin6_addr;
	if (ipv6_addr_type(&address->ip) & IPV6_ADDR_LINKLOCAL)
		address->scope_id = id->route.addr.dev_addr.bound_dev_if;
}

static enum weft_refusal weft_greeting_check(const struct weft_greeting *greeting)
{
	if (le32_to_cpu(greeting->magic) != WEFT_GREETING_MAGIC)
		return WEFT_REFUSE_MALFORMED;
	if (le16_to_cpu(greeting->version) != WEFT_WIRE_VERSION)
		return WEFT_REFUSE_VERSION;
	if (greeting->lanes > WEFT_MAX_LANES || greeting->lane >= greeting->lanes ||
	    le32_to_cpu(greeting->timeout_ms) < WEFT_MIN_TIMEOUT_MS)
		return WEFT_REFUSE_MALFORMED;
	return 0;
}

/* On RoCE the path has the dialler's MTU, whether or not our port can carry that. */
static enum weft_refusal weft_mtu_check(struct rdma_cm_id *id, const struct weft_greeting *greeting,
					struct weft_greeting *reply)
{
	struct ib_port_attr port;
	int mtu;

	if (rdma_protocol_iwarp(id->device, id->port_num))
		return 0;
	if (ib_query_port(id->device, id->port_num, &port))
		return WEFT_REFUSE_BUSY;
	mtu = min(ib_mtu_enum_to_int(port.active_mtu), weft_mtu_cap());
	reply->mtu = cpu_to_le16(mtu);
	return le16_to_cpu(greeting->mtu) > mtu ? WEFT_REFUSE_MTU : 0;
}

static enum weft_refusal weft_link_for_first_lane(const struct weft_offer *offer,
						  struct weft_link **found)
{
	u64 incarnation = le64_to_cpu(offer->greeting.incarnation);
	struct weft_node_address address;
	unsigned int half_open = 0;
	struct weft_link *link;

	weft_caller_address(offer->id, &address);
	list_for_each_entry(link, &weft_links, node) {
		half_open += link->answering;
		/* A node that dials itself needs both ends. Their call may use another device. */
		if (!link->dialling || link->wish[0] || !weft_link_leads_to(link, &address) ||
		    incarnation == weft_incarnation)
			continue;
		if (incarnation < weft_incarnation)
			return WEFT_REFUSE_CROSSED;
		/* Theirs wins: our worker drops its own call, and answers. */
		link->dialling = false;
		WRITE_ONCE(link->answering, true);
		*found = link;
		return 0;
	}
	*found = half_open < WEFT_MAX_HALF_OPEN ? weft_link_answer(&address) : NULL;
	return *found ? 0 : WEFT_REFUSE_BUSY;
}

static enum weft_refusal weft_link_for_next_lane(const struct weft_offer *offer,
						 struct weft_link **found)
{
	const struct weft_greeting *greeting = &offer->greeting;
	struct weft_link *link;

	list_for_each_entry(link, &weft_links, node) {
		if (link->answering && !link->offer.id && link->next_lane == greeting->lane &&
		    link->caller.lanes == greeting->lanes &&
		    !crypto_memneq(link->caller.secret, greeting->secret, WEFT_SECRET_SIZE)) {
			*found = link;
			return 0;
		}
	}
	return WEFT_REFUSE_MALFORMED;
}

static enum weft_refusal weft_offer_hand_over(const struct weft_offer *offer)
{
	enum weft_refusal refusal;
	struct weft_link *link;

	mutex_lock(&weft_links_lock);
	if (offer->greeting.lane)
		refusal = weft_link_for_next_lane(offer, &link);
	else
		refusal = weft_link_for_first_lane(offer, &link);
	if (!refusal) {
		offer->id->context = link;
		offer->id->event_handler = weft_cm_event;
		if (!offer->greeting.lane)
			link->caller = offer->greeting;
		link->next_lane = offer->greeting.lane + 1;
		link->offer = *offer;
		wake_up(&link->event_wait);
	}
	mutex_unlock(&weft_links_lock);
	return refusal;
}

static int weft_port_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	const struct rdma_conn_param *conn = &event->param.conn;
	struct weft_offer offer = { .id = id };
	struct weft_greeting reply;

	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return 0;
	if (conn->private_data_len >= sizeof(offer.greeting))
		memcpy(&offer.greeting, conn->private_data, sizeof(offer.greeting));
	offer.read_depth = min(conn->initiator_depth, conn->responder_resources);

	weft_greeting_init(&reply, weft_peer_timeout_ms());
	reply.refusal = weft_greeting_check(&offer.greeting) ?:
			weft_mtu_check(id, &offer.greeting, &reply) ?:
			weft_offer_hand_over(&offer);
	if (!reply.refusal)
		return 0;

	rdma_reject(id, &reply, sizeof(reply), IB_CM_REJ_CONSUMER_DEFINED);
	/* This has rdma_cm destroy the request's id. */
	return -ECONNREFUSED;
}

static int weft_port_listen(struct rdma_cm_id **listener, void *address)
{
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(&init_net, weft_port_event, NULL, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	err = rdma_set_afonly(id, 1) ?: rdma_bind_addr(id, address) ?:
	      rdma_listen(id, WEFT_MAX_HALF_OPEN);
	if (err)
		rdma_destroy_id(id);
	else
		*listener = id;
	return err;
}

static int weft_port_open(void)
{
	struct sockaddr_in6 any6 = { .sin6_family = AF_INET6, .sin6_port = htons(weft_port) };
	struct sockaddr_in any4 = { .sin_family = AF_INET, .sin_port = htons(weft_port) };
	int err;

	err = weft_port_listen(&weft_listener4, &any4);
	if (err)
		return err;
	weft_listener6 = NULL;
	err = weft_port_listen(&weft_listener6, &any6);
	/* A node without IPv6 is still a node. */
	if (!err || err == -EAFNOSUPPORT)
		return 0;
	rdma_destroy_id(weft_listener4);
	return err;
}

/* The port is open only while somebody wants to be reached. */
int weft_port_get(struct weft_status *status)
{
	int err = 0;

	mutex_lock(&weft_port_lock);
	if (!weft_port_users)
		err = weft_port_open();
	if (!err)
		weft_port_users++;
	mutex_unlock(&weft_port_lock);

	if (err == -ENOMEM)
		return weft_fail(status, WEFT_R_NO_MEMORY);
	return err ? weft_fail(status, WEFT_R_PORT, weft_port, -err) : 0;
}

void weft_port_put(void)
{
	mutex_lock(&weft_port_lock);
	if (!--weft_port_users) {
		rdma_destroy_id(weft_listener4);
		if (weft_listener6)
			rdma_destroy_id(weft_listener6);
	}
	mutex_unlock(&weft_port_lock);
}
