// SPDX-License-Identifier: GPL-2.0
/*
 * Connecting a rail's lanes, as the dialler or as the one who answers.
 *
 * The rdma_cm handler only takes notes. The rail's worker does the rest, one
 * lane after another. It makes one attempt; whether there is another is way.c's.
 */
#include <linux/moduleparam.h>
#include <rdma/ib_cm.h>

#include "handshake.h"
#include "link/quirks/quirks.h"
#include "upkeep.h"

static unsigned int bulk_lanes = 4;
module_param(bulk_lanes, uint, 0644);
MODULE_PARM_DESC(bulk_lanes, "Queue pairs for bulk in a rail that we dial, 0 to 8 (default 4)");

static int weft_set_retry_count(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 0, 7);
}

static const struct kernel_param_ops weft_retry_ops = {
	.set = weft_set_retry_count,
	.get = param_get_uint,
};

static unsigned int retry_count = 7;
module_param_cb(retry_count, &weft_retry_ops, &retry_count, 0644);
MODULE_PARM_DESC(retry_count, "Retransmits of a packet on rails that we dial, 0 to 7 (default 7)");

static int weft_set_max_mtu(const char *text, const struct kernel_param *param)
{
	unsigned int mtu;

	if (kstrtouint(text, 0, &mtu) || (mtu && (mtu < 256 || mtu > 4096 || !is_power_of_2(mtu))))
		return -EINVAL;
	return param_set_uint(text, param);
}

static const struct kernel_param_ops weft_mtu_ops = {
	.set = weft_set_max_mtu,
	.get = param_get_uint,
};

static unsigned int max_mtu;
module_param_cb(max_mtu, &weft_mtu_ops, &max_mtu, 0644);
MODULE_PARM_DESC(max_mtu, "The greatest path MTU of new rails, 256 to 4096 (default 0: any)");

int weft_mtu_cap(void)
{
	return READ_ONCE(max_mtu) ?: INT_MAX;
}

void weft_greeting_init(struct weft_greeting *greeting, u32 timeout_ms)
{
	*greeting = (struct weft_greeting){
		.magic		= cpu_to_le32(WEFT_GREETING_MAGIC),
		.version	= cpu_to_le16(WEFT_WIRE_VERSION),
		.incarnation	= cpu_to_le64(weft_incarnation),
		.timeout_ms	= cpu_to_le32(timeout_ms),
		.features	= cpu_to_le32(WEFT_WIRE_FEATURES),
	};
}

/* For the next rail that the link dials. Under both locks. */
void weft_greeting_call(struct weft_greeting *greeting, struct weft_link *link)
{
	weft_greeting_init(greeting, link->timeout_ms);
	greeting->lanes = 1 + min(READ_ONCE(bulk_lanes), WEFT_MAX_LANES - 1U);
	greeting->resume = link->established;
	greeting->rail = cpu_to_le32(2 * ++link->dials + !link->founder);
	memcpy(greeting->secret, link->secret, WEFT_SECRET_SIZE);
}

/* Note what the peer says of itself on the link's first rail. Under the list's lock. */
void weft_link_meet(struct weft_link *link, const struct weft_greeting *greeting)
{
	link->peer_incarnation = le64_to_cpu(greeting->incarnation);
	link->features = le32_to_cpu(greeting->features) & WEFT_WIRE_FEATURES;
}

static void weft_attempt_note(struct weft_rail *rail, const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *conn = &event->param.conn;
	struct weft_attempt *attempt = &rail->attempt;

	spin_lock_irq(&rail->link->event_lock);
	WRITE_ONCE(attempt->reached, event->event);
	attempt->code = event->status;
	if (conn->private_data && conn->private_data_len >= sizeof(attempt->reply))
		memcpy(&attempt->reply, conn->private_data, sizeof(attempt->reply));
	wake_up(&rail->link->event_wait);
	spin_unlock_irq(&rail->link->event_lock);
}

int weft_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct weft_rail *rail = id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
	case RDMA_CM_EVENT_ESTABLISHED:
		weft_attempt_note(rail, event);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_REJECTED:
		weft_attempt_note(rail, event);
		fallthrough;
	case RDMA_CM_EVENT_CONNECT_ERROR:
	case RDMA_CM_EVENT_DISCONNECTED:
	case RDMA_CM_EVENT_ADDR_CHANGE:
		weft_rail_fail(rail, WEFT_R_DISCONNECTED);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		weft_rail_fail(rail, WEFT_R_DEVICE_REMOVED);
		break;
	default:
		break;
	}
	return 0;
}

/* Take what has been noted since the last time. */
static struct weft_attempt weft_attempt_take(struct weft_rail *rail)
{
	struct weft_attempt attempt;

	spin_lock_irq(&rail->link->event_lock);
	attempt = rail->attempt;
	if (!rail->fault)
		rail->attempt = (struct weft_attempt){ .reached = WEFT_NO_EVENT };
	spin_unlock_irq(&rail->link->event_lock);
	return attempt;
}

/*
 * rdma_cm waits seconds before it repeats a lost request. Starting afresh is
 * quicker, unless that gives up lanes that are connected. A link's first rail
 * leaves it to the link to give up. An answer does so before the connects that
 * wait on its link fail.
 */
static long weft_rail_wait_limit(const struct weft_rail *rail)
{
	if (rail->dialled && !rail->greeting.resume)
		return MAX_SCHEDULE_TIMEOUT;
	if (rail->dialled && !rail->greeting.lane)
		return 2 * weft_link_patience(rail->link);
	return msecs_to_jiffies(rail->link->timeout_ms / 2);
}

#define weft_rail_wait(rail, condition) ({						\
	long left_ = wait_event_idle_timeout((rail)->link->event_wait,			\
					     (condition) || weft_rail_failed(rail),	\
					     weft_rail_wait_limit(rail));		\
	left_ && !weft_rail_failed(rail) ? 0 : -ECONNABORTED;				\
})

static int weft_rail_reach(struct weft_rail *rail, enum rdma_cm_event_type event)
{
	return weft_rail_wait(rail, READ_ONCE(rail->attempt.reached) == event);
}

static void weft_rail_enter(struct weft_rail *rail, enum weft_stage stage)
{
	rail->stage = stage;
	if (!rail->greeting.resume)
		WRITE_ONCE(rail->link->stage, stage);
}

static int weft_lane_resolve(struct weft_rail *rail, struct weft_lane *lane,
			     struct sockaddr_storage *from)
{
	const struct weft_link *link = rail->link;
	struct sockaddr_storage to;
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(&init_net, weft_cm_event, rail, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	lane->id = id;
	weft_lane_set_tos(rail, lane);

	weft_rail_enter(rail, WEFT_STAGE_ADDRESS);
	weft_sockaddr(&rail->way->peer, weft_port, &to);
	/* rdma_resolve_addr() could bind too, but warns if the device is removed just then. */
	if (!rail->greeting.resume && !rail->greeting.lane)
		err = weft_port_bind_source(id, from, to.ss_family);
	else
		err = from->ss_family ? rdma_bind_addr(id, (struct sockaddr *)from) : 0;
	/* Briefly: if it misses the neighbour's answer, it looks again only when the time is up. */
	err = err ?: rdma_resolve_addr(id, NULL, (struct sockaddr *)&to,
				       jiffies_to_msecs(weft_link_patience(link))) ?:
	      weft_rail_reach(rail, RDMA_CM_EVENT_ADDR_RESOLVED);
	if (err)
		return err;
	if (link->wish[0] && strcmp(dev_name(&id->device->dev), link->wish))
		return -ENODEV;

	weft_rail_enter(rail, WEFT_STAGE_ROUTE);
	return rdma_resolve_route(id, link->timeout_ms) ?:
	       weft_rail_reach(rail, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

static struct rdma_conn_param weft_conn_param(const struct weft_greeting *greeting, u8 read_depth)
{
	return (struct rdma_conn_param){
		.private_data		= greeting,
		.private_data_len	= sizeof(*greeting),
		.responder_resources	= read_depth,
		.initiator_depth	= read_depth,
		.retry_count		= READ_ONCE(retry_count),
		.rnr_retry_count	= 7,
	};
}

/* If the peer has taken a founding call, it is too late to take the peer's instead. */
static int weft_dial_accepted(struct weft_rail *rail)
{
	struct weft_greeting reply = weft_attempt_take(rail).reply;
	u64 incarnation = le64_to_cpu(reply.incarnation);
	struct weft_link *link = rail->link;
	int err = 0;

	mutex_lock(&weft_links_lock);
	if (weft_rail_failed(rail)) {
		err = -ECONNABORTED;
	} else if (le32_to_cpu(reply.magic) != WEFT_GREETING_MAGIC ||
		   le16_to_cpu(reply.version) != WEFT_WIRE_VERSION ||
		   (link->established && incarnation != link->peer_incarnation)) {
		err = -EPROTO;
	} else if (!link->established) {
		link->dialling = false;
		weft_link_meet(link, &reply);
	}
	mutex_unlock(&weft_links_lock);
	rail->peer_timeout_ms = le32_to_cpu(reply.timeout_ms);
	return err;
}

static int weft_lane_dial(struct weft_rail *rail, u8 number, struct sockaddr_storage *from)
{
	struct weft_lane *lane = &rail->lanes[number];
	struct rdma_conn_param param;
	struct sa_path_rec *path;
	int err;

	WRITE_ONCE(rail->greeting.lane, number);
	weft_attempt_take(rail);
	err = weft_lane_resolve(rail, lane, from);
	if (err)
		return err;

	weft_rail_enter(rail, WEFT_STAGE_HANDSHAKE);
	err = weft_lane_open(rail, lane);
	if (err || weft_rail_trips(rail))
		return err ?: -ECONNABORTED;
	if (!rail->device->iwarp) {
		path = lane->id->route.path_rec;
		path->mtu = min_t(int, path->mtu, ib_mtu_int_to_enum(rail->max_mtu));
		rail->greeting.mtu = cpu_to_le16(ib_mtu_enum_to_int(path->mtu));
	}
	lane->read_depth = rail->device->read_depth;
	param = weft_conn_param(&rail->greeting, lane->read_depth);
	return rdma_connect(lane->id, &param) ?:
	       weft_rail_reach(rail, RDMA_CM_EVENT_ESTABLISHED) ?: weft_dial_accepted(rail);
}

/* A way's addresses do not change while it has a rail. */
static int weft_rail_dial(struct weft_rail *rail)
{
	struct sockaddr_storage from = {};
	int err = 0;

	weft_rail_enter(rail, WEFT_STAGE_ADDRESS);
	if (rail->greeting.resume)
		weft_sockaddr(&rail->way->source, 0, &from);
	else
		err = weft_address_source(rail->link, &from);
	for (u8 number = 0; !err && number < rail->nr_lanes; number++)
		err = weft_lane_dial(rail, number, &from);
	return err;
}

static int weft_lane_answer(struct weft_rail *rail, u8 number)
{
	struct weft_lane *lane = &rail->lanes[number];
	struct rdma_conn_param param;
	struct weft_greeting reply;
	struct weft_offer offer;
	int err;

	err = weft_rail_wait(rail, READ_ONCE(rail->offer.id));
	if (err)
		return err;
	mutex_lock(&weft_links_lock);
	offer = rail->offer;
	rail->offer.id = NULL;
	mutex_unlock(&weft_links_lock);
	/* The rail's teardown has it. */
	if (!offer.id)
		return -ECONNABORTED;

	lane->id = offer.id;
	weft_attempt_take(rail);
	if (!number && !offer.greeting.resume && !weft_founder_confirmed(rail)) {
		weft_greeting_init(&reply, rail->link->timeout_ms);
		reply.refusal = WEFT_REFUSE_UNPRIVILEGED;
		rdma_reject(lane->id, &reply, sizeof(reply), IB_CM_REJ_CONSUMER_DEFINED);
		return -EACCES;
	}
	weft_lane_set_tos(rail, lane);
	err = weft_lane_open(rail, lane);
	if (err || weft_rail_trips(rail))
		return err ?: -ECONNABORTED;

	weft_greeting_init(&reply, rail->link->timeout_ms);
	reply.lane = number;
	reply.lanes = rail->nr_lanes;
	reply.mtu = offer.greeting.mtu;
	reply.rail = offer.greeting.rail;
	lane->read_depth = min(offer.read_depth, rail->device->read_depth);
	param = weft_conn_param(&reply, lane->read_depth);
	rdma_lock_handler(lane->id);
	err = rdma_accept(lane->id, &param);
	rdma_unlock_handler(lane->id);
	return err ?: weft_rail_reach(rail, RDMA_CM_EVENT_ESTABLISHED);
}

static int weft_rail_answer(struct weft_rail *rail)
{
	int err = 0;

	weft_rail_enter(rail, WEFT_STAGE_HANDSHAKE);
	rail->peer_timeout_ms = le32_to_cpu(rail->greeting.timeout_ms);
	for (u8 number = 0; !err && number < rail->nr_lanes; number++)
		err = weft_lane_answer(rail, number);
	/* On iWARP the dialler must be the first to send. */
	return err ?: weft_rail_wait(rail, READ_ONCE(rail->fired));
}

void weft_rail_setup(struct work_struct *work)
{
	struct weft_rail *rail = container_of(work, struct weft_rail, setup_work);

	if (!rail->greeting.resume)
		weft_link_hold_port(rail->link);
	rail->error = rail->dialled ? weft_rail_dial(rail) : weft_rail_answer(rail);
	if (rail->error || weft_rail_trips(rail) || !weft_rail_start(rail))
		weft_rail_fail(rail, WEFT_R_UNREACHABLE);
}
