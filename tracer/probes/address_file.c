#include "tracer/probes/address_file.h"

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

static void add_address(struct address_file *contact, struct in6_addr address)
{
	if (contact->address_count < MAX_ADDRESSES)
		contact->addresses[contact->address_count++] = address;
}

static void add_interfaces(struct address_file *contact, const struct ifaddrs *interfaces,
			   int family)
{
	for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
		const struct sockaddr_in *ipv4 = (const void *)each->ifa_addr;
		const struct sockaddr_in6 *ipv6 = (const void *)each->ifa_addr;

		if (!each->ifa_addr || each->ifa_addr->sa_family != family ||
		    !(each->ifa_flags & IFF_UP))
			continue;
		if (family == AF_INET)
			add_address(contact, address_from_ipv4(ipv4->sin_addr));
		else if (!IN6_IS_ADDR_LINKLOCAL(&ipv6->sin6_addr))
			add_address(contact, ipv6->sin6_addr);
	}
}

bool address_file_make(struct address_file *contact, const char *domain_name, uint16_t port)
{
	struct ifaddrs *interfaces;

	*contact = (struct address_file){.domain = clock_domain_id(domain_name),
					 .machine = clock_machine_id(domain_name),
					 .port = port};
	if (getrandom(&contact->secret, sizeof(contact->secret), GRND_NONBLOCK) !=
		    sizeof(contact->secret) ||
	    getifaddrs(&interfaces) < 0)
		return false;
	add_interfaces(contact, interfaces, AF_INET);
	add_interfaces(contact, interfaces, AF_INET6);
	freeifaddrs(interfaces);
	return true;
}

static bool has_address(const struct address_file *contact, const struct in6_addr *address)
{
	for (int index = 0; index < contact->address_count; index++)
		if (IN6_ARE_ADDR_EQUAL(&contact->addresses[index], address))
			return true;
	return false;
}

void address_file_keep_reachable(struct address_file *contact, const struct address_file *own)
{
	int kept = 0;

	if (contact->machine == own->machine)
		return;
	for (int index = 0; index < contact->address_count; index++)
		if (!address_is_loopback(&contact->addresses[index]) &&
		    !has_address(own, &contact->addresses[index]))
			contact->addresses[kept++] = contact->addresses[index];
	contact->address_count = kept;
}

static char *slot_path(const char *folder, int slot)
{
	return format_text("%s/clock-reference-%d", folder, slot);
}

static bool parse(FILE *file, struct address_file *contact)
{
	uint64_t *question = contact->secret.question.words;
	uint64_t *answer = contact->secret.answer.words;
	char word[INET6_ADDRSTRLEN] = "";
	struct in6_addr address;

	if (fscanf(file,
		   "%" SCNx64 "%" SCNx64 "%" SCNx16 "%" SCNx64 "%" SCNx64 "%" SCNx64 "%" SCNx64,
		   &contact->domain, &contact->machine, &contact->port, question, question + 1,
		   answer, answer + 1) != 7)
		return false;
	contact->address_count = 0;
	while (fscanf(file, "%45s", word) == 1 && inet_pton(AF_INET6, word, &address) == 1)
		add_address(contact, address);
	return strcmp(word, "end") == 0;
}

enum address_file_state address_file_read(const char *folder, int slot,
					  struct address_file *contact)
{
	AUTO_FREE char *path = slot_path(folder, slot);
	FILE *file = fopen(path, "re");

	if (!file)
		return errno == ENOENT ? ADDRESS_FILE_MISSING : ADDRESS_FILE_UNREADABLE;

	bool whole = parse(file, contact);

	fclose(file);
	return whole ? ADDRESS_FILE_READ : ADDRESS_FILE_UNREADABLE;
}

static void print(FILE *file, const struct address_file *contact)
{
	const uint64_t *question = contact->secret.question.words;
	const uint64_t *answer = contact->secret.answer.words;
	const uint64_t numbers[] = {contact->domain, contact->machine, contact->port, question[0],
				    question[1],     answer[0],	       answer[1]};
	char text[INET6_ADDRSTRLEN];

	for (size_t index = 0; index < COUNT_OF(numbers); index++)
		fprintf(file, "%s%" PRIx64, index ? " " : "", numbers[index]);
	for (int index = 0; index < contact->address_count; index++)
		fprintf(file, "\n%s",
			inet_ntop(AF_INET6, &contact->addresses[index], text, sizeof(text)));
	fputs("\nend\n", file);
}

bool address_file_publish(const char *folder, int slot, const struct address_file *contact)
{
	AUTO_FREE char *path = slot_path(folder, slot);
	int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (descriptor < 0)
		return false;

	FILE *file = must_have(fdopen(descriptor, "w"));

	print(file, contact);
	if (fclose(file) == 0)
		return true;
	unlink(path);
	return false;
}

void address_file_withdraw(const char *folder, int slot, const struct address_file *contact)
{
	AUTO_FREE char *path = slot_path(folder, slot);
	struct address_file found;

	if (address_file_read(folder, slot, &found) == ADDRESS_FILE_READ &&
	    found.domain == contact->domain && found.port == contact->port)
		unlink(path);
}
