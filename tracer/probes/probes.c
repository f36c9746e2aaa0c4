/* The prober's thread: it finds whom to follow, and measures on a schedule.
 *
 * A prober follows the first slot of the meeting folder whose reference answers, and becomes a
 * reference itself in the first slot that is free. So a reference that has ended, died or sits
 * behind a firewall is replaced. A reference keeps trying the slots before its own, which joins
 * the groups again if it can be done. Merge needs only some chain of measurements between hosts.
 */
#include "tracer/probes/probes.h"

#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/hash.h"
#include "report/clock/domain.h"
#include "tracer/probes/exchange.h"
#include "tracer/probes/prober_lock.h"
#include "tracer/session/helper_thread.h"

enum {
	NO_SLOT = ADDRESS_FILE_SLOTS,
	READ_TRIES = 4,
	/* A pause is this part of the time since joining. So however soon the peer ends, little of
	 * the run lies beyond the last measurement. */
	PAUSES_PER_AGE = 4,
};

#define SHORTEST_PROBE_PAUSE_NS (10 * NS_PER_MS)
#define FIRST_READ_WAIT_NS (2 * NS_PER_MS)
#define FIRST_SEARCH_PAUSE_NS (250 * NS_PER_MS)
#define LONGEST_SEARCH_PAUSE_NS (60 * NS_PER_S)

struct clock_probes {
	pthread_t thread;
	int stop_descriptor;
	struct session *session;
	char *folder;
	/* The thread's own. */
	struct host_group lock;
	struct exchange exchange;
	int own_slot;
	bool secret_is_settled;
};

static bool is_stopping(const struct clock_probes *probes)
{
	return probes->exchange.give_up_ns;
}

static void give_up_slot(struct clock_probes *probes)
{
	if (probes->own_slot != NO_SLOT)
		address_file_withdraw(probes->folder, probes->own_slot, &probes->exchange.own);
	probes->own_slot = NO_SLOT;
}

/* The first secret that we meet or publish stays ours. So a new reference passes on that of the
 * old one, and the trees below the two can be joined as they are. */
static void settle_secret(struct clock_probes *probes, const struct address_file *contact)
{
	if (!probes->secret_is_settled)
		probes->exchange.own.secret = contact->secret;
	probes->secret_is_settled = true;
}

/* Returns true with another domain's address file. Takes the slot if it is free. */
static bool read_or_take_slot(struct clock_probes *probes, int slot, struct address_file *contact)
{
	const struct address_file *own = &probes->exchange.own;

	for (int try = 0; try < READ_TRIES && !is_stopping(probes); try++) {
		enum address_file_state state = address_file_read(probes->folder, slot, contact);

		if (state == ADDRESS_FILE_READ)
			settle_secret(probes, contact);
		if (state == ADDRESS_FILE_READ && contact->domain != own->domain)
			return true;
		/* We have the lock, so an address file of our domain is a dead prober's. */
		if (state == ADDRESS_FILE_READ)
			address_file_withdraw(probes->folder, slot, contact);
		if (state != ADDRESS_FILE_UNREADABLE &&
		    address_file_publish(probes->folder, slot, own)) {
			settle_secret(probes, own);
			give_up_slot(probes);
			probes->own_slot = slot;
			return false;
		}
		exchange_idle(&probes->exchange, host_ns() + (FIRST_READ_WAIT_NS << (2 * try)));
	}
	return false;
}

static bool find_peer(struct clock_probes *probes, struct address_file *peer)
{
	for (int slot = 0; slot < probes->own_slot; slot++)
		if (read_or_take_slot(probes, slot, peer) && exchange_join(&probes->exchange, peer))
			return true;
	return false;
}

/* Records a burst, and returns its round trip, or INT64_MAX if there was no answer. */
static int64_t measure(struct clock_probes *probes, const struct address_file *peer, int address)
{
	struct record_clock_probe best;

	if (!exchange_measure(&probes->exchange, peer, address, &best))
		return INT64_MAX;
	session_post(probes->session, 0, FACT_AT_CLOCK_PROBE(&best));
	prober_lock_share(&probes->lock, &best);
	return (best.arrived_ns - best.sent_ns) + (best.returned_ns - best.answered_ns);
}

/* Measures until the peer falls silent or we stop. Returns false if it never answered. */
static bool follow(struct clock_probes *probes, const struct address_file *peer)
{
	int64_t joined_ns = host_ns();
	int address = 0;

	for (int round = 0;; round++) {
		int64_t trip_ns = measure(probes, peer, address);

		if (trip_ns == INT64_MAX || is_stopping(probes))
			return round > 0;
		/* Hosts often have a fast network beside a slow one, so each address gets a turn.
		 */
		if (round + 1 < peer->address_count && measure(probes, peer, round + 1) < trip_ns)
			address = round + 1;

		int64_t now_ns = host_ns();
		int64_t pause_ns =
			MAX((now_ns - joined_ns) / PAUSES_PER_AGE, SHORTEST_PROBE_PAUSE_NS);

		exchange_idle(&probes->exchange, now_ns + MIN(pause_ns, LONGEST_PROBE_PAUSE_NS));
	}
}

static void probe(struct clock_probes *probes)
{
	int64_t pause_ns = FIRST_SEARCH_PAUSE_NS;
	struct address_file peer;

	mkdir(probes->folder, 0700);
	probes->own_slot = NO_SLOT;
	while (!is_stopping(probes)) {
		if (find_peer(probes, &peer) && follow(probes, &peer)) {
			pause_ns = FIRST_SEARCH_PAUSE_NS;
			continue;
		}
		exchange_idle(&probes->exchange, host_ns() + pause_ns);
		pause_ns = MIN(2 * pause_ns, LONGEST_SEARCH_PAUSE_NS);
	}
	give_up_slot(probes);
}

static void *run_prober(void *argument)
{
	struct clock_probes *probes = argument;
	AUTO_FREE char *domain = clock_domain_name();
	uint64_t name = hash_bytes(clock_domain_id(domain), probes->folder, strlen(probes->folder));

	if (prober_lock_acquire(&probes->lock, name, probes->session, probes->stop_descriptor) &&
	    exchange_open(&probes->exchange, domain, probes->stop_descriptor)) {
		probe(probes);
		exchange_close(&probes->exchange);
	}
	host_group_leave(&probes->lock);
	return NULL;
}

static void free_probes(struct clock_probes *probes)
{
	if (probes->stop_descriptor >= 0)
		close(probes->stop_descriptor);
	free(probes->folder);
	free(probes);
}

struct clock_probes *clock_probes_start(struct session *session, const char *meeting_folder)
{
	if (session->settings.no_clock_probes)
		return NULL;

	struct clock_probes *probes = allocate(1, sizeof(*probes));

	probes->session = session;
	probes->folder = copy_text(meeting_folder);
	probes->stop_descriptor = eventfd(0, EFD_CLOEXEC);
	if (probes->stop_descriptor >= 0 &&
	    helper_thread_start(&probes->thread, run_prober, probes))
		return probes;
	free_probes(probes);
	return NULL;
}

void clock_probes_stop(struct clock_probes *probes)
{
	if (!probes)
		return;
	eventfd_write(probes->stop_descriptor, 1);
	pthread_join(probes->thread, NULL);
	free_probes(probes);
}
