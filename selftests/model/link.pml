/* SPDX-License-Identifier: MIT */
/*
 * What both models share: connections, DROPPED, the rkeys of one grant, one WRITE, and the peer
 * timeout.
 *
 * A fault destroys one side's queue pairs of a connection. What is on its way to the other side
 * arrives at any later time, or is lost because that side drops the connection first. Each fault
 * costs one connection at most, so the last one lasts.
 *
 * FAULTS (1 or 2) is how many there may be, and PATHS (1 or 2) how many connections may work at
 * once. A model supplies on_frame(), on_landing(), on_drop() and on_end().
 */
#define CONNS	3
#define FRAMES	10

#define WRITER	0
#define OWNER	1
#define peer(s)	(1 - (s))

mtype = {
	/* One end of a connection. MADE has had no packet; DROPPING awaits the other's DROPPED. */
	MADE, UP, DROPPING, GONE,
	/* The WRITE. LOST awaits DROPPED too. */
	WANTED, POSTED, LOST, DONE, FAILED,
	/* Frames */
	DROPPED_ASK, DROPPED, RKEYS, IMMEDIATE, IMPORT, REVOKE, RELEASE, CLOSE
};

mtype conns[2 * CONNS];
byte nr_conns = 1;
byte faults = FAULTS;
bool ended[2];

/* Each side's frames, by number */
mtype frame_types[2 * FRAMES];
byte frame_conns[2 * FRAMES];
byte queued[2], received[2];

bool rkey_valid[CONNS], rkey_held[CONNS];

mtype request = WANTED;
byte request_conn;
bool data_flies[CONNS], completion_flies[CONNS];

#define conn(s, r)	conns[(s) * CONNS + (r)]
#define alive(s, r)	(conn(s, r) == MADE || conn(s, r) == UP)
#define whole(r)	(alive(WRITER, r) && alive(OWNER, r))
#define in_flight	(request == POSTED || request == LOST)

#define EACH_CONN(step, s)	step(s, 0) step(s, 1) step(s, 2)
#define EACH_END(step)		EACH_CONN(step, WRITER) EACH_CONN(step, OWNER)
#define STEP(guard, action)	:: d_step { (guard) -> action }

hidden byte each, kind, about;
bool finished;

inline start()
{
	conn(WRITER, 0) = UP;
	conn(OWNER, 0) = UP
}

inline queue(s, type, r)
{
	frame_types[s * FRAMES + queued[s]] = type;
	frame_conns[s * FRAMES + queued[s]] = r;
	queued[s]++;
	assert(queued[s] < FRAMES)
}

inline set_outcome(outcome)
{
	request = outcome;
	request_conn = 0
}

inline destroy(s, r)
{
	conn(s, r) = GONE;
	if
	:: s == OWNER ->
		rkey_valid[r] = false;
		data_flies[r] = false
	:: else ->
		rkey_held[r] = false;
		completion_flies[r] = false;
		if
		:: request == POSTED && request_conn == r ->
#ifdef NO_WAIT_FOR_DROPPED
			set_outcome(WANTED)
#else
			request = LOST
#endif
		:: else
		fi
	fi;
	on_drop(s, r)
}

inline drop(s, r)
{
	if
	:: conn(s, r) == UP -> queue(s, DROPPED_ASK, r); kind = DROPPING
	:: else -> kind = GONE
	fi;
	destroy(s, r);
	conn(s, r) = kind
}

inline take_dropped(s, r, asked)
{
	if
	:: alive(s, r) ->
#ifndef ANSWER_BEFORE_DESTROYING
		destroy(s, r);
#endif
		queue(s, DROPPED, r)
	:: conn(s, r) == DROPPING -> conn(s, r) = GONE
#ifndef NO_ANSWER_FOR_UNKNOWN_CONN
	:: conn(s, r) == GONE && asked -> queue(s, DROPPED, r)
#endif
	:: else
	fi;
	if
	:: s == WRITER && request == LOST && request_conn == r -> set_outcome(WANTED)
	:: else
	fi
}

/* A connection is known from its handshake on, since RKEYS can overtake its first packet. */
inline take_rkey(r)
{
#ifdef NO_RKEYS_BEFORE_FIRST_PACKET
	rkey_held[r] = conn(WRITER, r) == UP
#else
	rkey_held[r] = alive(WRITER, r)
#endif
}

/* Clearing the frame lets states that differ only in their past be one. */
inline take_frame(s)
{
	each = peer(s) * FRAMES + received[s];
	kind = frame_types[each];
	about = frame_conns[each];
	frame_types[each] = 0;
	frame_conns[each] = 0;
	received[s]++;
	if
	:: kind == DROPPED_ASK || kind == DROPPED -> take_dropped(s, about, kind == DROPPED_ASK)
	:: else -> on_frame(s, kind, about)
	fi
}

inline connect(s)
{
	conn(s, nr_conns) = UP;
	conn(peer(s), nr_conns) = MADE;
	nr_conns++
}

inline send_rkey(r)
{
	rkey_valid[r] = true;
	queue(OWNER, RKEYS, r)
}

inline post(r)
{
	request = POSTED;
	request_conn = r;
	data_flies[r] = alive(OWNER, r)
}

inline land(r)
{
	data_flies[r] = false;
	on_landing(r);
	completion_flies[r] = request == POSTED && request_conn == r
}

/* The peer timeout: the queue pairs go, and then everything fails. */
inline end_link(s)
{
	for (each : 0 .. CONNS - 1) {
		destroy(s, each)
	}
	ended[s] = true;
	if
	:: s == WRITER && request != DONE -> set_outcome(FAILED)
	:: else
	fi;
	on_end(s)
}

#define working		(!ended[WRITER] && !ended[OWNER])
#define may_connect	(working && nr_conns <= FAULTS && whole(0) + whole(1) < PATHS)
#define may_post(r)	(request == WANTED && conn(WRITER, r) == UP && rkey_held[r])
#define lacks_rkey(r)	(conn(OWNER, r) == UP && !rkey_valid[r])

/* A side's first packet makes a connection UP at the other, and keepalives find a dead one. */
#define CONN_STEPS(s, r)							\
	STEP(conn(s, r) == MADE, conn(s, r) = UP)				\
	STEP(working && alive(s, r) && !alive(peer(s), r), drop(s, r))

#define SIDE_STEPS(s)								\
	STEP(may_connect, connect(s))						\
	STEP(!ended[s] && ended[peer(s)], end_link(s))

#define LINK_STEPS	EACH_END(CONN_STEPS) SIDE_STEPS(WRITER) SIDE_STEPS(OWNER)

#define CONN_FAULT(s, r)	STEP(faults && whole(r), faults--; drop(s, r))
#define TIMEOUT_FAULT(s)	STEP(faults && working, faults = 0; end_link(s))
#define LINK_FAULTS		EACH_END(CONN_FAULT) TIMEOUT_FAULT(WRITER) TIMEOUT_FAULT(OWNER)

#define conn_settled(r)	(whole(r) || r >= nr_conns || \
			 conn(WRITER, r) == GONE && conn(OWNER, r) == GONE)
#define link_settled	(conn_settled(0) && conn_settled(1) && conn_settled(2) && \
			 received[WRITER] == queued[OWNER] && received[OWNER] == queued[WRITER])

/* An "else" sees only its own process, so this is reached wherever faults may stop for good. */
#define AT_REST(goal)								\
	:: atomic { else -> finished = (goal); assert(finished); faults = 0; break }
