#include "tracer/task/supervisor.h"

#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/process.h"
#include "base/rank_list.h"
#include "common/choice.h"
#include "common/codes.h"
#include "report/clock/domain.h"
#include "report/log/chunk.h"
#include "tracer/launchers/launcher.h"
#include "tracer/recorder/budget.h"
#include "tracer/recorder/recorder.h"
#include "tracer/session/installation.h"
#include "tracer/session/relay.h"
#include "tracer/task/inner.h"
#include "tracer/task/program.h"
#include "tracer/task/signals.h"

/* How long the wait for leftovers goes unmentioned, and how often they are looked at. */
#define QUIET_WAIT_NS NS_PER_S
#define LEFTOVER_POLL_NS (10 * NS_PER_MS)

struct supervisor {
	const struct task *task;
	struct open_session open;
	struct recording recording;
	char host[HOST_NAME_MAX + 1];
	struct inherited_signals signals;
	struct witness witness;
	pid_t pid;
	pid_t program; /* these two are 0 once they have ended */
	pid_t recorder;
	int relay;
	int program_status;
	int stop_status; /* 0 unless the program has just been stopped */
	int recorder_status;
};

char *task_log_path(const struct task *task)
{
	AUTO_FREE char *stem = run_folder_stem(task->run_folder, task->step, task->rank);

	return format_text("%s" LOG_SUFFIX, stem);
}

static void fill_session(struct session *session, const struct task *task)
{
	session->use_counter = counter_is_trusted();
	session->rank = task->step < 0 ? -1 : task->rank;
	session->settings = session->task_settings = task->plan->settings;
	snprintf(session->trace_path, PATH_MAX, "%s", installation_trace_path());
	snprintf(session->run_folder, PATH_MAX, "%s", task->run_folder);
	launcher_list_names(&session->launchers);
	atomic_store(&session->paused, session->settings.delay_ns ? PAUSED_FOR_DELAY : 0);
	if (waits_for_start(&session->settings))
		atomic_fetch_or(session_order_bits(session), PAUSED_BY_ORDER);
}

static void describe_recording(struct supervisor *supervisor)
{
	const struct task *task = supervisor->task;
	const struct settings *settings = &task->plan->settings;

	gethostname(supervisor->host, sizeof(supervisor->host) - 1);
	supervisor->recording = (struct recording){
		.session = supervisor->open.session,
		.session_folder = supervisor->open.folder,
		.log_path = task_log_path(task),
		.meeting_folder = task->plan->meeting_folder[0]
					  ? task->plan->meeting_folder
					  : format_text("%s" RUN_CLOCKS, task->run_folder),
		.seen_folder = format_text("%s" RUN_SEEN, task->run_folder),
		.task = {.run_id = task->plan->run_id,
			 .step = task->step < 0 ? RECORD_NULL : task->step,
			 .rank = task->rank,
			 .task_count = task->task_count ?: RECORD_NULL,
			 .host = supervisor->host,
			 .clock_domain = clock_domain_name(),
			 .all_traced = task->plan->wraps_every_task && !settings->ranks[0] &&
				       choice_selects_all(settings->choice),
			 .named_sources = settings->named_sources,
			 .has_gpu = path_exists("/dev/nvidiactl") || path_exists("/dev/dxg")},
		.start = clock_reading_take(supervisor->open.session->use_counter),
	};
	supervisor->recording.disk_room = disk_room(supervisor->recording.log_path);
}

/* hydra kills the job as soon as a task's PMI socket closes without a goodbye. */
static int pmi_descriptor(void)
{
	const char *number = getenv("PMI_FD");

	return number ? (int)strtol(number, NULL, 10) : -1;
}

static _Noreturn void be_recorder(const struct supervisor *supervisor)
{
	pthread_mutex_lock(&supervisor->open.session->recorder_alive);
	prctl(PR_SET_NAME, "trace-recorder");
	detach_from_program(-1, -1);
	recorder_run(&supervisor->recording);
	if (getppid() != supervisor->pid)
		session_remove(&supervisor->open);
	_exit(0);
}

static void note_caveat(struct session *session, const struct task *task)
{
	const char *caveat = launcher_caveat(task->command);

	if (caveat)
		session_post(session, 0,
			     FACT_NOTE(.severity = SEVERITY_WARNING, .source = RECORD_NULL,
				       .lost = RECORD_NULL, .code = "launch-not-wrapped",
				       .message = caveat));
}

static _Noreturn void be_program(const struct supervisor *supervisor)
{
	const struct task *task = supervisor->task;
	const struct settings *settings = &task->plan->settings;
	struct session *session = supervisor->open.session;

	/* A SIGKILL for the task cannot be passed on in any other way. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != supervisor->pid)
		raise(SIGKILL);
	atomic_store(&session->command_pid, getpid());
	session->ns_per_tick = clock_ns_per_tick(supervisor->recording.start,
						 clock_reading_take(session->use_counter));
	note_caveat(session, task);
	signals_restore(&supervisor->signals);
	program_exec_traced(task->file, task->command, &supervisor->open,
			    rank_list_has(settings->ranks, task->rank) ? settings->choice : NULL,
			    false);
}

/* Returns whether any child is left. */
static bool reap_children(struct supervisor *supervisor)
{
	struct session *session = supervisor->open.session;
	int status;
	pid_t child;

	while ((child = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
		if (WIFSTOPPED(status)) {
			supervisor->stop_status =
				child == supervisor->program ? status : supervisor->stop_status;
			continue;
		}
		if (child == supervisor->recorder) {
			supervisor->recorder = 0;
			supervisor->recorder_status = status;
		} else if (child == supervisor->witness.pid) {
			supervisor->witness.pid = -1;
		} else {
			session_post_child_ended(session, child, status);
		}
		if (child == supervisor->program) {
			atomic_store(&session->command_pid, 0);
			supervisor->program = 0;
			supervisor->program_status = status;
		}
	}
	return child == 0;
}

static void await_program(struct supervisor *supervisor)
{
	siginfo_t info;

	while (supervisor->program) {
		int number = signals_next(&info, -1);

		reap_children(supervisor);
		if (number && number != SIGCHLD && supervisor->program)
			witness_pass_on(&supervisor->witness, &info, supervisor->program);
		if (supervisor->stop_status && supervisor->program)
			signals_stop_like(&supervisor->witness, supervisor->program,
					  supervisor->stop_status);
		supervisor->stop_status = 0;
	}
}

/* A child that is not ours, or 0. As a subreaper we are the parent of every orphan. */
static pid_t running_orphan(const struct supervisor *supervisor)
{
	AUTO_FREE char *path = format_text("/proc/self/task/%d/children", supervisor->pid);
	FILE *children = fopen(path, "re");
	char word[16];
	pid_t orphan = 0;

	while (children && !orphan && fscanf(children, "%15s", word) == 1)
		if (strtol(word, NULL, 10) != supervisor->recorder &&
		    strtol(word, NULL, 10) != supervisor->open.session->sampler.pid)
			orphan = (pid_t)strtol(word, NULL, 10);
	if (children)
		fclose(children);
	return orphan;
}

/* At a time limit a script dies at once, while its launcher is still ending the tasks. */
static void await_leftovers(struct supervisor *supervisor)
{
	bool for_all = supervisor->task->plan->settings.wait_for_all;
	int64_t quiet_until_ns = host_ns() + QUIET_WAIT_NS;
	bool has_said = false;
	siginfo_t info;

	for (;;) {
		reap_children(supervisor);

		pid_t launcher = session_running_launcher(&supervisor->open);
		pid_t leftover = launcher || !for_all ? launcher : running_orphan(supervisor);

		if (!leftover)
			return;
		if (!has_said && host_ns() > quiet_until_ns) {
			say("%s has ended; waiting for %s %d, which it started",
			    supervisor->task->command[0], launcher ? "launcher" : "process",
			    leftover);
			has_said = true;
		}

		int number = signals_next(&info, LEFTOVER_POLL_NS);

		if (has_said && (number == SIGINT || number == SIGTERM))
			return;
	}
}

static void end_recorder(struct supervisor *supervisor)
{
	atomic_store(&supervisor->open.session->finish_requested, 1);
	session_wake_recorder(supervisor->open.session);
	if (supervisor->recorder > 0) {
		kill(supervisor->recorder, SIGCONT);
		waitpid(supervisor->recorder, &supervisor->recorder_status, 0);
	}
	atomic_store(&supervisor->open.session->paused, 1);
	atomic_store(&supervisor->open.session->finished, 1);
}

static _Noreturn void be_finisher(const struct supervisor *supervisor)
{
	struct task task = *supervisor->task;
	struct plan plan = *task.plan;

	use_any_core();
	if (supervisor->recorder_status)
		recorder_salvage(&supervisor->recording);
	session_remove(&supervisor->open);
	/* An inner `trace` may have changed them. */
	plan.settings = supervisor->open.session->task_settings;
	task.plan = &plan;
	task.finish(&task);
	fflush(stdout);
	_exit(0);
}

static void finish(const struct supervisor *supervisor)
{
	pid_t finisher = fork();
	int status = -1;

	if (finisher == 0)
		be_finisher(supervisor);
	if (finisher > 0)
		waitpid(finisher, &status, 0);
	if (status)
		say("warning: the report was not finished; `trace merge` makes it from %s",
		    supervisor->task->run_folder);
	session_remove(&supervisor->open);
}

static int start_children(struct supervisor *supervisor)
{
	if (supervisor->task->plan->settings.wait_for_all)
		prctl(PR_SET_CHILD_SUBREAPER, 1);
	supervisor->recorder = fork();
	if (supervisor->recorder == 0)
		be_recorder(supervisor);
	supervisor->relay =
		supervisor->task->plan->settings.system.sampling == SAMPLE_NONE ? -1 : relay_open();
	supervisor->program = supervisor->recorder < 0 ? -1 : fork();
	if (supervisor->program == 0)
		be_program(supervisor);
	if (supervisor->program > 0)
		return 0;
	fail("cannot start a process: %m; raise `ulimit -u`");
	end_recorder(supervisor);
	session_remove(&supervisor->open);
	return -1;
}

int supervise(const struct task *task)
{
	static struct supervisor supervisor;

	supervisor = (struct supervisor){.task = task, .pid = getpid()};
	signals_take_over(&supervisor.signals);

	int result = session_create(&supervisor.open);

	if (result == 0) {
		fill_session(supervisor.open.session, task);
		describe_recording(&supervisor);
		result = start_children(&supervisor);
	}
	if (result < 0) {
		signals_restore(&supervisor.signals);
		return -1;
	}
	atomic_store(&supervisor.open.session->command_pid, supervisor.program);
	close_descriptors(supervisor.relay, task->on_report ? STDOUT_FILENO : -1, pmi_descriptor());
	witness_start(&supervisor.witness);
	relay_serve();
	await_program(&supervisor);
	witness_stop(&supervisor.witness);

	struct timespec settled = timespec_from_ns(clock_ns(CLOCK_MONOTONIC) + SETTLE_NS);

	await_leftovers(&supervisor);
	inner_check_all_ended(&supervisor.open);
	end_recorder(&supervisor);
	finish(&supervisor);
	/* When the launcher learns of a failure it kills the other tasks, recorders and all. */
	if (supervisor.program_status && task->step >= 0 && task->task_count != 1)
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &settled, NULL);
	signals_end_like(supervisor.program_status);
}
