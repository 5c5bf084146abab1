// SPDX-License-Identifier: MIT
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fake.h"

struct fake fake;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* between fake_poll() and an ioctl */
static struct weft_sqe *sqes;
static struct weft_cqe *cqes;
static uint32_t sq_entries, cq_entries, sq_head;
static bool polled;

int fake_refuse(struct weft_arg *arg, int error, enum weft_reason reason)
{
	arg->status = (struct weft_status){ -error, reason, WEFT_NO_EFFECT, 0, {} };
	errno = error;
	return -1;
}

struct weft_cqe *fake_complete(unsigned int index)
{
	struct weft_cqe *cqe = &cqes[fake.rings->cq_tail % cq_entries];
	struct weft_sqe *sqe = &fake.requests[index];

	*cqe = (struct weft_cqe){
		.user_data = sqe->user_data,
		.opcode = sqe->opcode,
		.source = sqe->handle,
		.len = sqe->len,
	};
	__atomic_store_n(&fake.rings->cq_tail, fake.rings->cq_tail + 1, __ATOMIC_RELEASE);
	memmove(sqe, sqe + 1, (--fake.in_flight - index) * sizeof(*sqe));
	return cqe;
}

struct weft_cqe *fake_fail(unsigned int index, int error, enum weft_reason reason)
{
	struct weft_cqe *cqe = fake_complete(index);

	cqe->len = 0;
	cqe->status = (struct weft_status){ -error, reason, WEFT_NO_EFFECT, 0, {} };
	return cqe;
}

static int setup(int fd, struct weft_setup_arg *cmd)
{
	void *map;

	sq_entries = cmd->sq_entries = cmd->sq_entries ?: 256;
	cq_entries = cmd->cq_entries = cmd->cq_entries ?: 4 * sq_entries;
	cmd->sq_offset = sizeof(struct weft_rings);
	cmd->cq_offset = cmd->sq_offset + sq_entries * sizeof(*sqes);
	cmd->map_size = cmd->cq_offset + cq_entries * sizeof(*cqes);
	if (ftruncate(fd, cmd->map_size))
		abort();
	map = mmap(NULL, cmd->map_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	fake.rings = map;
	polled = cmd->arg.flags & WEFT_SETUP_POLL;
	sq_head = 0;
	sqes = map + cmd->sq_offset;
	cqes = map + cmd->cq_offset;
	return 0;
}

static void take_entries(struct weft_rings *rings)
{
	while (sq_head != __atomic_load_n(&rings->sq_tail, __ATOMIC_ACQUIRE) &&
	       sq_head - __atomic_load_n(&rings->cq_head, __ATOMIC_ACQUIRE) < cq_entries) {
		fake.last = sqes[sq_head++ % sq_entries];
		fake.requests[fake.in_flight++] = fake.last;
		if (fake.last.opcode == WEFT_OP_NOP || fake.last.opcode == WEFT_OP_CLOSE)
			fake_complete(fake.in_flight - 1);
	}
	if (!fake.head_lags)
		__atomic_store_n(&rings->sq_head, sq_head, __ATOMIC_RELEASE);
}

void fake_poll(void)
{
	pthread_mutex_lock(&lock);
	take_entries(fake.rings);
	pthread_mutex_unlock(&lock);
}

static int enter(struct weft_enter_arg *cmd)
{
	struct weft_rings *rings = fake.rings;
	int refusal = fake.refuse_enter;

	fake.refuse_enter = 0;
	if (refusal)
		return fake_refuse(&cmd->arg, refusal, WEFT_OK);
	take_entries(rings);
	if (!cmd->min_complete && sq_head != rings->sq_tail)
		return fake_refuse(&cmd->arg, EBUSY, WEFT_R_RING_FULL);
	while (rings->cq_tail - rings->cq_head < cmd->min_complete) {
		if (fake.signals) {
			fake.signals--;
			return fake_refuse(&cmd->arg, EINTR, WEFT_R_INTERRUPTED);
		}
		if (fake.on_sleep && fake.in_flight)
			fake.on_sleep();
		else if (cmd->deadline)
			return fake_refuse(&cmd->arg, ETIMEDOUT, WEFT_R_DEADLINE);
		else
			abort();
	}
	return 0;
}

/* While signals are due, the request is still on the wire and does not end yet. */
static int cancel(struct weft_cancel_arg *cmd)
{
	fake.cancels++;
	if (polled)
		take_entries(fake.rings);
	for (unsigned int i = 0; i < fake.in_flight; i++) {
		if (fake.requests[i].user_data != cmd->user_data)
			continue;
		if (fake.cancel_too_late)
			fake_complete(i);
		else if (!fake.signals)
			fake_fail(i, ECANCELED, WEFT_R_CANCELLED)->status.outcome =
				WEFT_MAYBE_EFFECT;
		return 0;
	}
	return fake_refuse(&cmd->arg, ENOENT, WEFT_R_NOT_FOUND);
}

static int device(struct weft_device_arg *cmd)
{
	if (cmd->index >= fake.ports)
		return fake_refuse(&cmd->arg, ENOENT, WEFT_R_NOT_FOUND);
	snprintf(cmd->name, sizeof(cmd->name), "fake%u", cmd->index);
	cmd->port = 1;
	cmd->state = fake.active_ports >> cmd->index & 1 ? WEFT_DEVICE_ACTIVE : 0;
	return 0;
}

int __wrap_open64(const char *path, int flags)
{
	if (!fake.open_errno)
		return memfd_create(path, MFD_CLOEXEC);
	errno = fake.open_errno;
	return -1;
}

static int dispatch(int fd, unsigned long request, void *arg)
{
	switch (request) {
	case WEFT_IOC_SETUP:
		return setup(fd, arg);
	case WEFT_IOC_ENTER:
		return enter(arg);
	case WEFT_IOC_CANCEL:
		return cancel(arg);
	case WEFT_IOC_DEVICE:
		return device(arg);
	case WEFT_IOC_END:
		fake.ends++;
		return 0;
	default:
		if (fake.on_ioctl)
			return fake.on_ioctl(request, arg);
		errno = ENOTTY;
		return -1;
	}
}

int __wrap_ioctl(int fd, unsigned long request, void *arg)
{
	int result;

	pthread_mutex_lock(&lock);
	fake.ioctls++;
	result = dispatch(fd, request, arg);
	pthread_mutex_unlock(&lock);
	return result;
}

struct weft *fake_open(uint32_t sq, uint32_t cq, uint32_t flags)
{
	struct weft_options options = {
		.size = sizeof(options),
		.sq_entries = sq,
		.cq_entries = cq,
		.flags = flags | WEFT_OPTIONS_EXACT,
	};
	struct weft *ctx;

	if (weft_open(&ctx, &options))
		abort();
	fake.ioctls = 0;
	return ctx;
}
