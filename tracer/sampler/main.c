/* The sampler: a process beside a task that looks at it from outside.
 *
 *	trace-sampler SESSION_FOLDER PID
 *
 * Its standard input is the relay (tracer/session/relay.h), if there is one.
 * It closes its standard output when PID may exec the program, and runs until it is asked to stop.
 * It is apart from the recorder so that a fault in reading a library costs no events, and so that
 * `trace` itself needs neither libunwind nor libdw.
 */
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/failure.h"
#include "base/lockstep.h"
#include "base/stack.h"
#include "common/futex.h"
#include "tracer/sampler/backtraces.h"
#include "tracer/sampler/blocked.h"
#include "tracer/sampler/gpus.h"
#include "tracer/sampler/naming.h"
#include "tracer/sampler/node.h"
#include "tracer/sampler/outlet.h"
#include "tracer/sampler/samples.h"
#include "tracer/session/sampler_control.h"
#include "tracer/symbols/symbols.h"

/* Each round takes a core from a rank, so they are short only while backtraces come, or if samples
 * must begin and end sharply with a pause. A buffer that might overflow ends one early, and off the
 * beat. */
#define SHORT_ROUND_NS (RECORDER_PERIOD_NS / 4)
#define LONG_ROUND_NS (RECORDER_PERIOD_NS / 2)
#define FAST_PERIOD_NS (2 * NS_PER_MS)

static struct session *session;
static int doorbell;

/* A futex cannot be polled together with perf's buffers. */
static void *relay_doorbell(void *unused)
{
	for (;;) {
		uint32_t seen = session->sampler.doorbell;

		session->sampler.doorbell_heard = seen;
		eventfd_write(doorbell, 1);
		futex_wait(&session->sampler.doorbell, seen, 3600 * NS_PER_S);
	}
	return unused;
}

static bool may_pause(const struct settings *settings)
{
	return settings->capture.trigger != CAPTURE_ALWAYS || settings->delay_ns ||
	       settings->duration_ns || settings->starts_later;
}

static void run(struct perf_set *events)
{
	bool is_sharp = events->buffers.count && may_pause(&session->settings);
	bool is_fast = events->buffers.count &&
		       sample_period_ns(&session->settings.system) < FAST_PERIOD_NS;
	bool was_busy = true;
	pthread_t relay;
	eventfd_t rings;

	doorbell = eventfd(0, EFD_NONBLOCK);
	if (doorbell < 0 || pthread_create(&relay, NULL, relay_doorbell, NULL) != 0)
		abort();
	while (!session->sampler.must_stop && !session->finished &&
	       !session_recorder_is_gone(session)) {
		int64_t round_ns = was_busy || is_sharp ? SHORT_ROUND_NS : LONG_ROUND_NS;
		int64_t sleep_ns = blocked_ns_to_look();

		/* At the default rate, looks come often enough to serve as the long rounds. */
		if (sleep_ns == INT64_MAX || round_ns == SHORT_ROUND_NS || is_fast)
			sleep_ns = MIN(sleep_ns, ns_to_next_beat(round_ns));
		if (perf_wait(events, doorbell, sleep_ns))
			eventfd_read(doorbell, &rings);
		outlet_is_open();
		/* In this order, since a look forgets the Python functions of ended processes. */
		samples_drain(events);
		blocked_look();
		was_busy = backtraces_drain();
		naming_flush();
		lockstep_go_home();
	}
}

static int sample(int argc, char *argv[])
{
	static struct system_settings settings;
	struct perf_set events = {0};
	cpu_set_t home_cpus;

	session = argc == 3 ? session_map(argv[1]) : NULL;
	if (!session) {
		say("this is a part of `trace`; use `trace --sample cpu`");
		return 2;
	}

	pid_t pid = (pid_t)strtol(argv[2], NULL, 10);

	settings = session->settings.system;
	if (pthread_mutex_trylock(&session->sampler.alive) != 0)
		return 1;
	session->sampler.pid_namespace = own_pid_namespace();
	session->sampler.pid = getpid();
	objects_start();
	if (samples_are_asked_for(&settings) || sampler_takes_backtraces(&session->settings))
		symbols_want_all_lines();
	outlet_init(session, argv[1]);
	if ((settings.sampling != SAMPLE_NONE || settings.records_switches) &&
	    sched_getaffinity(pid, sizeof(home_cpus), &home_cpus) == 0)
		samples_start(&events, &settings, pid, &home_cpus);
	if (sampler_takes_backtraces(&session->settings))
		backtraces_start(session, argv[1]);
	if (settings.sampling != SAMPLE_NONE)
		blocked_start(session, events.buffers.count);
	dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);

	lockstep_wake_promptly();
	naming_start();
	if (settings.sampling == SAMPLE_NODE)
		node_start(session->run_folder);
	if (*session->settings.gpu.counted)
		gpus_start(session);
	run(&events);
	samples_finish(&events);
	blocked_finish();
	backtraces_finish();
	node_finish();
	gpus_finish();
	naming_finish();
	outlet_is_open();
	pthread_mutex_unlock(&session->sampler.alive);
	_exit(0);
}

int main(int argc, char *argv[])
{
	return run_with_enough_stack(sample, argc, argv);
}
