// SPDX-License-Identifier: GPL-2.0
/* What other processes, users and namespaces cannot do, and what the kernel must not give out */
#include <fcntl.h>
#include <sched.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "lib/fixture.h"
#include "lib/heap.h"
#include "lib/rails.h"
#include "lib/raw.h"
#include "lib/steps.h"

#define MEMLOCK (64 * KIB)
#define ENTRIES 8
#define MAX_ARG 1024
#define NO_HANDLE 0x80007000

#define IN_CHILD(call)                              \
	do {                                        \
		pid_t child_ = spawn();             \
		if (!child_) {                      \
			call;                       \
			_exit(0);                   \
		}                                   \
		ASSERT_EQ(0, child_status(child_)); \
	} while (0)

static void *map_shared(int fd, size_t len, off_t offset)
{
	return mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
}

/* A lease that the context has given itself, and has got back */
static struct weft_lease own_lease(void)
{
	struct ends ends = connect_self("[::1]");
	struct weft_lease lease;
	weft_handle remote;

	OK(weft_lend(ctx, PAGE, patience_ms(), NULL));
	OK(weft_alloc(ctx, ends.dialled, PAGE, 0, 0, &remote));
	OK(weft_hand_back(ctx, remote, 0));
	OK(weft_recv_lease(ctx, ends.accepted, &lease));
	return lease;
}

/* Sends @fd and *@lease or, if @fd is negative, receives them. Returns the descriptor. */
static int pass_descriptor(int socket, int fd, weft_handle *lease)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(fd))];
	} control = { .header = { .cmsg_len = CMSG_LEN(sizeof(fd)),
				  .cmsg_level = SOL_SOCKET,
				  .cmsg_type = SCM_RIGHTS } };
	struct iovec body = { lease, sizeof(*lease) };
	struct msghdr message = {
		.msg_iov = &body,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	MUST((fd < 0 ? recvmsg(socket, &message, 0) : sendmsg(socket, &message, 0)) > 0);
	memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}

static void is_of_no_use(int fd, size_t map_size, weft_handle lease)
{
	for (unsigned long command = WEFT_IOC_QUERY; command <= WEFT_IOC_GROUP_STATE; command++) {
		uint64_t arg[MAX_ARG / 8] = { 0 };

		memcpy(arg, &(uint32_t){ sizeof(arg) }, sizeof(uint32_t));
		REFUSED(fd, command, arg, WEFT_R_NOT_OWNER);
	}
	ASSERT_TRUE(map_shared(fd, map_size, 0) == MAP_FAILED && errno == EPERM);
	ASSERT_TRUE(map_shared(fd, PAGE, (off_t)lease * PAGE) == MAP_FAILED && errno == EPERM);
}

static _Noreturn void receive_descriptor(int socket, size_t map_size)
{
	weft_handle lease;
	int fd = pass_descriptor(socket, -1, &lease);

	is_of_no_use(fd, map_size, lease);
	drop_privileges(MEMLOCK);
	is_of_no_use(fd, map_size, lease);
	_exit(0);
}

SOLO_TEST(descriptor_sent_to_another_process_is_of_no_use_there)
{
	const size_t map_size = raw_open(ENTRIES, ENTRIES).setup.map_size;
	struct weft_lease lease;
	pid_t receiver;
	int ends[2];

	MUST(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	receiver = spawn();
	if (!receiver)
		receive_descriptor(ends[1], map_size);

	/* After the fork, so that the receiver has inherited nothing of it */
	REOPEN_WITH(.sq_entries = ENTRIES, .cq_entries = ENTRIES);
	lease = own_lease();
	pass_descriptor(ends[0], weft_fd(ctx), &lease.region);
	ASSERT_EQ(0, child_status(receiver));

	MUST(map_shared(weft_fd(ctx), map_size, 0) != MAP_FAILED);
	OK(weft_free_lease(ctx, &lease));
}

static void names_nothing_here(const struct area *theirs)
{
	const weft_handle handles[] = { theirs->region, theirs->grant, theirs->remote };
	uint8_t byte = 0;

	for (size_t i = 0; i < ARRAY_SIZE(handles); i++) {
		FAILS(weft_read(ctx, handles[i], 0, weft_ptr(&byte, 1)), WEFT_R_HANDLE);
		FAILS(weft_write(ctx, handles[i], 0, weft_ptr(&byte, 1)), WEFT_R_HANDLE);
		FAILS(weft_send(ctx, ep, weft_in(handles[i], 0, 1)), WEFT_R_HANDLE);
		FAILS(weft_close(ctx, handles[i]), WEFT_R_HANDLE);
	}
}

static struct area area_imported_from_self(void)
{
	struct area area = new_area(PAGE);

	ep = connect_self("[::1]").dialled;
	OK(weft_grant(ctx, area.region, 0, PAGE, ALL_RIGHTS, &area.grant, &area.token));
	OK(weft_import(ctx, ep, &area.token, &area.remote, NULL));
	return area;
}

SOLO_TEST(handle_of_a_context_that_took_the_same_steps_is_refused)
{
	struct area first = area_imported_from_self();

	ctx = new_context();
	area_imported_from_self();
	names_nothing_here(&first);
}

static void intrude_as_nobody(const struct area *theirs)
{
	weft_handle handle;

	drop_privileges(MEMLOCK);
	ctx = new_context();
	OK(weft_connect(ctx, "[::1]:" SERVICE, &ep));
	names_nothing_here(theirs);
	OK(weft_send(ctx, ep, patterned(100, 1)));
	/* The answer shows that the message has arrived. */
	FAILS(weft_lookup(ctx, ep, SERVICE, &handle, NULL), WEFT_R_NO_NAME);
}

SOLO_TEST(another_user_who_is_admitted_gets_no_handle_or_memory)
{
	weft_handle listener;
	struct area area;

	REOPEN_WITH(.flags = WEFT_SETUP_ANYONE);
	area = area_imported_from_self();
	fill(area.data, PAGE, 2);
	OK(weft_listen(ctx, SERVICE, &listener));
	IN_CHILD(intrude_as_nobody(&area));

	OK(weft_accept(ctx, listener, &ep));
	expect_message(ep, 100, 1);
	OK(weft_read(ctx, area.remote, 0, weft_ptr(map_memory(PAGE), PAGE)));
	ASSERT_TRUE(has_pattern(area.data, PAGE, 2));
}

static void become_root_of_a_user_namespace(void)
{
	int map;

	drop_privileges(MEMLOCK);
	/* Or its files in /proc would stay root's. */
	MUST(!prctl(PR_SET_DUMPABLE, 1));
	MUST(!unshare(CLONE_NEWUSER));
	map = open("/proc/self/uid_map", O_WRONLY);
	MUST(map >= 0 && dprintf(map, "0 %d 1\n", NOBODY) > 0);
	ASSERT_EQ(0, geteuid());
}

#define STATS(kind, ...) \
	weft_query_stats(ctx, &(struct weft_stats_arg){ .scope = WEFT_SCOPE_##kind, __VA_ARGS__ })

static void try_powers_of_a_user_namespace(struct weft_stats_arg roots)
{
	uint8_t *data = map_memory(2 * MEMLOCK);
	weft_handle region;

	become_root_of_a_user_namespace();
	ctx = new_context();
	OK(STATS(CONTEXT));
	FAILS(STATS(CONTEXT, .context = roots.context), WEFT_R_NOT_FOUND);
	FAILS(STATS(ENDPOINT, .context = roots.context, .endpoint = ep), WEFT_R_NOT_FOUND);
	FAILS(STATS(LINK, .arg.flags = WEFT_STATS_NEXT), WEFT_R_NOT_FOUND);
	FAILS(STATS(RAIL, .link = roots.link, .rail = 1), WEFT_R_NOT_FOUND);

	FAILS(weft_register(ctx, data, 2 * MEMLOCK, ALL_RIGHTS, &region), WEFT_R_MEMLOCK);
	DETAILS(2 * MEMLOCK, MEMLOCK);
	OK(weft_register(ctx, data, MEMLOCK, ALL_RIGHTS, &region));
}

ENDPOINT_TEST(root_of_a_user_namespace_gains_no_statistics_and_no_memory)
{
	struct weft_stats_arg own = describe_endpoint(ep);

	IN_CHILD(try_powers_of_a_user_namespace(own));
}

static void has_no_network(const struct weft_address *address, const struct weft_blob *blob)
{
	struct weft_blob own;
	weft_handle handle;

	FAILS(weft_listen(ctx, "elsewhere", &handle), WEFT_R_NAMESPACE);
	FAILS(weft_get_blob(ctx, &own, &handle), WEFT_R_NAMESPACE);
	FAILS(weft_connect_blob(ctx, blob, &handle), WEFT_R_NAMESPACE);
	START(1, connect, address);
	ENDS(1, WEFT_R_NAMESPACE, WEFT_NO_EFFECT);
}

static void visit_a_network_namespace(const struct weft_blob *blob)
{
	int home = open("/proc/thread-self/ns/net", O_RDONLY);
	struct weft_address address;
	struct weft *native = ctx;

	OK(weft_resolve(ctx, peer_service(SERVICE), &address));
	MUST(home >= 0 && !unshare(CLONE_NEWNET));
	has_no_network(&address, blob);
	ctx = new_context();
	has_no_network(&address, blob);
	MUST(!setns(home, CLONE_NEWNET));
	has_no_network(&address, blob);

	ctx = native;
	START(1, connect, &address);
	SUCCEEDS(1);
	OK(weft_connect_blob(ctx, blob, &ep));
}

/* The link that it would borrow is up. */
ENDPOINT_TEST(another_network_namespace_gets_no_link_and_no_name)
{
	weft_handle listener;
	struct weft_blob blob;

	if (pair_rank()) {
		pair_recv(&blob, sizeof(blob));
		visit_a_network_namespace(&blob);
	} else {
		OK(weft_listen(ctx, SERVICE, &listener));
		OK(weft_get_blob(ctx, &blob, &listener));
		pair_send(&blob, sizeof(blob));
	}
}

/* Each round leaves dirty pages for the next to get. */
SOLO_TEST(fresh_rings_pool_blocks_and_leases_are_zero)
{
	for (int round = 0; round < 4; round++) {
		struct raw raw = raw_open(0, 0);
		struct weft_lease lease = own_lease();
		struct weft_block block;

		OK(weft_pool_get(ctx, PAGE, &block));
		ASSERT_TRUE(all_bytes(raw.rings, raw.setup.map_size, 0));
		ASSERT_TRUE(all_bytes(block.data, PAGE, 0));
		ASSERT_TRUE(all_bytes(lease.data, PAGE, 0));

		memset(raw.rings, CANARY, raw.setup.map_size);
		memset(block.data, CANARY, PAGE);
		memset(lease.data, CANARY, PAGE);
		MUST(!munmap(raw.rings, raw.setup.map_size) && !close(raw.fd));
		OK(weft_free_lease(ctx, &lease));
		renew_context();
	}
}

SOLO_TEST(kernel_writes_only_its_indices_and_completions_to_the_rings)
{
	const struct weft_rings header = { .sq_tail = 1, .cq_head = 1, .sq_head = 1, .cq_tail = 1 };
	struct raw raw = raw_open(ENTRIES, ENTRIES);

	raw_push(&raw, (struct weft_sqe){ .opcode = WEFT_OP_NOP });
	raw_enter(&raw, 1);
	raw_pop(&raw);
	ASSERT_EQ(0, memcmp(raw.rings, &header, sizeof(header)));
	memset(raw.rings, 0, sizeof(header));
	memset(raw.cq, 0, sizeof(*raw.cq));
	ASSERT_TRUE(all_bytes(raw.rings, raw.setup.map_size, 0));
}

/* What stands in the place of an answer beforehand */
static const uint8_t prefills[] = { 0xa5, 0x3c };

/* A second view of the context's completion ring */
static struct weft_cqe *slots;
static uint8_t prefill;

#define GIVES(...) check_completion(AT("completion"), (struct weft_cqe){ __VA_ARGS__ })
#define A_HANDLE UINT64_MAX
#define REFUSAL(code, why, ...) \
	.status = { -(code), WEFT_R_##why, WEFT_NO_EFFECT, 0, { __VA_ARGS__ } }

/* Request 1 is queued. Every byte of its completion is as in @expected. */
static uint64_t check_completion(const char *where, struct weft_cqe expected)
{
	uint64_t start = now_ns();
	struct weft_cqe cqe;

	memset(slots, prefill, ENTRIES * sizeof(*slots));
	cqe = finish(1);
	ASSERT_TRUE(start <= cqe.time && cqe.time <= now_ns());
	expected.user_data = 1;
	expected.time = cqe.time;
	if (expected.value == A_HANDLE)
		expected.value = cqe.value & INT32_MAX;
	for (size_t at = 0; at < sizeof(cqe); at++) {
		if (((uint8_t *)&cqe)[at] != ((uint8_t *)&expected)[at])
			FAIL("%s has %#x in byte %zu", where, ((uint8_t *)&cqe)[at], at);
	}
	return cqe.value;
}

/* The kernel reuses its requests, so each of these follows one that had other results. */
static void check_completions(struct ends ends, struct area *area)
{
	const weft_handle out = ends.dialled, in = ends.accepted;
	weft_handle remote;

	QUEUE(1, import, out, &area->token);
	remote = GIVES(.opcode = WEFT_OP_IMPORT, .source = out, .len = PAGE, .value = A_HANDLE);
	QUEUE(1, send_tag, out, weft_in(area->region, 8, 100), 7);
	GIVES(.opcode = WEFT_OP_SEND, .source = out, .len = 100);
	QUEUE(1, recv, in, weft_in(area->region, 8, 10))->flags = WEFT_SQE_TRUNCATE;
	GIVES(.opcode = WEFT_OP_RECV, .source = in, .flags = WEFT_CQE_TRUNCATED, .len = 10,
	      .tag = 7, .extra = 100);
	*(uint64_t *)area->data = 5;
	QUEUE(1, fetch_add, remote, 0, 8, 1);
	GIVES(.opcode = WEFT_OP_FETCH_ADD, .source = remote, .len = 8, .value = 5);
	QUEUE(1, read, remote, PAGE, weft_in(area->region, 0, 1));
	GIVES(.opcode = WEFT_OP_READ, .source = remote, .extra = out,
	      REFUSAL(ERANGE, GRANT_RANGE, PAGE, 1, PAGE));
	QUEUE(1, write, remote, 100, weft_in(area->region, 0, 9));
	GIVES(.opcode = WEFT_OP_WRITE, .source = remote, .len = 9);
	QUEUE(1, watch, NO_HANDLE);
	GIVES(.opcode = WEFT_OP_WATCH, .source = NO_HANDLE,
	      REFUSAL(EBADF, HANDLE, NO_HANDLE, WEFT_KIND_ENDPOINT));
	QUEUE(1, recv, in, NOTHING)->flags = WEFT_SQE_NOWAIT;
	GIVES(.opcode = WEFT_OP_RECV, .source = in, REFUSAL(EAGAIN, WOULD_WAIT, 0));
	QUEUE(1, nop);
	GIVES(.opcode = WEFT_OP_NOP);
}

SOLO_TEST(completions_hold_their_results_and_nothing_else)
{
	const struct weft_setup_arg layout = raw_open(ENTRIES, ENTRIES).setup;
	struct area area;
	struct ends ends;
	void *rings;

	REOPEN_WITH(.sq_entries = ENTRIES, .cq_entries = ENTRIES);
	rings = map_shared(weft_fd(ctx), layout.map_size, 0);
	MUST(rings != MAP_FAILED);
	slots = rings + layout.cq_offset;
	ends = connect_self("[::1]");
	area = new_area(PAGE);
	OK(weft_grant(ctx, area.region, 0, PAGE, ALL_RIGHTS, &area.grant, &area.token));
	for (size_t i = 0; i < ARRAY_SIZE(prefills); i++) {
		prefill = prefills[i];
		check_completions(ends, &area);
	}
}

enum role {
	KEPT,
	SAME, /* out, and equal in two calls */
	VARYING, /* out */
	HANDLE, /* out, and to be closed */
};

struct span {
	size_t from, to;
	enum role role;
};

struct call {
	const char *name;
	unsigned long command;
	void *arg;
	struct span outs[3];
};

#define OUT(arg, first, last, role)                                                             \
	{                                                                                       \
		offsetof(typeof(arg), first), offsetof(typeof(arg), last) + sizeof((arg).last), \
			role                                                                    \
	}
#define CALL(name, arg, ...) ((struct call){ #name, WEFT_IOC_##name, &(arg), { __VA_ARGS__ } })

static uint32_t size_of(const struct call *call)
{
	return ((struct weft_arg *)call->arg)->size;
}

static bool in_status(size_t at)
{
	return at >= offsetof(struct weft_arg, status) && at < sizeof(struct weft_arg);
}

static enum role role_at(const struct call *call, size_t at)
{
	for (size_t i = 0; i < ARRAY_SIZE(call->outs); i++) {
		if (at >= call->outs[i].from && at < call->outs[i].to)
			return call->outs[i].role;
	}
	return in_status(at) ? SAME : KEPT;
}

/* An argument and what follows it, before and after the call */
struct exchange {
	_Alignas(8) uint8_t given[MAX_ARG], got[MAX_ARG];
};

static void make_call(const struct call *call, struct exchange *exchange, uint8_t filler,
		      int reason)
{
	bool needs_new_file = call->command == WEFT_IOC_SETUP && !reason;
	const struct weft_status *status = &((struct weft_arg *)exchange->got)->status;
	const uint8_t *arg = call->arg;
	int result;

	for (size_t at = 0; at < MAX_ARG; at++)
		exchange->given[at] = at >= size_of(call) || role_at(call, at) ? filler : arg[at];
	memcpy(exchange->got, exchange->given, MAX_ARG);
	result = ioctl(needs_new_file ? open_device() : weft_fd(ctx), call->command, exchange->got);
	ASSERT_EQ(result ? -errno : 0, status->error);
	check_status(call->name, status, reason, reason ? WEFT_NO_EFFECT : WEFT_DONE);
	ASSERT_EQ(0, status->reserved);
	if (!reason && call->outs->role == HANDLE)
		OK(weft_close(ctx, *(weft_handle *)(exchange->got + call->outs->from)));
}

static bool is_kept(const struct exchange *exchange, size_t at)
{
	return !memcmp(exchange->given + at, exchange->got + at, sizeof(uint32_t));
}

static bool is_kernel_address(const struct exchange *exchange, size_t at)
{
	return at % 8 == 0 && *(const int64_t *)(exchange->got + at) >> 47 == -1;
}

/* Random bytes may look like the filler or like an address, but hardly twice. */
static const char *flaw_in_word(const struct exchange *two, size_t at, enum role role)
{
	if (role == KEPT)
		return is_kept(two, at) && is_kept(two + 1, at) ? NULL : "was overwritten";
	if (is_kept(two, at) && is_kept(two + 1, at))
		return "was not written";
	if (is_kernel_address(two, at) && is_kernel_address(two + 1, at))
		return "holds a kernel address";
	if (role == SAME && memcmp(two[0].got + at, two[1].got + at, sizeof(uint32_t)) != 0)
		return "differs between two calls";
	return NULL;
}

/* A failure writes the status alone. A success leaves its answer in the argument. */
static void check_call(struct call call, int reason)
{
	struct exchange two[ARRAY_SIZE(prefills)];

	for (size_t i = 0; i < ARRAY_SIZE(prefills); i++)
		make_call(&call, &two[i], prefills[i], reason);
	for (size_t at = 0; at < MAX_ARG; at += sizeof(uint32_t)) {
		enum role role = reason && !in_status(at) ? KEPT : role_at(&call, at);
		const char *flaw = flaw_in_word(two, at, role);

		if (flaw)
			FAIL("%s, with reason %d: the word at %zu %s", call.name, reason, at, flaw);
	}
	if (!reason)
		memcpy(call.arg, two->got, size_of(&call));
}

/* It succeeds, and after @mistake it fails with @reason. */
#define CHECK_CALL(call, mistake, reason)  \
	do {                               \
		check_call(call, WEFT_OK); \
		mistake;                   \
		check_call(call, reason);  \
	} while (0)

#define IS_PADDED(text) is_padded(text, sizeof(text))

static bool is_padded(const char *text, size_t size)
{
	size_t len = strnlen(text, size);

	return len < size && all_bytes(text + len, size - len, 0);
}

SOLO_TEST(context_ioctls_give_their_fields_and_nothing_else)
{
	const struct weft_member member = { 0 };
	struct weft_query_arg info = ARG(weft_query_arg);
	struct weft_setup_arg setup = ARG(weft_setup_arg, .sq_entries = 4, .cq_entries = 4);
	struct weft_lend_arg lend = ARG(weft_lend_arg, .quota = MIB);
	struct weft_listen_arg listen = ARG(weft_listen_arg, .service = SERVICE);
	struct weft_group_arg group = ARG(weft_group_arg, .members = (uintptr_t)&member, .size = 1);
	weft_handle listener;

	CHECK_CALL(CALL(QUERY, info, OUT(info, abi_version, peer_timeout_ms, SAME)),
		   info.arg.flags = 1, WEFT_R_FLAGS);
	CHECK_CALL(CALL(SETUP, setup, OUT(setup, sq_offset, map_size, SAME)), ,
		   WEFT_R_ALREADY_SET_UP);
	CHECK_CALL(CALL(LEND, lend, OUT(lend, in_use, in_use, SAME)), lend.reserved = 1,
		   WEFT_R_RESERVED);
	CHECK_CALL(CALL(LISTEN, listen, OUT(listen, handle, handle, HANDLE)),
		   OK(weft_listen(ctx, SERVICE, &listener)), WEFT_R_SERVICE_IN_USE);
	CHECK_CALL(CALL(GROUP, group, OUT(group, handle, handle, HANDLE)), group.members = 0,
		   WEFT_R_FAULT);
}

RDMA_SOLO_TEST(device_ioctl_gives_its_fields_and_nothing_else)
{
	struct weft_device_arg device = ARG(weft_device_arg);

	CHECK_CALL(CALL(DEVICE, device, OUT(device, port, max_reads, SAME)), device.index = 99,
		   WEFT_R_NOT_FOUND);
	ASSERT_TRUE(IS_PADDED(device.name));
}

/* The offsets are those of docs/internals/protocol.md. */
SOLO_TEST(regions_and_tokens_give_their_fields_and_nothing_else)
{
	struct area area = new_area(PAGE);
	struct weft_register_arg region = ARG(weft_register_arg, .addr = (uintptr_t)area.data,
					      .len = PAGE);
	struct weft_grant_arg grant = ARG(weft_grant_arg, .region = area.region, .len = PAGE,
					  .rights = WEFT_READ);
	const uint8_t *token = grant.token.bytes;

	CHECK_CALL(CALL(REGISTER, region, OUT(region, handle, handle, HANDLE)), region.addr = 0,
		   WEFT_R_FAULT);
	CHECK_CALL(CALL(GRANT, grant, OUT(grant, handle, handle, HANDLE),
			OUT(grant, token, token, VARYING)),
		   grant.len++, WEFT_R_REGION_RANGE);
	ASSERT_TRUE(all_bytes(token + 6, 2, 0));
	ASSERT_TRUE(all_bytes(token + 28, 4, 0));
	ASSERT_TRUE(all_bytes(token + 48, 12, 0));
}

SOLO_TEST(dmabuf_ioctl_gives_its_fields_and_nothing_else)
{
	struct weft_dmabuf_arg region = ARG(weft_dmabuf_arg, .len = PAGE, .rights = WEFT_READ);
	const struct call call = CALL(DMABUF, region, OUT(region, handle, handle, HANDLE));

	/* Not -1, which would come back looking like an address */
	region.fd = INT32_MAX;
	check_call(call, WEFT_R_DMABUF);
	if (access(SYSTEM_HEAP, F_OK))
		SKIP(return, "this kernel has no " SYSTEM_HEAP);
	region.fd = heap_alloc(PAGE);
	CHECK_CALL(call, region.len++, WEFT_R_REGION_RANGE);
}

SOLO_TEST(blobs_give_their_fields_and_nothing_else)
{
	struct weft_blob_arg blob = ARG(weft_blob_arg, .arg.flags = WEFT_LISTEN_PRIVATE);
	const size_t count_at = 6, addresses_at = 32, crc_at = 252;
	size_t used;

	CHECK_CALL(CALL(BLOB, blob, OUT(blob, handle, handle, HANDLE),
			OUT(blob, blob, blob, VARYING), OUT(blob, node, node, SAME)),
		   blob.reserved = 1, WEFT_R_RESERVED);
	used = addresses_at + sizeof(((struct weft_address *)0)->ip) * blob.blob.bytes[count_at];
	ASSERT_GT(crc_at, used);
	ASSERT_TRUE(all_bytes(blob.blob.bytes + used, crc_at - used, 0));
}

static void check_peer(const struct weft_address *peer)
{
	ASSERT_TRUE(!peer->scope_id && !peer->reserved && IS_PADDED(peer->service));
}

ENDPOINT_TEST(endpoint_ioctls_give_their_fields_and_nothing_else)
{
	struct weft_endpoint_arg info = ARG(weft_endpoint_arg, .handle = ep);
	struct weft_find_arg find = ARG(weft_find_arg);

	CHECK_CALL(CALL(ENDPOINT, info, OUT(info, path, device, SAME)), info.handle = NO_HANDLE,
		   WEFT_R_HANDLE);
	ASSERT_TRUE(all_bytes(&info.ended, sizeof(info.ended), 0) && IS_PADDED(info.device));
	check_peer(&info.peer);
	find.address = info.peer;
	if (pair_rank())
		CHECK_CALL(CALL(FIND, find, OUT(find, handle, handle, SAME)),
			   find.address.service[0]++, WEFT_R_NOT_FOUND);
}

#define CHECK_STATS(kind, number, ...)                                               \
	do {                                                                         \
		info = ARG(weft_stats_arg, .scope = WEFT_SCOPE_##kind, __VA_ARGS__); \
		check_stats(&info, &info.number);                                    \
	} while (0)

/* It fails once *@number names nothing, which may be when half the answer is ready. */
static void check_stats(struct weft_stats_arg *info, uint32_t *number)
{
	CHECK_CALL(CALL(STATS, *info, OUT(*info, pid, device, SAME),
			OUT(*info, stats, rail_stats, VARYING)),
		   *number = UINT32_MAX, WEFT_R_NOT_FOUND);
	ASSERT_TRUE(IS_PADDED(info->command) && IS_PADDED(info->device));
	check_peer(&info->peer);
	if (info->scope == WEFT_SCOPE_RAIL) {
		ASSERT_TRUE(all_bytes(&info->stats, sizeof(info->stats), 0));
	} else {
		ASSERT_TRUE(all_bytes(&info->rail_stats, sizeof(info->rail_stats), 0));
	}
}

ENDPOINT_TEST(statistics_give_their_fields_and_nothing_else)
{
	struct weft_stats_arg own = describe_endpoint(ep), info;

	still_works();
	CHECK_STATS(CONTEXT, context, .context = own.context);
	CHECK_STATS(ENDPOINT, endpoint, .context = own.context, .endpoint = ep, .link = own.link);
	if (pair_forked())
		return;
	CHECK_STATS(LINK, link, .link = own.link);
	CHECK_STATS(RAIL, rail, .link = own.link, .rail = 1);
}

TEST_HARNESS_MAIN
