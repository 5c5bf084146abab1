// SPDX-License-Identifier: GPL-2.0
/*
 * Connecting a link's lanes, as the dialler or as the one who answers.
 *
 * The rdma_cm handler only takes notes. The link's worker does the rest, one
 * lane after another, and its waits end when the link's tick fails it.
 */
#include <linux/moduleparam.h>
#include <rdma/ib_cm.h>

#include "internal.h"

#define WEFT_REDIALS		8
#define WEFT_REDIAL_PAUSE	(HZ / 10)
#define WEFT_NO_EVENT		RDMA_CM_EVENT_CONNECT_REQUEST

static unsigned int bulk_lanes = 4;
module_param(bulk_lanes, uint, 0644);
MODULE_PARM_DESC(bulk_lanes, "Queue pairs for bulk in a link that we dial, 0 to 8 (default 4)");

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
MODULE_PARM_DESC(retry_count, "Retransmits of a packet on links that we dial, 0 to 7 (default 7)");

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
MODULE_PARM_DESC(max_mtu, "The greatest path MTU of new links, 256 to 4096 (default 0: any)");

int weft_mtu_cap(void)
{
	return READ_ONCE(max_mtu) ?: INT_MAX;
}

/* What a dialler carries from one attempt to the next. */
struct weft_call {
	struct weft_greeting greeting;
	struct sockaddr_storage from;
	int max_mtu;
	int redials;
};

void weft_greeting_init(struct weft_greeting *greeting, u32 timeout_ms)
{
	*greeting = (struct weft_greeting){
		.magic		= cpu_to_le32(WEFT_GREETING_MAGIC),
		.version	= cpu_to_le16(WEFT_WIRE_VERSION),
		.incarnation	= cpu_to_le64(weft_incarnation),
		.timeout_ms	= cpu_to_le32(timeout_ms),
	};
}

/* From any context. It ends the link, or only the attempt if the link is still being made. */
void weft_link_fault(struct weft_link *link, u16 reason, u64 detail)
{
	unsigned long flags;
	bool established;

	spin_lock_irqsave(&link->event_lock, flags);
	established = link->established;
	WRITE_ONCE(link->attempt.failed, true);
	wake_up(&link->event_wait);
	spin_unlock_irqrestore(&link->event_lock, flags);
	if (established)
		weft_link_fail(link, reason, detail);
}

static void weft_attempt_note(struct weft_link *link, const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *conn = &event->param.conn;
	struct weft_attempt *attempt = &link->attempt;

	spin_lock_irq(&link->event_lock);
	WRITE_ONCE(attempt->reached, event->event);
	attempt->code = event->status;
	if (conn->private_data && conn->private_data_len >= sizeof(attempt->reply))
		memcpy(&attempt->reply, conn->private_data, sizeof(attempt->reply));
	wake_up(&link->event_wait);
	spin_unlock_irq(&link->event_lock);
}

int weft_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct weft_link *link = id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
	case RDMA_CM_EVENT_ESTABLISHED:
		weft_attempt_note(link, event);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_REJECTED:
		weft_attempt_note(link, event);
		fallthrough;
	case RDMA_CM_EVENT_CONNECT_ERROR:
	case RDMA_CM_EVENT_DISCONNECTED:
	case RDMA_CM_EVENT_ADDR_CHANGE:
		weft_link_fault(link, WEFT_R_DISCONNECTED, 0);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		weft_link_fail(link, WEFT_R_DEVICE_REMOVED, 0);
		break;
	default:
		break;
	}
	return 0;
}

static bool weft_attempt_over(struct weft_link *link)
{
	return weft_link_failed(link) || READ_ONCE(link->attempt.failed);
}

/* Before each lane. A fault on an earlier lane still counts, unless we start @afresh. */
static void weft_attempt_reset(struct weft_link *link, bool afresh)
{
	spin_lock_irq(&link->event_lock);
	link->attempt = (struct weft_attempt){
		.reached = WEFT_NO_EVENT,
		.failed = !afresh && link->attempt.failed,
	};
	spin_unlock_irq(&link->event_lock);
}

static struct weft_attempt weft_attempt_read(struct weft_link *link)
{
	struct weft_attempt attempt;

	spin_lock_irq(&link->event_lock);
	attempt = link->attempt;
	spin_unlock_irq(&link->event_lock);
	return attempt;
}

static int weft_dial_wait(struct weft_link *link, enum rdma_cm_event_type event)
{
	wait_event_idle(link->event_wait, READ_ONCE(link->attempt.reached) == event ||
			weft_attempt_over(link) || READ_ONCE(link->answering));
	return weft_attempt_over(link) || READ_ONCE(link->answering) ? -ECONNABORTED : 0;
}

static int weft_lane_resolve(struct weft_link *link, struct weft_call *call, struct weft_lane *lane)
{
	struct sockaddr *from = call->from.ss_family ? (struct sockaddr *)&call->from : NULL;
	struct sockaddr_storage to;
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(&init_net, weft_cm_event, link, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	lane->id = id;

	WRITE_ONCE(link->stage, WEFT_STAGE_ADDRESS);
	weft_sockaddr(&link->address, weft_port, &to);
	err = rdma_resolve_addr(id, from, (struct sockaddr *)&to, link->timeout_ms) ?:
	      weft_dial_wait(link, RDMA_CM_EVENT_ADDR_RESOLVED);
	if (err)
		return err;
	if (link->wish[0] && strcmp(dev_name(&id->device->dev), link->wish))
		return -ENODEV;

	WRITE_ONCE(link->stage, WEFT_STAGE_ROUTE);
	return rdma_resolve_route(id, link->timeout_ms) ?:
	       weft_dial_wait(link, RDMA_CM_EVENT_ROUTE_RESOLVED);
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

static void weft_link_learn_timeout(struct weft_link *link, const struct weft_greeting *greeting)
{
	weft_link_lock(link);
	link->peer_timeout_ms = max(le32_to_cpu(greeting->timeout_ms), WEFT_MIN_TIMEOUT_MS);
	weft_link_unlock(link);
}

/* The peer has taken our call, so it is too late to take the peer's instead. */
static int weft_dial_accepted(struct weft_link *link)
{
	struct weft_greeting reply = weft_attempt_read(link).reply;

	mutex_lock(&weft_links_lock);
	link->dialling = false;
	mutex_unlock(&weft_links_lock);
	if (READ_ONCE(link->answering))
		return -ECONNABORTED;

	if (le32_to_cpu(reply.magic) != WEFT_GREETING_MAGIC ||
	    le16_to_cpu(reply.version) != WEFT_WIRE_VERSION) {
		weft_link_fail(link, WEFT_R_PROTOCOL, 0);
		return -EPROTO;
	}
	weft_link_learn_timeout(link, &reply);
	return 0;
}

static int weft_lane_dial(struct weft_link *link, struct weft_call *call, u8 number)
{
	struct weft_lane *lane = &link->lanes[number];
	struct rdma_conn_param param;
	struct sa_path_rec *path;
	int err;

	weft_attempt_reset(link, !number);
	err = weft_lane_resolve(link, call, lane);
	if (err)
		return err;

	WRITE_ONCE(link->stage, WEFT_STAGE_HANDSHAKE);
	err = weft_lane_open(link, lane);
	if (err)
		return err;
	if (!link->device->iwarp) {
		path = lane->id->route.path_rec;
		path->mtu = min_t(int, path->mtu, ib_mtu_int_to_enum(call->max_mtu));
		call->greeting.mtu = cpu_to_le16(ib_mtu_enum_to_int(path->mtu));
	}
	call->greeting.lane = number;
	lane->read_depth = link->device->read_depth;
	param = weft_conn_param(&call->greeting, lane->read_depth);
	return rdma_connect(lane->id, &param) ?:
	       weft_dial_wait(link, RDMA_CM_EVENT_ESTABLISHED) ?: weft_dial_accepted(link);
}

/* InfiniBand and siw say so. iWARP hardware reports a reset, which may also be a passing one. */
static bool weft_nobody_there(const struct weft_call *call, int code)
{
	return code == IB_CM_REJ_INVALID_SERVICE_ID || code == -ECONNREFUSED ||
	       (code == -ECONNRESET && call->redials == WEFT_REDIALS);
}

/* Fail the link, unless another attempt may do better. Returns how long to pause first. */
static long weft_dial_judge(struct weft_link *link, struct weft_call *call, int err)
{
	struct weft_attempt attempt = weft_attempt_read(link);
	bool rejected = attempt.reached == RDMA_CM_EVENT_REJECTED;
	u8 refusal = 0;

	if (rejected && le32_to_cpu(attempt.reply.magic) == WEFT_GREETING_MAGIC)
		refusal = attempt.reply.refusal;

	switch (refusal) {
	case WEFT_REFUSE_CROSSED:
	case WEFT_REFUSE_BUSY:
		return WEFT_REDIAL_PAUSE;
	case WEFT_REFUSE_VERSION:
		weft_link_fail(link, WEFT_R_PEER_VERSION, le16_to_cpu(attempt.reply.version));
		return 0;
	case WEFT_REFUSE_MTU:
		call->max_mtu = min_t(int, call->max_mtu, le16_to_cpu(attempt.reply.mtu));
		break;
	}

	if (err == -ECONNREFUSED || (rejected && !refusal && weft_nobody_there(call, attempt.code)))
		weft_link_fail(link, WEFT_R_NO_LISTENER, weft_port);
	/* A stale connection, or a listener that closed as we came, is gone next time. */
	else if (link->stage != WEFT_STAGE_HANDSHAKE ||
		 attempt.reached == RDMA_CM_EVENT_UNREACHABLE || ++call->redials > WEFT_REDIALS)
		weft_link_fail(link, WEFT_R_UNREACHABLE, link->stage);
	return refusal == WEFT_REFUSE_MTU ? 0 : WEFT_REDIAL_PAUSE;
}

static bool weft_dial_over(struct weft_link *link)
{
	return weft_link_failed(link) || READ_ONCE(link->answering);
}

/* Returns zero with all lanes connected; otherwise the link has failed, or is to answer. */
static int weft_link_dial(struct weft_link *link)
{
	struct weft_call call = { .max_mtu = weft_mtu_cap() };
	u32 tries = 0;
	long pause;
	int err;

	if (weft_address_source(link, &call.from)) {
		weft_link_fail(link, WEFT_R_UNREACHABLE, WEFT_STAGE_ADDRESS);
		return -EADDRNOTAVAIL;
	}
	weft_greeting_init(&call.greeting, link->timeout_ms);
	call.greeting.lanes = 1 + min(READ_ONCE(bulk_lanes), WEFT_MAX_LANES - 1U);
	link->nr_lanes = call.greeting.lanes;
	do {
		WRITE_ONCE(link->redials, tries++);
		get_random_bytes(call.greeting.secret, WEFT_SECRET_SIZE);
		err = 0;
		for (u8 number = 0; !err && number < link->nr_lanes; number++)
			err = weft_lane_dial(link, &call, number);
		if (!err)
			return 0;

		pause = weft_dial_over(link) ? 0 : weft_dial_judge(link, &call, err);
		mutex_lock(&weft_links_lock);
		link->dialling = !link->answering;
		mutex_unlock(&weft_links_lock);
		weft_lanes_close(link);
		weft_lanes_free(link);
		wait_event_idle_timeout(link->event_wait, weft_dial_over(link), pause);
	} while (!weft_dial_over(link));
	return err;
}

static bool weft_lane_offered(const struct weft_link *link)
{
	return READ_ONCE(link->offer.id);
}

static bool weft_lane_connected(const struct weft_link *link)
{
	return READ_ONCE(link->attempt.reached) == RDMA_CM_EVENT_ESTABLISHED;
}

static bool weft_dialler_spoke(const struct weft_link *link)
{
	return READ_ONCE(link->fired);
}

/* Half the timeout, so that this ends before the tick fails the connects that wait here. */
static int weft_answer_wait(struct weft_link *link, bool (*done)(const struct weft_link *link))
{
	long left = wait_event_idle_timeout(link->event_wait, done(link) || weft_attempt_over(link),
					    msecs_to_jiffies(link->timeout_ms / 2));

	return left && !weft_attempt_over(link) ? 0 : -ECONNABORTED;
}

static int weft_lane_answer(struct weft_link *link, u8 number)
{
	struct weft_lane *lane = &link->lanes[number];
	struct rdma_conn_param param;
	struct weft_greeting reply;
	struct weft_offer offer;
	int err;

	err = weft_answer_wait(link, weft_lane_offered);
	if (err)
		return err;
	mutex_lock(&weft_links_lock);
	offer = link->offer;
	link->offer.id = NULL;
	mutex_unlock(&weft_links_lock);

	lane->id = offer.id;
	link->nr_lanes = offer.greeting.lanes;
	weft_link_learn_timeout(link, &offer.greeting);
	weft_attempt_reset(link, false);
	err = weft_lane_open(link, lane);
	if (err)
		return err;

	weft_greeting_init(&reply, link->timeout_ms);
	reply.lane = number;
	reply.lanes = offer.greeting.lanes;
	reply.mtu = offer.greeting.mtu;
	lane->read_depth = min(offer.read_depth, link->device->read_depth);
	param = weft_conn_param(&reply, lane->read_depth);
	rdma_lock_handler(lane->id);
	err = rdma_accept(lane->id, &param);
	rdma_unlock_handler(lane->id);
	return err ?: weft_answer_wait(link, weft_lane_connected);
}

static int weft_link_answer_lanes(struct weft_link *link)
{
	u8 number = 0;
	int err;

	weft_link_lock(link);
	link->worth_redial = true;
	link->stage = WEFT_STAGE_HANDSHAKE;
	weft_link_unlock(link);

	weft_attempt_reset(link, true);
	do {
		err = weft_lane_answer(link, number);
	} while (!err && ++number < link->nr_lanes);
	/* On iWARP the dialler must be the first to send. */
	return err ?: weft_answer_wait(link, weft_dialler_spoke);
}

void weft_link_setup(struct work_struct *work)
{
	struct weft_link *link = container_of(work, struct weft_link, setup_work);
	int err = -ECONNABORTED;

	if (!weft_dial_over(link))
		err = weft_link_dial(link);
	if (err && !weft_link_failed(link))
		err = weft_link_answer_lanes(link);

	spin_lock_irq(&link->event_lock);
	WRITE_ONCE(link->established, !err && !link->attempt.failed);
	spin_unlock_irq(&link->event_lock);
	if (link->established)
		weft_link_start(link);
	else
		weft_link_fail(link, WEFT_R_UNREACHABLE, WEFT_STAGE_HANDSHAKE);
}
