/* SPDX-License-Identifier: MIT */
/*
 * Resuming, as in docs/internals/protocol.md: a WRITE and then its IMMEDIATE, while connections
 * fail. Every frame, DROPPED and RKEYS too, travels in packets on a connection.
 */
#include "link.pml"

#define CREDITS	2
#define NONE	255

/* Packets on their way to a side: the number of their one frame or NONE, and the ack */
chan wires[2 * CONNS] = [CREDITS] of { byte, byte };
byte primary[2], next[2], acked[2];
bool owes_ack[2];
bool notified;

#define wire(s, r)	wires[(s) * CONNS + (r)]

hidden byte seq, ack;

inline on_frame(s, type, r)
{
	if
	:: type == RKEYS -> take_rkey(r)
	:: type == IMMEDIATE -> notified = true
	fi
}

/* One that the peer timeout has failed may still land: nobody could confirm that it will not. */
inline on_landing(r)
{
	assert(request != DONE && !notified)
}

inline on_drop(s, r)
{
	do
	:: len(wire(s, r)) > 0 -> wire(s, r) ? _, _
	:: else -> break
	od;
	if
	:: primary[s] == r -> primary[s] = NONE
	:: else
	fi
}

inline on_end(s)
{
	next[s] = 0;
	acked[s] = 0;
	owes_ack[s] = false
}

inline take_primary(s, r)
{
	primary[s] = r;
#ifndef NO_RESENDING
	next[s] = acked[s]
#endif
}

inline transmit(s)
{
	if
	:: next[s] < queued[s] -> seq = next[s]; next[s]++
	:: else -> seq = NONE
	fi;
	if
	:: alive(peer(s), primary[s]) -> wire(peer(s), primary[s]) ! seq, received[s]
	:: else
	fi;
	owes_ack[s] = false
}

inline take_ack(s)
{
	acked[s] = (ack > acked[s] -> ack : acked[s]);
	next[s] = (ack > next[s] -> ack : next[s])
}

inline receive(s, r)
{
	wire(s, r) ? seq, ack;
	take_ack(s);
	if
#ifdef ACK_FOR_ACK
	:: seq == NONE -> owes_ack[s] = true
#else
	:: seq == NONE
#endif
#ifndef NO_SKIPPING
	:: seq < received[s] -> owes_ack[s] = true
#endif
	:: else ->
		assert(seq == received[s]);
		owes_ack[s] = true;
		take_frame(s)
	fi
}

inline complete(r)
{
	completion_flies[r] = false;
	set_outcome(DONE);
	queue(WRITER, IMMEDIATE, 0)
}

#ifdef NO_NEW_RKEYS
#define may_send_rkey(r)	(lacks_rkey(r) && r == 0)
#else
#define may_send_rkey(r)	lacks_rkey(r)
#endif

#define may_transmit(s)	(working && primary[s] != NONE && (next[s] < queued[s] || owes_ack[s]) && \
			 len(wire(peer(s), primary[s])) < CREDITS)

#define PACKET_STEPS(s, r)							\
	STEP(working && primary[s] == NONE && conn(s, r) == UP, take_primary(s, r))	\
	STEP(conn(s, r) == UP && len(wire(s, r)) > 0, receive(s, r))

#define WRITE_STEPS(s, r)							\
	STEP(may_send_rkey(r), send_rkey(r))					\
	STEP(may_post(r), post(r))						\
	STEP(data_flies[r], land(r))						\
	STEP(completion_flies[r], complete(r))

proctype fate()
{
end:	do
	LINK_FAULTS
	od
}

init
{
	atomic { start(); run fate() }
	do
	LINK_STEPS
	EACH_END(PACKET_STEPS)
	EACH_CONN(WRITE_STEPS, WRITER)
	STEP(may_transmit(WRITER), transmit(WRITER))
	STEP(may_transmit(OWNER), transmit(OWNER))
	AT_REST((working -> request == DONE && notified && link_settled : !in_flight))
	od
}
