/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The layouts of docs/internals/protocol.md. They are copied from that page and never
 * from the module, so that the two can disagree.
 */
#ifndef WIRE_FORMAT_H
#define WIRE_FORMAT_H

#include <stddef.h>

#include "lib/util.h"

#define CHECK(condition, ...)              \
	do {                               \
		if (!(condition))          \
			FAIL(__VA_ARGS__); \
	} while (0)

#define WIRE_PORT 293
#define PRIVILEGED_PORTS 1024
#define WIRE_MAGIC 0x74666577
#define WIRE_VERSION 2
#define FEATURE_FIRST_BURSTS 1
#define CONNECT_ANYONE 1
#define CALL_BACK 2
#define TOKEN_MAGIC 0x6b746677
#define TOKEN_VERSION 1
#define BLOB_MAGIC 0x62746677
#define BLOB_VERSION 1
#define BLOB_ADDRESSES 12
#define TRANSCRIPT_MAGIC 0x63746677
#define MAC_SIZE 32

#define MAX_QPS 9
#define MIN_TIMEOUT_MS 1000
#define PACKET_SIZE 8192
#define LINK_CREDITS 64
#define MAX_FIRST_BURST 64000
#define MESSAGE_CREDITS 262144
#define MESSAGE_COST 64
#define IMMEDIATE_CREDITS 1024
#define RTS_CREDITS 1024
#define STREAM_CREDITS 262144
#define NORMAL_PRIORITY 2
#define MAX_EAGER 8000
#define MAX_CTS_LEN 1048576
#define RKEYS_PER_FRAME 32
#define MAX_ADDRESSES 32
#define MIN_MR_SIZE 4096
#define MAX_LEASE (512ULL * GIB)
#define MAX_ALIGNMENT GIB

enum refusal {
	REFUSAL_NONE,
	REFUSAL_MALFORMED,
	REFUSAL_VERSION,
	REFUSAL_MTU,
	REFUSAL_CROSSED,
	REFUSAL_BUSY,
	REFUSAL_UNKNOWN,
	REFUSAL_UNPRIVILEGED,
	REFUSAL_CONFIRMED,
	/* Never on the wire: a reset, which the active side answers by starting over */
	REFUSAL_LOST = 256,
};

struct cm_data {
	uint32_t magic;
	uint16_t version;
	uint8_t qp;
	uint8_t qps;
	uint64_t incarnation;
	uint8_t secret[16];
	uint32_t timeout_ms;
	uint16_t mtu;
	uint8_t refusal;
	uint8_t resume;
	uint32_t conn;
	uint32_t features;
};

enum packet_flag {
	PACKET_ACK_REQ = 1,
	PACKET_LAST = 2,
	PACKET_URGENT = 4,
};

struct packet_header {
	uint64_t seq;
	uint64_t ack;
	uint16_t credits;
	uint16_t version;
	uint16_t rx_count;
	uint16_t flags;
};

struct packet {
	struct packet_header header;
	uint8_t frames[PACKET_SIZE - sizeof(struct packet_header)];
};

struct token {
	uint32_t magic;
	uint16_t version;
	uint16_t reserved0;
	uint64_t incarnation;
	uint64_t context;
	uint32_t grant;
	uint32_t reserved1;
	uint8_t secret[16];
	uint8_t reserved2[12];
	uint32_t crc;
};

struct blob {
	uint32_t magic;
	uint16_t version;
	uint16_t count;
	uint64_t incarnation;
	uint8_t secret[16];
	uint8_t address[BLOB_ADDRESSES][16];
	uint8_t reserved[28];
	uint32_t crc;
};

struct rkey {
	uint64_t iova;
	uint32_t rkey;
	uint32_t reserved;
};

struct cts {
	uint32_t id, rkey;
	uint64_t iova;
	uint32_t length, conn;
	uint64_t offset;
};

struct port_address {
	uint8_t address[16];
	uint32_t port, reserved;
};

struct auth_init {
	uint32_t source, uid, flags, reserved;
	char service[64];
	uint8_t nonce[16];
};

struct proof {
	struct auth_init auth_init;
	uint8_t address[16];
	uint8_t mac[MAC_SIZE];
};

/* What the mac of a PROOF or an ADMIT covers */
struct transcript {
	uint32_t magic;
	uint8_t type, key_length, initiated, reserved;
	uint64_t number, caller, listener;
	uint8_t secret[16], source[16], address[16], cookie[16];
	struct auth_init auth_init;
};

/* An agreement header is two of these. */
struct candidate {
	uint64_t count;
	uint32_t root, votes;
	uint16_t rank;
	uint8_t kind, type, reduction;
	uint8_t reserved[11];
};

enum frame_type {
	FRAME_CONNECT = 1,
	FRAME_ACCEPT,
	FRAME_REFUSE,
	FRAME_CLOSE,
	FRAME_CREDIT,
	FRAME_MESSAGE,
	FRAME_IMMEDIATE,
	FRAME_RTS,
	FRAME_CTS,
	FRAME_FIN,
	FRAME_STOP,
	FRAME_ABORT,
	FRAME_ABORTED,
	FRAME_IMPORT,
	FRAME_RKEYS,
	FRAME_REVOKE,
	FRAME_RELEASE,
	FRAME_ATOMIC,
	FRAME_RPC_REPLY,
	FRAME_DROPPED,
	FRAME_JOIN,
	FRAME_TRUNCATE,
	FRAME_LOOKUP,
	FRAME_ALLOC,
	FRAME_DENY,
	FRAME_RENEW,
	FRAME_RETURN,
	FRAME_STREAM,
	FRAME_STREAM_CREDIT,
	FRAME_SHUTDOWN,
	FRAME_PROGRESS_QUERY,
	FRAME_PROGRESS,
	FRAME_LEAVE,
	FRAME_ADDRESSES,
	FRAME_AUTH_INIT,
	FRAME_CHALLENGE,
	FRAME_PROOF,
	FRAME_ADMIT,
	FRAME_FIRST_BURST,
	FRAME_DEFER,
	FRAME_FETCH,
	FRAME_DATA,
	FRAME_TYPES,
};

enum retry {
	RETRY_PAIRED = 1,
	RETRY_MOVED,
};

enum atomic_operation {
	ATOMIC_FETCH_ADD = 1,
	ATOMIC_SWAP,
	ATOMIC_CAS,
};

struct frame {
	uint8_t type;
	uint8_t reserved;
	uint16_t length;
	uint32_t endpoint;
	union {
		uint8_t body[8 + MAX_EAGER];
		struct {
			uint32_t source, uid, flags, reserved;
			char service[64];
		} connect;
		struct {
			uint32_t source, uid;
		} accept;
		struct {
			uint32_t reason, retry;
			uint64_t owner;
		} refuse;
		struct {
			uint32_t reason, reserved;
		} close;
		struct {
			uint32_t messages, immediates, rts, reserved;
		} credit;
		struct {
			uint64_t tag;
			uint8_t data[MAX_EAGER];
		} message;
		struct {
			uint64_t value, length;
		} immediate;
		struct {
			uint32_t id, priority;
			uint64_t tag, length;
		} rts;
		struct {
			uint32_t id, offset;
			uint8_t data[MAX_EAGER];
		} first_burst;
		struct {
			uint32_t id, paid;
			uint8_t bytes[MAX_EAGER];
		} data;
		struct cts cts;
		struct {
			uint32_t id, speed;
			uint64_t offset;
		} fin;
		struct {
			uint32_t id, reserved;
		} stop, abort, release, fetch;
		struct {
			uint32_t id, matched;
		} aborted;
		struct {
			uint32_t id, reserved;
			struct token token;
		} import;
		struct {
			uint32_t id, rights;
			uint64_t length;
			uint32_t head, mr_size, conn, reserved;
			struct rkey rkey[RKEYS_PER_FRAME];
		} rkeys;
		struct {
			uint32_t id, reason;
		} revoke;
		struct {
			uint32_t id;
			uint8_t operation, width;
			uint16_t reserved;
			uint64_t offset, value, compare;
		} atomic;
		struct {
			uint32_t reason, reserved;
			uint64_t value;
		} rpc_reply;
		struct {
			uint32_t conn, ask;
		} dropped;
		struct {
			uint32_t source, uid;
			uint8_t secret[16];
			uint64_t pair;
		} join;
		struct {
			uint32_t id, reserved;
			uint64_t length;
		} truncate;
		struct {
			uint32_t id, reserved;
			char name[64];
		} lookup;
		struct {
			uint32_t id, ms;
			uint64_t length, alignment;
		} alloc;
		struct {
			uint32_t id, reason;
			uint64_t detail;
		} deny;
		struct {
			uint32_t id, ms;
		} renew;
		struct {
			uint32_t id, reserved;
			uint64_t tag;
		} hand_back; /* RETURN */
		struct {
			uint32_t bytes, reserved;
		} stream_credit;
		struct {
			uint64_t reserved, submitted;
		} progress;
		struct {
			uint64_t finished;
			uint32_t reason, reserved;
			uint64_t detail[3];
		} leave;
		struct port_address addresses[MAX_ADDRESSES];
		struct auth_init auth_init;
		struct {
			uint8_t cookie[16];
		} challenge;
		struct proof proof;
		struct {
			uint32_t source, uid;
			uint8_t mac[MAC_SIZE];
		} admit;
	};
};

#define FRAME_HEADER offsetof(struct frame, body)

/* A frame with the shortest body of its kind: FRAME(STOP, 7, .stop.id = 1) */
#define FRAME(kind, to, ...)                                    \
	(&(struct frame){ .type = FRAME_##kind,                 \
			  .length = frame_length(FRAME_##kind), \
			  .endpoint = (to),                     \
			  __VA_ARGS__ })

const char *frame_name(unsigned int type);
bool frame_is_call(enum frame_type type);
uint16_t frame_length(enum frame_type type);
size_t frame_size(const struct frame *frame);
size_t frame_extra(const struct frame *frame);
void frame_store(uint8_t *place, const struct frame *frame);
void frame_parse(struct frame *frame, const uint8_t *bytes, size_t size);

bool all_zero(const void *bytes, size_t size);
bool is_power_of_two(uint64_t number);
void draw_random(void *bytes, size_t size);
uint32_t crc32_of(const void *bytes, size_t size);
void token_seal(struct token *token);

#endif /* WIRE_FORMAT_H */
