// SPDX-License-Identifier: MIT
/* Zeroed, page-aligned, registered memory. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "session.h"

/* Returns what weft_register() does, so that the caller can try a smaller size. */
int buffer_try_alloc(struct session *session, struct buffer *buffer, size_t size)
{
	int err;

	buffer->size = size;
	buffer->data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (buffer->data == MAP_FAILED)
		session_fail(session, "cannot allocate %zu bytes: %s", size, strerror(errno));
	err = weft_register(session->ctx, buffer->data, size, WEFT_READ | WEFT_WRITE | WEFT_ATOMIC,
			    &buffer->region);
	if (err)
		munmap(buffer->data, size);
	return err;
}

void buffer_free(struct session *session, struct buffer *buffer)
{
	session_check(session, weft_close(session->ctx, buffer->region));
	munmap(buffer->data, buffer->size);
}
