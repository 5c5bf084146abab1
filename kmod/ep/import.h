/* SPDX-License-Identifier: GPL-2.0 */
/* An endpoint's imports, on which requests wait as they do on the endpoint. See ops/rma. */
#ifndef WEFT_EP_IMPORT_H
#define WEFT_EP_IMPORT_H

#include "base/object.h"
#include "wire/wire.h"

/* An import's keys on one rail. */
struct weft_rkey_table {
	u32 mr_size;
	u32 count;
	u32 known;
	struct weft_rkey {
		u64 iova;
		u32 rkey;
	} rkeys[];
};

/* An imported grant or lease. Until it is released its endpoint holds a reference. */
struct weft_import {
	struct weft_object object;
	struct weft_endpoint *ep;
	u32 id;				/* zero unless the owner knows of it */
	struct weft_op *op;		/* that waits for the keys */
	struct weft_status ended;
	struct list_head ops;
	u32 chunks;
	u32 remotes;			/* with a handle */
	unsigned long have_rkeys;	/* the slots whose rings are complete */
	struct weft_rkey_table *tables[WEFT_MAX_CONNS];

	/* Fixed once it has a remote. */
	bool lease;
	u64 len;
	u32 rights;
	u32 head;
};

/* What a handle sees of an import: all of it, or a slice. It never changes. */
struct weft_remote {
	struct weft_object object;
	struct weft_import *import;
	u64 offset;
	u64 len;
	u32 rights;
};

static inline struct weft_remote *to_remote(struct weft_object *object)
{
	return container_of(object, struct weft_remote, object);
}

#endif
