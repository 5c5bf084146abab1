/* SPDX-License-Identifier: MIT */
/*
 * Revoking, as in docs/internals/protocol.md: one import and its WRITE, while the owner revokes,
 * either side closes, and connections fail. Frames arrive once and in order, which resume.pml
 * shows, but at any time.
 *
 * Only with CLOSES do the applications close the import or the endpoint of their own accord.
 */
#include "link.pml"

mtype = {
	/* The grant */
	GRANTED, REVOKING, REVOKED,
	/*
	 * The import, the export, and each side of the endpoint. One that is OVER has sent RELEASE,
	 * destroyed its rkeys, or sent CLOSE; one that is STOPPING is about to.
	 */
	OPEN, STOPPING, OVER
};

mtype grant = GRANTED, import = OPEN, export;
mtype endpoint[2] = OPEN;
bool overdue;		/* the owner's timeout has passed, but its queue pairs are still there */
bool strayed;		/* the importer has used an rkey after giving it up */

#define rkeys_left	(rkey_valid[0] || rkey_valid[1] || rkey_valid[2])
#define stop(state)	state = (state == OPEN -> STOPPING : state)

inline take_import()
{
	if
	:: grant == GRANTED -> export = OPEN
	:: else -> queue(OWNER, REVOKE, 0)
	fi
}

inline take_close(s)
{
	stop(endpoint[s]);
#ifndef CLOSE_KEEPS_RKEYS
	if
	:: s == OWNER -> stop(export)
	:: else
	fi
#endif
}

inline on_frame(s, type, r)
{
	if
	:: type == CLOSE -> take_close(s)
	:: type != CLOSE && endpoint[s] != OVER ->
		if
		:: type == IMPORT -> take_import()
		:: type == RKEYS -> take_rkey(r)
		:: type == REVOKE -> stop(import)
		:: type == RELEASE -> stop(export)
		fi
	:: else
	fi
}

inline on_landing(r)
{
	assert(grant != REVOKED)
}

inline on_drop(s, r)
{
	skip
}

inline on_end(s)
{
	endpoint[s] = OVER;
	if
	:: s == OWNER -> stop(export)
	:: else -> import = OVER
	fi
}

/* An access error costs the connection, which others share. Only a broken rule may cause one. */
inline refuse(r)
{
	assert(strayed);
	drop(OWNER, r)
}

inline revoke()
{
	grant = REVOKING;
	if
	:: export == OPEN && endpoint[OWNER] != OVER -> queue(OWNER, REVOKE, 0)
	:: else
	fi
}

inline destroy_rkeys()
{
	for (each : 0 .. CONNS - 1) {
		rkey_valid[each] = false
	}
	export = OVER
}

inline finish(s, state, type)
{
	state = OVER;
	queue(s, type, 0)
}

#if defined(DONE_WITHOUT_ANSWER)
#define revoke_done	true
#elif defined(DONE_BEFORE_RKEYS_GO)
#define revoke_done	(export != OPEN)
#elif defined(DONE_BEFORE_QUEUE_PAIRS_GO)
#define revoke_done	(!export || export == OVER || overdue)
#else
#define revoke_done	(!export || export == OVER)
#endif

#ifdef RELEASE_IN_FLIGHT
#define may_release	true
#else
#define may_release	(!in_flight)
#endif

#ifdef CLOSE_IN_FLIGHT
#define may_close(s)	true
#else
#define may_close(s)	(s == OWNER || !in_flight)
#endif

#define importing	(import == OPEN && endpoint[WRITER] == OPEN)
#define exporting	(export == OPEN && grant == GRANTED && endpoint[OWNER] == OPEN)

#define WRITE_STEPS(s, r)							\
	STEP(exporting && lacks_rkey(r), send_rkey(r))				\
	STEP(importing && may_post(r), post(r))					\
	STEP(data_flies[r] && rkey_valid[r], land(r))				\
	STEP(data_flies[r] && !rkey_valid[r], refuse(r))			\
	STEP(completion_flies[r], completion_flies[r] = false; set_outcome(DONE))

#define ENDPOINT_STEPS(s)							\
	STEP(!ended[s] && received[s] < queued[peer(s)], take_frame(s))		\
	STEP(endpoint[s] == STOPPING && may_close(s), finish(s, endpoint[s], CLOSE))

#define STRAY_FAULT(s, r)							\
	STEP(faults && !importing && may_post(r), faults--; strayed = true; post(r))

/* What may happen, and need not */
proctype fate()
{
end:	do
	LINK_FAULTS
	EACH_CONN(STRAY_FAULT, WRITER)
	STEP(faults && grant == REVOKING && export == OPEN, faults = 0; overdue = true)
#ifdef CLOSES
	STEP(import == OPEN, import = STOPPING)
	STEP(endpoint[WRITER] == OPEN, endpoint[WRITER] = STOPPING)
	STEP(endpoint[OWNER] == OPEN, finish(OWNER, endpoint[OWNER], CLOSE))
#endif
	od
}

init
{
	atomic { start(); queue(WRITER, IMPORT, 0); run fate() }
	do
	LINK_STEPS
	EACH_CONN(WRITE_STEPS, WRITER)
	ENDPOINT_STEPS(WRITER)
	ENDPOINT_STEPS(OWNER)
	STEP(grant == GRANTED, revoke())
	STEP(import == STOPPING && endpoint[WRITER] != OVER && may_release,
	     finish(WRITER, import, RELEASE))
	STEP(export == STOPPING, destroy_rkeys())
	STEP(overdue && !ended[OWNER], end_link(OWNER))
	STEP(grant == REVOKING && revoke_done, grant = REVOKED)
	AT_REST(grant == REVOKED && !rkeys_left && !in_flight && (!working || link_settled))
	od
}
