/* SPDX-License-Identifier: MIT */
/*
 * What both models share: rails, DROPPED, the keys of one grant, one WRITE, and the peer timeout.
 *
 * A fault destroys one side's queue pairs of a rail. What is on its way to the other side arrives
 * at any later time, or is lost because that side drops the rail first. Each fault costs one rail
 * at most, so the last one lasts.
 *
 * FAULTS (1 or 2) is how many there may be, and PATHS (1 or 2) how many rails may work at once.
 * A model supplies on_frame(), on_landing(), on_drop() and on_end().
 */
#define RAILS	3
#define FRAMES	10

#define WRITER	0
#define OWNER	1
#define peer(s)	(1 - (s))

mtype = {
	/* A rail at one side. MADE has had no packet yet; DROPPING awaits the other's DROPPED. */
	MADE, UP, DROPPING, GONE,
	/* The WRITE. LOST awaits DROPPED too. */
	WANTED, POSTED, LOST, DONE, FAILED,
	/* Frames */
	DROPPED_ASK, DROPPED, KEYS, IMMEDIATE, IMPORT, REVOKE, RELEASE, CLOSE
};

mtype rails[2 * RAILS];
byte dialled = 1;
byte faults = FAULTS;
bool ended[2];

/* Each side's frames, by number */
mtype frame_types[2 * FRAMES];
byte frame_rails[2 * FRAMES];
byte queued[2], received[2];

bool key_valid[RAILS], key_held[RAILS];

mtype request = WANTED;
byte request_rail;
bool data_flies[RAILS], completion_flies[RAILS];

#define rail(s, r)	rails[(s) * RAILS + (r)]
#define alive(s, r)	(rail(s, r) == MADE || rail(s, r) == UP)
#define whole(r)	(alive(WRITER, r) && alive(OWNER, r))
#define in_flight	(request == POSTED || request == LOST)

#define EACH_RAIL(step, s)	step(s, 0) step(s, 1) step(s, 2)
#define EACH_END(step)		EACH_RAIL(step, WRITER) EACH_RAIL(step, OWNER)
#define STEP(guard, action)	:: d_step { (guard) -> action }

hidden byte each, kind, about;
bool finished;

inline start()
{
	rail(WRITER, 0) = UP;
	rail(OWNER, 0) = UP
}

inline queue(s, type, r)
{
	frame_types[s * FRAMES + queued[s]] = type;
	frame_rails[s * FRAMES + queued[s]] = r;
	queued[s]++;
	assert(queued[s] < FRAMES)
}

inline settle(outcome)
{
	request = outcome;
	request_rail = 0
}

inline destroy(s, r)
{
	rail(s, r) = GONE;
	if
	:: s == OWNER ->
		key_valid[r] = false;
		data_flies[r] = false
	:: else ->
		key_held[r] = false;
		completion_flies[r] = false;
		if
		:: request == POSTED && request_rail == r ->
#ifdef NO_WAIT_FOR_DROPPED
			settle(WANTED)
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
	:: rail(s, r) == UP -> queue(s, DROPPED_ASK, r); kind = DROPPING
	:: else -> kind = GONE
	fi;
	destroy(s, r);
	rail(s, r) = kind
}

inline take_dropped(s, r, asked)
{
	if
	:: alive(s, r) ->
#ifndef ANSWER_BEFORE_DESTROYING
		destroy(s, r);
#endif
		queue(s, DROPPED, r)
	:: rail(s, r) == DROPPING -> rail(s, r) = GONE
#ifndef NO_ANSWER_FOR_UNKNOWN_RAIL
	:: rail(s, r) == GONE && asked -> queue(s, DROPPED, r)
#endif
	:: else
	fi;
	if
	:: s == WRITER && request == LOST && request_rail == r -> settle(WANTED)
	:: else
	fi
}

/* A rail is known from its handshake on, since KEYS can overtake its first packet. */
inline take_key(r)
{
#ifdef NO_KEYS_BEFORE_FIRST_PACKET
	key_held[r] = rail(WRITER, r) == UP
#else
	key_held[r] = alive(WRITER, r)
#endif
}

/* Clearing the frame lets states that differ only in their past be one. */
inline take_frame(s)
{
	each = peer(s) * FRAMES + received[s];
	kind = frame_types[each];
	about = frame_rails[each];
	frame_types[each] = 0;
	frame_rails[each] = 0;
	received[s]++;
	if
	:: kind == DROPPED_ASK || kind == DROPPED -> take_dropped(s, about, kind == DROPPED_ASK)
	:: else -> on_frame(s, kind, about)
	fi
}

inline dial(s)
{
	rail(s, dialled) = UP;
	rail(peer(s), dialled) = MADE;
	dialled++
}

inline offer_key(r)
{
	key_valid[r] = true;
	queue(OWNER, KEYS, r)
}

inline post(r)
{
	request = POSTED;
	request_rail = r;
	data_flies[r] = alive(OWNER, r)
}

inline land(r)
{
	data_flies[r] = false;
	on_landing(r);
	completion_flies[r] = request == POSTED && request_rail == r
}

/* The peer timeout: the queue pairs go, and then everything fails. */
inline end_link(s)
{
	for (each : 0 .. RAILS - 1) {
		destroy(s, each)
	}
	ended[s] = true;
	if
	:: s == WRITER && request != DONE -> settle(FAILED)
	:: else
	fi;
	on_end(s)
}

#define working		(!ended[WRITER] && !ended[OWNER])
#define may_dial	(working && dialled <= FAULTS && whole(0) + whole(1) < PATHS)
#define may_post(r)	(request == WANTED && rail(WRITER, r) == UP && key_held[r])
#define lacks_key(r)	(rail(OWNER, r) == UP && !key_valid[r])

/* Only a side's first packet on a rail makes it UP at the other; heartbeats find a dead one. */
#define RAIL_STEPS(s, r)							\
	STEP(rail(s, r) == MADE, rail(s, r) = UP)				\
	STEP(working && alive(s, r) && !alive(peer(s), r), drop(s, r))

#define SIDE_STEPS(s)								\
	STEP(may_dial, dial(s))							\
	STEP(!ended[s] && ended[peer(s)], end_link(s))

#define LINK_STEPS	EACH_END(RAIL_STEPS) SIDE_STEPS(WRITER) SIDE_STEPS(OWNER)

#define RAIL_FAULT(s, r)	STEP(faults && whole(r), faults--; drop(s, r))
#define TIMEOUT_FAULT(s)	STEP(faults && working, faults = 0; end_link(s))
#define LINK_FAULTS		EACH_END(RAIL_FAULT) TIMEOUT_FAULT(WRITER) TIMEOUT_FAULT(OWNER)

#define rail_settled(r)	(whole(r) || r >= dialled || \
			 rail(WRITER, r) == GONE && rail(OWNER, r) == GONE)
#define link_settled	(rail_settled(0) && rail_settled(1) && rail_settled(2) && \
			 received[WRITER] == queued[OWNER] && received[OWNER] == queued[WRITER])

/* An "else" sees only its own process, so this is reached wherever faults may stop for good. */
#define AT_REST(goal)								\
	:: atomic { else -> finished = (goal); assert(finished); faults = 0; break }
