/* No record says who woke a thread, so it is taken to be the one of its process that worked last;
 * but never one that mostly awaits input, as the helpers that MPI and CUDA start do. */
#pragma once

#include "model/events.h"

struct waker {
	uint32_t thread; /* 0 for none */
	int64_t time;	 /* when it last worked */
};

struct wakers *wakers_new(const struct model *model);
void wakers_free(struct wakers *wakers);

/* Who worked last while `thread` waited. The wait ends by `now`, which must not grow from one call
 * to the next: threads that began after it are dropped, so that thousands of them cost little. */
struct waker wakers_find(struct wakers *wakers, uint32_t thread, struct span wait, int64_t now);
