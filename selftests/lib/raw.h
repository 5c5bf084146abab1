/* SPDX-License-Identifier: GPL-2.0 */
/* /dev/weft without the library */
#ifndef SELFTESTS_RAW_H
#define SELFTESTS_RAW_H

#include "client.h"

#define ARG(type, ...) ((struct type){ .arg.size = sizeof(struct type), ##__VA_ARGS__ })

/* An ioctl succeeds, or fails with this reason and its errno. */
#define ACCEPTED(fd, command, arg) check_ioctl(AT(#command), fd, command, arg, WEFT_OK)
#define REFUSED(fd, command, arg, reason) check_ioctl(AT(#command), fd, command, arg, reason)

/* Gives the status in @arg. */
const struct weft_status *check_ioctl(const char *where, int fd, unsigned long command, void *arg,
				      int reason);

struct raw {
	int fd;
	struct weft_setup_arg setup;
	struct weft_rings *rings;
	struct weft_sqe *sq;
	struct weft_cqe *cq;
};

int open_device(void);
struct raw raw_open(unsigned int sq_entries, unsigned int cq_entries);
void raw_push(struct raw *raw, struct weft_sqe sqe);
/* Submit, and wait until @count completions are unread. */
void raw_enter(struct raw *raw, unsigned int count);
struct weft_cqe raw_pop(struct raw *raw);

#endif
