/* The core's own view of the process that it lives in. */
#pragma once

#include <sys/types.h>

#include "collectors/core/collector.h"
#include "common/environment.h"
#include "common/session.h"

/* What holds for a program image and for the children that it forks. Set once. */
struct program {
	struct session *session; /* NULL outside a run */
	const char *session_folder;
	bool is_traced;
	uint32_t sources;
	struct our_environment environment;
};

/* What a forked child must not inherit. All zeros is a process not yet announced. */
struct process {
	_Atomic uint32_t image;
	pid_t pid;
	uint64_t start_ticks;
	uint32_t first_stream;		/* events of earlier streams are an ancestor's */
	_Atomic uint64_t grown_words;	/* by which its rings have grown */
	_Atomic int64_t range_switches; /* its openings and closings of a --capture-range */
	pthread_mutex_t lock;
	struct writer *idle_writers; /* of threads that ended; under the lock */
};

extern struct program program;
extern struct process *process;

/* Joins the session, if that has not happened yet. */
void process_start(void);

/* This image's number. A forked child is announced by its first call, so that the many which
 * only exec cost nothing and leave no row. */
uint32_t process_image(void);

/* Lets a source write what it still holds. */
void process_prepare_end(void);

/* Tells the recorder how the image ends, unless the caller is a vfork child. */
void process_report_end(enum image_end reason, int status);

void process_report_child(pid_t pid, int wait_status);

/* Memory that reads as zeros in a forked child. Returns NULL on failure. */
void *process_private_memory(size_t bytes);
