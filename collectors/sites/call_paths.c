#include "collectors/sites/call_paths.h"

#include <sys/param.h>
#include <unistd.h>

#include "collectors/sites/paths.h"
#include "common/hash.h"
#include "common/session.h"
#include "record_writers.h"

enum {
	LONG_US = 50,
	/* A call this long gets its path whatever has been spent. */
	VERY_LONG_US = 1000,
	/* Each path is paid for with about so many times the time that it takes. */
	PRICE_FACTOR = 300,
	/* That price, here and in the recorder, when all that a path needs is in the caches. */
	WARM_PRICE_US = 120,
	WARM_FRAME_PRICE_US = 6,
	PYTHON_CALL_FRAMES = 10, /* it costs as much as so many */
	/* Cold caches make a path at most so much dearer. Beyond, the thread was interrupted. */
	COLD_FACTOR = 5,
	/* A thread can save up so much, and long calls may also borrow as much. */
	SAVINGS_US = 20 * 1000,

	BURSTS = 32,
	KNOWN_BITS = 16,
	MAX_PROBES = 64,
};

FAST_THREAD_LOCAL struct path_watch path_watch;
_Atomic uint8_t path_site_calls[1 << PATH_SITE_BITS];
uint64_t path_long_ticks;

static FAST_THREAD_LOCAL struct {
	uint64_t paid_until;
	event_ref latest; /* that was given a path */
	/* By the site of a long call: how many calls came between it and the next long one. */
	uint32_t burst_calls[BURSTS];
	uint32_t burst;
} thread;

static enum call_paths mode = CALL_PATHS_NONE;
static uint64_t ticks_per_us;
static uint64_t salt; /* other processes have other code at the same addresses */

/* The keys of the paths and Python calls that the namer was told of. */
static _Atomic int64_t known[1 << KNOWN_BITS];

/* Threads that get here together do no harm: either salt will do. */
static void start_once(void)
{
	static atomic_bool is_started;

	if (likely(is_started))
		return;
	mode = trace_core_settings()->call_paths;
	ticks_per_us = (uint64_t)(NS_PER_US / (trace_core_session()->ns_per_tick ?: 1)) ?: 1;
	path_long_ticks = mode == CALL_PATHS_AUTO ? LONG_US * ticks_per_us : UINT64_C(1) << 62;
	salt = hash_word(ticks_now(), (uint64_t)getpid());
	is_started = true;
}

static bool may_borrow(uint64_t now)
{
	return thread.paid_until <= now + SAVINGS_US * ticks_per_us;
}

bool path_weigh_guess(void)
{
	_Atomic uint8_t *calls = &path_site_calls[(uint16_t)path_watch.sites];
	uint8_t count = atomic_load_explicit(calls, memory_order_relaxed);

	start_once();
	if (mode == CALL_PATHS_ALL)
		return true;
	if (count < PATH_WATCHED_CALLS)
		atomic_store_explicit(calls, count + 1, memory_order_relaxed);
	return mode == CALL_PATHS_AUTO &&
	       (path_watch.countdown ? thread.paid_until <= ticks_now() : may_borrow(ticks_now()));
}

bool path_is_paid_for(void)
{
	start_once();
	return mode == CALL_PATHS_AUTO && thread.paid_until <= ticks_now();
}

/* This call, and the one before it, may be the same next time. */
static void expect_repeat(void)
{
	uint16_t site = (uint16_t)path_watch.sites;
	uint32_t *calls = &thread.burst_calls[thread.burst];

	atomic_store_explicit(&path_site_calls[site], 0, memory_order_relaxed);
	atomic_store_explicit(&path_site_calls[path_watch.sites >> 16], 0, memory_order_relaxed);
	*calls -= path_watch.countdown + 1;
	thread.burst = site % BURSTS;
	path_watch.countdown = thread.burst_calls[thread.burst];
}

static bool is_long_call_due(uint64_t lasted, uint64_t now)
{
	return lasted > VERY_LONG_US * ticks_per_us || may_borrow(now);
}

bool path_weigh_long_call(uint64_t end)
{
	start_once();

	uint64_t lasted = end - path_watch.long_after + path_long_ticks;

	path_watch.long_after = end + path_long_ticks;
	if (mode != CALL_PATHS_AUTO)
		return mode == CALL_PATHS_ALL;
	expect_repeat();
	return is_long_call_due(lasted, end);
}

bool path_is_due_during(uint64_t start, uint64_t now)
{
	return path_is_due_after(now) ||
	       (mode == CALL_PATHS_AUTO && now - start > path_long_ticks &&
		is_long_call_due(now - start, now));
}

static void pay(int frames, uint64_t took, uint64_t now)
{
	uint64_t savings = SAVINGS_US * ticks_per_us;
	uint64_t warm = (WARM_PRICE_US + WARM_FRAME_PRICE_US * (uint64_t)frames) * ticks_per_us;

	if (thread.paid_until + savings < now)
		thread.paid_until = now - savings;
	if (may_borrow(now))
		thread.paid_until += MIN(MAX(warm, PRICE_FACTOR * took), COLD_FACTOR * warm);
}

static __attribute__((noinline)) void note_too_many(void)
{
	static atomic_flag is_noted;

	if (!atomic_flag_test_and_set(&is_noted))
		trace_core_note(
			SEVERITY_INFO, "too-many-call-paths", RECORD_NULL,
			"a process has about %d different call paths, so calls from further "
			"ones have none",
			1 << KNOWN_BITS);
}

enum acquaintance {
	KEY_KNOWN,
	KEY_NEW,
	KEY_WITHOUT_ROOM,
};

static enum acquaintance remember(int64_t key)
{
	for (uint64_t probe = 0; probe < MAX_PROBES; probe++) {
		_Atomic int64_t *slot = &known[((uint64_t)key + probe) % (1 << KNOWN_BITS)];
		/* Relaxed: the key is all there is. */
		int64_t held = atomic_load_explicit(slot, memory_order_relaxed);

		if (!held && atomic_compare_exchange_strong(slot, &held, key))
			return KEY_NEW;
		if (held == key)
			return KEY_KNOWN;
	}
	note_too_many();
	return KEY_WITHOUT_ROOM;
}

/* A forked child is another image, and after a dlclose() an address may be other code. */
static uint64_t first_hash(void)
{
	return hash_word(salt, trace_core_unloads << 32 | trace_core_writer->ring->image);
}

/* Quicker than hash_word(). */
static uint64_t stir(uint64_t hash, uint64_t word)
{
	return ((hash << 29 | hash >> 35) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
}

static int64_t key_from(uint64_t hash)
{
	return (int64_t)(hash_word(hash, 0) >> 1) ?: 1;
}

static bool is_new_python_call(uint64_t key)
{
	return remember(key_from(stir(first_hash(), key))) != KEY_KNOWN;
}

struct path {
	struct walk walk;
	struct python_calls python;
};

static int64_t key_of(const struct path *path)
{
	uint64_t hash = first_hash();

	for (int index = 0; index < path->walk.count; index++)
		hash = stir(hash, path->walk.addresses[index]);
	for (int index = 0; index < path->python.count; index++)
		hash = stir(hash, path->python.keys[index]);
	return key_from(hash);
}

static __attribute__((noinline)) void ask(int64_t key, struct path *path,
					  const struct path_call *cuda)
{
	const char *kernel = cuda ? cuda->kernel_symbol : NULL;
	struct record_code_path asked = {
		.use = PATH_CALL,
		.key = key,
		.kernel = kernel ? (int64_t)hash_bytes(0, kernel, strlen(kernel)) : RECORD_NULL,
		.call = cuda ? cuda->name : NULL,
	};

	python_calls_read(&path->python, is_new_python_call);
	path_ask(asked, &path->walk, &path->python);
}

void path_record(event_ref event, const struct path_call *cuda)
{
	struct path path;

	if (event <= thread.latest || !event_is_near(event))
		return;
	thread.latest = event;

	uint64_t start = ticks_now();

	walk_stack(&path.walk);
	python_calls_read(&path.python, NULL);

	int64_t key = key_of(&path);
	enum acquaintance acquaintance = remember(key);

	if (acquaintance == KEY_NEW)
		ask(key, &path, cuda);
	if (acquaintance != KEY_WITHOUT_ROOM)
		record_call_path(event, (struct record_call_path){key});

	uint64_t end = ticks_now();

	/* A new path is slow only once, and must not use up what the next new ones need. */
	pay(path.walk.count + PYTHON_CALL_FRAMES * path.python.count,
	    acquaintance == KEY_NEW ? 0 : end - start, end);
}
