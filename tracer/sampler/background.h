/* A thread that works until it is told to stop. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

struct background {
	pthread_t thread;
	int stop; /* a descriptor that becomes readable */
	bool is_started;
};

/* Aborts if it cannot. */
void background_start(struct background *background, void *(*work)(void *));

/* For the thread itself. Returns false, at once, if it is time to stop. */
bool background_sleep(const struct background *background, int ms);

/* Waits for the thread's end, if it was started. */
void background_finish(struct background *background);
