// SPDX-License-Identifier: GPL-2.0
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "lib/heap.h"
#include "lib/network.h"
#include "lib/pair.h"
#include "lib/raw.h"
#include "lib/steps.h"
#include "scenarios.h"

#define SHORT_LEN 100
#define LEASE_LEN (2 * PAGE)
/* Two pieces under the latency strategy, and too long for a preview */
#define BULK_LEN (64 * KIB)
#define ELEMENTS (BULK_LEN / sizeof(uint32_t))
/* The area holds a message, and behind it a word for atomics. */
#define AREA_LEN (BULK_LEN + PAGE)
#define LINGER "/sys/module/weft/parameters/linger_ms"
#define EXIT_NO_MEMORY 2

#define TRY(call) try_call(AT(#call), call)
#define INTACT(data, len)                            \
	({                                           \
		if (!has_pattern(data, len, seed))   \
			FAIL("the data is damaged"); \
		true;                                \
	})
#define EQUALS(number, expected)                                                             \
	({                                                                                   \
		if ((number) != (expected))                                                  \
			FAIL(#number " is %" PRIu64 ", not " #expected, (uint64_t)(number)); \
		true;                                                                        \
	})

static weft_handle listener, group;
static struct weft_member members[2];
static struct weft_blob blob;
static struct area area;
/* Not registered, and as long as the area */
static uint8_t *plain;
static uint64_t seed;

static bool is_sensible(const struct weft_status *status)
{
	switch (status->reason) {
	case WEFT_OK: /* mmap() has failed. */
		return status->error == -ENOMEM;
	case WEFT_R_NO_MEMORY:
	case WEFT_R_PEER_RESOURCES:
	/* A driver or rdma_cm has made something else of it. */
	case WEFT_R_DEVICE:
	case WEFT_R_UNREACHABLE:
	/* The other side has given up a message, its endpoint, the link or the group. */
	case WEFT_R_PEER_CANCELLED:
	case WEFT_R_PEER_CLOSED:
	case WEFT_R_DISCONNECTED:
	case WEFT_R_RANK_FAILED:
		return true;
	default:
		return false;
	}
}

static bool try_status(const char *where, const struct weft_status *status)
{
	if (status->error && !is_sensible(status))
		check_status(where, status, WEFT_R_NO_MEMORY, EITHER_EFFECT);
	return !status->error;
}

static bool try_call(const char *where, int result)
{
	return result >= 0 || try_status(where, weft_last_status(ctx));
}

/* Wait for request 1. An entry that the kernel had no memory for stays on the ring. */
static bool completes(uint64_t len)
{
	struct weft_cqe cqe;

	if (weft_submit(ctx) < 0)
		STATUS_IS(weft_last_status(ctx), WEFT_R_NO_MEMORY, WEFT_NO_EFFECT);
	cqe = finish(1);
	return try_status("request 1", &cqe.status) && EQUALS(cqe.len, len);
}

void hang_up(void)
{
	weft_handle *const handles[] = { &group, &ep, &listener };

	for (size_t i = 0; i < sizeof(handles) / sizeof(*handles); i++) {
		if (*handles[i])
			OK(weft_close(ctx, *handles[i]));
		*handles[i] = 0;
	}
}

/* Side 1 has the pattern in both buffers, and side 0 zeros. */
static void prepare_memory(void)
{
	if (!plain) {
		plain = map_memory(AREA_LEN);
		area = (struct area){ .data = map_memory(AREA_LEN), .len = AREA_LEN };
	}
	seed++;
	memset(area.data, 0, AREA_LEN);
	if (pair_rank())
		fill(area.data, BULK_LEN, seed);
	memcpy(plain, area.data, AREA_LEN);
}

/* In a new process, whose address space is new to the module too */
static bool open_with(uint32_t flags)
{
	const struct weft_options options = {
		.size = sizeof(options), .flags = flags, .sq_entries = 8, .cq_entries = 8
	};
	pid_t child = spawn();
	int status;

	if (!child) {
		status = weft_open(&ctx, &options);
		if (status == -ENOMEM)
			_exit(EXIT_NO_MEMORY);
		if (status)
			FAIL("cannot open a context: %s", strerror(-status));
		QUEUE(1, nop);
		_exit(completes(0) ? 0 : EXIT_NO_MEMORY);
	}
	status = child_status(child);
	return status != EXIT_NO_MEMORY && EQUALS(status, 0);
}

static bool open_plain(void)
{
	return open_with(0);
}

static bool open_polled(void)
{
	return open_with(WEFT_SETUP_POLL);
}

/* Pinning has to bring the pages in. */
static bool register_and_grant(void)
{
	MUST(!madvise(area.data, AREA_LEN, MADV_DONTNEED));
	return TRY(weft_register(ctx, area.data, LEASE_LEN, ALL_RIGHTS, &area.region)) &&
	       TRY(weft_grant(ctx, area.region, 0, PAGE, ALL_RIGHTS, &area.grant, &area.token));
}

static bool listen_and_make_blob(void)
{
	weft_handle behind_blob;

	return TRY(weft_listen(ctx, SERVICE, &listener)) &&
	       TRY(weft_get_blob(ctx, &blob, &behind_blob)) && TRY(weft_close(ctx, behind_blob));
}

const struct scenario setup_scenarios[] = {
	{ "open", .steps = { { open_plain } }, .span = 16, .takes_pages = true,
	  .side_0_alone = true },
	{ "open with a polling thread", .steps = { { open_polled } }, .span = 16,
	  .side_0_alone = true },
	{ "register and grant", .prepare = prepare_memory, .steps = { { register_and_grant } },
	  .span = 3, .takes_pages = true, .side_0_alone = true },
	{ "listen and blob", .steps = { { listen_and_make_blob } }, .span = 16,
	  .side_0_alone = true },
	{},
};

static void prepare_service(void)
{
	prepare_memory();
	if (!pair_rank())
		OK(weft_listen(ctx, SERVICE, &listener));
}

static void pass_to_side_1(void *data, size_t len)
{
	if (pair_rank())
		pair_recv(data, len);
	else
		pair_send(data, len);
}

static void prepare_blob(void)
{
	prepare_memory();
	if (!pair_rank())
		OK(weft_get_blob(ctx, &blob, &listener));
	pass_to_side_1(&blob, sizeof(blob));
}

static bool connect_to_service(void)
{
	return TRY(weft_connect(ctx, peer_service(SERVICE), &ep));
}

static bool connect_to_blob(void)
{
	return TRY(weft_connect_blob(ctx, &blob, &ep));
}

static bool accept_one(void)
{
	return TRY(weft_accept(ctx, listener, &ep));
}

static bool send_from(struct weft_buf buf)
{
	return TRY(weft_send(ctx, ep, buf));
}

static bool receive_into(struct weft_buf buf, size_t len)
{
	uint64_t received;

	return TRY(weft_recv(ctx, ep, buf, &received)) && EQUALS(received, len) &&
	       INTACT(plain, len);
}

static bool send_short(void)
{
	return send_from(weft_ptr(plain, SHORT_LEN));
}

static bool receive_short(void)
{
	return receive_into(weft_ptr(plain, BULK_LEN), SHORT_LEN);
}

/* Each write of the parameter ends those that are idle by then. */
static bool links_have_ended(void)
{
	struct weft_stats_arg link = { .arg.flags = WEFT_STATS_NEXT, .scope = WEFT_SCOPE_LINK };

	write_number(LINGER, 0);
	return weft_query_stats(ctx, &link) == -ENOENT;
}

/* Unlike drop_links(), it starts no program. */
static void end_links(void)
{
	unsigned int linger_ms = file_number(LINGER, "");

	pair_barrier();
	EVENTUALLY(links_have_ended());
	write_number(LINGER, linger_ms);
	pair_barrier();
}

static void prepare_endpoint(void)
{
	prepare_memory();
	ep = connect_pair();
}

static void prepare_region(void)
{
	prepare_endpoint();
	OK(weft_register(ctx, area.data, AREA_LEN, ALL_RIGHTS, &area.region));
}

static void prepare_grant(void)
{
	prepare_region();
	if (!pair_rank())
		OK(weft_grant(ctx, area.region, 0, AREA_LEN, ALL_RIGHTS, &area.grant, &area.token));
	pass_to_side_1(&area.token, sizeof(area.token));
}

static void prepare_remote(void)
{
	prepare_grant();
	if (pair_rank())
		OK(weft_import(ctx, ep, &area.token, &area.remote, NULL));
}

static bool write_from(weft_handle region)
{
	return TRY(weft_write_imm(ctx, area.remote, 0, weft_in(region, 0, BULK_LEN), seed));
}

static bool write_area(void)
{
	return write_from(area.region);
}

static bool await_write(void)
{
	uint64_t value, len;

	return TRY(weft_recv_imm(ctx, ep, &value, &len)) && EQUALS(value, seed) &&
	       EQUALS(len, BULK_LEN) && INTACT(area.data, BULK_LEN);
}

static bool break_and_write(void)
{
	bool written;

	write_number(BREAK_AFTER, 1);
	written = write_area();
	if (written)
		EQUALS(file_number(BREAK_AFTER, ""), 0);
	write_number(BREAK_AFTER, 0);
	return written;
}

#define CONNECTION(how)                           \
	{                                         \
		{ NULL, how }, { accept_one },    \
		{                                 \
			receive_short, send_short \
		}                                 \
	}

const struct scenario link_scenarios[] = {
	{ "new link", end_links, prepare_service, CONNECTION(connect_to_service), .span = 130 },
	{ "resume", .prepare = prepare_remote, .steps = { { await_write, break_and_write } },
	  .span = 130 },
	{},
};

static bool import_and_slice(void)
{
	weft_handle remote;

	return TRY(weft_import(ctx, ep, &area.token, &remote, NULL)) &&
	       TRY(weft_slice(ctx, remote, 0, BULK_LEN, WEFT_WRITE, &area.remote));
}

static bool read_back(weft_handle remote, size_t len)
{
	memset(plain, 0, len);
	return TRY(weft_read(ctx, remote, 0, weft_ptr(plain, len))) && INTACT(plain, len);
}

static bool read_and_add(void)
{
	uint64_t old;

	return read_back(area.remote, BULK_LEN) &&
	       TRY(weft_fetch_add(ctx, area.remote, BULK_LEN, 8, 1, &old)) && EQUALS(old, 0);
}

static bool was_added_once(void)
{
	return EQUALS(*(uint64_t *)(area.data + BULK_LEN), 1);
}

static bool write_dmabuf(void)
{
	int fd = heap_alloc(BULK_LEN);
	void *data = mmap(NULL, BULK_LEN, PROT_WRITE, MAP_SHARED, fd, 0);
	weft_handle region;
	bool written;

	MUST(data != MAP_FAILED);
	fill(data, BULK_LEN, seed);
	written = TRY(weft_register_dmabuf(ctx, fd, 0, BULK_LEN, WEFT_READ, &region)) &&
		  write_from(region);
	MUST(!munmap(data, BULK_LEN) && !close(fd));
	return written;
}

/* Its page is absent, so the message has to be set aside. */
static void prepare_receive(void)
{
	prepare_endpoint();
	if (pair_rank())
		return;
	MUST(!madvise(plain, AREA_LEN, MADV_DONTNEED));
	START(1, recv, ep, weft_ptr(plain, SHORT_LEN));
}

static bool await_receive(void)
{
	return completes(SHORT_LEN) && INTACT(plain, SHORT_LEN);
}

static bool await_arrival(void)
{
	return TRY(weft_probe_tag(ctx, ep, 0, 0, 0, NULL));
}

static bool send_long(void)
{
	return send_from(weft_ptr(plain, BULK_LEN));
}

static bool receive_long(void)
{
	return receive_into(weft_ptr(plain, BULK_LEN), BULK_LEN);
}

static bool send_list(void)
{
	const struct weft_buf list[] = { weft_in(area.region, 0, SHORT_LEN),
					 weft_ptr(plain + SHORT_LEN, BULK_LEN - SHORT_LEN) };

	return send_from(weft_vec(list, 2));
}

static bool receive_list(void)
{
	const struct weft_buf list[] = { weft_ptr(plain, PAGE + 1),
					 weft_ptr(plain + PAGE + 1, BULK_LEN - PAGE - 1) };

	return receive_into(weft_vec(list, 2), BULK_LEN);
}

static bool send_stream(void)
{
	return TRY(weft_stream_send(ctx, ep, weft_ptr(plain, BULK_LEN), NULL)) &&
	       TRY(weft_shutdown(ctx, ep));
}

static bool receive_stream(void)
{
	uint64_t len;

	return TRY(weft_stream_recv(ctx, ep, weft_ptr(plain, AREA_LEN), WEFT_SQE_WAITALL, &len)) &&
	       EQUALS(len, BULK_LEN) && INTACT(plain, BULK_LEN);
}

static void prepare_lending(void)
{
	prepare_endpoint();
	OK(weft_lend(ctx, MIB, patience_ms(), NULL));
}

static bool borrow_and_hand_back(void)
{
	weft_handle lease;

	return TRY(weft_alloc(ctx, ep, LEASE_LEN, 0, 0, &lease)) &&
	       TRY(weft_write(ctx, lease, 0, weft_ptr(plain, LEASE_LEN))) &&
	       TRY(weft_renew(ctx, lease, 0)) && TRY(weft_hand_back(ctx, lease, seed));
}

static bool receive_lease(void)
{
	struct weft_lease lease;

	return TRY(weft_recv_lease(ctx, ep, &lease)) && EQUALS(lease.tag, seed) &&
	       INTACT(lease.data, LEASE_LEN) && TRY(weft_free_lease(ctx, &lease));
}

/* In a join the other rank would wait for its deadline, so this makes the endpoint itself. */
static void prepare_members(void)
{
	struct weft_blob_arg own = ARG(weft_blob_arg, .arg.flags = WEFT_LISTEN_PRIVATE);
	struct weft_member *other = &members[!pair_rank()];

	prepare_memory();
	for (size_t i = 0; i < ELEMENTS; i++)
		((uint32_t *)area.data)[i] = (seed + i) << pair_rank();
	ACCEPTED(weft_fd(ctx), WEFT_IOC_BLOB, &own);
	listener = own.handle;
	pass_to_side_1(&own.blob, sizeof(own.blob));
	if (pair_rank())
		QUEUE(1, connect_blob, &own.blob)->flags = WEFT_SQE_PRIVATE;
	else
		QUEUE(1, accept, listener);
	ep = SUCCEEDS(1).value;
	members[pair_rank()] = (struct weft_member){ .node = own.node };
	*other = (struct weft_member){ .node = pair_sum(own.node) - own.node, .endpoint = ep };
}

static bool make_group(void)
{
	struct weft_group_arg arg = ARG(weft_group_arg, .members = (uintptr_t)members,
					.rank = pair_rank(), .size = 2);

	if (ioctl(weft_fd(ctx), WEFT_IOC_GROUP, &arg)) {
		MUST(arg.arg.status.error);
		return try_status("WEFT_IOC_GROUP", &arg.arg.status);
	}
	group = arg.handle;
	ep = 0;
	return true;
}

static bool all_reduce(void)
{
	const uint32_t *sums = (uint32_t *)plain;

	QUEUE(1, all_reduce, group, weft_ptr(area.data, BULK_LEN), weft_ptr(plain, BULK_LEN),
	      WEFT_U32, WEFT_SUM);
	if (!completes(BULK_LEN))
		return false;
	for (size_t i = 0; i < ELEMENTS; i++)
		EQUALS(sums[i], 3 * (seed + i));
	return true;
}

#define WRITING                         \
	{                               \
		await_write, write_area \
	}

const struct scenario traffic_scenarios[] = {
	{ "connect", NULL, prepare_service, CONNECTION(connect_to_service), .span = 6 },
	{ "connect by blob", NULL, prepare_blob, CONNECTION(connect_to_blob), .span = 6 },
	{ "import", NULL, prepare_grant, { { NULL, import_and_slice }, WRITING }, .span = 8 },
	{ "write, read and add",
	  NULL,
	  prepare_remote,
	  { WRITING, { NULL, read_and_add }, { was_added_once } },
	  .span = 6 },
	{ "dma-buf", NULL, prepare_remote, { { await_write, write_dmabuf } }, .span = 8 },
	{ "eager message", NULL, prepare_receive, { { await_receive, send_short } }, .span = 1 },
	{ "unexpected message",
	  NULL,
	  prepare_endpoint,
	  { { await_arrival, send_short }, { receive_short } },
	  .span = 1 },
	{ "long message", NULL, prepare_endpoint, { { receive_long, send_long } }, .span = 8 },
	{ "lists", NULL, prepare_region, { { receive_list, send_list } }, .span = 8 },
	{ "stream",
	  NULL,
	  prepare_endpoint,
	  { { receive_stream, send_stream } },
	  .span = 2,
	  .takes_pages = true },
	{ "lease",
	  NULL,
	  prepare_lending,
	  { { NULL, borrow_and_hand_back }, { receive_lease } },
	  .span = 8,
	  .takes_pages = true },
	{ "group",
	  NULL,
	  prepare_members,
	  { { make_group, make_group }, { all_reduce, all_reduce } },
	  .span = 16,
	  .takes_pages = true },
	{},
};
