/* Each inner `trace` that waits for its command has a file of its settings in the session's
 * folder, named after its process. */
#include "tracer/task/inner.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/process.h"
#include "base/rank_list.h"
#include "common/codes.h"
#include "common/sources.h"
#include "records.h"
#include "report/store/report.h"
#include "report/store/run_folder.h"
#include "tracer/session/sampler_control.h"
#include "tracer/task/program.h"
#include "tracer/task/signals.h"

#define INNER_FILE_PREFIX "inner-"
#define RUN_TOLD_OF_OUTPUT RUN_STATE "/told-of-inner-output"

struct inner {
	const struct open_session *open;
	const struct launch_request *request;
	const struct settings *settings;
	struct settings before;
	struct inherited_signals signals;
	char *file;
	int steps_before;
	uint32_t ranges_before;
	pid_t program;
	bool has_window; /* a --delay or --duration of its own */
	bool has_begun;
	bool keeps_sampler;
};

static void note(struct session *session, enum severity severity, const char *code,
		 const char *message)
{
	session_post(session, 0,
		     FACT_NOTE(.severity = severity, .source = EVERY_SOURCE, .lost = RECORD_NULL,
			       .code = code, .message = message));
}

static char *settings_path(const struct open_session *open, pid_t pid)
{
	AUTO_FREE char *name = process_lasting_name(pid);

	return name ? format_text("%s/" INNER_FILE_PREFIX "%s", open->folder, name) : NULL;
}

static bool read_settings(const struct open_session *session, pid_t pid, struct settings *settings)
{
	AUTO_FREE char *path = settings_path(session, pid);
	int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	bool is_read = file >= 0 && read_at(file, settings, sizeof(*settings), 0);

	if (file >= 0)
		close(file);
	return is_read;
}

static bool read_enclosing(const struct open_session *open, struct settings *settings)
{
	for (pid_t pid = getppid(); pid > 0; pid = process_parent(pid))
		if (read_settings(open, pid, settings))
			return true;
	return false;
}

static bool is_ancestor(pid_t candidate)
{
	pid_t pid = getppid();

	while (pid > 0 && pid != candidate)
		pid = process_parent(pid);
	return pid > 0;
}

/* Of an inner `trace` that runs at the same time as this one, and is not around it. */
static bool read_neighbour(const struct open_session *open, struct settings *settings)
{
	text_list names = list_folder(open->folder);
	bool found = false;

	vector_for_each(name, &names) {
		if (found || !has_prefix(*name, INNER_FILE_PREFIX))
			continue;

		pid_t pid = process_by_lasting_name(*name + strlen(INNER_FILE_PREFIX));

		found = pid && !is_ancestor(pid) && read_settings(open, pid, settings);
	}
	text_list_free(&names);
	return found;
}

void inner_settings_here(const struct open_session *open, struct settings *settings)
{
	if (!read_enclosing(open, settings))
		*settings = open->session->task_settings;
}

void inner_check_all_ended(const struct open_session *open)
{
	text_list names = list_folder(open->folder);
	bool is_left = false;

	vector_for_each(name, &names)
		is_left |= has_prefix(*name, INNER_FILE_PREFIX);
	text_list_free(&names);
	if (is_left)
		note(open->session, SEVERITY_WARNING, "inner-trace",
		     "an inner `trace` was killed or is still running, so its options may have held "
		     "for the rest of the task");
}

/* Closing the descriptor lets the next one change the settings. */
static int lock_settings(const struct open_session *session)
{
	int folder = open(session->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	flock(folder, LOCK_EX);
	return folder;
}

static bool have_same_window(const struct settings *one, const struct settings *other)
{
	return one->delay_ns == other->delay_ns && one->duration_ns == other->duration_ns &&
	       one->kill_signal == other->kill_signal;
}

/* The choice of programs and ranks is each command's own. The rest is read from the session. */
static bool record_alike(const struct settings *one, const struct settings *other)
{
	size_t first = offsetof(struct settings, source_options);

	return memcmp((const char *)one + first, (const char *)other + first,
		      sizeof(*one) - first) == 0;
}

static bool sample_alike(const struct settings *one, const struct settings *other)
{
	const struct system_settings *a = &one->system;
	const struct system_settings *b = &other->system;

	return a->sampling == b->sampling && a->records_switches == b->records_switches &&
	       a->sample_stack_bytes == b->sample_stack_bytes &&
	       sample_period_ns(a) == sample_period_ns(b) &&
	       sampler_takes_backtraces(one) == sampler_takes_backtraces(other);
}

static const char *choice_for(const struct session *session, const struct settings *settings)
{
	return rank_list_has(settings->ranks, MAX(session->rank, 0)) ? settings->choice : NULL;
}

/* One task of the run speaks for all. */
static void warn_of_output(const struct session *session, const struct launch_request *request)
{
	AUTO_FREE char *mark = format_text("%s" RUN_TOLD_OF_OUTPUT, session->run_folder);
	AUTO_FREE char *run = without_suffix(session->run_folder, RANKS_SUFFIX);

	if ((request->output || request->on_report) &&
	    (create_file(mark, "", 0) || errno != EEXIST))
		say("warning: an inner `trace` ignores %s: it joins the outer run, whose report is "
		    "%s" REPORT_SUFFIX,
		    request->output ? "-o" : "--stats", run);
}

static void set_pause(struct session *session, uint32_t cause, bool is_paused)
{
	if (is_paused)
		atomic_fetch_or(&session->paused, cause);
	else
		atomic_fetch_and(&session->paused, ~cause);
	session_post(session, 0, FACT_WINDOW(.is_open = session_window_is_open(session)));
}

static bool starts_later_itself(const struct inner *inner)
{
	return inner->settings->starts_later && !inner->before.starts_later;
}

/* Nothing of the task comes after its command, so there is nothing to put back. */
static _Noreturn void become_command(const struct inner *inner)
{
	struct session *session = inner->open->session;
	bool changes_delay = inner->settings->delay_ns != inner->before.delay_ns;

	if (changes_delay && inner->settings->delay_ns)
		set_pause(session, PAUSED_FOR_DELAY, true);
	if (inner->settings->summary)
		session->events_paused = waits_for_start(inner->settings) ? PAUSED_BY_ORDER : 0;
	else if (starts_later_itself(inner))
		set_pause(session, PAUSED_BY_ORDER, true);
	session->settings = session->task_settings = *inner->settings;
	if (changes_delay && !inner->settings->delay_ns)
		set_pause(session, PAUSED_FOR_DELAY, false);
	session_wake_recorder(session);
	program_exec_traced(inner->request->command[0], inner->request->command, inner->open,
			    choice_for(session, inner->settings), false);
}

static int enter(struct inner *inner)
{
	struct session *session = inner->open->session;
	struct settings neighbours;
	int lock = lock_settings(inner->open);
	bool has_neighbour = read_neighbour(inner->open, &neighbours);

	inner->file = settings_path(inner->open, getpid());
	if (!inner->file || !create_file(inner->file, inner->settings, sizeof(*inner->settings))) {
		fail("cannot write in %s: %m", inner->open->folder);
		close(lock);
		return -1;
	}

	bool has_sampler = sampler_is_running(session);
	bool is_asked_for = has_sampler && sampler_is_asked_for(&session->settings);

	if (has_neighbour &&
	    (inner->has_window || !record_alike(inner->settings, &neighbours) || is_asked_for))
		note(session, SEVERITY_WARNING, "inner-trace",
		     "two inner `trace` commands ran at once in one task, so the options and the "
		     "sampler of one held for both; give the options to the outer `trace`");
	if (has_sampler && !(has_neighbour && is_asked_for)) {
		inner->keeps_sampler = sample_alike(inner->settings, &inner->before);
		if (!inner->keeps_sampler)
			note(session, sampler_severity(&inner->before, SEVERITY_WARNING),
			     "inner-trace",
			     "an inner `trace` sampled in another way, so the task has no samples or "
			     "backtraces after it; give the options to the outer `trace`");
	}
	if (starts_later_itself(inner))
		set_pause(session, PAUSED_BY_ORDER, true);
	if (inner->has_window && inner->settings->delay_ns)
		set_pause(session, PAUSED_FOR_INNER, true);
	if (inner->has_window) {
		session->inner_windows++;
		set_pause(session, PAUSED_FOR_DELAY, false);
	}
	session->settings = *inner->settings;
	session_wake_recorder(session);
	close(lock);
	return 0;
}

/* Or the next command that waits for a range would find one open. */
static void close_ranges(struct session *session)
{
	int32_t open = atomic_exchange(&session->open_ranges, 0);

	if (open)
		session_post(session, 0, FACT_OPEN_RANGES(.change = -open));
}

static void leave(const struct inner *inner)
{
	struct session *session = inner->open->session;
	struct settings next;
	int lock = lock_settings(inner->open);

	unlink(inner->file);
	if (!read_neighbour(inner->open, &next)) {
		if (!inner->keeps_sampler)
			sampler_stop(session, NULL, NULL);
		inner_settings_here(inner->open, &next);
	}
	session->settings = next;
	if (next.capture.trigger == CAPTURE_ALWAYS)
		close_ranges(session);
	if (starts_later_itself(inner) && !next.starts_later)
		set_pause(session, PAUSED_BY_ORDER, false);
	if (inner->has_window) {
		session->inner_windows--;
		set_pause(session, PAUSED_FOR_INNER, false);
		session_wake_recorder(session);
	}
	close(lock);
}

static _Noreturn void be_program(const struct inner *inner, pid_t parent)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		raise(SIGKILL);
	signals_restore(&inner->signals);
	program_exec_traced(inner->request->command[0], inner->request->command, inner->open,
			    choice_for(inner->open->session, inner->settings),
			    inner->keeps_sampler);
}

static _Noreturn void run_untraced(const struct inner *inner)
{
	AUTO_FREE char *message =
		format_text("the command of an inner `trace` ran untraced: %s", failure_message());

	note(inner->open->session, SEVERITY_WARNING, "inner-trace", message);
	signals_restore(&inner->signals);
	program_exec_untraced(inner->request->command[0], inner->request->command);
}

/* A launcher's tasks keep their own time. */
static bool has_launched(const struct inner *inner)
{
	return run_folder_step_count(inner->open->session->run_folder) > inner->steps_before;
}

static void end_window(const struct inner *inner)
{
	struct session *session = inner->open->session;

	set_pause(session, PAUSED_FOR_INNER, true);
	if (has_launched(inner))
		return;
	note(session, SEVERITY_INFO, "duration",
	     "the --duration of an inner `trace` was over, so recording paused until its command ended");
	if (inner->settings->kill_signal)
		process_signal_tree(inner->program, inner->settings->kill_signal);
}

/* Keeps the window meanwhile, and returns the wait status. */
static int await_program(struct inner *inner)
{
	const struct settings *settings = inner->settings;
	int64_t due_ns = host_ns() + settings->delay_ns;
	bool is_due = inner->has_window;
	struct witness witness;
	siginfo_t info;
	int status = 0;

	witness_start(&witness);
	for (;;) {
		if (is_due && host_ns() >= due_ns && inner->has_begun) {
			is_due = false;
			end_window(inner);
		} else if (is_due && host_ns() >= due_ns) {
			inner->has_begun = true;
			is_due = settings->duration_ns;
			due_ns += settings->duration_ns;
			set_pause(inner->open->session, PAUSED_FOR_INNER, false);
		}

		pid_t changed = waitpid(inner->program, &status, WNOHANG | WUNTRACED);

		if (changed > 0 && WIFSTOPPED(status)) {
			signals_stop_like(&witness, inner->program, status);
			continue;
		}
		if (changed != 0)
			break;

		int64_t left_ns = due_ns - host_ns();
		int number = signals_next(&info, is_due ? MAX(left_ns, 0) : -1);

		if (number && number != SIGCHLD)
			witness_pass_on(&witness, &info, inner->program);
	}
	witness_stop(&witness);
	return status;
}

static void explain_emptiness(const struct inner *inner)
{
	struct session *session = inner->open->session;
	enum capture_trigger trigger = inner->settings->capture.trigger;
	bool has_opened_range = session->ranges_opened != inner->ranges_before;

	if (has_launched(inner))
		return;
	if (inner->has_window && !inner->has_begun)
		note(session, SEVERITY_WARNING, "ended-before-delay",
		     "the command of an inner `trace` ended before its --delay was over, so nothing of "
		     "it was recorded; give a shorter delay");
	if (inner->has_window || trigger != inner->before.capture.trigger)
		session_post(
			session, 0,
			FACT_NOTE(.severity = SEVERITY_INFO, .source = RECORD_NULL,
				  .lost = RECORD_NULL, .code = PAUSED_CODE,
				  .message = "an inner `trace` chose when to record its command"));
	if (trigger != CAPTURE_ALWAYS && trigger != inner->before.capture.trigger &&
	    !has_opened_range)
		note(session, SEVERITY_WARNING, "range-never-opened",
		     "the command of an inner `trace` never reached what its --capture-range waits "
		     "for, so nothing of it was recorded");
}

void inner_run(const struct open_session *open, const struct launch_request *request)
{
	static struct inner inner;
	struct session *session = open->session;
	pid_t self = getpid();

	inner = (struct inner){.open = open, .request = request, .settings = &request->settings};
	inner_settings_here(open, &inner.before);
	inner.has_window = !have_same_window(inner.settings, &inner.before);
	warn_of_output(session, request);
	/* The recorder counts a window from the task's start, which a script has left behind. */
	if (atomic_load(&session->command_pid) == self &&
	    (!inner.has_window || !atomic_load(&session->last_image)))
		become_command(&inner);

	inner.steps_before = run_folder_step_count(session->run_folder);
	inner.ranges_before = session->ranges_opened;
	signals_take_over(&inner.signals);
	if (enter(&inner) < 0)
		run_untraced(&inner);
	inner.program = fork();
	if (inner.program == 0)
		be_program(&inner, self);
	if (inner.program < 0) {
		fail("cannot start a process: %m; raise `ulimit -u`");
		leave(&inner);
		run_untraced(&inner);
	}
	close_descriptors(-1, -1);

	int status = await_program(&inner);

	session_post_child_ended(session, inner.program, status);
	explain_emptiness(&inner);
	leave(&inner);
	signals_end_like(status);
}
