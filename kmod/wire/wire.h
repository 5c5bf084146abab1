/* SPDX-License-Identifier: GPL-2.0 */
/* The wire format. docs/internals/protocol.md draws the exchanges. */
#ifndef WEFT_WIRE_H
#define WEFT_WIRE_H

#include <linux/align.h>
#include <linux/build_bug.h>
#include <linux/in6.h>
#include <linux/sizes.h>
#include <linux/types.h>

#include "base/status.h"

#define WEFT_WIRE_VERSION	2
#define WEFT_CM_DATA_MAGIC	0x74666577
#define WEFT_TOKEN_MAGIC	0x6b746677
#define WEFT_TOKEN_VERSION	1
#define WEFT_BLOB_MAGIC		0x62746677
#define WEFT_BLOB_VERSION	1
#define WEFT_BLOB_ADDRESSES	12
#define WEFT_SECRET_SIZE	16
#define WEFT_TRANSCRIPT_MAGIC	0x63746677
#define WEFT_NONCE_SIZE		16
#define WEFT_MAC_SIZE		32

#define WEFT_MAX_CONNS		16
#define WEFT_MAX_QPS		9
#define WEFT_MAX_ADVERTISED	32
#define WEFT_MIN_TIMEOUT_MS	1000U
#define WEFT_PACKET_SIZE	8192
#define WEFT_FRAME_ALIGN	8
#define WEFT_LINK_CREDITS	64
#define WEFT_MAX_EAGER		8000
#define WEFT_MAX_FIRST_BURST	64000
#define WEFT_MESSAGE_CREDITS	SZ_256K
#define WEFT_MESSAGE_COST	64	/* credits that a message takes besides its data */
#define WEFT_IMMEDIATE_CREDITS	1024
#define WEFT_RTS_CREDITS	1024
#define WEFT_MAX_UNMATCHED_RTS	131072	/* more than a context can have in flight */
#define WEFT_STREAM_CREDITS	SZ_256K
#define WEFT_MAX_LEASE		(512ULL << 30)
#define WEFT_MAX_ALIGNMENT	SZ_1G
#define WEFT_MAX_CHUNK		SZ_256K
#define WEFT_MAX_CTS_LEN	SZ_1M
#define WEFT_MAX_CTS		32
#define WEFT_MAX_ATOMICS	4096
#define WEFT_MAX_MRS		65536
#define WEFT_RKEYS_PER_FRAME	32

enum weft_refusal {
	WEFT_REFUSE_MALFORMED = 1,
	WEFT_REFUSE_VERSION,
	WEFT_REFUSE_MTU,
	WEFT_REFUSE_CROSSED,
	WEFT_REFUSE_BUSY,
	WEFT_REFUSE_UNKNOWN,
	WEFT_REFUSE_UNPRIVILEGED,
	WEFT_REFUSE_CONFIRMED,		/* the positive reply to a call-back */
};

/* In weft_cm_data.resume: the request only asks whether we are initiating the link. */
#define WEFT_CALL_BACK		2

/* Optional features. A link uses those that both of its ends have. */
#define WEFT_WIRE_FIRST_BURSTS	0x1U
#define WEFT_WIRE_FEATURES	WEFT_WIRE_FIRST_BURSTS

struct weft_cm_data {
	__le32 magic;
	__le16 version;
	u8 qp;
	u8 qps;
	__le64 incarnation;
	u8 secret[WEFT_SECRET_SIZE];
	__le32 timeout_ms;
	__le16 mtu;
	u8 refusal;
	u8 resume;
	__le32 conn;
	__le32 features;
};

#define WEFT_PACKET_ACK_REQ	0x1
#define WEFT_PACKET_LAST	0x2
#define WEFT_PACKET_URGENT	0x4

struct weft_packet_header {
	__le64 seq;
	__le64 ack;
	__le16 credits;
	__le16 version;
	__le16 rx_count;
	__le16 flags;
};

enum weft_frame_type {
	WEFT_FRAME_CONNECT = 1,
	WEFT_FRAME_ACCEPT,
	WEFT_FRAME_REFUSE,
	WEFT_FRAME_CLOSE,
	WEFT_FRAME_CREDIT,
	WEFT_FRAME_MESSAGE,
	WEFT_FRAME_IMMEDIATE,
	WEFT_FRAME_RTS,
	WEFT_FRAME_CTS,
	WEFT_FRAME_FIN,
	WEFT_FRAME_STOP,
	WEFT_FRAME_ABORT,
	WEFT_FRAME_ABORTED,
	WEFT_FRAME_IMPORT,
	WEFT_FRAME_RKEYS,
	WEFT_FRAME_REVOKE,
	WEFT_FRAME_RELEASE,
	WEFT_FRAME_ATOMIC,
	WEFT_FRAME_RPC_REPLY,
	WEFT_FRAME_DROPPED,
	WEFT_FRAME_JOIN,
	WEFT_FRAME_TRUNCATE,
	WEFT_FRAME_LOOKUP,
	WEFT_FRAME_ALLOC,
	WEFT_FRAME_DENY,
	WEFT_FRAME_RENEW,
	WEFT_FRAME_RETURN,
	WEFT_FRAME_STREAM,
	WEFT_FRAME_STREAM_CREDIT,
	WEFT_FRAME_SHUTDOWN,
	WEFT_FRAME_PROGRESS_QUERY,
	WEFT_FRAME_PROGRESS,
	WEFT_FRAME_LEAVE,
	WEFT_FRAME_ADDRESSES,
	WEFT_FRAME_AUTH_INIT,
	WEFT_FRAME_CHALLENGE,
	WEFT_FRAME_PROOF,
	WEFT_FRAME_ADMIT,
	WEFT_FRAME_FIRST_BURST,
	WEFT_FRAME_DEFER,
	WEFT_FRAME_FETCH,
	WEFT_FRAME_DATA,
	WEFT_NR_FRAME_TYPES,
};

struct weft_frame {
	u8 type;
	u8 reserved;
	__le16 len;
	__le32 endpoint;
	u8 body[];
};

/* The body of the frames that have no structure of their own, except STREAM and empty frames. */
struct weft_wire_pair {
	__le32 first;
	__le32 second;
};

struct weft_wire_address {
	struct in6_addr ip;
	__le32 port;
	__le32 reserved;
};

#define WEFT_CONNECT_ANYONE	0x1U

struct weft_wire_connect {
	__le32 source;
	__le32 uid;
	__le32 flags;
	__le32 reserved;
	char service[WEFT_NAME_SIZE];
};

enum weft_retry {
	WEFT_RETRY_PAIRED = 1,
	WEFT_RETRY_MOVED,
};

struct weft_wire_refuse {
	__le32 reason;
	__le32 retry;
	__le64 owner;
};

struct weft_wire_auth_init {
	struct weft_wire_connect connect;
	u8 nonce[WEFT_NONCE_SIZE];
};

struct weft_wire_challenge {
	__le64 cookie[2];
};

struct weft_wire_proof {
	struct weft_wire_auth_init auth_init;
	struct in6_addr address;
	u8 mac[WEFT_MAC_SIZE];
};

struct weft_wire_admit {
	__le32 source;
	__le32 uid;
	u8 mac[WEFT_MAC_SIZE];
};

/* What the MAC of a PROOF or an ADMIT is computed over. It is never sent. */
struct weft_wire_transcript {
	__le32 magic;
	u8 type;
	u8 key_len;
	u8 caller_initiated;
	u8 reserved;
	__le64 number;
	__le64 caller_incarnation;
	__le64 listener_incarnation;
	u8 secret[WEFT_SECRET_SIZE];
	struct in6_addr source;
	struct in6_addr address;
	struct weft_wire_challenge challenge;
	struct weft_wire_auth_init auth_init;
};

struct weft_wire_join {
	__le32 source;
	__le32 uid;
	u8 secret[WEFT_SECRET_SIZE];
	__le64 pair;
};

struct weft_wire_blob {
	__le32 magic;
	__le16 version;
	__le16 count;
	__le64 incarnation;
	u8 secret[WEFT_SECRET_SIZE];
	struct in6_addr addresses[WEFT_BLOB_ADDRESSES];
	u8 reserved[28];
	__le32 crc;
};

/* The body of FIN, TRUNCATE, DENY, RETURN and PROGRESS. */
struct weft_wire_note {
	__le32 id;
	__le32 reason;
	__le64 value;
};

enum weft_credit {
	WEFT_CREDIT_BYTES,
	WEFT_CREDIT_IMMEDIATES,
	WEFT_CREDIT_RTS,
	WEFT_NR_CREDITS,
};

struct weft_wire_credit {
	__le32 counts[WEFT_NR_CREDITS];
	__le32 reserved;
};

struct weft_wire_message {
	__le64 tag;
	u8 data[];
};

struct weft_wire_immediate {
	__le64 value;
	__le64 len;
};

/* The body of RTS and DEFER. */
struct weft_wire_rts {
	__le32 id;
	__le32 priority;
	__le64 tag;
	__le64 len;
};

struct weft_wire_data {
	__le32 id;
	__le32 paid;
	u8 data[];
};

struct weft_wire_first_burst {
	__le32 id;
	__le32 offset;
	u8 data[];
};

struct weft_wire_cts {
	__le32 id;
	__le32 rkey;
	__le64 iova;
	__le32 len;
	__le32 conn;
	__le64 offset;
};

struct weft_wire_token {
	__le32 magic;
	__le16 version;
	__le16 reserved0;
	__le64 incarnation;
	__le64 context;
	__le32 grant;
	__le32 reserved1;
	u8 secret[WEFT_SECRET_SIZE];
	u8 reserved2[12];
	__le32 crc;
};

/* The bodies of IMPORT, LOOKUP and ALLOC all start with the id. */
struct weft_wire_import {
	__le32 id;
	__le32 reserved;
	struct weft_wire_token token;
};

struct weft_wire_lookup {
	__le32 id;
	__le32 reserved;
	char name[WEFT_NAME_SIZE];
};

struct weft_wire_alloc {
	__le32 id;
	__le32 ms;
	__le64 len;
	__le64 alignment;
};

struct weft_wire_rkey {
	__le64 iova;
	__le32 rkey;
	__le32 reserved;
};

struct weft_wire_rkeys {
	__le32 id;
	__le32 rights;
	__le64 len;
	__le32 head;
	__le32 mr_size;
	__le32 conn;
	__le32 reserved;
	struct weft_wire_rkey rkeys[];
};

enum weft_wire_operation {
	WEFT_WIRE_FETCH_ADD = 1,
	WEFT_WIRE_SWAP,
	WEFT_WIRE_CAS,
};

struct weft_wire_atomic {
	__le32 id;
	u8 operation;
	u8 width;
	__le16 reserved;
	__le64 offset;
	__le64 value;
	__le64 compare;
};

struct weft_wire_rpc_reply {
	__le32 reason;
	__le32 reserved;
	__le64 value;
};

struct weft_wire_leave {
	__le64 finished;
	__le32 reason;
	__le32 reserved;
	__le64 detail[3];
};

static_assert(sizeof(struct weft_cm_data) == 48);
static_assert(sizeof(struct weft_packet_header) == 24);
static_assert(sizeof(struct weft_wire_transcript) == 192);
static_assert(sizeof(struct weft_wire_token) == WEFT_TOKEN_SIZE);
static_assert(sizeof(struct weft_wire_blob) == WEFT_BLOB_SIZE);
static_assert(sizeof(struct weft_packet_header) + sizeof(struct weft_frame) +
	      sizeof(struct weft_wire_message) + WEFT_MAX_EAGER <= WEFT_PACKET_SIZE);
static_assert(sizeof(struct weft_packet_header) + 2 * sizeof(struct weft_frame) +
	      sizeof(struct weft_wire_rts) + sizeof(struct weft_wire_first_burst) +
	      WEFT_MAX_EAGER <= WEFT_PACKET_SIZE);

static inline size_t weft_frame_size(size_t body)
{
	return sizeof(struct weft_frame) + ALIGN(body, WEFT_FRAME_ALIGN);
}

bool weft_name_valid(const char *name);
__le32 weft_checksum(const void *data, size_t size);
int weft_token_check(const struct weft_wire_token *token, struct weft_status *status);
int weft_blob_check(const struct weft_wire_blob *blob, struct weft_status *status);
enum weft_refusal weft_cm_data_parse(struct weft_cm_data *cm_data, const void *data, size_t len);
bool weft_packet_valid(const struct weft_packet_header *header, size_t len);
bool weft_frame_valid(const struct weft_frame *frame, size_t room);

#endif
