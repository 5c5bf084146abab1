// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <sys/mman.h>

#include "client.h"
#include "node.h"
#include "pair.h"

#define STREAM_DEPTH 4
/* Clear of the small numbers that tests give their own requests */
#define HELPER_ID (1ULL << 32)

struct weft *ctx;
weft_handle ep;

/* Written out again here, so that the module is held to the header's comments */
static const int errno_of[WEFT_R_WC] = {
	[WEFT_R_OPCODE] = EOPNOTSUPP,
	[WEFT_R_FLAGS] = EINVAL,
	[WEFT_R_RESERVED] = EINVAL,
	[WEFT_R_ARG_SIZE] = EINVAL,
	[WEFT_R_VALUE] = EINVAL,
	[WEFT_R_FAULT] = EFAULT,
	[WEFT_R_HANDLE] = EBADF,
	[WEFT_R_HANDLE_KIND] = EBADF,
	[WEFT_R_REGION_RANGE] = ERANGE,
	[WEFT_R_GRANT_RANGE] = ERANGE,
	[WEFT_R_REGION_RIGHTS] = EACCES,
	[WEFT_R_GRANT_RIGHTS] = EACCES,
	[WEFT_R_ATOMIC_WIDTH] = EINVAL,
	[WEFT_R_ATOMIC_ALIGN] = EINVAL,
	[WEFT_R_TOO_SMALL] = EMSGSIZE,
	[WEFT_R_NAME] = EINVAL,
	[WEFT_R_ADDRESS] = EINVAL,
	[WEFT_R_TOO_LONG] = EMSGSIZE,
	[WEFT_R_NO_CPU] = EOPNOTSUPP,
	[WEFT_R_NOT_LEASE] = EINVAL,
	[WEFT_R_SHUT_DOWN] = EPIPE,
	[WEFT_R_DMABUF] = EBADF,
	[WEFT_R_ALIGNMENT] = EINVAL,
	[WEFT_R_NOT_SET_UP] = EBADFD,
	[WEFT_R_ALREADY_SET_UP] = EBADFD,
	[WEFT_R_NOT_OWNER] = EPERM,
	[WEFT_R_RING_FULL] = EBUSY,
	[WEFT_R_RING_INDEX] = EINVAL,
	[WEFT_R_NO_MEMORY] = ENOMEM,
	[WEFT_R_MEMLOCK] = ENOMEM,
	[WEFT_R_LIMIT] = EMFILE,
	[WEFT_R_REGION_BUSY] = EBUSY,
	[WEFT_R_NOT_FOUND] = ENOENT,
	[WEFT_R_EVENTFD] = EBADF,
	[WEFT_R_NAMESPACE] = EPERM,
	[WEFT_R_DEVICE] = EIO,
	[WEFT_R_DMA] = EOPNOTSUPP,
	[WEFT_R_NAME_IN_USE] = EEXIST,
	[WEFT_R_UNKNOWN_DEVICE] = ENODEV,
	[WEFT_R_EXPORTER] = EIO,
	[WEFT_R_CGROUP] = EDQUOT,
	[WEFT_R_FILE_MAPPING] = EOPNOTSUPP,
	[WEFT_R_CANCELLED] = ECANCELED,
	[WEFT_R_DEADLINE] = ETIMEDOUT,
	[WEFT_R_INTERRUPTED] = EINTR,
	[WEFT_R_CLOSED] = ECANCELED,
	[WEFT_R_WOULD_WAIT] = EAGAIN,
	[WEFT_R_FENCE] = ECANCELED,
	[WEFT_R_TOKEN_DAMAGED] = EBADMSG,
	[WEFT_R_TOKEN_VERSION] = EPROTONOSUPPORT,
	[WEFT_R_TOKEN_OWNER] = EXDEV,
	[WEFT_R_REVOKED] = EKEYREVOKED,
	[WEFT_R_PEER_RESOURCES] = ENOBUFS,
	[WEFT_R_EXPIRED] = EKEYEXPIRED,
	[WEFT_R_GRANT_ENDPOINT] = EACCES,
	[WEFT_R_NO_NAME] = ENOENT,
	[WEFT_R_NO_LEASES] = EACCES,
	[WEFT_R_QUOTA] = EDQUOT,
	[WEFT_R_LEASE_TIME] = EINVAL,
	[WEFT_R_HANDED_BACK] = EKEYREVOKED,
	[WEFT_R_NO_DEVICE] = ENODEV,
	[WEFT_R_SERVICE_IN_USE] = EADDRINUSE,
	[WEFT_R_PORT] = EADDRINUSE,
	[WEFT_R_UNREACHABLE] = EHOSTUNREACH,
	[WEFT_R_CONNECT_TIMEOUT] = ETIMEDOUT,
	[WEFT_R_NO_LISTENER] = ECONNREFUSED,
	[WEFT_R_NO_SERVICE] = ECONNREFUSED,
	[WEFT_R_BACKLOG] = EAGAIN,
	[WEFT_R_PEER_VERSION] = EPROTONOSUPPORT,
	[WEFT_R_BLOB_DAMAGED] = EBADMSG,
	[WEFT_R_BLOB_VERSION] = EPROTONOSUPPORT,
	[WEFT_R_NO_ADDRESS] = EHOSTUNREACH,
	[WEFT_R_KEY_NEEDED] = ENOKEY,
	[WEFT_R_WRONG_KEY] = EKEYREJECTED,
	[WEFT_R_KEY_UNPROVEN] = EBADE,
	[WEFT_R_HMAC] = EOPNOTSUPP,
	[WEFT_R_OTHER_USER] = ECONNREFUSED,
	[WEFT_R_PEER_CLOSED] = EPIPE,
	[WEFT_R_PEER_EXITED] = ECONNRESET,
	[WEFT_R_PEER_CANCELLED] = ECONNABORTED,
	[WEFT_R_PEER_TIMEOUT] = EHOSTDOWN,
	[WEFT_R_DISCONNECTED] = ECONNRESET,
	[WEFT_R_PROTOCOL] = EPROTO,
	[WEFT_R_DEVICE_REMOVED] = ENODEV,
	[WEFT_R_QP_ERROR] = EIO,
	[WEFT_R_PEER_RESTARTED] = ECONNRESET,
	[WEFT_R_NOT_PRIVATE] = EINVAL,
	[WEFT_R_ELEMENT] = EINVAL,
	[WEFT_R_LENGTH] = EINVAL,
	[WEFT_R_OVERLAP] = EINVAL,
	[WEFT_R_REDUCTION] = EINVAL,
	[WEFT_R_MISMATCH] = EINVAL,
	[WEFT_R_COUNTS] = EINVAL,
	[WEFT_R_RANK_WITHDREW] = ECONNABORTED,
	[WEFT_R_RANK_FAILED] = ECONNRESET,
	[WEFT_R_RANKS_LATE] = ETIMEDOUT,
	[WEFT_R_RANKS_MISSING] = ETIMEDOUT,
	[WEFT_R_NO_QUORUM] = ENOLINK,
};

static _Noreturn void surprise(const char *where, const struct weft_status *status,
			       const char *wanted)
{
	char text[WEFT_ERROR_SIZE];

	dprintf(STDERR_FILENO,
		"# %s\n#   wanted %s\n"
		"#   got reason %u, error %d, outcome %u, details %llu %llu %llu: %s\n",
		where, wanted, status->reason, status->error, status->outcome, status->detail[0],
		status->detail[1], status->detail[2], weft_strerror(status, text, sizeof(text)));
	_exit(EXIT_FAILURE);
}

int check_ok(const char *where, int result)
{
	if (result < 0)
		FAIL("%s gave %d: %s", where, result, weft_error(ctx));
	return result;
}

void check_status(const char *where, const struct weft_status *status, int reason, int outcome)
{
	int error = reason < WEFT_R_WC ? -errno_of[reason] : -EIO;
	char wanted[64];

	if (outcome == EITHER_EFFECT)
		outcome = status->outcome == WEFT_NO_EFFECT ? WEFT_NO_EFFECT : WEFT_MAYBE_EFFECT;
	if (status->reason == reason && status->error == error && status->outcome == outcome)
		return;
	snprintf(wanted, sizeof(wanted), "reason %d, error %d, outcome %d", reason, error, outcome);
	surprise(where, status, wanted);
}

void check_fails(const char *where, int result, int reason, int outcome)
{
	if (result >= 0)
		FAIL("%s succeeded, but should fail with reason %d", where, reason);
	check_status(where, weft_last_status(ctx), reason, outcome);
	if (result != weft_last_status(ctx)->error)
		FAIL("%s gave %d, which is not the error in its status", where, result);
}

struct weft_cqe check_request(const char *where, uint64_t id, int reason, int outcome)
{
	struct weft_cqe cqe;

	check_ok(where, weft_wait_for(ctx, &id, &cqe, 1, patience_ms()));
	check_status(where, &cqe.status, reason, outcome);
	if (reason != WEFT_OK && cqe.len && cqe.opcode != WEFT_OP_STREAM_SEND &&
	    cqe.opcode != WEFT_OP_STREAM_RECV)
		FAIL("%s failed, yet claims %llu bytes", where, cqe.len);
	return cqe;
}

void check_details(const char *where, const struct weft_status *status, const uint64_t *details,
		   size_t size)
{
	if (memcmp(status->detail, details, size) != 0)
		surprise(where, status, "other details");
}

void check_contains(const char *where, const char *text, const char *part)
{
	if (!strstr(text, part))
		FAIL("%s lacks \"%s\": %s", where, part, text);
}

struct weft_sqe *next_sqe(void)
{
	struct weft_sqe *sqe = weft_get_sqe(ctx);

	if (!sqe)
		FAIL("the submission ring is full");
	return sqe;
}

struct weft_cqe finish(uint64_t id)
{
	struct weft_cqe cqe;

	OK(weft_wait_for(ctx, &id, &cqe, 1, patience_ms()));
	return cqe;
}

struct weft_cqe finish_any(void)
{
	struct weft_cqe cqe;

	if (OK(weft_wait(ctx, &cqe, 1, 1, patience_ms())) != 1)
		FAIL("nothing completed");
	return cqe;
}

bool stray_completion(void)
{
	struct weft_cqe cqe;

	if (!OK(weft_reap(ctx, &cqe, 1)))
		return false;
	dprintf(STDERR_FILENO, "# unread: request %llu, opcode %u, reason %u\n", cqe.user_data,
		cqe.opcode, cqe.status.reason);
	return true;
}

static struct weft *open_with(const struct weft_options *options)
{
	struct weft *context;
	int err = weft_open(&context, options);

	if (err)
		FAIL("cannot open a context: %s", strerror(-err));
	weft_set_timeout(context, patience_ms());
	return context;
}

struct weft *new_context(void)
{
	return open_with(NULL);
}

void reopen_with_options(struct weft_options options)
{
	options.size = sizeof(options);
	weft_exit(ctx);
	ctx = open_with(&options);
}

void renew_context(void)
{
	weft_exit(ctx);
	ctx = new_context();
}

struct weft_query_arg query(void)
{
	struct weft_query_arg info = { .arg.size = sizeof(info) };

	OK(weft_query(ctx, &info));
	return info;
}

const char *peer_service(const char *service)
{
	static char text[2 * WEFT_NAME_SIZE];

	snprintf(text, sizeof(text), "%s:%s", pair_host(!pair_rank()), service);
	return text;
}

bool names_peer(const struct weft_status *status)
{
	struct in6_addr ip = in6addr_loopback;

	if (!pair_forked())
		inet_pton(AF_INET6, pair_rank() ? "::ffff:10.77.0.1" : "::ffff:10.77.0.2", &ip);
	return !memcmp(status->detail, &ip, sizeof(ip));
}

weft_handle connect_from(int dialler)
{
	weft_handle listener, endpoint;

	if (pair_rank() == dialler) {
		pair_barrier();
		OK(weft_connect(ctx, peer_service(SERVICE), &endpoint));
	} else {
		OK(weft_listen(ctx, SERVICE, &listener));
		pair_barrier();
		OK(weft_accept(ctx, listener, &endpoint));
		OK(weft_close(ctx, listener));
	}
	pair_barrier();
	return endpoint;
}

weft_handle connect_pair(void)
{
	return connect_from(1);
}

void exchange(weft_handle endpoint, size_t len)
{
	size_t room = len + 1;
	uint8_t *out = map_memory(2 * room);
	uint8_t *in = out + room;

	fill(out, len, len + pair_rank());
	QUEUE(HELPER_ID, recv, endpoint, weft_ptr(in, room));
	START(HELPER_ID + 1, send, endpoint, weft_ptr(out, len));
	if (SUCCEEDS(HELPER_ID + 1).len != len || SUCCEEDS(HELPER_ID).len != len)
		FAIL("a message of %zu bytes completed with another length", len);
	if (!has_pattern(in, len, len + !pair_rank()) || in[len])
		FAIL("a message of %zu bytes arrived damaged", len);
	munmap(out, 2 * room);
}

void still_works(void)
{
	exchange(ep, 100);
}

struct area new_area(size_t len)
{
	struct area area = { .data = map_memory(len), .len = len };

	OK(weft_register(ctx, area.data, len, ALL_RIGHTS, &area.region));
	return area;
}

struct weft_buf whole(const struct area *area)
{
	return weft_in(area->region, 0, area->len);
}

void offer(struct area *area, size_t offset, size_t len, unsigned int rights)
{
	OK(weft_grant(ctx, area->region, offset, len, rights, &area->grant, &area->token));
	pair_send(&area->token, sizeof(area->token));
	pair_send(&len, sizeof(len));
}

weft_handle take(void)
{
	struct weft_token token;
	weft_handle remote;
	size_t offered;
	uint64_t len;

	pair_recv(&token, sizeof(token));
	pair_recv(&offered, sizeof(offered));
	OK(weft_import(ctx, ep, &token, &remote, &len));
	if (len != offered)
		FAIL("a grant of %zu bytes was imported as %zu", offered, (size_t)len);
	return remote;
}

struct area share(size_t len, unsigned int rights)
{
	struct area area = new_area(len);

	offer(&area, 0, len, rights);
	area.remote = take();
	pair_barrier();
	return area;
}

struct weft_token peer_token(const struct area *area)
{
	struct weft_token token;

	pair_send(&area->token, sizeof(area->token));
	pair_recv(&token, sizeof(token));
	return token;
}

static void start_transfer(int opcode, weft_handle remote, struct weft_buf buf, uint64_t number)
{
	if (opcode == WEFT_OP_READ)
		START(HELPER_ID + number, read, remote, 0, buf);
	else
		START(HELPER_ID + number, write, remote, 0, buf);
}

struct weft_status stream_until_failure(int opcode, weft_handle remote, struct weft_buf buf)
{
	uint64_t started = 0, finished = 0;
	struct weft_status status;

	while (started < STREAM_DEPTH)
		start_transfer(opcode, remote, buf, started++);
	status = SUCCEEDS(HELPER_ID + finished++).status;
	pair_barrier();
	while (!status.error) {
		start_transfer(opcode, remote, buf, started++);
		status = finish(HELPER_ID + finished++).status;
	}
	while (finished < started)
		finish(HELPER_ID + finished++);
	return status;
}
