// SPDX-License-Identifier: GPL-2.0
/*
 * Checking the format of what comes, or claims to come, from other nodes: CM private data,
 * packets, frames, tokens and blobs. This code keeps no state, and also compiles on the host.
 */
#include <linux/crc32.h>
#include <linux/ctype.h>
#include <linux/log2.h>
#include <linux/nospec.h>
#include <linux/string.h>

#include "wire.h"

/* Names reach logs and terminals, so only plain characters are allowed. */
bool weft_name_valid(const char *name)
{
	size_t len = strnlen(name, WEFT_NAME_SIZE);

	for (size_t i = 0; i < len; i++) {
		if (!isascii(name[i]) || !(isalnum(name[i]) || strchr("._-", name[i])))
			return false;
	}
	return len && len < WEFT_NAME_SIZE;
}

/* The checksum in the last word of a token or a blob. It tells damage from revocation. */
__le32 weft_checksum(const void *data, size_t size)
{
	return cpu_to_le32(~crc32_le(~0, data, size - sizeof(__le32)));
}

int weft_token_check(const struct weft_wire_token *token, struct weft_status *status)
{
	u16 version = le16_to_cpu(token->version);

	if (le32_to_cpu(token->magic) != WEFT_TOKEN_MAGIC ||
	    token->crc != weft_checksum(token, sizeof(*token)))
		return weft_fail(status, WEFT_R_TOKEN_DAMAGED);
	if (version != WEFT_TOKEN_VERSION)
		return weft_fail(status, WEFT_R_TOKEN_VERSION, version, WEFT_TOKEN_VERSION);
	return 0;
}

int weft_blob_check(const struct weft_wire_blob *blob, struct weft_status *status)
{
	u16 version = le16_to_cpu(blob->version);

	if (le32_to_cpu(blob->magic) != WEFT_BLOB_MAGIC ||
	    blob->crc != weft_checksum(blob, sizeof(*blob)))
		return weft_fail(status, WEFT_R_BLOB_DAMAGED);
	if (version != WEFT_BLOB_VERSION)
		return weft_fail(status, WEFT_R_BLOB_VERSION, version, WEFT_BLOB_VERSION);
	if (le16_to_cpu(blob->count) > WEFT_BLOB_ADDRESSES)
		return weft_fail(status, WEFT_R_BLOB_DAMAGED);
	return 0;
}

/* Parse a connect request's private data. Returns the reason to refuse it, or zero. */
enum weft_refusal weft_cm_data_parse(struct weft_cm_data *cm_data, const void *data, size_t len)
{
	if (len < sizeof(*cm_data))
		return WEFT_REFUSE_MALFORMED;
	memcpy(cm_data, data, sizeof(*cm_data));
	if (le32_to_cpu(cm_data->magic) != WEFT_CM_DATA_MAGIC)
		return WEFT_REFUSE_MALFORMED;
	if (le16_to_cpu(cm_data->version) != WEFT_WIRE_VERSION)
		return WEFT_REFUSE_VERSION;
	if (cm_data->qps > WEFT_MAX_QPS || cm_data->qp >= cm_data->qps ||
	    le32_to_cpu(cm_data->timeout_ms) < WEFT_MIN_TIMEOUT_MS ||
	    cm_data->resume > WEFT_CALL_BACK ||
	    (!cm_data->resume && le32_to_cpu(cm_data->conn) & 1))
		return WEFT_REFUSE_MALFORMED;
	return 0;
}

bool weft_packet_valid(const struct weft_packet_header *header, size_t len)
{
	return len >= sizeof(*header) && len <= WEFT_PACKET_SIZE && !(len % WEFT_FRAME_ALIGN) &&
	       le16_to_cpu(header->version) == WEFT_WIRE_VERSION;
}

/* The bodies of AUTH_INIT and PROOF also start with a struct weft_wire_connect. */
static bool weft_connect_valid(const void *body)
{
	const struct weft_wire_connect *connect = body;

	return connect->source && weft_name_valid(connect->service);
}

static bool weft_join_valid(const void *body)
{
	return ((const struct weft_wire_join *)body)->source;
}

static bool weft_admit_valid(const void *body)
{
	return ((const struct weft_wire_admit *)body)->source;
}

static bool weft_defer_valid(const void *body)
{
	return le64_to_cpu(((const struct weft_wire_rts *)body)->len) <= WEFT_MAX_EAGER;
}

static bool weft_lookup_valid(const void *body)
{
	return weft_name_valid(((const struct weft_wire_lookup *)body)->name);
}

static bool weft_alloc_valid(const void *body)
{
	const struct weft_wire_alloc *alloc = body;
	u64 len = le64_to_cpu(alloc->len), alignment = le64_to_cpu(alloc->alignment);

	return len && len <= WEFT_MAX_LEASE && alignment <= WEFT_MAX_ALIGNMENT &&
	       is_power_of_2(alignment);
}

#define FIXED(body)		.least = sizeof(struct body), .most = sizeof(struct body)
#define LIST(head, item, from, to) .unit = sizeof(item), \
	.least = (head) + (from) * sizeof(item), .most = (head) + (to) * sizeof(item)

static const struct weft_frame_form {
	u16 least;		/* bytes of body */
	u16 most;
	u16 unit;		/* the step between valid lengths */
	bool for_link;		/* the frame names no endpoint */
	bool (*valid)(const void *body);
} weft_frame_forms[WEFT_NR_FRAME_TYPES] = {
	[WEFT_FRAME_CONNECT]	= { FIXED(weft_wire_connect), .for_link = true,
				    .valid = weft_connect_valid },
	[WEFT_FRAME_ACCEPT]	= { FIXED(weft_wire_pair) },
	[WEFT_FRAME_REFUSE]	= { FIXED(weft_wire_refuse) },
	[WEFT_FRAME_CLOSE]	= { FIXED(weft_wire_pair) },
	[WEFT_FRAME_CREDIT]	= { FIXED(weft_wire_credit) },
	[WEFT_FRAME_MESSAGE]	= { LIST(sizeof(struct weft_wire_message), u8, 0, WEFT_MAX_EAGER) },
	[WEFT_FRAME_IMMEDIATE]	= { FIXED(weft_wire_immediate) },
	[WEFT_FRAME_RTS]	= { FIXED(weft_wire_rts) },
	[WEFT_FRAME_CTS]	= { FIXED(weft_wire_cts) },
	[WEFT_FRAME_FIN]	= { FIXED(weft_wire_note) },
	[WEFT_FRAME_STOP]	= { FIXED(weft_wire_pair) },
	[WEFT_FRAME_ABORT]	= { FIXED(weft_wire_pair) },
	[WEFT_FRAME_ABORTED]	= { FIXED(weft_wire_pair) },
	[WEFT_FRAME_IMPORT]	= { FIXED(weft_wire_import) },
	[WEFT_FRAME_RKEYS]	= { LIST(sizeof(struct weft_wire_rkeys), struct weft_wire_rkey, 1,
					 WEFT_RKEYS_PER_FRAME) },
	[WEFT_FRAME_REVOKE]	= { FIXED(weft_wire_pair) },
	[WEFT_FRAME_RELEASE]	= { FIXED(weft_wire_pair) },
	[WEFT_FRAME_ATOMIC]	= { FIXED(weft_wire_atomic) },
	[WEFT_FRAME_RPC_REPLY]	= { FIXED(weft_wire_rpc_reply) },
	[WEFT_FRAME_DROPPED]	= { FIXED(weft_wire_pair), .for_link = true },
	[WEFT_FRAME_JOIN]	= { FIXED(weft_wire_join), .for_link = true,
				    .valid = weft_join_valid },
	[WEFT_FRAME_TRUNCATE]	= { FIXED(weft_wire_note) },
	[WEFT_FRAME_LOOKUP]	= { FIXED(weft_wire_lookup), .valid = weft_lookup_valid },
	[WEFT_FRAME_ALLOC]	= { FIXED(weft_wire_alloc), .valid = weft_alloc_valid },
	[WEFT_FRAME_DENY]	= { FIXED(weft_wire_note) },
	[WEFT_FRAME_RENEW]	= { FIXED(weft_wire_pair) },
	[WEFT_FRAME_RETURN]	= { FIXED(weft_wire_note) },
	[WEFT_FRAME_STREAM]	= { LIST(0, u8, 1, WEFT_MAX_EAGER) },
	[WEFT_FRAME_STREAM_CREDIT] = { FIXED(weft_wire_pair) },
	[WEFT_FRAME_SHUTDOWN]	= {},
	[WEFT_FRAME_PROGRESS_QUERY] = {},
	[WEFT_FRAME_PROGRESS]	= { FIXED(weft_wire_note) },
	[WEFT_FRAME_LEAVE]	= { FIXED(weft_wire_leave) },
	[WEFT_FRAME_ADDRESSES]	= { LIST(0, struct weft_wire_address, 0, WEFT_MAX_ADVERTISED),
				    .for_link = true },
	[WEFT_FRAME_AUTH_INIT]	= { FIXED(weft_wire_auth_init), .for_link = true,
				    .valid = weft_connect_valid },
	[WEFT_FRAME_CHALLENGE]	= { FIXED(weft_wire_challenge) },
	[WEFT_FRAME_PROOF]	= { FIXED(weft_wire_proof), .for_link = true,
				    .valid = weft_connect_valid },
	[WEFT_FRAME_ADMIT]	= { FIXED(weft_wire_admit), .valid = weft_admit_valid },
	[WEFT_FRAME_FIRST_BURST] = { LIST(sizeof(struct weft_wire_first_burst), u8, 1,
					  WEFT_MAX_EAGER) },
	[WEFT_FRAME_DEFER]	= { FIXED(weft_wire_rts), .valid = weft_defer_valid },
	[WEFT_FRAME_FETCH]	= { FIXED(weft_wire_pair) },
	[WEFT_FRAME_DATA]	= { LIST(sizeof(struct weft_wire_data), u8, 0, WEFT_MAX_EAGER) },
};

/* @frame starts @room bytes before the end of a valid packet. */
bool weft_frame_valid(const struct weft_frame *frame, size_t room)
{
	u32 len = le16_to_cpu(frame->len);
	const struct weft_frame_form *form;

	if (!frame->type || frame->type >= WEFT_NR_FRAME_TYPES || weft_frame_size(len) > room)
		return false;
	form = &weft_frame_forms[array_index_nospec(frame->type, WEFT_NR_FRAME_TYPES)];
	if (len < form->least || len > form->most ||
	    (form->unit > 1 && (len - form->least) % form->unit))
		return false;
	return form->for_link == !frame->endpoint && (!form->valid || form->valid(frame->body));
}
