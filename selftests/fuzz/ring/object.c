// SPDX-License-Identifier: GPL-2.0
/* The handles that a program has got. Each keeps its slot, so stale ones are tried too. */
#include "fuzz.h"

#define MAX_OBJECTS 1024
/* Steps keep to the newest few, and so meet on them. */
#define CHOICE 3

static struct object objects[MAX_OBJECTS];
static atomic_uint nr_objects;

struct object *object_add(unsigned int kind, const struct object *like)
{
	unsigned int index = nr_objects++;

	if (index >= MAX_OBJECTS)
		return NULL;
	memcpy(&objects[index], like, sizeof(*like));
	objects[index].kind = kind;
	return &objects[index];
}

static bool is_open(const struct object *object)
{
	return !object->gone && context_usable(object->context);
}

/* Peers form a circle. An endpoint counts once its other end is known. */
static bool all_open(const struct object *first)
{
	bool needs_peer = first->kind == WEFT_KIND_ENDPOINT;
	const struct object *object = first;

	while (object && is_open(object)) {
		object = object->peer;
		if (object == first)
			return true;
	}
	return !object && !needs_peer;
}

/* As far as we know */
static bool works(const struct object *object)
{
	while (object && all_open(object))
		object = object->parent;
	return !object;
}

static bool is_a(const struct object *object, unsigned int kind)
{
	unsigned int own = object->kind;

	return own && (kind == WEFT_KIND_ANY || kind == own ||
		       (kind == WEFT_KIND_REMOTE && own == KIND_LEASE) ||
		       (kind == WEFT_KIND_REGION && own == KIND_KERNEL_REGION));
}

struct object *pick(unsigned int kind, const struct context *context)
{
	unsigned int index = nr_objects, skip = below(kind == WEFT_KIND_ANY ? 8 * CHOICE : CHOICE);
	bool stale_too = !turn.earnest && one_in(16);
	struct object *found = NULL;

	for (index = index < MAX_OBJECTS ? index : MAX_OBJECTS; index--;) {
		struct object *object = &objects[index];

		if (!is_a(object, kind) || (context && object->context != context) ||
		    !(stale_too || works(object)))
			continue;
		found = object;
		if (!skip--)
			break;
	}
	return found;
}

/* Where the request that meets one on @object goes */
struct object *far_end(struct object *object)
{
	while (object->parent)
		object = object->parent;
	return object->kind == WEFT_KIND_ENDPOINT ? object->peer : object;
}

bool connect_ends(struct context *from, struct context *to, bool private, struct object *ends[2])
{
	unsigned int flags = private ? WEFT_LISTEN_PRIVATE : 0;
	bool by_blob = one_in(3);
	struct object *listener = by_blob ? make_blob(to, flags) : make_listener(to, flags);

	if (!listener)
		return false;
	ends[0] = result_soon(post(from, by_blob ? WEFT_OP_CONNECT_BLOB : WEFT_OP_CONNECT, listener,
				   private ? WEFT_SQE_PRIVATE : 0));
	ends[1] = ends[0] ? result_now(post(to, WEFT_OP_ACCEPT, listener, 0)) : NULL;
	return ends[1];
}

struct object *make_pair(void)
{
	struct context *from = any_context(), *to = any_context();
	struct object *ends[2];

	if (!connect_ends(from, to, one_in(8), ends))
		return NULL;
	ends[0]->peer = ends[1];
	ends[1]->peer = ends[0];
	return ends[below(2)];
}

static struct object *make_remote(unsigned int opcode)
{
	struct object *endpoint = pick(WEFT_KIND_ENDPOINT, NULL) ?: make_pair();

	return endpoint ? result_soon(post(endpoint->context, opcode, endpoint, 0)) : NULL;
}

static struct object *make(unsigned int kind, struct context *context)
{
	switch (kind) {
	case WEFT_KIND_GRANT:
		return make_grant(context ?: any_context());
	case WEFT_KIND_LISTENER:
		return make_listener(context ?: any_context(), 0);
	case KIND_BLOB:
		return make_blob(context ?: any_context(), 0);
	case WEFT_KIND_ENDPOINT:
		return make_pair();
	case WEFT_KIND_REMOTE:
		return make_remote(WEFT_OP_IMPORT);
	case KIND_LEASE:
		return make_remote(WEFT_OP_ALLOC);
	case WEFT_KIND_GROUP:
		return make_group();
	default:
		return make_region(context ?: any_context());
	}
}

/* What takes two contexts is made between any. */
struct object *need(unsigned int kind, struct context *context)
{
	struct object *object = pick(kind, context);
	bool earnest = turn.earnest;
	struct dice steady = dice;

	if (object)
		return object;
	turn.earnest = true;
	object = make(kind, context);
	turn.earnest = earnest;
	dice = steady;
	return object;
}
