#include "tracer/sampler/remote.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/hash.h"
#include "tracer/session/relay.h"

enum {
	PAGE_BYTES = RELAY_MAX_BYTES,
	KEPT_PAGES = 32,
	/* sampler_start() puts the relay there. */
	RELAY = STDIN_FILENO,
};

static pid_t chosen_pid;
static bool was_refused;
static bool needs_relay;
static uint64_t addresses[KEPT_PAGES];
static char pages[KEPT_PAGES][PAGE_BYTES];
static size_t pages_read;

static bool is_refusal(ssize_t result)
{
	return result == -EPERM || result == -EACCES || result == -ENOSYS;
}

static ssize_t fetch(struct relay_request request, void *bytes)
{
	ssize_t result = needs_relay ? -EPERM : relay_read(&request, bytes);

	if (result != -EPERM)
		return result;
	result = relay_ask(RELAY, &request, bytes);
	needs_relay |= result >= 0;
	return result == -ENOTCONN ? -EPERM : result;
}

/* The line is "running", or it ends with the stack pointer and the instruction. */
static struct whereabouts parse_whereabouts(char *line, size_t length)
{
	struct whereabouts found = {.state = THREAD_BLOCKED, .hash = hash_bytes(0, line, length)};

	if (*line == 'r')
		return (struct whereabouts){.state = THREAD_RUNS};
	line[length] = '\0';

	char *last = strrchr(line, ' ');
	char *before = last ? memrchr(line, ' ', (size_t)(last - line)) : NULL;

	found.stack_pointer = before ? strtoull(before, NULL, 16) : 0;
	found.instruction = before ? strtoull(last, NULL, 16) : 0;
	/* A thread that has ended has neither. */
	return found.stack_pointer ? found : (struct whereabouts){.error = ESRCH};
}

struct whereabouts remote_whereabouts(pid_t pid, pid_t tid, int file)
{
	char line[RELAY_MAX_BYTES + 1];
	ssize_t length = file < 0 || needs_relay ? -1 : pread(file, line, RELAY_MAX_BYTES, 0);

	if (length <= 0)
		length = fetch((struct relay_request){.pid = pid, .tid = tid}, line);
	if (length <= 0)
		return (struct whereabouts){.error = is_refusal(length) ? EPERM : (int)-length};
	return parse_whereabouts(line, (size_t)length);
}

void remote_begin(pid_t pid)
{
	chosen_pid = pid;
	was_refused = false;
	pages_read = 0;
}

static const char *page_at(uint64_t address)
{
	size_t next = pages_read % KEPT_PAGES;

	for (size_t index = MIN(pages_read, KEPT_PAGES); index-- > 0;)
		if (addresses[index] == address)
			return pages[index];

	ssize_t result =
		fetch((struct relay_request){.pid = chosen_pid, .address = address}, pages[next]);

	was_refused |= is_refusal(result);
	addresses[next] = result == PAGE_BYTES ? address : UINT64_MAX;
	pages_read++;
	return result == PAGE_BYTES ? pages[next] : NULL;
}

bool remote_read(uint64_t address, void *to, size_t bytes)
{
	for (size_t done = 0, count; done < bytes; done += count) {
		size_t offset = (address + done) % PAGE_BYTES;
		const char *page = page_at(address + done - offset);

		if (!page)
			return false;
		count = MIN(bytes - done, PAGE_BYTES - offset);
		memcpy((char *)to + done, page + offset, count);
	}
	return true;
}

bool remote_was_refused(void)
{
	return was_refused;
}
