/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The interface of /dev/weft. Layouts are the same for 32-bit and 64-bit
 * callers. Unknown flags, and unused or reserved fields that are not zero, are
 * refused. Times are the caller's CLOCK_MONOTONIC, in nanoseconds.
 */
#ifndef _UAPI_LINUX_WEFT_H
#define _UAPI_LINUX_WEFT_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define WEFT_ABI_VERSION	1

#define WEFT_TOKEN_SIZE		64
#define WEFT_BLOB_SIZE		256
#define WEFT_NAME_SIZE		64	/* with the closing NUL */
#define WEFT_MAX_VECTOR		1024	/* buffers in a scatter-gather list */
#define WEFT_MAX_RANKS		4096	/* in a group */
#define WEFT_MAX_KEY_SIZE	64	/* of the key that a listener requires */

/* In place of an endpoint: whichever of the context's endpoints has a match. */
#define WEFT_ANY		0xffffffffU

/*
 * Why something failed. After each reason stand its errno and what
 * &weft_status.detail holds. "peer" fills detail[0] and detail[1] with the 16
 * bytes of the peer's address, laid out as &weft_address.ip. "owner" is
 * described at WEFT_OWNER_UID().
 */
enum weft_reason {
	WEFT_OK = 0,

	/* The request itself */
	WEFT_R_OPCODE = 1,		/* EOPNOTSUPP: opcode */
	WEFT_R_FLAGS = 2,		/* EINVAL: the unknown bits */
	WEFT_R_RESERVED = 3,		/* EINVAL: offset of the field */
	WEFT_R_ARG_SIZE = 4,		/* EINVAL: size given, size known */
	WEFT_R_VALUE = 5,		/* EINVAL: value, least, greatest */
	WEFT_R_FAULT = 6,		/* EFAULT: address, length */
	WEFT_R_HANDLE = 7,		/* EBADF: handle, kind wanted */
	WEFT_R_HANDLE_KIND = 8,		/* EBADF: handle, kind wanted, kind found */
	WEFT_R_REGION_RANGE = 9,	/* ERANGE: offset, length, region's size */
	WEFT_R_GRANT_RANGE = 10,	/* ERANGE: offset, length, grant's size */
	WEFT_R_REGION_RIGHTS = 11,	/* EACCES: rights needed, rights held */
	WEFT_R_GRANT_RIGHTS = 12,	/* EACCES: rights needed, rights held */
	WEFT_R_ATOMIC_WIDTH = 13,	/* EINVAL: width */
	WEFT_R_ATOMIC_ALIGN = 14,	/* EINVAL: offset, width, bytes past a boundary */
	WEFT_R_TOO_SMALL = 15,		/* EMSGSIZE: message's length, buffer's length */
	WEFT_R_NAME = 16,		/* EINVAL */
	WEFT_R_ADDRESS = 17,		/* EINVAL: peer */
	WEFT_R_TOO_LONG = 18,		/* EMSGSIZE: message's length, max_message */
	WEFT_R_NO_CPU = 19,		/* EOPNOTSUPP */
	WEFT_R_NOT_LEASE = 20,		/* EINVAL */
	WEFT_R_SHUT_DOWN = 21,		/* EPIPE */
	WEFT_R_DMABUF = 22,		/* EBADF: descriptor */
	WEFT_R_ALIGNMENT = 23,		/* EINVAL: alignment, the greatest */

	/* The context and its resources */
	WEFT_R_NOT_SET_UP = 32,		/* EBADFD */
	WEFT_R_ALREADY_SET_UP = 33,	/* EBADFD */
	WEFT_R_NOT_OWNER = 34,		/* EPERM */
	WEFT_R_RING_FULL = 35,		/* EBUSY: ring's size, in flight, unread */
	WEFT_R_RING_INDEX = 36,		/* EINVAL: head, tail, ring's size */
	WEFT_R_NO_MEMORY = 37,		/* ENOMEM */
	WEFT_R_MEMLOCK = 38,		/* ENOMEM: bytes wanted, limit, in use */
	WEFT_R_LIMIT = 39,		/* EMFILE: &enum weft_limit, its value */
	WEFT_R_REGION_BUSY = 40,	/* EBUSY: grants and requests that use it */
	WEFT_R_NOT_FOUND = 41,		/* ENOENT: the user_data or index asked for */
	WEFT_R_EVENTFD = 42,		/* EBADF: descriptor */
	WEFT_R_NAMESPACE = 43,		/* EPERM */
	WEFT_R_DEVICE = 44,		/* EIO: the driver's errno */
	WEFT_R_DMA = 45,		/* EOPNOTSUPP */
	WEFT_R_NAME_IN_USE = 46,	/* EEXIST */
	WEFT_R_UNKNOWN_DEVICE = 47,	/* ENODEV */
	WEFT_R_EXPORTER = 48,		/* EIO: the dma-buf exporter's errno */
	WEFT_R_CGROUP = 49,		/* EDQUOT: registrations wanted, and those to be had */
	WEFT_R_FILE_MAPPING = 50,	/* EOPNOTSUPP: address, length */

	/* Ended early on this side */
	WEFT_R_CANCELLED = 64,		/* ECANCELED */
	WEFT_R_DEADLINE = 65,		/* ETIMEDOUT */
	WEFT_R_INTERRUPTED = 66,	/* EINTR */
	WEFT_R_CLOSED = 67,		/* ECANCELED */
	WEFT_R_WOULD_WAIT = 68,		/* EAGAIN */
	WEFT_R_FENCE = 69,		/* ECANCELED */

	/* Tokens, grants and leases */
	WEFT_R_TOKEN_DAMAGED = 80,	/* EBADMSG */
	WEFT_R_TOKEN_VERSION = 81,	/* EPROTONOSUPPORT: its version, ours */
	WEFT_R_TOKEN_OWNER = 82,	/* EXDEV: peer */
	WEFT_R_REVOKED = 83,		/* EKEYREVOKED: peer */
	WEFT_R_PEER_RESOURCES = 84,	/* ENOBUFS: peer */
	WEFT_R_EXPIRED = 85,		/* EKEYEXPIRED: peer */
	WEFT_R_GRANT_ENDPOINT = 86,	/* EACCES: peer */
	WEFT_R_NO_NAME = 87,		/* ENOENT: peer */
	WEFT_R_NO_LEASES = 88,		/* EACCES: peer */
	WEFT_R_QUOTA = 89,		/* EDQUOT: peer, bytes left */
	WEFT_R_LEASE_TIME = 90,		/* EINVAL: peer, the most milliseconds */
	WEFT_R_HANDED_BACK = 91,	/* EKEYREVOKED: peer */

	/* Listening and connecting */
	WEFT_R_NO_DEVICE = 96,		/* ENODEV */
	WEFT_R_SERVICE_IN_USE = 97,	/* EADDRINUSE: owner */
	WEFT_R_PORT = 98,		/* EADDRINUSE: port, rdma_cm's errno */
	WEFT_R_UNREACHABLE = 99,	/* EHOSTUNREACH: peer, &enum weft_stage */
	WEFT_R_CONNECT_TIMEOUT = 100,	/* ETIMEDOUT: peer, &enum weft_stage */
	WEFT_R_NO_LISTENER = 101,	/* ECONNREFUSED: peer, port */
	WEFT_R_NO_SERVICE = 102,	/* ECONNREFUSED: peer */
	WEFT_R_BACKLOG = 103,		/* EAGAIN: peer */
	WEFT_R_PEER_VERSION = 104,	/* EPROTONOSUPPORT: peer, its version */
	WEFT_R_BLOB_DAMAGED = 105,	/* EBADMSG */
	WEFT_R_BLOB_VERSION = 106,	/* EPROTONOSUPPORT: its version, ours */
	WEFT_R_NO_ADDRESS = 107,	/* EHOSTUNREACH */
	WEFT_R_KEY_NEEDED = 108,	/* ENOKEY: peer, owner */
	WEFT_R_WRONG_KEY = 109,		/* EKEYREJECTED: peer, owner */
	WEFT_R_KEY_UNPROVEN = 110,	/* EBADE: peer, owner */
	WEFT_R_HMAC = 111,		/* EOPNOTSUPP: the crypto library's errno */
	WEFT_R_OTHER_USER = 112,	/* ECONNREFUSED: peer, owner */

	/* The other side, or the link to it */
	WEFT_R_PEER_CLOSED = 128,	/* EPIPE: peer */
	WEFT_R_PEER_EXITED = 129,	/* ECONNRESET: peer */
	WEFT_R_PEER_CANCELLED = 130,	/* ECONNABORTED: peer */
	WEFT_R_PEER_TIMEOUT = 131,	/* EHOSTDOWN: peer, milliseconds */
	WEFT_R_DISCONNECTED = 132,	/* ECONNRESET: peer */
	WEFT_R_PROTOCOL = 133,		/* EPROTO: peer, frame type */
	WEFT_R_DEVICE_REMOVED = 134,	/* ENODEV: peer */
	WEFT_R_QP_ERROR = 135,		/* EIO: peer, how often in a row */
	WEFT_R_PEER_RESTARTED = 136,	/* ECONNRESET: peer */

	/*
	 * Groups. "ranks" fills detail[0] with how many there are, and the other
	 * two with the first eight, in 16 bits each from the lowest bit on.
	 */
	WEFT_R_NOT_PRIVATE = 160,	/* EINVAL: handle */
	WEFT_R_ELEMENT = 161,		/* EINVAL: address or length, an element's size */
	WEFT_R_LENGTH = 162,		/* EINVAL: length given, length needed */
	WEFT_R_OVERLAP = 163,		/* EINVAL */
	WEFT_R_REDUCTION = 164,		/* EINVAL: &enum weft_reduction, &enum weft_type */
	WEFT_R_MISMATCH = 165,		/* EINVAL: see WEFT_MISMATCH_*, its value, the other's */
	WEFT_R_COUNTS = 166,		/* EINVAL: the rank that sends, the one that receives */
	WEFT_R_RANK_WITHDREW = 167,	/* ECONNABORTED: rank */
	WEFT_R_RANK_FAILED = 168,	/* ECONNRESET: rank, &enum weft_reason */
	WEFT_R_RANKS_LATE = 169,	/* ETIMEDOUT: ranks */
	WEFT_R_RANKS_MISSING = 170,	/* ETIMEDOUT: ranks */
	WEFT_R_NO_QUORUM = 171,		/* ENOLINK: how many ranks are in reach, how many are not */

	/* Failed work completions: WEFT_R_WC + enum ib_wc_status */
	WEFT_R_WC = 256,		/* EIO: peer, vendor's code */
	WEFT_R_WC_LAST = 511,
};

/* In an "owner" detail, which is zero if the service is the caller's own user's. */
#define WEFT_OWNER_UID(detail)		((detail) & 0xffffffff)
#define WEFT_OWNER_OTHER		0x100000000ULL	/* the service is another user's */
#define WEFT_OWNER_ANYONE		0x200000000ULL	/* that user has set WEFT_SETUP_ANYONE */

/* In detail[0] of WEFT_R_MISMATCH: the rank that differs, one of the others, and in what. */
#define WEFT_MISMATCH_RANK(detail)	((detail) & 0xffff)
#define WEFT_MISMATCH_OTHER(detail)	((detail) >> 16 & 0xffff)
#define WEFT_MISMATCH_FIELD(detail)	((detail) >> 32 & 0xffff)

enum weft_field {
	WEFT_FIELD_KIND = 1,		/* the opcode */
	WEFT_FIELD_TYPE = 2,
	WEFT_FIELD_COUNT = 3,		/* of elements in one rank's block */
	WEFT_FIELD_REDUCTION = 4,
	WEFT_FIELD_ROOT = 5,
};

/* How far a connection had come */
enum weft_stage {
	WEFT_STAGE_ADDRESS = 1,		/* finding a device and a neighbour */
	WEFT_STAGE_ROUTE = 2,		/* finding a path */
	WEFT_STAGE_HANDSHAKE = 3,	/* connecting queue pairs */
	WEFT_STAGE_SERVICE = 4,		/* asking for the service */
};

enum weft_limit {
	WEFT_LIMIT_HANDLES = 1,		/* in one context */
	WEFT_LIMIT_LINKS = 2,		/* on this node */
	WEFT_LIMIT_ENDPOINTS = 3,	/* of one context on one link */
	WEFT_LIMIT_POLL_THREADS = 4,	/* of one user */
	WEFT_LIMIT_CONTEXTS = 5,	/* of one user */
	WEFT_LIMIT_USER_LINKS = 6,	/* outgoing links of one user */
};

/* What a handle names. Zero is never a handle. */
enum weft_kind {
	WEFT_KIND_ANY = 0,
	WEFT_KIND_REGION = 1,
	WEFT_KIND_GRANT = 2,
	WEFT_KIND_REMOTE = 3,
	WEFT_KIND_LISTENER = 4,
	WEFT_KIND_ENDPOINT = 5,
	WEFT_KIND_GROUP = 6,
};

enum weft_outcome {
	WEFT_DONE = 0,
	WEFT_NO_EFFECT = 1,
	WEFT_MAYBE_EFFECT = 2,		/* wholly, in part, or not at all */
};

/**
 * struct weft_status - how an ioctl or a request ended
 * @error: zero, or a negative errno
 * @reason: &enum weft_reason; later versions add more
 * @outcome: &enum weft_outcome
 * @reserved: zero
 * @detail: numbers whose meaning depends on @reason
 */
struct weft_status {
	__s32 error;
	__u16 reason;
	__u8 outcome;
	__u8 reserved;
	__aligned_u64 detail[3];
};

/* Rights of a region or a grant */
#define WEFT_READ		0x1U
#define WEFT_WRITE		0x2U
#define WEFT_ATOMIC		0x4U

/**
 * struct weft_token - a grant in a form that can be sent or stored
 * @bytes: opaque; whoever holds them can import the grant
 */
struct weft_token {
	__u8 bytes[WEFT_TOKEN_SIZE];
};

/**
 * struct weft_blob - a context's address in a form that can be sent or stored
 * @bytes: opaque; whoever holds them can connect to the context
 */
struct weft_blob {
	__u8 bytes[WEFT_BLOB_SIZE];
};

/* addr points to len struct weft_buf, none of which is a list itself. */
#define WEFT_BUF_VECTOR		0x1U

/**
 * struct weft_buf - a local buffer
 * @addr: an offset in @region, or without one a pointer
 * @len: in bytes
 * @region: a region, or zero
 * @flags: WEFT_BUF_*
 */
struct weft_buf {
	__aligned_u64 addr;
	__aligned_u64 len;
	__u32 region;
	__u32 flags;
};

/**
 * struct weft_address - a service on a node
 * @ip: an IPv6 address, or ::ffff:a.b.c.d for IPv4
 * @scope_id: interface index, for a link-local IPv6 address
 * @reserved: zero
 * @service: 1 to 63 letters, digits, '.', '_' and '-', then NUL
 */
struct weft_address {
	__u8 ip[16];
	__u32 scope_id;
	__u32 reserved;
	char service[WEFT_NAME_SIZE];
};

/*
 * Each opcode with the kind of &weft_sqe.handle, the other fields it reads,
 * and after the arrow what it gives in &struct weft_cqe. "buffer" is addr,
 * len, region and buf_flags. "source" is an endpoint or WEFT_ANY. A name is 1
 * to 63 characters as in a service, with no NUL.
 */
enum weft_opcode {
	WEFT_OP_NOP = 0,
	WEFT_OP_CLOSE = 1,	/* any handle; closing a grant revokes it */
	/* With out_addr and out_len, a key: both sides must prove that they have it. */
	WEFT_OP_CONNECT = 2,	/* addr, len: a weft_address -> value: endpoint */
	WEFT_OP_ACCEPT = 3,	/* listener -> value: endpoint */
	WEFT_OP_WATCH = 4,	/* endpoint; fails when the endpoint ends, with the cause */
	WEFT_OP_IMPORT = 5,	/* endpoint; addr, len: a token -> value: remote, len */
	WEFT_OP_READ = 6,	/* remote; buffer, offset -> len */
	WEFT_OP_WRITE = 7,	/* remote; buffer, offset -> len */
	WEFT_OP_WRITE_IMM = 8,	/* remote; buffer, offset, value -> len */
	WEFT_OP_RECV_IMM = 9,	/* source -> value, len of the write */
	WEFT_OP_SEND = 10,	/* endpoint; buffer, tag -> len */
	WEFT_OP_RECV = 11,	/* source; buffer, tag, tag_mask -> len, tag */
	WEFT_OP_FETCH_ADD = 12,	/* remote; len, offset, value -> value: the old one */
	WEFT_OP_SWAP = 13,	/* as FETCH_ADD */
	WEFT_OP_CAS = 14,	/* as FETCH_ADD, and compare */
	WEFT_OP_PROBE = 15,	/* source; tag, tag_mask -> len, tag */
	WEFT_OP_LOOKUP = 16,	/* endpoint; addr, len: a name -> value: remote, len */
	WEFT_OP_SLICE = 17,	/* remote; offset, len, value: rights -> value: remote, len */
	WEFT_OP_ALLOC = 18,	/* endpoint; len, offset: alignment, value: ms -> as IMPORT */
	WEFT_OP_RENEW = 19,	/* remote; value: ms */
	WEFT_OP_HAND_BACK = 20,	/* remote; tag */
	WEFT_OP_RECV_LEASE = 21, /* source -> value: region, len, tag, extra: alignment */
	WEFT_OP_STREAM_SEND = 22, /* endpoint; buffer -> len */
	WEFT_OP_STREAM_RECV = 23, /* endpoint; buffer -> len */
	WEFT_OP_SHUTDOWN = 24,	/* endpoint */
	WEFT_OP_CONNECT_BLOB = 25, /* addr, len: a weft_blob -> value: endpoint */

	/*
	 * Collectives, on a group of N ranks. All but the barrier read type, "in"
	 * (addr, len, region) and "out" (out_addr, out_len, out_region), whose
	 * sizes stand here in blocks. They give len: the bytes written to "out".
	 */
	WEFT_OP_BARRIER = 26,
	WEFT_OP_ALL_REDUCE = 27,	/* 1 -> 1; reduction */
	WEFT_OP_ALL_GATHER = 28,	/* 1 -> N */
	WEFT_OP_REDUCE_SCATTER = 29,	/* N -> 1; reduction */
	WEFT_OP_BROADCAST = 30,		/* 1 at the root -> 1; root */
	WEFT_OP_REDUCE = 31,		/* 1 -> 1 at the root; reduction, root */
	WEFT_OP_GATHER = 32,		/* 1 -> N at the root; root */
	WEFT_OP_SCATTER = 33,		/* N at the root -> 1; root */
	WEFT_OP_ALL_TO_ALL = 34,	/* N -> N */
	/* value and compare each point to N __u64: the elements for and from each rank */
	WEFT_OP_ALL_TO_ALL_V = 35,
};

enum weft_type {
	WEFT_I8 = 1,
	WEFT_U8 = 2,
	WEFT_I32 = 3,
	WEFT_U32 = 4,
	WEFT_I64 = 5,
	WEFT_U64 = 6,
	WEFT_F16 = 7,
	WEFT_BF16 = 8,
	WEFT_F32 = 9,
	WEFT_F64 = 10,
};

enum weft_reduction {
	WEFT_SUM = 1,
	WEFT_PRODUCT = 2,
	WEFT_MIN = 3,
	WEFT_MAX = 4,
	WEFT_AVERAGE = 5,		/* never overflows; integers round toward zero */
	WEFT_AND = 6,			/* these three on integers only */
	WEFT_OR = 7,
	WEFT_XOR = 8,
};

/*
 * Start only when the endpoint's earlier reads, writes, atomics and sends have
 * completed. Later ones do not start before this one. For those opcodes only.
 * The request fails with WEFT_R_FENCE if an earlier one fails, or has failed and its
 * completion is still unread.
 */
#define WEFT_SQE_FENCE		0x1U
/* SEND: wait for the receive, however short the message. */
#define WEFT_SQE_SYNC		0x2U
/* RECV: take a message that is too long, and drop what does not fit. */
#define WEFT_SQE_TRUNCATE	0x4U
/* PROBE and all receives: fail with WEFT_R_WOULD_WAIT if nothing has come. */
#define WEFT_SQE_NOWAIT		0x8U
/* STREAM_RECV: fill the whole buffer, unless the stream ends first. */
#define WEFT_SQE_WAITALL	0x10U
/*
 * CONNECT and CONNECT_BLOB: make a private endpoint. That is always a new one,
 * and neither WEFT_ANY nor WEFT_IOC_FIND ever finds it.
 */
#define WEFT_SQE_PRIVATE	0x20U

enum weft_priority {
	WEFT_PRIORITY_DEFAULT = 0,	/* that of the context's service class */
	WEFT_PRIORITY_LOW = 1,
	WEFT_PRIORITY_NORMAL = 2,
	WEFT_PRIORITY_HIGH = 3,
	WEFT_PRIORITY_CRITICAL = 4,
};

#define WEFT_CQE_TRUNCATED	0x1U	/* extra is the whole message's length */
#define WEFT_CQE_END		0x2U	/* no byte of the stream follows */

/**
 * struct weft_sqe - a request
 * @opcode: &enum weft_opcode
 * @priority: &enum weft_priority
 * @flags: WEFT_SQE_*
 * @handle: what the request acts on
 * @user_data: comes back in the completion, and names the request to cancel
 * @deadline: when to give up, or zero for never; within a priority the earliest goes first
 * @addr: the local buffer: an offset in @region, or without one a pointer
 * @len: its length; for an atomic the width, 4 or 8
 * @region: the local buffer's region, or zero
 * @buf_flags: the local buffer's WEFT_BUF_*
 * @offset: where in the remote
 * @value: immediate data, or an atomic's operand
 * @compare: what compare-and-swap expects to find
 * @tag: travels with a message
 * @tag_mask: the bits in which a message's tag must equal @tag; zero takes any
 * @out_addr: a collective's second buffer, as @addr; or a pointer to a connect's key
 * @out_len: its length
 * @out_region: its region, or zero
 * @root: a rank
 * @type: &enum weft_type
 * @reduction: &enum weft_reduction
 * @reserved: zero
 */
struct weft_sqe {
	__u8 opcode;
	__u8 priority;
	__u16 flags;
	__u32 handle;
	__aligned_u64 user_data;
	__aligned_u64 deadline;
	__aligned_u64 addr;
	__aligned_u64 len;
	__u32 region;
	__u32 buf_flags;
	__aligned_u64 offset;
	__aligned_u64 value;
	__aligned_u64 compare;
	__aligned_u64 tag;
	__aligned_u64 tag_mask;
	__aligned_u64 out_addr;
	__aligned_u64 out_len;
	__u32 out_region;
	__u32 root;
	__u32 type;
	__u32 reduction;
	__aligned_u64 reserved;
};

/**
 * struct weft_cqe - a completion
 * @user_data: from the request
 * @opcode: from the request
 * @reserved0: zero
 * @flags: WEFT_CQE_*
 * @source: the handle that the request acted on; for WEFT_ANY, the one it matched
 * @len: bytes moved; after a failure zero, except on a stream
 * @value: immediate data, an atomic's old value, or a new handle
 * @tag: the tag of a received message
 * @time: when the request completed
 * @status: how it ended
 * @extra: a further result, where the opcode or a flag says so. After the failure
 *	of a request that fences wait for: its endpoint, or WEFT_ANY if that is unknown.
 * @reserved: zero
 */
struct weft_cqe {
	__aligned_u64 user_data;
	__u8 opcode;
	__u8 reserved0;
	__u16 flags;
	__u32 source;
	__aligned_u64 len;
	__aligned_u64 value;
	__aligned_u64 tag;
	__aligned_u64 time;
	struct weft_status status;
	__aligned_u64 extra;
	__aligned_u64 reserved;
};

/**
 * struct weft_rings - the start of the mapping
 * @sq_tail: written by the process
 * @cq_head: written by the process
 * @reserved0: keeps the two writers on separate cache lines
 * @sq_head: written by the kernel
 * @cq_tail: written by the kernel
 * @reserved1: zero
 *
 * Indices run freely and wrap at 2^32. Store your own with release semantics
 * and load the other side's with acquire semantics.
 */
struct weft_rings {
	__u32 sq_tail;
	__u32 cq_head;
	__u32 reserved0[30];
	__u32 sq_head;
	__u32 cq_tail;
	__u32 reserved1[30];
};

/**
 * struct weft_arg - the start of every ioctl's argument
 * @size: of the whole argument; bytes beyond those the kernel knows must be zero
 * @flags: defined by each ioctl
 * @status: out, when the ioctl fails
 */
struct weft_arg {
	__u32 size;
	__u32 flags;
	struct weft_status status;
};

#define WEFT_FEATURE_FENCE	0x1ULL
#define WEFT_FEATURE_POINTERS	0x2ULL		/* buffers outside regions */
#define WEFT_FEATURE_VECTORS	0x4ULL
#define WEFT_FEATURE_DMABUF	0x8ULL
#define WEFT_FEATURE_LOCAL	0x10ULL		/* the same-node path */
#define WEFT_FEATURE_POLL	0x20ULL		/* WEFT_SETUP_POLL */
#define WEFT_FEATURE_GROUPS	0x40ULL
#define WEFT_FEATURE_PRIORITIES	0x80ULL
#define WEFT_FEATURE_RAILS	0x100ULL	/* links resume, and use several ports */
#define WEFT_FEATURE_KEYS	0x200ULL	/* of listeners and connects */
#define WEFT_FEATURE_USERS	0x400ULL	/* a service belongs to its user */

/**
 * struct weft_query_arg - WEFT_IOC_QUERY: what this module offers; all out
 * @arg: no flags
 * @abi_version: WEFT_ABI_VERSION
 * @wire_version: of the protocol between nodes
 * @features: WEFT_FEATURE_*
 * @opcodes: bit N is set if opcode N exists
 * @sqe_size: size of a submission entry
 * @cqe_size: size of a completion entry
 * @max_entries: of either ring
 * @max_handles: in one context
 * @max_eager: the longest message that is sent without waiting for a receive
 * @devices: how many usable RDMA devices there are
 * @port: the node's rdma_cm port
 * @peer_timeout_ms: how long a peer may stay silent
 */
struct weft_query_arg {
	struct weft_arg arg;
	__u32 abi_version;
	__u32 wire_version;
	__aligned_u64 features;
	__aligned_u64 opcodes;
	__u32 sqe_size;
	__u32 cqe_size;
	__u32 max_entries;
	__u32 max_handles;
	__u32 max_eager;
	__u32 devices;
	__u32 port;
	__u32 peer_timeout_ms;
};

enum weft_protocol {
	WEFT_PROTO_INFINIBAND = 1,
	WEFT_PROTO_ROCE_V1 = 2,
	WEFT_PROTO_ROCE_V2 = 3,
	WEFT_PROTO_IWARP = 4,
};

#define WEFT_DEVICE_ACTIVE	0x1U		/* the port is up */
#define WEFT_DEVICE_SOFTWARE	0x2U		/* rxe or siw */
#define WEFT_DEVICE_STRICT	0x4U		/* clamped to the strictest limits */

/**
 * struct weft_device_arg - WEFT_IOC_DEVICE: describe one port of a device
 * @arg: no flags
 * @index: counts ports over all devices; WEFT_R_NOT_FOUND past the last
 * @port: out: the port's number on its device
 * @protocol: out: &enum weft_protocol
 * @state: out: WEFT_DEVICE_*
 * @mtu: out: in bytes
 * @key_size: out: the most bytes that one registration covers
 * @name: out: the device's name
 * @max_qp: out: how many queue pairs the device offers
 * @max_mr: out: how many registrations
 * @max_sge: out: how many gather entries weft puts in a work request
 * @max_reads: out: how many reads a queue pair has in flight
 */
struct weft_device_arg {
	struct weft_arg arg;
	__u32 index;
	__u32 port;
	__u32 protocol;
	__u32 state;
	__u32 mtu;
	__u32 key_size;
	char name[WEFT_NAME_SIZE];
	__u32 max_qp;
	__u32 max_mr;
	__u32 max_sge;
	__u32 max_reads;
};

/* With the priority that each gives by default */
enum weft_class {
	WEFT_CLASS_BEST_EFFORT = 0,	/* normal */
	WEFT_CLASS_LOW_LATENCY = 1,	/* high */
	WEFT_CLASS_HIGH_BANDWIDTH = 2,	/* normal */
	WEFT_CLASS_REAL_TIME = 3,	/* critical */
};

#define WEFT_SETUP_POLL		0x1U		/* a kernel thread polls the submission ring */
#define WEFT_SETUP_NO_LOCAL	0x2U		/* reach this node, too, through a device */
#define WEFT_SETUP_ANYONE	0x4U		/* serve, and connect to, other users */

/**
 * struct weft_setup_arg - WEFT_IOC_SETUP: make the rings, once
 * @arg: WEFT_SETUP_*
 * @sq_entries: in and out: rounded up to a power of two; zero means 256
 * @cq_entries: likewise; zero means four times @sq_entries, within the limit.
 *	It bounds the requests in flight plus the completions not yet read.
 * @sq_offset: out: where the submission entries start in the mapping
 * @cq_offset: out: where the completion entries start
 * @map_size: out: the length to mmap, shared, at offset zero
 * @max_message: the longest message that the context may send; zero for any
 * @service_class: &enum weft_class
 * @poll_idle_us: how long the polling thread spins on an empty ring, up to a
 *	second; zero means 10 ms
 * @device: the device to connect through, or empty for the one that routing picks
 */
struct weft_setup_arg {
	struct weft_arg arg;
	__u32 sq_entries;
	__u32 cq_entries;
	__aligned_u64 sq_offset;
	__aligned_u64 cq_offset;
	__aligned_u64 map_size;
	__aligned_u64 max_message;
	__u32 service_class;
	__u32 poll_idle_us;
	char device[WEFT_NAME_SIZE];
};

/**
 * struct weft_enter_arg - WEFT_IOC_ENTER: submit, then wait
 * @arg: no flags
 * @min_complete: return once the ring holds this many unread completions
 * @reserved: zero
 * @deadline: when the wait fails with WEFT_R_DEADLINE, or zero for never
 *
 * Entries whose completions would have no room stay on the ring for the next
 * call. With @min_complete zero that is reported as WEFT_R_RING_FULL.
 */
struct weft_enter_arg {
	struct weft_arg arg;
	__u32 min_complete;
	__u32 reserved;
	__aligned_u64 deadline;
};

#define WEFT_CANCEL_ALL		0x1U		/* every request in flight */

/**
 * struct weft_cancel_arg - WEFT_IOC_CANCEL: ask requests in flight to end
 * @arg: WEFT_CANCEL_*
 * @user_data: of the requests; WEFT_R_NOT_FOUND if none has it
 *
 * Each still gets its one completion, which says success if it was too late.
 * This is an ioctl so that it works when the rings are full.
 */
struct weft_cancel_arg {
	struct weft_arg arg;
	__aligned_u64 user_data;
};

/**
 * struct weft_eventfd_arg - WEFT_IOC_EVENTFD: signal an eventfd on completions
 * @arg: no flags
 * @fd: the eventfd, or -1 for none
 * @reserved: zero
 */
struct weft_eventfd_arg {
	struct weft_arg arg;
	__s32 fd;
	__u32 reserved;
};

/**
 * struct weft_register_arg - WEFT_IOC_REGISTER: pin memory as a region
 * @arg: no flags
 * @addr: its start, at any alignment
 * @len: its length, not zero
 * @rights: the most that its grants may give. Local requests can always read
 *	it, and need WEFT_WRITE to fill it.
 * @handle: out: the region
 */
struct weft_register_arg {
	struct weft_arg arg;
	__aligned_u64 addr;
	__aligned_u64 len;
	__u32 rights;
	__u32 handle;
};

/**
 * struct weft_dmabuf_arg - WEFT_IOC_DMABUF: pin part of a dma-buf as a region
 * @arg: no flags
 * @offset: where the part starts, at any alignment
 * @len: its length, not zero
 * @fd: the dma-buf, which may be closed afterwards
 * @rights: as in &struct weft_register_arg
 * @handle: out: the region
 * @reserved: zero
 */
struct weft_dmabuf_arg {
	struct weft_arg arg;
	__aligned_u64 offset;
	__aligned_u64 len;
	__s32 fd;
	__u32 rights;
	__u32 handle;
	__u32 reserved;
};

/**
 * struct weft_grant_arg - WEFT_IOC_GRANT: let peers access part of a region
 * @arg: no flags
 * @region: the region
 * @rights: what the peers may do
 * @offset: where the part starts in the region
 * @len: its length, not zero
 * @handle: out: the grant
 * @endpoint: the only endpoint over which it can be imported, or zero for any
 * @token: out: to be imported over an endpoint to this context
 * @expires: when it revokes itself, or zero for never
 * @name: under which peers can look it up, as a service is named; or empty
 */
struct weft_grant_arg {
	struct weft_arg arg;
	__u32 region;
	__u32 rights;
	__aligned_u64 offset;
	__aligned_u64 len;
	__u32 handle;
	__u32 endpoint;
	struct weft_token token;
	__aligned_u64 expires;
	char name[WEFT_NAME_SIZE];
};

/**
 * struct weft_lend_arg - WEFT_IOC_LEND: let peers allocate memory in this context
 * @arg: no flags
 * @quota: the most bytes on lease at once, in whole pages; zero for no new leases
 * @max_ms: the longest that a lease lasts without renewal; zero means a minute
 * @reserved: zero
 * @in_use: out: the bytes on lease now
 */
struct weft_lend_arg {
	struct weft_arg arg;
	__aligned_u64 quota;
	__u32 max_ms;
	__u32 reserved;
	__aligned_u64 in_use;
};

#define WEFT_LISTEN_PRIVATE	0x1U		/* private endpoints; see WEFT_SQE_PRIVATE */

/**
 * struct weft_listen_arg - WEFT_IOC_LISTEN: take one of the user's service names
 * @arg: WEFT_LISTEN_*
 * @service: as in &struct weft_address
 * @backlog: connections that may wait for an accept; zero means 128
 * @handle: out: the listener
 * @key_len: up to WEFT_MAX_KEY_SIZE; zero admits callers that have no key, and only those
 * @reserved: zero
 * @key: any bytes, which callers must prove that they have; zero beyond @key_len
 */
struct weft_listen_arg {
	struct weft_arg arg;
	char service[WEFT_NAME_SIZE];
	__u32 backlog;
	__u32 handle;
	__u32 key_len;
	__u32 reserved;
	__u8 key[WEFT_MAX_KEY_SIZE];
};

/**
 * struct weft_blob_arg - WEFT_IOC_BLOB: become reachable by an address blob
 * @arg: WEFT_LISTEN_*; a private listener is a new one, with a blob of its own
 * @handle: out: the listener for connects by the blob; the same until it is closed
 * @reserved: zero
 * @blob: out
 * @node: out: the same for all contexts of this node, and for no other
 */
struct weft_blob_arg {
	struct weft_arg arg;
	__u32 handle;
	__u32 reserved;
	struct weft_blob blob;
	__aligned_u64 node;
};

#define WEFT_FIND_BLOB		0x1U		/* by @blob, not by @address */

/**
 * struct weft_find_arg - WEFT_IOC_FIND: find a working endpoint by where it leads
 * @arg: WEFT_FIND_*
 * @handle: out: the endpoint; WEFT_R_NOT_FOUND if there is none
 * @reserved: zero
 * @address: that this context connected to; the newest such endpoint is found
 * @blob: of the other context, whichever side connected
 */
struct weft_find_arg {
	struct weft_arg arg;
	__u32 handle;
	__u32 reserved;
	struct weft_address address;
	struct weft_blob blob;
};

enum weft_path {
	WEFT_PATH_RDMA = 1,
	WEFT_PATH_LOCAL = 2,		/* the CPU copies from page to page */
};

/**
 * struct weft_endpoint_arg - WEFT_IOC_ENDPOINT: describe an endpoint
 * @arg: no flags
 * @handle: the endpoint
 * @path: out: &enum weft_path
 * @ended: out: why it ended, or all zero while it works
 * @peer: out: the other node, and the service that was asked for
 * @device: out: the name of the device that carries its frames; empty while none does
 */
struct weft_endpoint_arg {
	struct weft_arg arg;
	__u32 handle;
	__u32 path;
	struct weft_status ended;
	struct weft_address peer;
	char device[WEFT_NAME_SIZE];
};

/**
 * struct weft_credentials_arg - WEFT_IOC_CREDENTIALS: who is at an endpoint's other end
 * @arg: no flags
 * @handle: the endpoint
 * @uid: out: the effective user that opened the other context
 * @pid: out: on the same-node path, the process that opened that context; otherwise zero
 * @reserved: zero
 *
 * Both are as the caller's namespaces see them, like those of SO_PEERCRED.
 */
struct weft_credentials_arg {
	struct weft_arg arg;
	__u32 handle;
	__u32 uid;
	__u32 pid;
	__u32 reserved;
};

/**
 * struct weft_member - one rank of a group
 * @node: from that rank's &struct weft_blob_arg
 * @endpoint: a private endpoint to that rank; zero for the caller's own rank
 * @reserved: zero
 */
struct weft_member {
	__aligned_u64 node;
	__u32 endpoint;
	__u32 reserved;
};

/**
 * struct weft_group_arg - WEFT_IOC_GROUP: make a group of endpoints
 * @arg: no flags
 * @members: points to @size struct weft_member, with the same nodes on all ranks
 * @rank: the caller's
 * @size: 1 to WEFT_MAX_RANKS
 * @handle: out: the group
 * @reserved: zero
 *
 * On success the endpoints are the group's, and their handles are gone. Nothing
 * but the other rank's collectives may still be on its way over them.
 */
struct weft_group_arg {
	struct weft_arg arg;
	__aligned_u64 members;
	__u32 rank;
	__u32 size;
	__u32 handle;
	__u32 reserved;
};

/**
 * struct weft_group_state_arg - WEFT_IOC_GROUP_STATE: find out whether a group works
 * @arg: no flags
 * @handle: the group
 * @reserved: zero
 * @broken: out: why it broke, or all zero while it works
 */
struct weft_group_state_arg {
	struct weft_arg arg;
	__u32 handle;
	__u32 reserved;
	struct weft_status broken;
};

/* Kinds of request, as the statistics count them */
enum weft_stat_type {
	WEFT_STAT_OTHER = 0,
	WEFT_STAT_READ = 1,
	WEFT_STAT_WRITE = 2,
	WEFT_STAT_SEND = 3,		/* messages and streams */
	WEFT_STAT_RECV = 4,
	WEFT_STAT_ATOMIC = 5,
	WEFT_STAT_COLLECTIVE = 6,
	WEFT_STAT_TYPES = 8,		/* the rest are zero so far */
};

/**
 * struct weft_stats - what a context, an endpoint or a link has done
 * @ops: requests that succeeded, by &enum weft_stat_type
 * @bytes: what those requests moved
 * @errors: requests that failed, cancelled ones included
 * @retries: attempts to connect that were made again
 * @latency_mean: from submission to completion, of the reads, writes, sends,
 *	atomics and collectives that succeeded
 * @latency_p50: their median; percentiles are at most a quarter too high
 * @latency_p90: their 90th percentile
 * @latency_p99: their 99th
 * @latency_max: the slowest
 * @bandwidth: bytes a second, over about the last quarter of a second
 * @peak_bandwidth: the highest @bandwidth so far
 * @uptime: since the context, endpoint or link was made
 * @cpu_time: spent submitting and copying for a context, or polling a link; zero
 *	for an endpoint
 */
struct weft_stats {
	__aligned_u64 ops[WEFT_STAT_TYPES];
	__aligned_u64 bytes[WEFT_STAT_TYPES];
	__aligned_u64 errors;
	__aligned_u64 retries;
	__aligned_u64 latency_mean;
	__aligned_u64 latency_p50;
	__aligned_u64 latency_p90;
	__aligned_u64 latency_p99;
	__aligned_u64 latency_max;
	__aligned_u64 bandwidth;
	__aligned_u64 peak_bandwidth;
	__aligned_u64 uptime;
	__aligned_u64 cpu_time;
};

enum weft_rail_state {
	WEFT_RAIL_DOWN = 1,		/* weft reconnects from time to time */
	WEFT_RAIL_SILENT = 2,		/* connected, but the peer does not answer */
	WEFT_RAIL_UP = 3,
};

/**
 * struct weft_rail_stats - one rail (a pair of addresses) of a link, as this node sees it
 * @source: this node's address on the rail, laid out as &weft_address.ip
 * @state: &enum weft_rail_state
 * @utilization: thousandths of about the last second with bulk data in flight
 * @bandwidth: bytes a second while bulk data is in flight; zero until measured
 * @delay: the round-trip time with no bulk data in flight; zero until measured
 * @window: the most bytes of bulk data that the rail now allows in flight
 * @bytes: of the reads and writes that this node has done on the rail, also for long messages
 * @faults: how often the rail's connection was lost
 */
struct weft_rail_stats {
	__u8 source[16];
	__u32 state;
	__u32 utilization;
	__aligned_u64 bandwidth;
	__aligned_u64 delay;
	__aligned_u64 window;
	__aligned_u64 bytes;
	__aligned_u64 faults;
};

enum weft_scope {
	WEFT_SCOPE_CONTEXT = 1,
	WEFT_SCOPE_ENDPOINT = 2,
	WEFT_SCOPE_LINK = 3,		/* to other nodes; needs CAP_NET_ADMIN */
	WEFT_SCOPE_RAIL = 4,		/* of a link; needs CAP_NET_ADMIN */
};

#define WEFT_STATS_NEXT		0x1U		/* the first with a number above the one given */

/**
 * struct weft_stats_arg - WEFT_IOC_STATS: read statistics
 * @arg: WEFT_STATS_*
 * @scope: &enum weft_scope
 * @context: in and out: a context's number; without WEFT_STATS_NEXT or for an
 *	endpoint, zero means the caller's
 * @endpoint: in and out: a handle in that context
 * @link: in and out: a link's number; for an endpoint its link's, or zero
 * @rail: in and out: a rail's number on that link, from 1
 * @reserved: zero
 * @pid: out: the process that opened the context
 * @uid: out: its user
 * @path: out: &enum weft_path, of an endpoint or a link
 * @service_class: out: the context's &enum weft_class
 * @command: out: the name of that process, which may hold any byte but NUL
 * @peer: out: where an endpoint, a link or a rail leads
 * @device: out: the name of the device that carries it, or that a context chose
 * @stats: out, but not for a rail
 * @rail_stats: out, for a rail
 *
 * Without CAP_NET_ADMIN only the contexts of the caller's user are visible.
 * Whatever is absent or not visible gives WEFT_R_NOT_FOUND.
 */
struct weft_stats_arg {
	struct weft_arg arg;
	__u32 scope;
	__u32 context;
	__u32 endpoint;
	__u32 link;
	__u32 rail;
	__u32 reserved;
	__u32 pid;
	__u32 uid;
	__u32 path;
	__u32 service_class;
	char command[16];
	struct weft_address peer;
	char device[WEFT_NAME_SIZE];
	struct weft_stats stats;
	struct weft_rail_stats rail_stats;
};

/**
 * struct weft_end_arg - WEFT_IOC_END: end the context, whatever still holds its file
 * @arg: no flags
 *
 * When it returns, neither the kernel nor any peer reads or writes the context's
 * memory any more. For that it may wait for peers, at most for the peer timeout.
 */
struct weft_end_arg {
	struct weft_arg arg;
};

#define WEFT_IOC_TYPE		0xE7

#define WEFT_IOC_QUERY		_IO(WEFT_IOC_TYPE, 0)
#define WEFT_IOC_DEVICE		_IO(WEFT_IOC_TYPE, 1)
#define WEFT_IOC_SETUP		_IO(WEFT_IOC_TYPE, 2)
#define WEFT_IOC_ENTER		_IO(WEFT_IOC_TYPE, 3)
#define WEFT_IOC_CANCEL		_IO(WEFT_IOC_TYPE, 4)
#define WEFT_IOC_EVENTFD	_IO(WEFT_IOC_TYPE, 5)
#define WEFT_IOC_REGISTER	_IO(WEFT_IOC_TYPE, 6)
#define WEFT_IOC_GRANT		_IO(WEFT_IOC_TYPE, 7)
#define WEFT_IOC_LISTEN		_IO(WEFT_IOC_TYPE, 8)
#define WEFT_IOC_ENDPOINT	_IO(WEFT_IOC_TYPE, 9)
#define WEFT_IOC_DMABUF		_IO(WEFT_IOC_TYPE, 10)
#define WEFT_IOC_LEND		_IO(WEFT_IOC_TYPE, 11)
#define WEFT_IOC_BLOB		_IO(WEFT_IOC_TYPE, 12)
#define WEFT_IOC_FIND		_IO(WEFT_IOC_TYPE, 13)
#define WEFT_IOC_STATS		_IO(WEFT_IOC_TYPE, 14)
#define WEFT_IOC_END		_IO(WEFT_IOC_TYPE, 15)
#define WEFT_IOC_GROUP		_IO(WEFT_IOC_TYPE, 16)
#define WEFT_IOC_CREDENTIALS	_IO(WEFT_IOC_TYPE, 17)
#define WEFT_IOC_GROUP_STATE	_IO(WEFT_IOC_TYPE, 18)

#endif /* _UAPI_LINUX_WEFT_H */
