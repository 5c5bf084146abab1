/* SPDX-License-Identifier: MIT */
/*
 * A stand-in for /dev/weft, linked over open() and ioctl(). It keeps the ring
 * contract. A NOP or a close completes at once; any other request stays in
 * flight until the test completes it. A wait that could never end aborts.
 */
#ifndef FAKE_H
#define FAKE_H

#include <stdbool.h>
#include <weft.h>

#define FAKE_MAX_ENTRIES 16384

struct fake {
	/* Set by the test */
	int open_errno;
	unsigned int ports;
	unsigned int active_ports; /* a mask */
	unsigned int signals; /* this many waits are interrupted */
	int refuse_enter; /* an errno for the next enter, which takes nothing */
	bool cancel_too_late;
	bool head_lags; /* sq_head is not moved yet for what is taken */
	void (*on_sleep)(void); /* runs each time that a wait is not yet satisfied */
	int (*on_ioctl)(unsigned long request, void *arg); /* answers those not faked here */

	/* Read by the test */
	unsigned int ioctls;
	unsigned int cancels;
	unsigned int ends;
	struct weft_rings *rings;
	struct weft_sqe last;
	unsigned int in_flight;
	struct weft_sqe requests[FAKE_MAX_ENTRIES]; /* in flight, oldest first */
};

extern struct fake fake;

/* A context with rings of these sizes, zero for the default, and these WEFT_SETUP_* flags. */
struct weft *fake_open(uint32_t sq, uint32_t cq, uint32_t flags);
/* Do one round of the polling thread's work; from any thread. */
void fake_poll(void);
/* Fail an ioctl. */
int fake_refuse(struct weft_arg *arg, int error, enum weft_reason reason);

/* Complete @fake.requests[@index] successfully. The caller may change the result. */
struct weft_cqe *fake_complete(unsigned int index);
struct weft_cqe *fake_fail(unsigned int index, int error, enum weft_reason reason);

#endif /* FAKE_H */
