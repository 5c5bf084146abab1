// SPDX-License-Identifier: GPL-2.0
/* Imports: asking for a grant or a lease, collecting its rkeys, and releasing it. */
#include "ep/tx_sched.h"
#include "rma.h"

static void weft_import_drop_rkeys(struct weft_import *import, u8 slot)
{
	kvfree(import->tables[slot]);
	import->tables[slot] = NULL;
	import->have_rkeys &= ~BIT(slot);
}

void weft_imports_lose_conn(struct weft_endpoint *ep, const struct weft_conn *conn)
{
	struct weft_import *import;
	unsigned long id;

	xa_for_each(&ep->imports, id, import)
		weft_import_drop_rkeys(import, conn->slot);
}

/* Release an ended import once no chunk uses its rkeys. This may free the import. */
void weft_import_advance(struct weft_import *import)
{
	struct weft_endpoint *ep = import->ep;

	if (!import->ended.reason || !import->id || import->chunks)
		return;
	if (!ep->ended.reason)
		weft_send_pair(ep, WEFT_FRAME_RELEASE, import->id, 0);
	for (u8 slot = 0; slot < WEFT_MAX_CONNS; slot++)
		weft_import_drop_rkeys(import, slot);
	xa_erase(&ep->imports, import->id);
	import->id = 0;
	weft_object_put(&import->object);
}

void weft_import_end(struct weft_import *import, struct weft_status status)
{
	struct weft_op *op, *next;

	if (import->ended.reason)
		return;
	import->ended = status;
	if (import->op)
		weft_op_abort(import->op, status);
	list_for_each_entry_safe(op, next, &import->ops, import_node)
		weft_op_abort(op, status);
	weft_import_advance(import);
}

static void weft_import_free(struct weft_object *object)
{
	struct weft_import *import = container_of(object, struct weft_import, object);

	weft_object_put(&import->ep->object);
	kvfree(import);
}

static const struct weft_object_type weft_import_type = { .free = weft_import_free };

/* The first reference belongs to the endpoint. */
static struct weft_import *weft_import_create(struct weft_endpoint *ep)
{
	struct weft_import *import = weft_context_zalloc(ep->object.ctx, sizeof(*import));

	if (!import)
		return NULL;
	if (weft_context_xa_alloc(ep->object.ctx, &ep->imports, &import->id, import,
				  &ep->next_import)) {
		kvfree(import);
		return NULL;
	}
	weft_object_init(&import->object, &weft_import_type, ep->object.ctx);
	import->ep = to_endpoint(weft_object_get(&ep->object));
	INIT_LIST_HEAD(&import->ops);
	return import;
}

/* req.copy holds the frame's body, complete except for the import's id. */
static enum weft_xmit weft_import_xmit(struct weft_tx_item *item)
{
	struct weft_op *op = item_to_op(item);
	u8 opcode = op->req.sqe.opcode;
	__le32 *body;

	if (!weft_frame_room(op->ep->link))
		return WEFT_XMIT_BUSY;
	weft_sched_remove(item);
	op->import = weft_import_create(op->ep);
	if (!op->import) {
		weft_op_abort(op, weft_local_status(WEFT_R_NO_MEMORY));
		return WEFT_XMIT_OK;
	}
	op->import->op = op;
	op->import->lease = opcode == WEFT_OP_ALLOC;

	body = weft_op_frame(op, opcode == WEFT_OP_IMPORT ? WEFT_FRAME_IMPORT :
				 opcode == WEFT_OP_LOOKUP ? WEFT_FRAME_LOOKUP : WEFT_FRAME_ALLOC,
			     op->length);
	memcpy(body, op->req.copy, op->length);
	*body = cpu_to_le32(op->import->id);
	/* No watchdog for a lease: the owner must zero the memory, which can take any time. */
	if (!op->import->lease)
		weft_watchdog_arm(op->ep->link, &op->watchdog);
	return WEFT_XMIT_OK;
}

static void weft_import_start(struct weft_op *op)
{
	weft_op_queue(op, WEFT_Q_CONTROL, weft_import_xmit);
}

/* No answer is needed: the RELEASE undoes whatever the owner does meanwhile. */
static void weft_import_abort(struct weft_op *op)
{
	if (!op->import)
		return;
	op->import->op = NULL;
	weft_import_end(op->import, op->req.status);
}

static const struct weft_op_type weft_importing_type = {
	.start	= weft_import_start,
	.abort	= weft_import_abort,
};

/* Allocate the zeroed body of the request's frame. Returns NULL on failure. */
static void *weft_import_prepare(struct weft_request *req, size_t len)
{
	weft_op_init(req, &weft_importing_type, to_endpoint(req->target))->length = len;
	req->copy = kzalloc(len, GFP_KERNEL_ACCOUNT);
	if (!req->copy)
		weft_fail(&req->status, WEFT_R_NO_MEMORY);
	return req->copy;
}

int weft_import_issue(struct weft_request *req)
{
	struct weft_wire_import *import = weft_import_prepare(req, sizeof(*import));

	if (!import)
		return req->status.error;
	return weft_op_read_argument(req, &import->token, sizeof(import->token)) ?:
	       weft_token_check(&import->token, &req->status) ?: weft_op_submit(to_op(req));
}

int weft_lookup_issue(struct weft_request *req)
{
	struct weft_wire_lookup *lookup = weft_import_prepare(req, sizeof(*lookup));
	u64 len = req->sqe.len;

	if (!lookup || (len < WEFT_NAME_SIZE && weft_op_read_argument(req, lookup->name, len)))
		return req->status.error;
	if (!weft_name_valid(lookup->name) || strlen(lookup->name) != len)
		return weft_fail(&req->status, WEFT_R_NAME);
	return weft_op_submit(to_op(req));
}

int weft_alloc_issue(struct weft_request *req)
{
	struct weft_wire_alloc *alloc = weft_import_prepare(req, sizeof(*alloc));
	u64 alignment = req->sqe.offset ?: 1;

	if (!alloc || weft_region_check_args(req->sqe.len, 0, &req->status))
		return req->status.error;
	if (alignment > WEFT_MAX_ALIGNMENT || !is_power_of_2(alignment))
		return weft_fail(&req->status, WEFT_R_ALIGNMENT, alignment, WEFT_MAX_ALIGNMENT);
	if (req->sqe.value > U32_MAX)
		return weft_fail(&req->status, WEFT_R_VALUE, req->sqe.value, 0, U32_MAX);

	alloc->ms = cpu_to_le32(req->sqe.value);
	alloc->len = cpu_to_le64(req->sqe.len);
	alloc->alignment = cpu_to_le64(alignment);
	return weft_op_submit(to_op(req));
}

static void weft_import_finish(struct weft_import *import)
{
	struct weft_op *op = import->op;
	struct weft_status status;

	if (weft_remote_create(import, 0, import->len, import->rights, &op->req, &status)) {
		weft_import_end(import, status);
		return;
	}
	import->op = NULL;
	weft_op_finish(op);
}

static void weft_import_wake(struct weft_import *import)
{
	struct weft_op *op;

	list_for_each_entry(op, &import->ops, import_node)
		weft_sched_wake_item(&op->item);
}

/* The first RKEYS frame sets the length, rights and head. Returns whether this frame agrees. */
static bool weft_rkeys_match(struct weft_import *import, const struct weft_wire_rkeys *rkeys)
{
	u32 rights = le32_to_cpu(rkeys->rights) & WEFT_RIGHTS;
	u32 mr_size = le32_to_cpu(rkeys->mr_size);

	if (!import->len) {
		import->len = le64_to_cpu(rkeys->len);
		import->rights = rights;
		import->head = le32_to_cpu(rkeys->head);
	}
	return import->len && import->len == le64_to_cpu(rkeys->len) && import->rights == rights &&
	       import->head == le32_to_cpu(rkeys->head) && is_power_of_2(mr_size) &&
	       mr_size >= SZ_4K && import->head < mr_size &&
	       weft_range_fits(import->head, import->len, (u64)mr_size * WEFT_MAX_MRS);
}

static struct weft_rkey_table *weft_rkey_table_alloc(const struct weft_import *import, u32 mr_size)
{
	u32 count = DIV_ROUND_UP_ULL(import->head + import->len, mr_size);
	struct weft_rkey_table *table;

	table = weft_context_zalloc(import->object.ctx, struct_size(table, rkeys, count));
	if (table) {
		table->mr_size = mr_size;
		table->count = count;
	}
	return table;
}

static int weft_import_take_rkeys(struct weft_import *import, u8 slot,
				  const struct weft_wire_rkeys *rkeys, u32 count)
{
	struct weft_rkey_table *table = import->tables[slot];

	table = table ?: weft_rkey_table_alloc(import, le32_to_cpu(rkeys->mr_size));
	if (!table) {
		weft_import_end(import, weft_local_status(WEFT_R_NO_MEMORY));
		return 0;
	}
	import->tables[slot] = table;
	if (count > table->count - table->known)
		return -EPROTO;
	for (u32 i = 0; i < count; i++)
		table->rkeys[table->known++] = (struct weft_rkey){
			.iova = le64_to_cpu(rkeys->rkeys[i].iova),
			.rkey = le32_to_cpu(rkeys->rkeys[i].rkey),
		};
	if (table->known < table->count)
		return 0;

	import->have_rkeys |= BIT(slot);
	if (import->op)
		weft_import_finish(import);
	else
		weft_import_wake(import);
	return 0;
}

int weft_on_rkeys(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_rkeys *rkeys = body;
	struct weft_import *import = xa_load(&ep->imports, le32_to_cpu(rkeys->id));
	const struct weft_conn *conn = weft_conn_find(ep->link, le32_to_cpu(rkeys->conn));
	u32 count = (len - sizeof(*rkeys)) / sizeof(rkeys->rkeys[0]);

	if (!import || import->ended.reason)
		return 0;
	if (!weft_rkeys_match(import, rkeys))
		return -EPROTO;
	if (!conn || weft_conn_is_down(conn))
		return 0;
	if (import->op)
		weft_watchdog_arm(ep->link, &import->op->watchdog);
	return weft_import_take_rkeys(import, conn->slot, rkeys, count);
}

static struct weft_status weft_revoke_status(const struct weft_endpoint *ep, u32 reason)
{
	switch (reason) {
	case WEFT_R_NO_CPU:
		return weft_local_status(reason);
	case WEFT_R_TOKEN_DAMAGED:
	case WEFT_R_TOKEN_OWNER:
	case WEFT_R_PEER_RESOURCES:
	case WEFT_R_EXPIRED:
	case WEFT_R_GRANT_ENDPOINT:
	case WEFT_R_NO_NAME:
	case WEFT_R_HANDED_BACK:
		return weft_peer_status(ep, reason);
	default:
		return weft_peer_status(ep, WEFT_R_REVOKED);
	}
}

int weft_on_revoke(struct weft_endpoint *ep, const void *body, u32 len)
{
	struct weft_import *import = xa_load(&ep->imports, weft_pair_first(body));

	if (import)
		weft_import_end(import, weft_revoke_status(ep, weft_pair_second(body)));
	return 0;
}

int weft_on_deny(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_note *deny = body;
	struct weft_import *import = xa_load(&ep->imports, le32_to_cpu(deny->id));
	struct weft_status status = weft_peer_status(ep, WEFT_R_NO_LEASES);
	u32 reason = le32_to_cpu(deny->reason);

	if (!import)
		return 0;
	if (!import->lease || import->len)
		return -EPROTO;
	if (reason == WEFT_R_QUOTA || reason == WEFT_R_LEASE_TIME)
		weft_address_status(&ep->link->address, &status, reason, le64_to_cpu(deny->value));
	weft_import_end(import, status);
	return 0;
}
