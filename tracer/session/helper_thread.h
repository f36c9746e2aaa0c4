/* Starts a thread beside a recorder's own. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* The thread gets no signals, which are the recorder's business. */
static inline bool helper_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t all;
	sigset_t former;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &former);

	bool started = pthread_create(thread, NULL, run, argument) == 0;

	pthread_sigmask(SIG_SETMASK, &former, NULL);
	return started;
}
