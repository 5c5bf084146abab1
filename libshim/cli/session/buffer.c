// SPDX-License-Identifier: MIT
/* Zeroed, page-aligned memory. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "session/session.h"

static void map(struct session *session, struct buffer *buffer, size_t size, int flags)
{
	*buffer = (struct buffer){ .size = size };
	buffer->data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
			    -1, 0);
	if (buffer->data == MAP_FAILED)
		session_fail(session, "cannot allocate %zu bytes: %s", size, strerror(errno));
}

void buffer_alloc_plain(struct session *session, struct buffer *buffer, size_t size)
{
	map(session, buffer, size, MAP_POPULATE);
}

/* Returns what weft_register() does, so that the caller can try a smaller size. */
int buffer_try_alloc(struct session *session, struct buffer *buffer, size_t size)
{
	int err;

	map(session, buffer, size, 0);
	err = weft_register(session->ctx, buffer->data, size, WEFT_READ | WEFT_WRITE | WEFT_ATOMIC,
			    &buffer->region);
	if (err)
		munmap(buffer->data, size);
	return err;
}

void buffer_free(struct session *session, struct buffer *buffer)
{
	if (buffer->region)
		session_check(session, weft_close(session->ctx, buffer->region));
	munmap(buffer->data, buffer->size);
}
