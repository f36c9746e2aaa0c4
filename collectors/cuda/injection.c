/* The CUDA collector's life. The driver starts it, a timer thread flushes it, and it ends with the
 * process, or when the program wants CUPTI for itself. The library is preloaded as well, to see
 * that coming. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "collectors/core/intercept.h"
#include "collectors/cuda/activities.h"
#include "collectors/cuda/calls.h"
#include "collectors/cuda/devices.h"
#include "collectors/cuda/entry.h"
#include "common/futex.h"

#define SAMPLE_PERIOD_NS (250 * NS_PER_MS)
/* The most that a flush may delay _exit or exec. */
#define LAST_FLUSH_LIMIT_NS (500 * NS_PER_MS)

enum state {
	NOT_STARTED,
	RUNNING,
	EXITING, /* CUPTI still calls back, for the exit handlers that come after ours */
	OVER,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for changes of state */
static _Atomic enum state state;
static CUpti_SubscriberHandle subscriber;
static pthread_t timer;
static bool has_timer;
static _Atomic uint32_t flushes_asked;
static _Atomic uint32_t flushes_done;
/* Our own calls to CUPTI, and its calls to itself, come through the wrappers below too. */
static FAST_THREAD_LOCAL bool is_starting;

/* Of collectors/nccl/plugin.h; NULL unless NCCL is traced too. */
void trace_nccl_offer_plugin(void) __attribute__((weak));

static void *run_timer(void *unused)
{
	int64_t next_sample_ns = 0;

	(void)unused;
	calls_hide(true);
	ledger_touch_pages();
	for (;;) {
		futex_wait(&flushes_asked, flushes_done, FLUSH_PERIOD_NS);

		uint32_t asked = flushes_asked;

		if (state != RUNNING)
			return NULL;
		activities_flush();
		flushes_done = asked;
		futex_wake(&flushes_done);
		if (host_ns() >= next_sample_ns && capture_is_on() &&
		    !trace_core_has_option(OPTION_CUDA_KERNELS_ONLY)) {
			next_sample_ns = host_ns() + SAMPLE_PERIOD_NS;
			devices_sample();
		}
	}
}

static uint32_t wake_timer(void)
{
	uint32_t asked = ++flushes_asked;

	futex_wake(&flushes_asked);
	return asked;
}

/* Before _exit or exec. It may run in a signal handler, so the timer thread does the work. */
static void flush_before_end(void)
{
	int64_t deadline_ns = host_ns() + LAST_FLUSH_LIMIT_NS;

	if (state != RUNNING || !has_timer)
		return;

	uint32_t asked = wake_timer();

	for (uint32_t done = flushes_done; done < asked && host_ns() < deadline_ns;
	     done = flushes_done)
		futex_wait(&flushes_done, done, LAST_FLUSH_LIMIT_NS / 10);
}

/* The thread takes none of the program's signals. */
static void start_timer(void)
{
	sigset_t all, saved;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	has_timer = pthread_create(&timer, NULL, run_timer, NULL) == 0;
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	if (has_timer)
		pthread_setname_np(timer, "trace-cuda");
	else
		trace_core_note(SEVERITY_WARNING, "no-gpu-timer", RECORD_NULL,
				"no thread could be started, so a kill loses more GPU work");
}

static void finish(enum state next)
{
	state = next;
	if (has_timer) {
		wake_timer();
		pthread_join(timer, NULL);
	}
	calls_hide(true);
	activities_finish();
	if (next == EXITING) {
		devices_finish();
		kernel_names_finish();
		calls_finish();
	}
	calls_hide(false);
	trace_core_record(FACT_CUDA_STOP(.at_exit = next == EXITING));
}

static void finish_at_exit(void)
{
	if (state != RUNNING)
		return;
	pthread_mutex_lock(&lock);
	if (state == RUNNING) {
		finish(EXITING);
		calls_flush_eagerly();
	}
	pthread_mutex_unlock(&lock);
}

/* A flush would hang in the child, which has none of CUPTI's threads. */
static void after_fork(void)
{
	state = OVER;
	calls_ignore();
}

static bool subscribe(void)
{
	CUptiResult result = cupti.cuptiSubscribe(&subscriber, calls_on_callback, NULL);

	if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ||
	    result == CUPTI_ERROR_MAX_LIMIT_REACHED)
		trace_core_give_up(SOURCE_CUDA, "cupti-conflict",
				   "CUDA is not traced: another profiler or a memory checker has "
				   "CUPTI, which serves only one tool; run without it");
	else if (result != CUPTI_SUCCESS)
		trace_core_give_up(SOURCE_CUDA, "cupti-refused",
				   "CUDA is not traced: subscribing to CUPTI gave %s; see `trace "
				   "doctor`",
				   cupti_result_name(result));
	return result == CUPTI_SUCCESS;
}

static void start(void)
{
	state = OVER;
	if (!libraries_load() || !subscribe())
		return;
	kernel_names_start();
	calls_start();
	if (!activities_start()) {
		cupti.cuptiUnsubscribe(subscriber);
		return;
	}
	api_enable(subscriber);
	state = RUNNING;
	pthread_atfork(NULL, NULL, after_fork);
	atexit(finish_at_exit);
	trace_core_call_before_end(flush_before_end);
	start_timer();
}

/* A failure of ours is never the program's. */
int trace_cuda_inject(void)
{
	int saved_errno = errno;

	/* No wrapper sees an NCCL that is linked statically, but it too must start CUDA first. */
	if (trace_nccl_offer_plugin)
		trace_nccl_offer_plugin();
	if (!trace_core_wants(SOURCE_CUDA) || is_starting || state != NOT_STARTED)
		return 1;
	pthread_mutex_lock(&lock);
	is_starting = true;
	if (state == NOT_STARTED)
		start();
	is_starting = false;
	pthread_mutex_unlock(&lock);
	errno = saved_errno;
	return 1;
}

__attribute__((constructor)) static void check_injection(void)
{
	trace_core_check_injection(SOURCE_CUDA, "CUDA", "CUDA_INJECTION64_PATH");
}

/* CUPTI serves one client, and the program must not be the one that it refuses. */
static void give_way(const char *function)
{
	if (is_starting || state > RUNNING || !trace_core_wants(SOURCE_CUDA))
		return;
	pthread_mutex_lock(&lock);
	if (state == RUNNING) {
		cupti.cuptiUnsubscribe(subscriber);
		finish(OVER);
		activities_disable();
	}
	state = OVER;
	pthread_mutex_unlock(&lock);
	trace_core_give_up(SOURCE_CUDA, "cupti-conflict",
			   "the program called %s, and CUPTI serves only one tool: its CUDA calls "
			   "and GPU work are not recorded from then on; turn its own profiler off",
			   function);
}

typedef CUptiResult cupti_function(void *, void *, void *, void *);

/* Each takes at most four pointers. */
static const char *const names[] = {"cuptiSubscribe", "cuptiSubscribe_v2",
				    "cuptiActivityRegisterCallbacks"};

/* The program's CUPTI may be another file than ours. */
static cupti_function *targets[4][3];

#define WRAP(name, copy)                                                                           \
	static CUptiResult wrap_##copy##_##name(void *a, void *b, void *c, void *d)                \
	{                                                                                          \
		give_way(names[name]);                                                             \
		return targets[copy][name](a, b, c, d);                                            \
	}
#define WRAP_ALL(copy, ...) WRAP(0, copy) WRAP(1, copy) WRAP(2, copy)
#define WRAPPERS(copy, ...) {wrap_##copy##_0, wrap_##copy##_1, wrap_##copy##_2},

COPIES_4(WRAP_ALL, )

static void *const wrappers[][3] = {COPIES_4(WRAPPERS, )};
static const struct interception clients = {INTERCEPTION_OF(SOURCE_CUDA, names, wrappers, targets)};

INTERCEPT(&clients);
