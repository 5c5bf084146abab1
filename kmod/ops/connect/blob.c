// SPDX-License-Identifier: GPL-2.0
/* Address blobs. A blob leads to a listener whose service name derives from the blob's secret. */
#include <linux/siphash.h>

#include "base/compat.h"
#include "service.h"

#define WEFT_BLOB_BACKLOG	4096

/* No service name that a process or a peer can give starts with '@'. */
void weft_blob_service(char service[WEFT_NAME_SIZE], const u8 *secret)
{
	memset(service, 0, WEFT_NAME_SIZE);
	service[0] = '@';
	bin2hex(service + 1, secret, WEFT_SECRET_SIZE);
}

static u64 weft_secret_hash(const u8 *secret, const u8 *keyed_with)
{
	__le64 words[2], data[2];
	siphash_key_t key;

	memcpy(words, keyed_with, sizeof(words));
	memcpy(data, secret, sizeof(data));
	key = (siphash_key_t){ { le64_to_cpu(words[0]), le64_to_cpu(words[1]) } };
	return siphash(data, sizeof(data), &key);
}

int weft_blob_open(struct weft_context *ctx, const void *bytes, struct weft_addr_list *to,
		   struct weft_status *status)
{
	const u8 *own = to_ep_context(ctx)->secret;
	const struct weft_wire_blob *blob = bytes;

	if (weft_blob_check(blob, status))
		return status->error;
	*to = (struct weft_addr_list){
		.pair	= weft_secret_hash(own, blob->secret) + weft_secret_hash(blob->secret, own),
		.yields	= memcmp(own, blob->secret, WEFT_SECRET_SIZE) <= 0,
		.local	= le64_to_cpu(blob->incarnation) == weft_incarnation && !ctx->no_local,
		.count	= le16_to_cpu(blob->count),
	};
	memcpy(to->secret, blob->secret, sizeof(to->secret));
	memcpy(to->addresses, blob->addresses, sizeof(to->addresses));
	return 0;
}

/* Find or create the blob's listener, and put that listener's secret in the blob. */
static int weft_blob_listen(struct weft_ep_context *ectx, struct weft_blob_arg *out)
{
	struct weft_wire_blob *blob = (void *)&out->blob;
	bool private = out->arg.flags & WEFT_LISTEN_PRIVATE;
	struct weft_object *listener = NULL;
	char service[WEFT_NAME_SIZE];
	struct weft_status ignored;

	if (private) {
		get_random_bytes(blob->secret, sizeof(blob->secret));
	} else {
		memcpy(blob->secret, ectx->secret, sizeof(blob->secret));
		out->handle = ectx->blob_listener;
		listener = weft_handle_get(&ectx->ctx, out->handle, WEFT_KIND_LISTENER, &ignored);
		weft_object_put(listener);
	}
	weft_blob_service(service, blob->secret);
	if (!listener &&
	    weft_listener_create(&ectx->ctx, service, WEFT_BLOB_BACKLOG, &out->handle, &out->arg))
		return out->arg.status.error;
	if (!private)
		ectx->blob_listener = out->handle;
	return 0;
}

int weft_blob_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_blob_arg *out = container_of(arg, struct weft_blob_arg, arg);
	struct weft_wire_blob *blob = (void *)&out->blob;
	int count;

	if (out->reserved)
		return weft_fail(&arg->status, WEFT_R_RESERVED, offsetof(typeof(*out), reserved));
	memset(blob, 0, sizeof(*blob));
	count = weft_addresses_list(ctx->device, blob->addresses, NULL, WEFT_BLOB_ADDRESSES);
	if (count < 0)
		return weft_fail_errno(&arg->status, count);
	if (weft_blob_listen(to_ep_context(ctx), out))
		return arg->status.error;

	out->node = weft_incarnation;
	blob->magic = cpu_to_le32(WEFT_BLOB_MAGIC);
	blob->version = cpu_to_le16(WEFT_BLOB_VERSION);
	blob->count = cpu_to_le16(count);
	blob->incarnation = cpu_to_le64(weft_incarnation);
	blob->crc = weft_checksum(blob, sizeof(*blob));
	return 0;
}
