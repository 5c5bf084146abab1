// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "raw.h"

const struct weft_status *check_ioctl(const char *where, int fd, unsigned long command, void *arg,
				      int reason)
{
	struct weft_status *status = &((struct weft_arg *)arg)->status;
	int error;

	memset(status, 0, sizeof(*status));
	error = ioctl(fd, command, arg) ? -errno : 0;
	if (error != status->error)
		FAIL("%s gave %d, but its status says %d", where, error, status->error);
	check_status(where, status, reason, reason == WEFT_OK ? WEFT_DONE : WEFT_NO_EFFECT);
	return status;
}

int open_device(void)
{
	int fd = open("/dev/weft", O_RDWR | O_CLOEXEC);

	MUST(fd >= 0);
	return fd;
}

struct raw raw_open(unsigned int sq_entries, unsigned int cq_entries)
{
	struct raw raw = {
		.fd = open_device(),
		.setup = ARG(weft_setup_arg, .sq_entries = sq_entries, .cq_entries = cq_entries),
	};
	void *map;

	ACCEPTED(raw.fd, WEFT_IOC_SETUP, &raw.setup);
	map = mmap(NULL, raw.setup.map_size, PROT_READ | PROT_WRITE, MAP_SHARED, raw.fd, 0);
	MUST(map != MAP_FAILED);
	raw.rings = map;
	raw.sq = map + raw.setup.sq_offset;
	raw.cq = map + raw.setup.cq_offset;
	return raw;
}

void raw_push(struct raw *raw, struct weft_sqe sqe)
{
	uint32_t tail = raw->rings->sq_tail;

	raw->sq[tail & (raw->setup.sq_entries - 1)] = sqe;
	__atomic_store_n(&raw->rings->sq_tail, tail + 1, __ATOMIC_RELEASE);
}

void raw_enter(struct raw *raw, unsigned int count)
{
	struct weft_enter_arg enter = ARG(weft_enter_arg, .min_complete = count,
					  .deadline = weft_deadline(patience_ms()));

	ACCEPTED(raw->fd, WEFT_IOC_ENTER, &enter);
}

struct weft_cqe raw_pop(struct raw *raw)
{
	uint32_t head = raw->rings->cq_head;
	struct weft_cqe cqe;

	if (head == __atomic_load_n(&raw->rings->cq_tail, __ATOMIC_ACQUIRE))
		FAIL("the completion ring is empty");
	cqe = raw->cq[head & (raw->setup.cq_entries - 1)];
	__atomic_store_n(&raw->rings->cq_head, head + 1, __ATOMIC_RELEASE);
	return cqe;
}
