#include "tracer/session/sampler_control.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/process.h"
#include "common/choice.h"
#include "common/codes.h"
#include "common/futex.h"
#include "common/sources.h"
#include "records.h"
#include "tracer/session/relay.h"

#define TURN_NS (RECORDER_PERIOD_NS / 10)

/* Waits are counted in turns, so that a job that is suspended meanwhile loses none. */
enum {
	POLL_US = 200,
	MAX_TURNS = 60 * NS_PER_S / TURN_NS,
	MAX_DEAF_TURNS = 2 * NS_PER_S / TURN_NS,
};

static void note(struct session *session, enum severity severity, const char *code,
		 const char *message)
{
	session_post(session, 0,
		     FACT_NOTE(.severity = sampler_severity(&session->settings, severity),
			       .source = RECORD_NULL, .lost = RECORD_NULL, .code = code,
			       .message = message));
}

bool sampler_takes_backtraces(const struct settings *settings)
{
	return choice_all_sources(settings->choice) & SOURCE_BIT(SOURCE_OSRT) &&
	       settings->system.osrt_backtrace_ns >= 0;
}

bool sampler_is_asked_for(const struct settings *settings)
{
	return samples_are_asked_for(&settings->system) || settings->system.records_switches ||
	       sampler_takes_backtraces(settings) || *settings->gpu.counted;
}

enum severity sampler_severity(const struct settings *settings, enum severity severity)
{
	return sampler_is_asked_for(settings) ? severity : SEVERITY_INFO;
}

static _Noreturn void be_sampler(struct session *session, char *const argv[],
				 char *const environment[], int ready)
{
	AUTO_FREE char *message = NULL;

	detach_from_program(ready, relay_descriptor());
	dup2(ready, STDOUT_FILENO);
	close(ready);
	if (relay_descriptor() >= 0)
		dup2(relay_descriptor(), STDIN_FILENO);
	execve(argv[0], argv, environment);
	message = format_text(
		"there are no CPU samples, backtraces or node counters: cannot run %s (%m); it is built on x86-64, where libunwind is installed",
		argv[0]);
	note(session, SEVERITY_WARNING, "no-sampler", message);
	_exit(0);
}

void sampler_start(struct session *session, const char *session_folder, const char *executable,
		   char *const environment[])
{
	int ready[2];
	char pid[16];
	char nothing;

	if (session->settings.system.sampling == SAMPLE_NONE &&
	    !sampler_is_asked_for(&session->settings))
		return;
	snprintf(pid, sizeof(pid), "%d", getpid());
	session->sampler.must_stop = false;

	pid_t parent = pipe(ready) == 0 ? fork() : -1;
	pid_t sampler = parent == 0 ? fork() : parent;

	if (sampler == 0)
		be_sampler(session,
			   (char *[]){(char *)executable, (char *)session_folder, pid, NULL},
			   environment, ready[1]);
	if (sampler < 0)
		note(session, SEVERITY_WARNING, "no-sampler",
		     "there are no CPU samples, backtraces or node counters: the sampler could not be started; raise `ulimit -u` and `ulimit -n`");
	if (parent == 0)
		_exit(0);
	if (parent < 0)
		return;
	close(ready[1]);
	waitpid(parent, NULL, 0);
	while (read(ready[0], &nothing, 1) < 0 && errno == EINTR)
		continue;
	close(ready[0]);
}

/* Returns false once it has ended, or if there is none. A timed lock would go by the wall clock,
 * which may be set meanwhile. */
static bool sampler_await(struct session *session, int64_t timeout_ns)
{
	int64_t deadline_ns = host_ns() + timeout_ns;
	int result;

	while ((result = pthread_mutex_trylock(&session->sampler.alive)) == EBUSY &&
	       host_ns() < deadline_ns)
		usleep(POLL_US);
	if (result == EOWNERDEAD) {
		pthread_mutex_consistent(&session->sampler.alive);
		note(session, SEVERITY_ERROR, "sampler-died",
		     "the sampler died before the program ended, so its later samples, backtraces and counters are missing");
	}
	if (result == 0 || result == EOWNERDEAD)
		pthread_mutex_unlock(&session->sampler.alive);
	return result == EBUSY;
}

bool sampler_is_running(struct session *session)
{
	return sampler_await(session, 0);
}

/* Only while it holds its lock, so that the pid is still its own. */
static void signal_sampler(const struct session *session, int number)
{
	if (session->sampler.pid > 0 && session->sampler.pid_namespace == own_pid_namespace())
		kill(session->sampler.pid, number);
}

static void give_up(struct session *session, bool is_deaf)
{
	note(session, SEVERITY_ERROR, "sampler-late",
	     is_deaf ? "the sampler was stopped, by a debugger or a freezer, so its last samples and backtraces are missing"
		     : "the sampler did not finish in time, so its last samples and backtraces are missing");
	signal_sampler(session, SIGKILL);
}

bool sampler_stop(struct session *session, void (*meanwhile)(void *context), void *context)
{
	uint32_t heard = session->sampler.doorbell_heard;

	if (!sampler_is_running(session))
		return false;
	session->sampler.must_stop = true;
	for (int turns = 0, deaf_turns = 0;; turns++) {
		signal_sampler(session, SIGCONT);
		session_wake_sampler(session);
		if (!sampler_await(session, TURN_NS))
			return true;
		deaf_turns = heard == session->sampler.doorbell_heard ? deaf_turns + 1 : 0;
		heard = session->sampler.doorbell_heard;
		if (turns > MAX_TURNS || deaf_turns > MAX_DEAF_TURNS) {
			give_up(session, deaf_turns > MAX_DEAF_TURNS);
			return true;
		}
		if (meanwhile)
			meanwhile(context);
		if (!sampler_is_running(session))
			return true;
	}
}

void sampler_stop_for_launch(struct session *session)
{
	if (sampler_stop(session, NULL, NULL) && session->last_image)
		note(session, SEVERITY_INFO, "sampler-ended",
		     "the command that started the launcher has no samples or backtraces from then on; each task has its own");
}
