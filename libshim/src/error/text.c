// SPDX-License-Identifier: MIT
/* The error text for each reason. */
#include "core/context.h"
#include "error/text.h"

/* clang-format off */
static const struct error_text reasons[] = {
	[WEFT_R_OPCODE] = {
		"the module has no opcode %u0",
		"load a newer module, or check weft_query()" },
	[WEFT_R_FLAGS] = {
		"flags %x0 are unknown or not allowed here",
		"clear them" },
	[WEFT_R_RESERVED] = {
		"the unused field at byte %u0 is not zero",
		"zero the structure before filling it" },
	[WEFT_R_ARG_SIZE] = {
		"the argument has %u0 bytes and the module knows %u1",
		"set its size, and zero what the module does not know" },
	[WEFT_R_VALUE] = {
		"the value %u0 is out of range",
		"give one from %u1 to %u2" },
	[WEFT_R_FAULT] = {
		"cannot reach the %b1 at address %x0",
		"check that the memory is mapped, and writable if it is to be filled" },
	[WEFT_R_HANDLE] = {
		"handle %u0 is not an open %k1 of this context",
		"it may have been closed, or be another context's" },
	[WEFT_R_HANDLE_KIND] = {
		"handle %u0 is of kind %k2, not %k1",
		"check the order of the arguments" },
	[WEFT_R_REGION_RANGE] = {
		"a length of %u1 at offset %u0 does not fit in the region of %u2 bytes",
		"offsets count from the start of the region" },
	[WEFT_R_GRANT_RANGE] = {
		"a length of %u1 at offset %u0 does not fit in the grant of %u2 bytes",
		"offsets count from the start of the grant" },
	[WEFT_R_REGION_RIGHTS] = {
		"this needs %r0 rights and the region has %r1",
		"register it with more" },
	[WEFT_R_GRANT_RIGHTS] = {
		"this needs %r0 rights and the grant gives %r1",
		"its owner must grant more" },
	[WEFT_R_ATOMIC_WIDTH] = {
		"an atomic cannot have a width of %u0",
		"use 4 or 8 bytes" },
	[WEFT_R_ATOMIC_ALIGN] = {
		"the atomic at offset %u0 is misaligned: "
		"its address is %u2 past a multiple of %u1",
		"align the word in its owner's memory" },
	[WEFT_R_TOO_SMALL] = {
		"the message has %u0 bytes and the buffer only %u1",
		"the message is kept: receive it again with a larger buffer" },
	[WEFT_R_NAME] = {
		"bad name for a service or a grant",
		"use 1 to 63 letters, digits, '.', '_' and '-'" },
	[WEFT_R_ADDRESS] = {
		"cannot connect to the address %p0",
		"give one node's address, with an interface if it is link-local" },
	[WEFT_R_TOO_LONG] = {
		"the message has %u0 bytes and the context may send at most %u1",
		"split it, use the stream, or open the context with a larger max_message" },
	[WEFT_R_NO_CPU] = {
		"this needs the CPU, which cannot reach the dma-buf",
		"use reads, writes or sends with WEFT_SQE_SYNC, "
		"and within one node WEFT_SETUP_NO_LOCAL" },
	[WEFT_R_NOT_LEASE] = {
		"the remote is not a lease",
		"only one from weft_alloc() can be renewed or handed back" },
	[WEFT_R_SHUT_DOWN] = {
		"this side has shut down its stream",
		"send a message instead, or connect again" },
	[WEFT_R_DMABUF] = {
		"descriptor %d0 is not a dma-buf",
		"export one from udmabuf, a DMA heap or the GPU's runtime" },
	[WEFT_R_ALIGNMENT] = {
		"a lease cannot have an alignment of %u0",
		"give zero, or a power of two up to %b1" },

	[WEFT_R_NOT_SET_UP] = {
		"the context has no rings yet",
		"call WEFT_IOC_SETUP first" },
	[WEFT_R_ALREADY_SET_UP] = {
		"the context already has its rings",
		"open another for other sizes" },
	[WEFT_R_NOT_OWNER] = {
		"the context belongs to another process",
		"after a fork, open a new one" },
	[WEFT_R_RING_FULL] = {
		"the ring of %u0 entries is full, with %u1 in flight and %u2 unread",
		"submit, reap completions, or open the context with larger rings" },
	[WEFT_R_RING_INDEX] = {
		"head %u0 and tail %u1 do not fit a ring of %u2 entries",
		"something overwrote the rings: look for a stray write or a second thread" },
	[WEFT_R_NO_MEMORY] = {
		"out of memory",
		"free some, or raise the cgroup's memory limit" },
	[WEFT_R_MEMLOCK] = {
		"cannot pin %b0: RLIMIT_MEMLOCK is %b1 and %b2 is in use",
		"raise it with ulimit -l" },
	[WEFT_R_LIMIT] = {
		"the limit of %u1 %l0 is reached",
		"close what is no longer needed" },
	[WEFT_R_REGION_BUSY] = {
		"the region is still in use, by grants and requests that number %u0",
		"revoke the grants and wait for the requests first" },
	[WEFT_R_NOT_FOUND] = {
		"nothing has the user_data or index %u0",
		"a request may have completed already, or never have been submitted" },
	[WEFT_R_EVENTFD] = {
		"descriptor %d0 is not an eventfd",
		"make one with eventfd(2)" },
	[WEFT_R_NAMESPACE] = {
		"weft cannot be used from this network namespace",
		"run in the host's" },
	[WEFT_R_DEVICE] = {
		"the RDMA driver failed: %e0",
		"see the kernel log" },
	[WEFT_R_DMA] = {
		"the device cannot reach this memory directly and coherently",
		"check for bounce buffers, such as swiotlb=force" },
	[WEFT_R_NAME_IN_USE] = {
		"another grant of this context has that name",
		"revoke it, or choose another name" },
	[WEFT_R_UNKNOWN_DEVICE] = {
		"no usable RDMA device has that name",
		"weft info lists them" },
	[WEFT_R_EXPORTER] = {
		"the driver that exports the dma-buf refused it: %e0",
		"check that it can pin the memory for this device, and see the kernel log" },
	[WEFT_R_CGROUP] = {
		"it takes %u0 registrations on a device, and the rdma cgroup leaves %u1",
		"raise hca_object in the cgroup's rdma.max, or revoke other grants" },
	[WEFT_R_FILE_MAPPING] = {
		"cannot register the %b1 at address %x0 for writing: they map a file, "
		"whose file system would not notice the writes",
		"give the mapping as a plain pointer, or register it for reading only" },

	[WEFT_R_CANCELLED] = {
		"the request was cancelled", NULL },
	[WEFT_R_DEADLINE] = {
		"the deadline passed",
		"allow more time, or check that the peer does its part" },
	[WEFT_R_INTERRUPTED] = {
		"a signal interrupted the call", NULL },
	[WEFT_R_CLOSED] = {
		"the handle was closed while the request was in flight", NULL },
	[WEFT_R_WOULD_WAIT] = {
		"nothing has come yet",
		"try again later, or leave out WEFT_SQE_NOWAIT" },
	[WEFT_R_FENCE] = {
		"the request is fenced behind one that failed, and did not start",
		"the earlier completion says why" },

	[WEFT_R_TOKEN_DAMAGED] = {
		"the token is damaged",
		"pass on all 64 bytes unchanged" },
	[WEFT_R_TOKEN_VERSION] = {
		"the token has version %u0 and this module reads version %u1",
		"run the same weft on both nodes" },
	[WEFT_R_TOKEN_OWNER] = {
		"the token was not made by this endpoint's peer on %p0",
		"import it over an endpoint to the context that made the grant" },
	[WEFT_R_REVOKED] = {
		"the grant on %p0 is revoked or never existed",
		"ask its owner for a new token" },
	[WEFT_R_PEER_RESOURCES] = {
		"%p0 is out of memory, keys or endpoints",
		"close what is no longer needed, or try again later" },
	[WEFT_R_EXPIRED] = {
		"the grant or lease on %p0 has expired",
		"get a new one, and renew a lease before its time is up" },
	[WEFT_R_GRANT_ENDPOINT] = {
		"the grant on %p0 is restricted to another endpoint",
		"import it over that one, or ask its owner for a grant of your own" },
	[WEFT_R_NO_NAME] = {
		"the peer on %p0 has no grant of that name",
		"check the name, and that the grant is made and has not expired" },
	[WEFT_R_NO_LEASES] = {
		"the peer on %p0 does not lend memory",
		"it must call weft_lend() with a quota first" },
	[WEFT_R_QUOTA] = {
		"the peer on %p0 has only %b2 left to lend",
		"ask for less, free a lease, or have it raise its quota" },
	[WEFT_R_LEASE_TIME] = {
		"the peer on %p0 lends memory for at most %u2 ms",
		"ask for less time, and renew the lease" },
	[WEFT_R_HANDED_BACK] = {
		"the lease was handed back to its owner on %p0",
		"close the remote, and allocate another" },

	[WEFT_R_NO_DEVICE] = {
		"there is no usable RDMA device",
		"without an RDMA NIC, run weft setup IFACE" },
	[WEFT_R_SERVICE_IN_USE] = {
		"another listener%w0 on this node has that service name",
		"stop it, or choose another name" },
	[WEFT_R_PORT] = {
		"cannot listen on rdma_cm port %u0: %e1",
		"free the port, or set the module's port parameter on every node" },
	[WEFT_R_UNREACHABLE] = {
		"cannot reach %p0: failed while %s2",
		"check the address, and that an RDMA device is up on that network on both nodes" },
	[WEFT_R_CONNECT_TIMEOUT] = {
		"connecting to %p0 timed out while %s2",
		"check the address, and that the node is up and has an RDMA device" },
	[WEFT_R_NO_LISTENER] = {
		"no weft listens on %p0, port %u2",
		"load the module and start the server there" },
	[WEFT_R_NO_SERVICE] = {
		"%p0 has no service of that name",
		"check the name, and start the server first" },
	[WEFT_R_BACKLOG] = {
		"the service on %p0 has too many connections waiting",
		"try again once it has accepted some" },
	[WEFT_R_PEER_VERSION] = {
		"%p0 speaks version %u2 of the wire protocol, and this node does not",
		"run the same weft on both nodes" },
	[WEFT_R_BLOB_DAMAGED] = {
		"the address blob is damaged",
		"pass on all 256 bytes unchanged" },
	[WEFT_R_BLOB_VERSION] = {
		"the address blob has version %u0 and this module reads version %u1",
		"run the same weft on both nodes" },
	[WEFT_R_NO_ADDRESS] = {
		"the blob is from another node, and holds no address to reach it by",
		"give an RDMA port there an IP address, then get the blob again" },
	[WEFT_R_KEY_NEEDED] = {
		"the service%w2 on %p0 requires a key",
		"give it, or name a file that holds it in WEFT_KEY_FILE" },
	[WEFT_R_WRONG_KEY] = {
		"the service%w2 on %p0 requires another key",
		"use the same key on both sides" },
	[WEFT_R_KEY_UNPROVEN] = {
		"the service%w2 on %p0 has no key, or did not prove that it has ours",
		"check the address, and give both sides the key or neither" },
	[WEFT_R_HMAC] = {
		"the kernel cannot compute HMAC-SHA256 with this key: %e0",
		"it needs the hmac and sha256 modules, and in FIPS mode a key of 14 bytes or more" },
	[WEFT_R_OTHER_USER] = {
		"%p0 has only the service%w2 under that name",
		"start your own, or to reach that one %v2" },

	[WEFT_R_PEER_CLOSED] = {
		"the peer on %p0 closed the endpoint", NULL },
	[WEFT_R_PEER_EXITED] = {
		"the peer on %p0 exited", NULL },
	[WEFT_R_PEER_CANCELLED] = {
		"the peer on %p0 cancelled the message while it was moving",
		"the endpoint still works" },
	[WEFT_R_PEER_TIMEOUT] = {
		"%p0 has been silent for %u2 ms, and no new connection reached it",
		"check the node and the network, run weft info on both, then connect again" },
	[WEFT_R_DISCONNECTED] = {
		"%p0 has ended the link",
		"it unloaded the module or gave up on this node: connect again" },
	[WEFT_R_PROTOCOL] = {
		"%p0 broke the wire protocol, in a frame of type %u2",
		"run the same weft on both nodes" },
	[WEFT_R_DEVICE_REMOVED] = {
		"the RDMA device that led to %p0 was removed before the link was up",
		"connect again once there is one" },
	[WEFT_R_QP_ERROR] = {
		"the connection to %p0 broke %u2 times in a row while it carried this request",
		"check the MTU along the way, and see the kernel log on both nodes" },
	[WEFT_R_PEER_RESTARTED] = {
		"%p0 has rebooted or reloaded the module",
		"its endpoints and grants are gone: connect again" },

	[WEFT_R_NOT_PRIVATE] = {
		"endpoint %u0 is not private, so a group cannot have it",
		"connect with WEFT_SQE_PRIVATE, and listen with WEFT_LISTEN_PRIVATE" },
	[WEFT_R_ELEMENT] = {
		"the address or length %u0 is not a multiple of an element's size, %b1",
		"align the buffer, and give its length in bytes" },
	[WEFT_R_LENGTH] = {
		"a buffer has %u0 bytes where the collective needs %u1",
		"check which of the two holds a block for each rank" },
	[WEFT_R_OVERLAP] = {
		"the collective's two buffers overlap",
		"to work in place, give the same one twice, or this rank's block of the longer" },
	[WEFT_R_REDUCTION] = {
		"the operator %o0 does not apply to %t1",
		"bitwise operators take integers" },
	[WEFT_R_MISMATCH] = {
		"%m0",
		"all ranks must make the same collectives in the same order" },
	[WEFT_R_COUNTS] = {
		"the count that rank %u0 sends is not the one that rank %u1 expects from it",
		"the counts of an all-to-all must pair up" },
	[WEFT_R_RANK_WITHDREW] = {
		"rank %u0 withdrew from the collective before it began",
		"it was cancelled there, or passed its deadline; the group still works" },
	[WEFT_R_RANK_FAILED] = {
		"%f0",
		"the others can go on after weft_shrink(), or join again" },
	[WEFT_R_RANKS_LATE] = {
		"the deadline passed while the collective waited for %a0",
		"look for a rank that is stuck or slow, or allow more time" },
	[WEFT_R_RANKS_MISSING] = {
		"%a0 did not join the group in time",
		"check that every rank starts, and can reach the others" },
	[WEFT_R_NO_QUORUM] = {
		"only %u0 of the group's ranks are in reach, and %u1 more may be going on without them",
		"try again when the network is back, or insist with weft_shrink_minority()" },
};

/* A rank's failure is reported without its details, so it cannot use the texts above. */
static const char *const rank_failures[] = {
	[WEFT_R_FAULT] = "rank %u0 failed: its buffer is no longer mapped, or not writable",
	[WEFT_R_NO_CPU] = "rank %u0 failed: the CPU cannot reach its buffer",
	[WEFT_R_NO_MEMORY] = "rank %u0 failed: it is out of memory",
	[WEFT_R_MEMLOCK] = "rank %u0 failed: its RLIMIT_MEMLOCK leaves no room to pin its buffer",
	[WEFT_R_LIMIT] = "rank %u0 failed: it has too many handles, links or endpoints",
	[WEFT_R_DEVICE] = "rank %u0 failed: its RDMA driver reported an error",
	[WEFT_R_DMA] = "rank %u0 failed: its device cannot reach its buffer",
	[WEFT_R_CANCELLED] = "rank %u0 cancelled the collective",
	[WEFT_R_DEADLINE] = "rank %u0 failed: its deadline passed",
	[WEFT_R_INTERRUPTED] = "rank %u0 was interrupted by a signal",
	[WEFT_R_CLOSED] = "rank %u0 has left the group",
	[WEFT_R_PEER_RESOURCES] = "rank %u0 failed: memory, keys or endpoints ran out",
	[WEFT_R_UNREACHABLE] = "the node of rank %u0 cannot be reached",
	[WEFT_R_CONNECT_TIMEOUT] = "connecting to rank %u0 timed out",
	[WEFT_R_NO_LISTENER] = "rank %u0 is gone: no weft listens on its node",
	[WEFT_R_NO_SERVICE] = "rank %u0 has exited or left the group",
	[WEFT_R_NO_ADDRESS] = "the node of rank %u0 has no RDMA port with an IP address",
	[WEFT_R_PEER_CLOSED] = "rank %u0 has left the group",
	[WEFT_R_PEER_EXITED] = "rank %u0 has exited",
	[WEFT_R_PEER_CANCELLED] = "rank %u0 cancelled the collective",
	[WEFT_R_PEER_TIMEOUT] = "the node of rank %u0 stopped answering",
	[WEFT_R_DISCONNECTED] = "the node of rank %u0 has ended the link",
	[WEFT_R_PROTOCOL] = "rank %u0 broke the wire protocol",
	[WEFT_R_DEVICE_REMOVED] = "the RDMA device that led to rank %u0 was removed",
	[WEFT_R_QP_ERROR] = "the connection to rank %u0 broke again and again",
	[WEFT_R_PEER_RESTARTED] = "the node of rank %u0 has rebooted or reloaded the module",
	[WEFT_R_RANKS_LATE] = "rank %u0 failed: its deadline passed",
};

#define WC(name, what) "a transfer with %p0 failed: " what " [IB_WC_" #name ", vendor code %x2]"
#define SEE_LOG "see the kernel log"
#define SEE_PEER_LOG "see that node's kernel log"
#define CHECK_NETWORK "check the node, the network and the MTU"

/* By enum ib_wc_status */
static const struct error_text completions[] = {
	[1] = { WC(LOC_LEN_ERR, "a length was wrong for the local buffer"), SEE_LOG },
	[2] = { WC(LOC_QP_OP_ERR, "the local queue pair refused the operation"), SEE_LOG },
	[3] = { WC(LOC_EEC_OP_ERR, "the local end-to-end context refused the operation"), SEE_LOG },
	[4] = { WC(LOC_PROT_ERR, "a local buffer failed the protection check"), SEE_LOG },
	[5] = { WC(WR_FLUSH_ERR, "the work was flushed after an earlier error"), SEE_LOG },
	[6] = { WC(MW_BIND_ERR, "a memory registration could not be bound"), SEE_LOG },
	[7] = { WC(BAD_RESP_ERR, "the response had an unexpected opcode"), SEE_PEER_LOG },
	[8] = { WC(LOC_ACCESS_ERR, "an incoming write was denied access"), SEE_LOG },
	[9] = { WC(REM_INV_REQ_ERR, "the peer found the request invalid"), SEE_PEER_LOG },
	[10] = { WC(REM_ACCESS_ERR, "the peer denied access to its memory"), SEE_PEER_LOG },
	[11] = { WC(REM_OP_ERR, "the peer could not carry out the operation"), SEE_PEER_LOG },
	[12] = { WC(RETRY_EXC_ERR, "no acknowledgement came after all retries"), CHECK_NETWORK },
	[13] = { WC(RNR_RETRY_EXC_ERR, "the peer had no receive ready after all retries"),
		 SEE_PEER_LOG },
	[14] = { WC(LOC_RDD_VIOL_ERR, "the reliable datagram domain did not match"), SEE_LOG },
	[15] = { WC(REM_INV_RD_REQ_ERR, "the peer found a reliable datagram invalid"),
		 SEE_PEER_LOG },
	[16] = { WC(REM_ABORT_ERR, "the peer aborted the operation"), SEE_PEER_LOG },
	[17] = { WC(INV_EECN_ERR, "the end-to-end context number was invalid"), SEE_LOG },
	[18] = { WC(INV_EEC_STATE_ERR, "the end-to-end context was in the wrong state"), SEE_LOG },
	[19] = { WC(FATAL_ERR, "the device had a fatal error"), SEE_LOG },
	[20] = { WC(RESP_TIMEOUT_ERR, "the response timed out"), CHECK_NETWORK },
	[21] = { WC(GENERAL_ERR, "the device reported a general error"), SEE_LOG },
};
/* clang-format on */

const struct error_text *weft_error_text(unsigned int reason)
{
	const struct error_text *entry = NULL;

	if (reason < ARRAY_SIZE(reasons))
		entry = &reasons[reason];
	else if (reason >= WEFT_R_WC && reason - WEFT_R_WC < ARRAY_SIZE(completions))
		entry = &completions[reason - WEFT_R_WC];
	return entry && entry->problem ? entry : NULL;
}

const char *weft_rank_failure_text(uint64_t reason)
{
	if (reason < ARRAY_SIZE(rank_failures) && rank_failures[reason])
		return rank_failures[reason];
	if (reason >= WEFT_R_WC && reason <= WEFT_R_WC_LAST)
		return "a transfer with rank %u0 failed, for reason %u1: see the kernel log";
	return "rank %u0 failed, for reason %u1";
}
