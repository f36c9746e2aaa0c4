#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/codes.h"
#include "tracer/recorder/state.h"
#include "tracer/session/installation.h"

enum {
	POLL_MS = 100,
	/* A minute, but counted in turns, so that a job that is suspended loses none. */
	MAX_SILENT_POLLS = 600,
};

static void start(struct namer_link *namer)
{
	char *argv[] = {(char *)installation_namer_path(), NULL};
	AUTO_FREE char **environment = environment_untraced();
	posix_spawn_file_actions_t actions;
	int ends[2];
	int error = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? 0 : errno;

	if (!error) {
		posix_spawn_file_actions_init(&actions);
		posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
		posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
		error = posix_spawn(&namer->pid, argv[0], &actions, NULL, argv, environment);
		posix_spawn_file_actions_destroy(&actions);
		close(ends[1]);
		namer->socket = ends[0];
		if (error)
			close(ends[0]);
	}
	if (error) {
		namer->pid = -1;
		namer->problem = format_text("cannot run %s (%s)", argv[0], strerror(error));
	}
}

static void end(struct recorder *recorder, const char *problem)
{
	struct namer_link *namer = &recorder->namer;

	close(namer->socket);
	kill(namer->pid, SIGKILL);
	waitpid(namer->pid, NULL, 0);
	namer->pid = -1;
	namer->problem = copy_text(problem);
	recorder->session->unnamed_paths -= (uint32_t)namer->unanswered;
}

void namer_ask(struct recorder *recorder, const uint64_t *record)
{
	struct namer_link *namer = &recorder->namer;
	size_t bytes = record_words(*record) * sizeof(*record);
	bool is_path = record_type(*record) == TYPE_CODE_PATH;

	if (!namer->pid)
		start(namer);
	namer->unanswered += is_path;
	if (namer->pid < 0) {
		recorder->session->unnamed_paths -= is_path;
		return;
	}
	vector_reserve(&namer->requests, namer->requests.count + bytes);
	memcpy(namer->requests.items + namer->requests.count, record, bytes);
	namer->requests.count += bytes;
}

static void send_requests(struct namer_link *namer)
{
	size_t left = namer->requests.count - namer->sent_bytes;
	ssize_t sent = left ? send(namer->socket, namer->requests.items + namer->sent_bytes, left,
				   MSG_DONTWAIT | MSG_NOSIGNAL)
			    : 0;

	namer->sent_bytes += sent > 0 ? (size_t)sent : 0;
	if (namer->sent_bytes == namer->requests.count)
		namer->sent_bytes = namer->requests.count = 0;
}

/* Keeps a record that is not whole yet. */
static void take_answers(struct recorder *recorder)
{
	struct namer_link *namer = &recorder->namer;
	const uint64_t *next = namer->answers.items;
	const uint64_t *limit = next + namer->received_bytes / sizeof(*next);

	while (next < limit && (!*next || record_is_sound(*next, (uint64_t)(limit - next)))) {
		if (*next) {
			log_queue_add_record(&recorder->log, next);
		} else {
			namer->unanswered--;
			recorder->session->unnamed_paths--;
		}
		next += *next ? record_words(*next) : 1;
	}
	namer->received_bytes -= (size_t)(next - namer->answers.items) * sizeof(*next);
	memmove(namer->answers.items, next, namer->received_bytes);
}

void namer_exchange(struct recorder *recorder)
{
	struct namer_link *namer = &recorder->namer;

	if (namer->pid <= 0)
		return;
	send_requests(namer);
	vector_reserve(&namer->answers, RECORD_MAX_WORDS);
	while (namer->unanswered) {
		ssize_t bytes = recv(
			namer->socket, (char *)namer->answers.items + namer->received_bytes,
			RECORD_MAX_WORDS * sizeof(uint64_t) - namer->received_bytes, MSG_DONTWAIT);

		if (bytes <= 0) {
			if (bytes == 0 || errno != EAGAIN)
				end(recorder, "trace-namer died");
			return;
		}
		namer->received_bytes += (size_t)bytes;
		take_answers(recorder);
	}
}

void namer_finish(struct recorder *recorder)
{
	struct namer_link *namer = &recorder->namer;

	for (int silent = 0; namer->pid > 0 && namer->unanswered && silent < MAX_SILENT_POLLS;) {
		struct pollfd wait = {namer->socket, POLLIN | (namer->requests.count ? POLLOUT : 0),
				      0};

		if (!namer->requests.count)
			shutdown(namer->socket, SHUT_WR);
		kill(namer->pid, SIGCONT);
		silent = poll(&wait, 1, POLL_MS) > 0 ? 0 : silent + 1;
		namer_exchange(recorder);
	}
	if (namer->pid > 0)
		end(recorder, "trace-namer did not finish in time");
	if (!namer->unanswered)
		return;

	AUTO_FREE char *message = format_text("%lld call sites or backtraces have no names: %s",
					      (long long)namer->unanswered, namer->problem);

	recorder_note(recorder, SEVERITY_WARNING, RECORD_NULL, "no-namer", message);
}
