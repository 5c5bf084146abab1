// SPDX-License-Identifier: GPL-2.0
/* A link on one rail carries on through faults, and says so when it cannot. */
#include "lib/clean.h"
#include "lib/fixture.h"
#include "lib/load.h"
#include "lib/network.h"
#include "lib/rails.h"
#include "lib/steps.h"

/* Longer than a rail may take to answer, so that another is dialled */
#define CABLE_MS 2500
#define BRIEF_MS 500

enum {
	WATCH_ID = 1,
	WRITE_ID,
	READ_ID,
	RECV_ID,
	SEND_ID,
	ADD_ID,
	LOOKUP_ID,
	REVOKE_ID,
	LEASE_ID,
	CONNECT_ID,
};

/* Both nodes. @node has a child run @trouble amid the load. */
static void carry_on(int node, void (*trouble)(void))
{
	pid_t child;

	load_begin();
	if (pair_rank() == node) {
		load_round();
		child = spawn();
		if (!child) {
			trouble();
			_exit(0);
		}
		load_during(child);
		load_stop();
	} else {
		load_follow();
	}
	load_end();
}

static void suffer(enum fault fault, unsigned int ms)
{
	cause_fault(fault, 0);
	sleep_ms(ms);
	undo_last();
}

static void pull_cable(void)
{
	suffer(PULLED_CABLE, CABLE_MS);
}

ENDPOINT_TEST(traffic_carries_on_through_a_pulled_cable)
{
	carry_on(1, pull_cable);
}

static void disturb_packets(void)
{
	set_netem(0, "loss 1%");
	EVENTUALLY(packets_dropped(0) >= 3);
	set_netem(0, "delay 20ms");
	sleep_ms(BRIEF_MS);
	set_netem(0, "delay 3ms reorder 10%");
	sleep_ms(BRIEF_MS);
	set_netem(0, "");
}

NODE_TEST(traffic_carries_on_through_loss_delay_and_reordering)
{
	if (pair_rank())
		add_netem(0);
	ep = connect_pair();
	carry_on(1, disturb_packets);
}

/* On one queue pair, rxe ends a READ early if a write's ACK comes between its packets. */
static void read_behind_writes(const struct area *area)
{
	struct area in = new_area(area->len);
	/* A plain pointer would be pinned first, and the read would overtake it. */
	struct weft_buf word = { .region = area->region, .len = 8 };

	for (int round = 0; round < 12; round++) {
		/* So that every packet has its turn at being the third */
		if (round % 2)
			OK(weft_write(ctx, area->remote, 0, word));
		memset(in.data, 0, in.len);
		QUEUE(WRITE_ID, write, area->remote, 0, word);
		START(READ_ID, read, area->remote, 0, whole(&in));
		SUCCEEDS(WRITE_ID);
		SUCCEEDS(READ_ID);
		ASSERT_TRUE(has_pattern(in.data, in.len, 1));
	}
}

NODE_TEST(reads_are_whole_when_their_packets_cross_those_of_writes)
{
	struct area area;

	if (!pair_rank())
		add_netem(0);
	ep = connect_pair();
	area = share(8 * KIB, ALL_RIGHTS);
	fill(area.data, area.len, 1);
	if (!pair_rank())
		set_netem(0, "delay 10ms reorder 100% gap 3");
	pair_barrier();
	if (pair_rank())
		read_behind_writes(&area);
	pair_barrier();
}

static int64_t sends_refused(void)
{
	char path[96];

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/1/hw_counters/send_err",
		 device_on(0));
	return file_number(path, "");
}

/* A narrow route refuses a READ's packets as a dying port would, but for as long as we like. */
static void lose_port_amid_an_answer(void)
{
	int64_t refused = on_siw() ? 0 : sends_refused();
	uint64_t faults = rail_faults(ep);

	undo_later("ip route flush 10.77.0.2/32");
	shell("exec ip route add 10.77.0.2/32 dev eth0 mtu lock 600");
	cluster_barrier();
	EVENTUALLY(on_siw() || sends_refused() > refused);
	cause_fault(PULLED_CABLE, 0);
	shell("exec ip route flush 10.77.0.2/32");
	/* News of a lost carrier can take a second. */
	EVENTUALLY(on_siw() || rail_faults(ep) > faults);
	undo_last();
}

/* rxe would go on from the second packet, and the reader's would warn and report success. */
ENDPOINT_TEST(read_is_whole_though_a_port_went_down_as_it_was_answered)
{
	struct area area = share(8 * KIB, ALL_RIGHTS), in = new_area(area.len);

	fill(area.data, area.len, 1);
	if (pair_rank()) {
		cluster_barrier();
		OK(weft_read(ctx, area.remote, 0, whole(&in)));
		ASSERT_TRUE(has_pattern(in.data, in.len, 1));
	} else {
		lose_port_amid_an_answer();
	}
	cluster_barrier();
}

#define HOLLOW_READS "/sys/kernel/debug/weft/hollow_reads"

/* The real thing comes with a warning from rxe, so a hook stands in. Other drivers ignore it. */
ENDPOINT_TEST(read_that_succeeds_with_no_data_is_made_again)
{
	static const size_t lens[] = { 1, 8, PAGE + 1, LONG_LEN };
	struct area area = share(LONG_LEN, ALL_RIGHTS);

	fill(area.data, area.len, 1);
	pair_barrier();
	for (size_t i = 0; i < ARRAY_SIZE(lens); i++) {
		struct area in = new_area(lens[i]);

		set_file_number(HOLLOW_READS, 3);
		OK(weft_read(ctx, area.remote, 0, whole(&in)));
		ASSERT_EQ(0, memcmp(in.data, area.data, in.len));
		ASSERT_EQ(on_siw() ? 3 : 0, file_number(HOLLOW_READS, ""));
	}
	pair_barrier();
}

static void replace_device(void)
{
	suffer(DELETED_DEVICE, BRIEF_MS);
}

NODE_TEST(traffic_carries_on_when_either_device_is_deleted_and_added_again)
{
	start_clean();
	ep = connect_pair();
	for (int node = 0; node < 2; node++) {
		uint64_t faults = rail_faults(ep);

		carry_on(node, replace_device);
		ASSERT_LT(faults, rail_faults(ep));
	}
	check_clean();
}

static void bounce_port(void)
{
	suffer(PORT_DOWN, BRIEF_MS);
}

ENDPOINT_TEST(traffic_carries_on_when_a_port_goes_down_and_setup_repairs_it)
{
	carry_on(0, bounce_port);
}

/* Those bound to a CPU, as siw's is. weft closes rails on unbound ones. */
#define RENICE_WORKERS                                                        \
	"for p in /proc/[0-9]*; do read name <$p/comm; case $name in "        \
	"kworker/[0-9]*H*) ;; kworker/[0-9]*) renice %d ${p#/proc/};; esac; " \
	"done >/dev/null 2>&1; true"

static void bounce_with_slow_workers(void)
{
	undo_later(RENICE_WORKERS, 0);
	shell(RENICE_WORKERS, 19);
	suffer(PORT_DOWN, 0);
	undo_last();
}

/* The siw of Linux 6.1 then walks its queue pairs unlocked, and oopses if one goes away. */
ENDPOINT_TEST(port_that_goes_down_under_load_harms_no_slow_driver)
{
	for (int round = 0; round < (on_siw() ? 4 : 1); round++)
		carry_on(round % 2, bounce_with_slow_workers);
}

ENDPOINT_TEST(write_that_an_outage_holds_back_is_cancelled_without_waiting)
{
	struct area area = share(LONG_LEN, ALL_RIGHTS);

	if (pair_rank()) {
		cause_fault(DELETED_DEVICE, 0);
		START(WRITE_ID, write, area.remote, 0, patterned(LONG_LEN, 1));
		OK(weft_cancel(ctx, WRITE_ID));
		ENDS(WRITE_ID, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
		undo_last();
		OK(weft_read(ctx, area.remote, 0, whole(&area)));
	}
	still_works();
	ASSERT_TRUE(all_bytes(area.data, area.len, 0));
}

ENDPOINT_TEST(connect_waits_for_a_link_whose_device_is_away)
{
	weft_handle listener, second;
	struct weft_address address;

	if (pair_rank()) {
		OK(weft_resolve(ctx, peer_service(SERVICE), &address));
		pair_barrier();
		cause_fault(DELETED_DEVICE, 0);
		ASSERT_EQ(0, query().devices);
		START(CONNECT_ID, connect, &address);
		undo_last();
		second = SUCCEEDS(CONNECT_ID).value;
	} else {
		OK(weft_listen(ctx, SERVICE, &listener));
		pair_barrier();
		OK(weft_accept(ctx, listener, &second));
	}
	exchange(second, 8);
}

#define FILE_PATH "/dev/shm/weft-outage-test"
#define FILE_LEN scaled(24 * MIB, 12 * MIB)
/* Until the outage is over, so that the file cannot get through ahead of it */
#define CRAWL (2 * MIB)
/* The default, but on a busy sanitizer kernel the outage's commands alone can take that long. */
#define OUTLASTS_MS scaled(30000, 120000)

static pid_t start_sender(void)
{
	int64_t sent = bytes_sent(0);
	pid_t tool;

	shell("head -c %zu /dev/urandom >" FILE_PATH, FILE_LEN);
	add_netem(0);
	limit_rate(0, CRAWL);
	tool = shell_start("exec weft send " FILE_PATH " node0:" SERVICE " >/dev/null");
	EVENTUALLY(bytes_sent(0) > sent + MIB / 2);
	return tool;
}

static void send_file_through_an_outage_of(int node)
{
	uint64_t checksum;
	pid_t tool;

	set_parameter("peer_timeout_ms", OUTLASTS_MS);
	drop_links();
	undo_later("rm -f " FILE_PATH);
	tool = pair_rank() ? start_sender() :
			     shell_start("exec weft recv " SERVICE " " FILE_PATH " >/dev/null");
	/* Not the side channel: TCP would back off far beyond the outage. */
	cluster_barrier();
	if (pair_rank() == node) {
		suffer(PORT_DOWN, 5000);
		suffer(DELETED_DEVICE, 0);
		ASSERT_FALSE(has_exited(tool));
	}
	cluster_barrier();
	if (pair_rank())
		limit_rate(0, GIB);
	ASSERT_EQ(0, child_status(tool));
	ASSERT_EQ(FILE_LEN, text_number(shell("exec stat -c %%s " FILE_PATH), ""));
	checksum = text_number(shell("exec cksum " FILE_PATH), "");
	ASSERT_EQ(2 * checksum, pair_sum(checksum));
}

NODE_TEST(file_survives_the_senders_port_going_down_and_a_new_device)
{
	send_file_through_an_outage_of(1);
}

NODE_TEST(file_survives_the_receivers_port_going_down_and_a_new_device)
{
	send_file_through_an_outage_of(0);
}

/* Longer than rxe takes to send again, so that the copies that were held back come last */
#define HOLD_MS scaled(3000, 12000)
#define LEASE_MS scaled(1000, 4000)
#define LATE_LEN (12 * KIB)
#define DEADLINE_MS 50

static void ends_well_or_for(uint64_t id, int reason)
{
	struct weft_status status = finish(id).status;

	if (status.error)
		STATUS_IS(&status, reason, EITHER_EFFECT);
}

static void send_late_packets(struct area *area)
{
	char delay[32];
	weft_handle lease;

	fill(area->data, area->len, 1);
	START(SEND_ID, send, ep, whole(area));
	OK(weft_alloc(ctx, ep, LATE_LEN, 0, LEASE_MS, &lease));
	snprintf(delay, sizeof(delay), "delay %zums", HOLD_MS);
	set_netem(0, delay);
	QUEUE(WRITE_ID, write, area->remote, 0, whole(area));
	START(LEASE_ID, write, lease, 0, whole(area));
	cluster_barrier();
	cluster_barrier();
	EVENTUALLY(packets_held(0) > 0);
	/* From here on packets overtake those that are held. */
	set_netem(0, "");
	ends_well_or_for(WRITE_ID, WEFT_R_REVOKED);
	ends_well_or_for(LEASE_ID, WEFT_R_EXPIRED);
	ends_well_or_for(SEND_ID, WEFT_R_PEER_CANCELLED);
	EVENTUALLY(packets_held(0) == 0);
	flush_link();
}

/* The lease's pages cannot be seen, but are likely to be among the next that are given out. */
static uint8_t *paint_after_the_lease(size_t len)
{
	uint64_t on_lease;

	EVENTUALLY(!weft_lend(ctx, MIB, 0, &on_lease) && !on_lease);
	return memset(map_memory(len), CANARY, len);
}

static void outlive_late_packets(struct area *granted)
{
	struct area read = new_area(LATE_LEN), received = new_area(LATE_LEN);
	struct area *const areas[] = {
		[READ_ID] = &read, [RECV_ID] = &received, [REVOKE_ID] = granted
	};
	uint8_t *fresh;

	cluster_barrier();
	QUEUE(READ_ID, read, granted->remote, 0, whole(&read))->deadline =
		weft_deadline(DEADLINE_MS);
	QUEUE(RECV_ID, recv, ep, whole(&received))->deadline = weft_deadline(DEADLINE_MS);
	START(REVOKE_ID, close, granted->grant);
	cluster_barrier();
	for (int i = 0; i < 3; i++) {
		struct weft_cqe cqe = finish_any();

		memset(areas[cqe.user_data]->data, CANARY, LATE_LEN);
		if (cqe.status.error) {
			ASSERT_NE(REVOKE_ID, cqe.user_data);
			STATUS_IS(&cqe.status, WEFT_R_DEADLINE, EITHER_EFFECT);
		}
	}
	fresh = paint_after_the_lease(MIB);
	flush_link();
	ASSERT_TRUE(all_bytes(read.data, LATE_LEN, CANARY));
	ASSERT_TRUE(all_bytes(received.data, LATE_LEN, CANARY));
	ASSERT_TRUE(all_bytes(granted->data, LATE_LEN, CANARY));
	ASSERT_TRUE(all_bytes(fresh, MIB, CANARY));
}

NODE_TEST(late_packets_land_nowhere_after_a_deadline_a_revoke_or_a_lapsed_lease)
{
	struct area area;

	if (pair_rank())
		add_netem(0);
	else
		OK(weft_lend(ctx, MIB, 0, NULL));
	ep = connect_pair();
	area = share(LATE_LEN, ALL_RIGHTS);
	if (pair_rank())
		send_late_packets(&area);
	else
		outlive_late_packets(&area);
}

static void ends_naming_the_peer(uint64_t id, int reason)
{
	struct weft_cqe cqe = ENDS(id, reason, EITHER_EFFECT);

	ASSERT_TRUE(names_peer(&cqe.status));
}

NODE_TEST(cut_off_node_ends_every_kind_of_request_once_on_both_sides)
{
	struct area area;

	connect_with_short_timeout();
	area = share(LONG_LEN, ALL_RIGHTS);
	if (pair_rank())
		cause_fault(PULLED_CABLE, 0);
	cluster_barrier();
	QUEUE(WATCH_ID, watch, ep);
	QUEUE(WRITE_ID, write, area.remote, 0, whole(&area));
	QUEUE(READ_ID, read, area.remote, 0, whole(&area));
	QUEUE(RECV_ID, recv, ep, whole(&area));
	QUEUE(SEND_ID, send, ep, patterned(LONG_LEN, 1));
	QUEUE(ADD_ID, fetch_add, area.remote, 0, 8, 1);
	QUEUE(LOOKUP_ID, lookup, ep, "name");
	START(REVOKE_ID, close, area.grant);
	for (uint64_t id = WATCH_ID; id < REVOKE_ID; id++)
		ends_naming_the_peer(id, WEFT_R_PEER_TIMEOUT);
	SUCCEEDS(REVOKE_ID);
	cluster_barrier();
	undo_all();
	end_clean();
}

/* Under siw the goodbye stays in a closed socket, which outlives the module. */
static void outlast_closed_sockets(void)
{
	set_file_number("/proc/sys/net/ipv4/tcp_orphan_retries", 1);
	EVENTUALLY(!*shell("exec ss -Htn state fin-wait-1"));
	undo_last();
}

/* Node 0 is frozen meanwhile, so it hears nothing of it. */
static void reload_module(void)
{
	weft_handle listener;

	/* Under siw, unloading waits for the link's last connect to give up. */
	set_file_number("/proc/sys/net/ipv4/tcp_syn_retries", 1);
	undo_later("vmctl thaw node0");
	shell("exec vmctl freeze node0");
	weft_exit(ctx);
	undo_later("modprobe weft");
	EVENTUALLY(!shell_status("rmmod weft 2>/dev/null"));
	undo_last();
	outlast_closed_sockets();
	ctx = new_context();
	/* Opens the port, so that node 0 is answered. */
	OK(weft_listen(ctx, "reloaded", &listener));
	undo_last();
}

static void find_the_peer_restarted(const struct area *area)
{
	START(WRITE_ID, write, area->remote, 0, whole(area));
	ends_naming_the_peer(WRITE_ID, WEFT_R_PEER_RESTARTED);
	ends_naming_the_peer(WATCH_ID, WEFT_R_PEER_RESTARTED);
	FAILS(weft_send(ctx, ep, NOTHING), WEFT_R_PEER_RESTARTED);
	FAILS(weft_read(ctx, area->remote, 0, whole(area)), WEFT_R_PEER_RESTARTED);
	SAYS("10.77.0.2");
	OK(weft_close(ctx, area->remote));
	OK(weft_revoke(ctx, area->grant));
	OK(weft_close(ctx, ep));
}

NODE_TEST(reloaded_module_is_a_new_node_to_old_handles_and_tokens)
{
	struct weft_token token;
	weft_handle remote;
	struct area area;

	start_clean();
	/* Node 1 must give up on its link before the module can go. */
	if (pair_rank())
		set_parameter("peer_timeout_ms", SHORT_TIMEOUT_MS);
	ep = connect_pair();
	undo_all();
	area = share(PAGE, ALL_RIGHTS);
	token = peer_token(&area);
	if (pair_rank()) {
		pair_recv(NULL, 0);
		reload_module();
		pair_send(NULL, 0);
	} else {
		START(WATCH_ID, watch, ep);
		pair_send(NULL, 0);
		pair_recv(NULL, 0);
		find_the_peer_restarted(&area);
	}
	ep = connect_from(0);
	exchange(ep, LONG_LEN);
	if (!pair_rank())
		FAILS(weft_import(ctx, ep, &token, &remote, NULL), WEFT_R_TOKEN_OWNER);
	check_clean();
}

TEST_HARNESS_MAIN
