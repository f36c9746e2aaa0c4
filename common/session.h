/* A session: what one task's supervisor, recorder and traced processes share.
 *
 * It is a private folder in /dev/shm, named by TRACE_SESSION, with the rings and a control
 * file. Processes map these files and close them at once, so that a program which closes or
 * reuses descriptors meets none of ours.
 */
#pragma once

#include <limits.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "common/executable.h"
#include "common/fact.h"
#include "common/launcher_names.h"
#include "common/settings.h"
#include "common/ticks.h"

/* "trcsess2", and the size, so that another release's session is not misread if `trace` is upgraded
 * under a job. */
#define SESSION_MAGIC (UINT64_C(0x3273736573637274) + sizeof(struct session))
#define SESSION_CONTROL_FILE "control"

/* How often the recorder writes what it has, and so about the most that a SIGKILL loses. */
#define RECORDER_PERIOD_NS (100 * NS_PER_MS)
/* How often the sampler looks whether a thread sleeps. */
#define LOOK_PERIOD_NS (RECORDER_PERIOD_NS / 4)
/* How long a rank that is about to bring the job down gives its peers' recorders to write. */
#define SETTLE_NS (3 * RECORDER_PERIOD_NS)
/* How long a thread waits for a recorder that is alive but takes nothing. */
#define STALL_LIMIT_NS (5 * NS_PER_S)

enum {
	MAILBOX_SLOTS = 64,
	MAILBOX_SLOT_WORDS = 511,
	IMAGE_NOTICES = 256,
	RANGE_SWITCHES = 1024,
};

enum slot_state {
	SLOT_FREE,
	SLOT_WRITING,
	SLOT_READY,
};

/* Holds one fact from any process. Slots have no order; a killed writer costs only its own. */
struct mailbox_slot {
	_Atomic uint32_t state;
	uint64_t record[MAILBOX_SLOT_WORDS];
};

/* See tracer/session/sampler_control.h. */
struct sampler_link {
	pthread_mutex_t alive; /* robust, and held while a sampler runs */
	_Atomic int32_t pid;
	int64_t pid_namespace;
	_Atomic bool must_stop;
	_Atomic uint32_t doorbell;
	_Atomic uint32_t doorbell_heard; /* shows that it is not stopped */
};

/* Tells the sampler of a traced process. An image writes the one that its number leads to. */
struct image_notice {
	_Atomic uint32_t image; /* 0 while the rest is written */
	int32_t pid;
	int64_t pid_namespace;
	uint64_t start_ticks;
};

/* Where files go for which /dev/shm has no room: see common/session_files.h. */
struct overflow_folder {
	char path[256]; /* empty if there is none */
	uint64_t device;
	uint64_t inode;
};

/* The bits of `paused`. */
enum {
	PAUSED_FOR_GOOD = 1,
	PAUSED_FOR_DELAY = 2,
	PAUSED_FOR_INNER = 4,	/* outside the window of an inner `trace` */
	PAUSED_BY_ORDER = 8,	/* by --start-later or `trace stop` */
	PAUSE_WILL_SWITCH = 16, /* no cause: from `switch_ticks` on, PAUSED_BY_ORDER is inverted */
};

struct session {
	/* The supervisor sets these before anything else starts; an inner `trace` may change the
	 * settings. */
	uint64_t magic;
	bool use_counter;
	double ns_per_tick; /* to about a thousandth; set just before the program starts */
	int32_t rank;	    /* -1 for the command of the outermost `trace` */
	char trace_path[PATH_MAX];
	char run_folder[PATH_MAX];
	struct launcher_names launchers;
	struct overflow_folder overflow;
	struct settings task_settings;
	struct settings settings; /* in force: the task's, or those of an inner `trace` that runs */

	/* Robust, and held for life by their namesakes: unlike a pid, that tells of a death in
	 * any pid namespace. */
	pthread_mutex_t supervisor_alive;
	pthread_mutex_t recorder_alive;
	struct sampler_link sampler;

	/* Every event reads this line, so it holds nothing that changes often. */
	alignas(64) _Atomic uint32_t paused;
	_Atomic uint32_t supervisor_gone;
	_Atomic uint32_t recorder_gone;
	_Atomic uint32_t finished; /* nobody will read what is recorded from now on */
	_Atomic uint32_t finish_requested;
	_Atomic uint32_t ranges_opened; /* how often a process reached its --capture-range */
	_Atomic int32_t open_ranges;
	_Atomic int32_t inner_windows;	/* while there is one, it replaces the task's delay */
	_Atomic int32_t command_pid;	/* 0 unless it runs */
	_Atomic uint32_t events_paused; /* see session_order_bits() */
	_Atomic uint64_t switch_ticks;
	_Atomic uint64_t
		opened_ticks; /* when a delay or an order last let capture begin, or will */

	alignas(64) _Atomic uint32_t doorbell;
	_Atomic uint64_t callers;   /* streams that want draining; the recorder clears it */
	_Atomic int64_t held_bytes; /* this session's part of the node's total */
	_Atomic uint32_t last_image;
	_Atomic uint32_t last_stream;
	_Atomic uint32_t last_code_object;
	_Atomic uint32_t mailbox_stuck; /* a poster gave up; the recorder clears it */
	_Atomic uint32_t
		unnamed_paths; /* posted for the namer; the recorder counts its answers off */
	_Atomic uint64_t ringless_events;
	_Atomic uint64_t lost_facts;

	/* With --summary the program records all the time, and the recorder learns here when to
	 * keep events: the ticks at which the first range of --capture-range opened, times 2 plus
	 * 1, or the last one closed, times 2. It clears what it has read. */
	_Atomic uint32_t range_switch_count;
	_Atomic uint64_t range_switches[RANGE_SWITCHES];
	_Atomic bool has_missed_range; /* there was no room for an opening */

	alignas(64) struct image_notice notices[IMAGE_NOTICES];
	alignas(64) struct mailbox_slot mailbox[MAILBOX_SLOTS];
};

/* Maps the session in `folder`. Returns NULL if there is none, or it is of another version. */
struct session *session_map(const char *folder);
void session_unmap(struct session *session);

/* Growing a file past `ulimit -f` would raise SIGXFSZ. Sets errno if it would. */
bool file_size_is_allowed(size_t bytes);

void session_wake_recorder(struct session *session);
void session_wake_sampler(struct session *session);
bool session_recorder_is_gone(struct session *session);
bool session_supervisor_is_gone(struct session *session);

/* Hands a fact to the recorder, or counts it as lost. `image` is 0 for a fact about the whole
 * task. Safe in a signal handler and after vfork. */
void session_post(struct session *session, uint32_t image, struct fact fact);

/* Where PAUSED_BY_ORDER and PAUSE_WILL_SWITCH are. With --summary the program records all the time,
 * and they only tell the recorder which events to keep. */
static inline _Atomic uint32_t *session_order_bits(struct session *session)
{
	return session->task_settings.summary ? &session->events_paused : &session->paused;
}

/* Those of the bits `paused` that hold at this moment. */
static inline uint32_t session_current_bits(const struct session *session, uint32_t paused)
{
	if (!(paused & PAUSE_WILL_SWITCH))
		return paused;
	if (ticks_read(session->use_counter) >= session->switch_ticks)
		paused ^= PAUSED_BY_ORDER;
	return paused ^ PAUSE_WILL_SWITCH;
}

/* The bits of `paused` that keep capture off at this moment. */
static inline uint32_t session_pause_causes(const struct session *session)
{
	return session_current_bits(session, session->paused);
}

/* Whether no delay, order or inner `trace` keeps capture off. */
static inline bool session_window_is_open(const struct session *session)
{
	return !(session->paused & (PAUSED_FOR_DELAY | PAUSED_FOR_INNER | PAUSED_BY_ORDER));
}

void session_notify_sampler(struct session *session, const struct image_notice *notice);

void session_post_child_ended(struct session *session, pid_t pid, int wait_status);

/* Tells of a program that will not load the collectors, if `choice` wants it. */
void session_post_untraceable(struct session *session, const char *choice, const char *path,
			      enum executable_kind kind, bool is_spawned);

/* Tells this process's pid namespace from others. */
int64_t own_pid_namespace(void);
