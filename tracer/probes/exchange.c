#include "tracer/probes/exchange.h"

#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "common/ticks.h"

enum {
	PROTOCOL = 0x31637274, /* "trc1"; it reads otherwise in the other byte order */
	BURST_PROBES = 16,
	BURST_MAX_LOST = 2,
	HELLO_TRIES = 3,
	MAX_REFERRALS = 8,
};

#define FIRST_HELLO_WAIT_NS (30 * NS_PER_MS)
#define PROBE_WAIT_NS (100 * NS_PER_MS)
#define FOLLOWER_SILENCE_NS (3 * LONGEST_PROBE_PAUSE_NS)
/* The most that the last measurement adds to the end of a task. */
#define STOP_GRACE_NS (10 * NS_PER_MS)

enum packet_kind {
	/* Questions. */
	HELLO,
	HELLO_AGAIN, /* a referral led nowhere, so none is wanted */
	PING,
	/* Answers. */
	WELCOME,
	REFERRAL,
	PONG,
	PONG_TIMES, /* follows PONG, whose departure is known only once it has left */
};

/* Every datagram. An answer repeats its question's `sequence` and `address_index`. */
struct packet {
	uint32_t protocol;
	uint32_t kind;
	struct password password;
	uint64_t domain; /* the sender's */
	uint32_t sequence;
	uint32_t address_index;
	int64_t arrived_ns;
	int64_t answered_ns;
	struct in6_addr referred_address;
	uint64_t referred_port;
};

_Static_assert(sizeof(struct packet) == 80, "no padding leaves the host");

bool exchange_open(struct exchange *exchange, const char *domain_name, int stop_descriptor)
{
	*exchange = (struct exchange){.stop_descriptor = stop_descriptor};
	if (!stamped_open(&exchange->socket))
		return false;
	if (!address_file_make(&exchange->own, domain_name, exchange->socket.port)) {
		stamped_close(&exchange->socket);
		return false;
	}
	exchange->followed = exchange->own.secret;
	return true;
}

void exchange_close(struct exchange *exchange)
{
	stamped_close(&exchange->socket);
}

/* Takes the same time wherever they differ. */
static bool passwords_match(struct password left, struct password right)
{
	return !((left.words[0] ^ right.words[0]) | (left.words[1] ^ right.words[1]));
}

static int64_t send_packet(struct exchange *exchange, const struct endpoint *to,
			   struct packet packet)
{
	packet.protocol = PROTOCOL;
	packet.domain = exchange->own.domain;
	stamped_ask_kernel(&exchange->socket);
	return stamped_send(&exchange->socket, to, &packet, sizeof(packet));
}

/* Returns false if there is no room for another. */
static bool note_follower(struct exchange *exchange, uint64_t domain, const struct endpoint *from)
{
	struct follower *place = NULL;
	int64_t now_ns = host_ns();

	for (int index = 0; index < MAX_FOLLOWERS; index++) {
		struct follower *each = &exchange->followers[index];
		bool is_free = !each->heard_ns || now_ns - each->heard_ns > FOLLOWER_SILENCE_NS;

		if (each->domain == domain || (!place && is_free))
			place = each;
	}
	if (place)
		*place = (struct follower){domain, *from, now_ns};
	return place;
}

static void refer(struct exchange *exchange, const struct endpoint *asker, struct packet *answer)
{
	const struct endpoint *next =
		&exchange->followers[exchange->referrals++ % MAX_FOLLOWERS].endpoint;

	if (address_is_loopback(&next->address) && !address_is_loopback(&asker->address))
		return;
	answer->kind = REFERRAL;
	answer->referred_address = next->address;
	answer->referred_port = next->port;
}

static void answer_question(struct exchange *exchange, const struct packet *question,
			    const struct endpoint *from, int64_t arrival_ns)
{
	const struct secret *secret = &exchange->own.secret;

	if (!passwords_match(question->password, secret->question))
		secret = &exchange->followed;
	if (!passwords_match(question->password, secret->question))
		return;

	struct packet answer = {.kind = WELCOME,
				.password = secret->answer,
				.sequence = question->sequence,
				.address_index = question->address_index};

	if (!note_follower(exchange, question->domain, from) && question->kind == HELLO)
		refer(exchange, from, &answer);
	if (question->kind == PING) {
		answer.kind = PONG;
		answer.answered_ns = send_packet(exchange, from, answer);
		answer.arrived_ns = arrival_ns;
		answer.kind = PONG_TIMES;
	}
	send_packet(exchange, from, answer);
}

/* Sleeps until there may be a datagram. Returns false once the time is up. */
static bool sleep_until(struct exchange *exchange, int64_t until_ns)
{
	struct pollfd waits[] = {
		{exchange->socket.descriptor, POLLIN, 0},
		{exchange->give_up_ns ? -1 : exchange->stop_descriptor, POLLIN, 0},
	};
	int64_t left_ns =
		(exchange->give_up_ns ? MIN(until_ns, exchange->give_up_ns) : until_ns) - host_ns();
	struct timespec left = timespec_from_ns(left_ns);

	if (left_ns <= 0)
		return false;
	if (ppoll(waits, COUNT_OF(waits), &left, NULL) > 0 && waits[1].revents)
		exchange->give_up_ns = host_ns() + STOP_GRACE_NS;
	return true;
}

/* Handles what is waiting, up to an answer to our latest question; returns true for that. The
 * count is limited, so that a flood cannot keep us from stopping. */
static bool take_packets(struct exchange *exchange, struct packet *packet, int64_t *arrival_ns)
{
	for (int count = 0; count < MAX_FOLLOWERS; count++) {
		struct endpoint from;
		ssize_t size = stamped_receive(&exchange->socket, packet, sizeof(*packet), &from,
					       arrival_ns);

		if (size < 0)
			break;
		if (size != sizeof(*packet) || packet->protocol != PROTOCOL)
			continue;
		if (packet->kind <= PING)
			answer_question(exchange, packet, &from, *arrival_ns);
		else if (packet->sequence == exchange->sequence &&
			 passwords_match(packet->password, exchange->followed.answer))
			return true;
	}
	return false;
}

static bool await_answer(struct exchange *exchange, int64_t until_ns, struct packet *answer,
			 int64_t *arrival_ns)
{
	while (!take_packets(exchange, answer, arrival_ns))
		if (!sleep_until(exchange, until_ns))
			return false;
	return true;
}

void exchange_idle(struct exchange *exchange, int64_t until_ns)
{
	struct packet late_answer;
	int64_t arrival_ns;

	while (!exchange->give_up_ns && sleep_until(exchange, until_ns))
		take_packets(exchange, &late_answer, &arrival_ns);
}

static bool time_is_up(const struct exchange *exchange)
{
	return exchange->give_up_ns && host_ns() >= exchange->give_up_ns;
}

static int64_t ask(struct exchange *exchange, const struct address_file *peer, int address,
		   enum packet_kind kind)
{
	return send_packet(exchange, &(struct endpoint){peer->addresses[address], peer->port},
			   (struct packet){.kind = kind,
					   .password = exchange->followed.question,
					   .sequence = exchange->sequence,
					   .address_index = (uint32_t)address});
}

/* Tries all addresses at once, and moves the one that answers to the front. */
static bool greet(struct exchange *exchange, struct address_file *peer, enum packet_kind kind,
		  struct packet *answer)
{
	int64_t arrival_ns;

	exchange->sequence++;
	for (int try = 0; try < HELLO_TRIES && peer->address_count && !time_is_up(exchange);
	     try++) {
		for (int address = 0; address < peer->address_count; address++)
			ask(exchange, peer, address, kind);
		if (!await_answer(exchange, host_ns() + (FIRST_HELLO_WAIT_NS << try), answer,
				  &arrival_ns) ||
		    answer->address_index >= (uint32_t)peer->address_count)
			continue;

		struct in6_addr first = peer->addresses[0];

		peer->addresses[0] = peer->addresses[answer->address_index];
		peer->addresses[answer->address_index] = first;
		return true;
	}
	return false;
}

bool exchange_join(struct exchange *exchange, struct address_file *contact)
{
	struct packet answer;

	exchange->followed = contact->secret;
	address_file_keep_reachable(contact, &exchange->own);
	if (!greet(exchange, contact, HELLO, &answer))
		return false;
	for (int depth = 0; answer.kind == REFERRAL; depth++) {
		struct address_file referred = {.port = (uint16_t)answer.referred_port,
						.address_count = 1,
						.addresses = {answer.referred_address}};

		if (depth == MAX_REFERRALS || !greet(exchange, &referred, HELLO, &answer))
			return greet(exchange, contact, HELLO_AGAIN, &answer);
		*contact = referred;
	}
	return true;
}

/* Up to 73 years since boot, so that no sum of differences overflows. */
static bool is_host_time(int64_t time_ns)
{
	return time_ns >= 0 && time_ns <= INT64_MAX / 4;
}

static bool round_trip(struct exchange *exchange, const struct address_file *peer, int address,
		       struct record_clock_probe *trip)
{
	struct packet answer;
	int64_t arrival_ns;

	exchange->sequence++;
	trip->sent_ns = ask(exchange, peer, address, PING);
	trip->returned_ns = INT64_MAX;
	do {
		if (!await_answer(exchange, trip->sent_ns + PROBE_WAIT_NS, &answer, &arrival_ns))
			return false;
		/* If PONG was lost or overtaken, PONG_TIMES left later still, and will do. */
		trip->returned_ns = MIN(trip->returned_ns, arrival_ns);
	} while (answer.kind != PONG_TIMES);
	trip->peer = (int64_t)answer.domain;
	trip->arrived_ns = answer.arrived_ns;
	trip->answered_ns = answer.answered_ns;
	return is_host_time(answer.arrived_ns) && is_host_time(answer.answered_ns);
}

static void keep_faster_ways(struct record_clock_probe *best, const struct record_clock_probe *trip)
{
	if (trip->arrived_ns - trip->sent_ns < best->arrived_ns - best->sent_ns) {
		best->sent_ns = trip->sent_ns;
		best->arrived_ns = trip->arrived_ns;
	}
	if (trip->returned_ns - trip->answered_ns < best->returned_ns - best->answered_ns) {
		best->answered_ns = trip->answered_ns;
		best->returned_ns = trip->returned_ns;
	}
}

bool exchange_measure(struct exchange *exchange, const struct address_file *peer, int address,
		      struct record_clock_probe *measurement)
{
	int answered = 0;
	int lost = 0;

	while (answered < BURST_PROBES && lost < BURST_MAX_LOST && !time_is_up(exchange)) {
		struct record_clock_probe trip;

		if (!round_trip(exchange, peer, address, &trip))
			lost++;
		else if (answered++)
			keep_faster_ways(measurement, &trip);
		else
			*measurement = trip;
	}
	return answered;
}
