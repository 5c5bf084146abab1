/* SPDX-License-Identifier: MIT */
/**
 * DOC: Remote memory
 *
 * A region is pinned memory. A grant opens part of a region to whoever has its
 * token or knows its name. A remote is a peer's handle on a grant, for reads,
 * writes and atomics, in which the owner's process takes no part.
 *
 * A read is no snapshot. If the memory changes meanwhile, it may give any mix of
 * old and new bytes, so guard such data with a checksum.
 *
 * A write may land more than once before it completes. So signal with immediate
 * data, a message or an atomic, and never by watching the written bytes. Atomics
 * run on the owner's CPU, and agree with its own atomic instructions.
 */
#ifndef WEFT_MEMORY_H
#define WEFT_MEMORY_H

#ifndef WEFT_H
#error "include <weft.h> instead"
#endif

/**
 * weft_register() - pin memory as a region
 * @ctx: the context
 * @addr: its start, at any alignment
 * @len: its length, not zero; it counts against RLIMIT_MEMLOCK
 * @rights: the most that its grants may give: %WEFT_READ, %WEFT_WRITE and
 *	%WEFT_ATOMIC. Local reads and receives need %WEFT_WRITE to fill it.
 * @region: receives the region, which weft_close() unpins
 *
 * The rights do not bind the process's own loads and stores, and peers see what it
 * stores later. After a fork(), the region is still the parent's memory. To make
 * room under the limit, it takes back what the context's pool has idle.
 *
 * Return: zero, -ENOMEM with %WEFT_R_MEMLOCK if it does not fit the limit, -EFAULT
 * if the memory is not mapped, -EOPNOTSUPP with %WEFT_R_FILE_MAPPING if it is to be
 * written and is a shared mapping of a file on a disk, or another negative errno.
 */
int weft_register(struct weft *ctx, void *addr, size_t len, unsigned int rights,
		  weft_handle *region);

/**
 * weft_register_dmabuf() - pin part of a dma-buf as a region
 * @ctx: the context
 * @fd: the dma-buf, which may be closed afterwards
 * @offset: where the part starts, at any alignment
 * @len: its length, not zero; it does not count against RLIMIT_MEMLOCK
 * @rights: as for weft_register()
 * @region: receives the region
 *
 * Return: zero, -EBADF if @fd is not a dma-buf, or another negative errno.
 */
int weft_register_dmabuf(struct weft *ctx, int fd, uint64_t offset, uint64_t len,
			 unsigned int rights, weft_handle *region);

/**
 * weft_grant() - let peers reach part of a region
 * @ctx: the context
 * @region: the region
 * @offset: where the part starts
 * @len: its length, not zero
 * @rights: what peers may do, within the region's rights
 * @grant: receives the grant
 * @token: receives the token, which any peer of this context can import
 *
 * Return: zero or a negative errno.
 */
int weft_grant(struct weft *ctx, weft_handle region, uint64_t offset, uint64_t len,
	       unsigned int rights, weft_handle *grant, struct weft_token *token);

/**
 * struct weft_window - a grant to be made
 * @size: sizeof(struct weft_window)
 * @region: the region
 * @offset: where the part starts
 * @len: its length, not zero
 * @rights: what peers may do, within the region's rights
 * @endpoint: the only endpoint over which it can be imported, or zero for any
 * @expires: from weft_deadline(): when it revokes itself, or zero for never
 * @name: for weft_lookup(), spelt as for weft_listen(); or NULL
 */
struct weft_window {
	uint32_t size;
	weft_handle region;
	uint64_t offset;
	uint64_t len;
	uint32_t rights;
	weft_handle endpoint;
	uint64_t expires;
	const char *name;
};

/**
 * weft_grant_window() - make a grant with a name, an expiry or a single peer
 * @ctx: the context
 * @window: describes it
 * @grant: receives the grant, which must be closed even after it has expired
 * @token: receives the token
 *
 * Return: zero, -EEXIST if another grant of this context has the name, -E2BIG
 * for members that this library does not know, or another negative errno.
 */
int weft_grant_window(struct weft *ctx, const struct weft_window *window, weft_handle *grant,
		      struct weft_token *token);

/**
 * weft_revoke() - end a grant
 * @ctx: the context
 * @grant: the grant
 *
 * The same as weft_close(). Once it returns, nothing more lands in the memory.
 *
 * Return: zero or a negative errno.
 */
int weft_revoke(struct weft *ctx, weft_handle grant);

/**
 * weft_import() - turn a token into a remote
 * @ctx: the context
 * @endpoint: leads to the context that made the grant
 * @token: from that context's weft_grant()
 * @remote: receives the remote
 * @len: receives the length of the grant
 *
 * Return: zero, -EBADMSG for a damaged token, -EXDEV if @endpoint leads elsewhere,
 * -EKEYREVOKED if the grant is gone, or another negative errno.
 */
int weft_import(struct weft *ctx, weft_handle endpoint, const struct weft_token *token,
		weft_handle *remote, uint64_t *len);

/**
 * weft_lookup() - turn the name of a peer's grant into a remote
 * @ctx: the context
 * @endpoint: leads to the context that made the grant
 * @name: from that context's &struct weft_window
 * @remote: receives the remote
 * @len: receives the length of the grant
 *
 * Return: zero, -ENOENT if no grant has the name, or another negative errno.
 */
int weft_lookup(struct weft *ctx, weft_handle endpoint, const char *name, weft_handle *remote,
		uint64_t *len);

/**
 * weft_slice() - make a remote for part of another
 * @ctx: the context
 * @remote: the remote to cut from, which may be closed afterwards
 * @offset: where the part starts in @remote
 * @len: its length
 * @rights: within those of @remote, or zero for the same
 * @slice: receives the new remote, whose offsets count from @offset
 *
 * Return: zero or a negative errno.
 */
int weft_slice(struct weft *ctx, weft_handle remote, uint64_t offset, uint64_t len,
	       unsigned int rights, weft_handle *slice);

/**
 * weft_read() - read a peer's memory
 * @ctx: the context
 * @remote: from weft_import()
 * @offset: from the start of the grant
 * @buf: the buffer to fill
 *
 * Return: zero once the data is in @buf, -ERANGE past the end of the grant, -EACCES
 * without %WEFT_READ, -EKEYREVOKED if the grant is gone, or another negative errno.
 */
int weft_read(struct weft *ctx, weft_handle remote, uint64_t offset, struct weft_buf buf);

/**
 * weft_write() - write a peer's memory
 * @ctx: the context
 * @remote: from weft_import()
 * @offset: from the start of the grant
 * @buf: the data
 *
 * Return: zero once the data is in the peer's memory, -ERANGE past the end of the
 * grant, -EACCES without %WEFT_WRITE, -EKEYREVOKED if the grant is gone, or another
 * negative errno.
 */
int weft_write(struct weft *ctx, weft_handle remote, uint64_t offset, struct weft_buf buf);

/**
 * weft_write_imm() - write a peer's memory, and tell the peer
 * @ctx: the context
 * @remote: from weft_import()
 * @offset: from the start of the grant
 * @buf: the data
 * @imm: reaches the peer's weft_recv_imm() after the data is visible
 *
 * Return: zero or a negative errno.
 */
int weft_write_imm(struct weft *ctx, weft_handle remote, uint64_t offset, struct weft_buf buf,
		   uint64_t imm);

/**
 * weft_recv_imm() - wait for a peer's weft_write_imm()
 * @ctx: the context
 * @endpoint: leads to the writer, or %WEFT_ANY
 * @imm: receives the immediate data
 * @len: receives the length of the write
 *
 * Return: zero or a negative errno.
 */
int weft_recv_imm(struct weft *ctx, weft_handle endpoint, uint64_t *imm, uint64_t *len);

/**
 * weft_fetch_add() - add to a word of a peer's memory, atomically
 * @ctx: the context
 * @remote: from weft_import()
 * @offset: of the word, whose address must be a multiple of @width
 * @width: 4 or 8 bytes
 * @value: what to add
 * @old: receives what the word held
 *
 * Return: zero or a negative errno.
 */
int weft_fetch_add(struct weft *ctx, weft_handle remote, uint64_t offset, unsigned int width,
		   uint64_t value, uint64_t *old);

/**
 * weft_swap() - replace a word of a peer's memory, atomically
 * @ctx: the context
 * @remote: from weft_import()
 * @offset: of the word, whose address must be a multiple of @width
 * @width: 4 or 8 bytes
 * @value: what to store
 * @old: receives what the word held
 *
 * Return: zero or a negative errno.
 */
int weft_swap(struct weft *ctx, weft_handle remote, uint64_t offset, unsigned int width,
	      uint64_t value, uint64_t *old);

/**
 * weft_cas() - compare and swap a word of a peer's memory
 * @ctx: the context
 * @remote: from weft_import()
 * @offset: of the word, whose address must be a multiple of @width
 * @width: 4 or 8 bytes
 * @compare: what the word must hold
 * @value: what to store if it does
 * @old: receives what the word held
 *
 * Return: zero, whether or not the word matched, or a negative errno.
 */
int weft_cas(struct weft *ctx, weft_handle remote, uint64_t offset, unsigned int width,
	     uint64_t compare, uint64_t value, uint64_t *old);

#endif /* WEFT_MEMORY_H */
