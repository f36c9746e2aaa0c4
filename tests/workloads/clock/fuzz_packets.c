/* fuzz_packets SEED ROUNDS: feeds a prober damaged address files and packets, through a stand-in
 * for its socket. Whatever lacks the password must get no answer, and count as no measurement. */
#include <assert.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/memory.h"
#include "common/ticks.h"
#include "tests/workloads/clock/replace.h"
#include "tracer/probes/exchange.h"

/* A packet as words: protocol and kind, password, domain, sequence and address, times, referral. */
enum {
	WORDS = 10,
	PASSWORD_WORD = 1,
	KINDS = 7,
	QUESTION_KINDS = 3,
};

static const uint64_t extremes[] = {0, 1, UINT32_MAX, INT64_MAX, (uint64_t)INT64_MIN, UINT64_MAX};
static struct address_file peer;
static uint64_t last_question[WORDS];
static bool knows_secret;
static int64_t now_ns = NS_PER_S;
static long answers;

static size_t draw(size_t limit)
{
	return (size_t)random() % limit;
}

static void damage(void *bytes, size_t size)
{
	while (!draw(3)) {
		size_t at = draw(size / sizeof(uint64_t)) * sizeof(uint64_t);

		if (draw(2))
			memcpy((char *)bytes + at, &extremes[draw(COUNT_OF(extremes))],
			       sizeof(uint64_t));
		else
			((unsigned char *)bytes)[draw(size)] ^= 1 << draw(8);
	}
}

/* NOLINTBEGIN(misc-unused-parameters): the signatures are given. */

REPLACE(clock_gettime);
int simulated_clock_gettime(clockid_t clock, struct timespec *time)
{
	*time = timespec_from_ns(now_ns += NS_PER_MS);
	return 0;
}

REPLACE(ppoll);
int simulated_ppoll(struct pollfd *waits, nfds_t count, const struct timespec *timeout,
		    const sigset_t *signals)
{
	return 1;
}

REPLACE(stamped_open);
bool simulated_stamped_open(struct stamped_socket *stamped)
{
	*stamped = (struct stamped_socket){.descriptor = -1, .asked_for_stamps = true};
	return true;
}

REPLACE(stamped_send);
int64_t simulated_stamped_send(struct stamped_socket *stamped, const struct endpoint *to,
			       const void *data, size_t size)
{
	assert(size == sizeof(last_question));
	if (((const uint32_t *)data)[1] < QUESTION_KINDS) {
		memcpy(last_question, data, size);
	} else {
		assert(knows_secret);
		answers++;
	}
	return now_ns;
}

REPLACE(stamped_receive);
ssize_t simulated_stamped_receive(struct stamped_socket *stamped, void *data, size_t size,
				  struct endpoint *from, int64_t *arrival_ns)
{
	uint64_t words[WORDS];
	uint32_t kind = (uint32_t)draw(KINDS + 1);
	struct password password =
		kind < QUESTION_KINDS ? peer.secret.question : peer.secret.answer;

	if (!draw(4))
		return -1;
	memcpy(words, last_question, sizeof(words));
	memcpy((uint32_t *)words + 1, &kind, sizeof(kind));
	memcpy(words + PASSWORD_WORD, &password, sizeof(password));
	damage(words, sizeof(words));
	if (!knows_secret && memcmp(words + PASSWORD_WORD, &password, sizeof(password)) == 0)
		words[PASSWORD_WORD + draw(2)] ^= UINT64_C(1) << draw(64);
	memcpy(data, words, MIN(size, sizeof(words)));
	*from = (struct endpoint){.port = (uint16_t)draw(100)};
	*arrival_ns = now_ns;
	return (ssize_t)(draw(20) ? sizeof(words) : draw(2 * sizeof(words)));
}

/* NOLINTEND(misc-unused-parameters) */

static bool read_damaged_address_file(struct address_file *contact)
{
	char text[1024];

	assert(address_file_publish(".", 0, &peer));

	FILE *file = must_have(fopen("clock-reference-0", "r+"));
	size_t size = fread(text, 1, sizeof(text), file);

	damage(text, size);
	rewind(file);
	fwrite(text, 1, size, file);
	fclose(file);
	assert(truncate("clock-reference-0", (off_t)(draw(10) ? size : draw(size))) == 0);

	bool is_read = address_file_read(".", 0, contact) == ADDRESS_FILE_READ;

	unlink("clock-reference-0");
	return is_read;
}

int main(int argc, char *argv[])
{
	long measurements = 0;
	long bad_address_files = 0;

	if (argc != 3)
		return 2;
	srandom((unsigned)strtoul(argv[1], NULL, 10));
	for (long rounds = strtol(argv[2], NULL, 10); rounds > 0; rounds--) {
		struct record_clock_probe probe;
		struct exchange exchange;
		struct address_file contact;

		peer = (struct address_file){.secret = {{{0x1111222233334444, 0x5555666677778888}},
							{{0x9999aaaabbbbcccc, 0xddddeeeeffff0123}}},
					     .address_count = (int)draw(MAX_ADDRESSES + 1)};
		knows_secret = draw(8);
		if (!read_damaged_address_file(&contact)) {
			bad_address_files++;
			continue;
		}
		contact.secret = peer.secret;
		assert(exchange_open(&exchange, "own", -1));

		bool has_joined = exchange_join(&exchange, &contact);
		bool has_measured =
			contact.address_count && exchange_measure(&exchange, &contact, 0, &probe);

		assert(knows_secret || !(has_joined || has_measured));
		exchange_idle(&exchange, now_ns + 50 * NS_PER_MS);
		measurements += has_measured;
	}
	printf("answers %ld\nmeasurements %ld\nbad-address-files %ld\n", answers, measurements,
	       bad_address_files);
	return 0;
}
