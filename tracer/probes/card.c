#include "tracer/probes/card.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <inttypes.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/memory.h"
#include "report/clock/domain.h"

static void add_address(struct card *card, struct in6_addr address)
{
	if (card->address_count < CARD_MAX_ADDRESSES)
		card->addresses[card->address_count++] = address;
}

static void add_interfaces(struct card *card, const struct ifaddrs *interfaces, int family)
{
	for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
		const struct sockaddr_in *ipv4 = (const void *)each->ifa_addr;
		const struct sockaddr_in6 *ipv6 = (const void *)each->ifa_addr;

		if (!each->ifa_addr || each->ifa_addr->sa_family != family ||
		    !(each->ifa_flags & IFF_UP))
			continue;
		if (family == AF_INET)
			add_address(card, address_from_ipv4(ipv4->sin_addr));
		else if (!IN6_IS_ADDR_LINKLOCAL(&ipv6->sin6_addr))
			add_address(card, ipv6->sin6_addr);
	}
}

bool card_make(struct card *card, const char *domain_name, uint16_t port)
{
	struct ifaddrs *interfaces;

	*card = (struct card){.domain = clock_domain_id(domain_name),
			      .machine = clock_machine_id(domain_name),
			      .port = port};
	if (getrandom(&card->secret, sizeof(card->secret), GRND_NONBLOCK) != sizeof(card->secret) ||
	    getifaddrs(&interfaces) < 0)
		return false;
	add_interfaces(card, interfaces, AF_INET);
	add_interfaces(card, interfaces, AF_INET6);
	freeifaddrs(interfaces);
	return true;
}

static bool has_address(const struct card *card, const struct in6_addr *address)
{
	for (int index = 0; index < card->address_count; index++)
		if (IN6_ARE_ADDR_EQUAL(&card->addresses[index], address))
			return true;
	return false;
}

void card_keep_reachable(struct card *card, const struct card *own)
{
	int kept = 0;

	if (card->machine == own->machine)
		return;
	for (int index = 0; index < card->address_count; index++)
		if (!address_is_loopback(&card->addresses[index]) &&
		    !has_address(own, &card->addresses[index]))
			card->addresses[kept++] = card->addresses[index];
	card->address_count = kept;
}

static char *slot_path(const char *folder, int slot)
{
	return format_text("%s/clock-reference-%d", folder, slot);
}

static bool parse(FILE *file, struct card *card)
{
	uint64_t *question = card->secret.question.words;
	uint64_t *answer = card->secret.answer.words;
	char word[INET6_ADDRSTRLEN] = "";
	struct in6_addr address;

	if (fscanf(file,
		   "%" SCNx64 "%" SCNx64 "%" SCNx16 "%" SCNx64 "%" SCNx64 "%" SCNx64 "%" SCNx64,
		   &card->domain, &card->machine, &card->port, question, question + 1, answer,
		   answer + 1) != 7)
		return false;
	card->address_count = 0;
	while (fscanf(file, "%45s", word) == 1 && inet_pton(AF_INET6, word, &address) == 1)
		add_address(card, address);
	return strcmp(word, "end") == 0;
}

enum card_state card_read(const char *folder, int slot, struct card *card)
{
	AUTO_FREE char *path = slot_path(folder, slot);
	FILE *file = fopen(path, "re");

	if (!file)
		return errno == ENOENT ? CARD_MISSING : CARD_UNREADABLE;

	bool whole = parse(file, card);

	fclose(file);
	return whole ? CARD_READ : CARD_UNREADABLE;
}

static void print(FILE *file, const struct card *card)
{
	const uint64_t *question = card->secret.question.words;
	const uint64_t *answer = card->secret.answer.words;
	const uint64_t numbers[] = {card->domain, card->machine, card->port, question[0],
				    question[1],  answer[0],	 answer[1]};
	char text[INET6_ADDRSTRLEN];

	for (size_t index = 0; index < COUNT_OF(numbers); index++)
		fprintf(file, "%s%" PRIx64, index ? " " : "", numbers[index]);
	for (int index = 0; index < card->address_count; index++)
		fprintf(file, "\n%s",
			inet_ntop(AF_INET6, &card->addresses[index], text, sizeof(text)));
	fputs("\nend\n", file);
}

bool card_publish(const char *folder, int slot, const struct card *card)
{
	AUTO_FREE char *path = slot_path(folder, slot);
	int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (descriptor < 0)
		return false;

	FILE *file = must_have(fdopen(descriptor, "w"));

	print(file, card);
	if (fclose(file) == 0)
		return true;
	unlink(path);
	return false;
}

void card_withdraw(const char *folder, int slot, const struct card *card)
{
	AUTO_FREE char *path = slot_path(folder, slot);
	struct card found;

	if (card_read(folder, slot, &found) == CARD_READ && found.domain == card->domain &&
	    found.port == card->port)
		unlink(path);
}
