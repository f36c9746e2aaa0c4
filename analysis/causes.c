#include "analysis/causes.h"

#include <assert.h>

enum {
	/* Keeps the cost of a wait constant. Beyond it, an earlier wait's cause is taken over. */
	MAX_HOPS = 24,
};

/* The head of a chain: a moment in a thread, and the wait before it. */
struct head {
	uint32_t thread;
	int64_t time;
	const struct wait *wait;
	int sign; /* 1 on the late chain, -1 on the other */
};

struct suspect {
	uint32_t thread;
	int64_t net_ns; /* on the late chain, less that on the other */
	int64_t weight;
};

struct inquiry {
	const struct model *model;
	const struct waits *waits;
	struct suspect suspects[MAX_HOPS + 2];
	int suspect_count;
	int64_t stalled_ns;
	int64_t stuck_ns;	  /* in transfers that stood still, counted as `net_ns` is */
	const struct wait *stuck; /* the longest of those on the late chain */
	int64_t parted;
	const struct wait *unfollowed; /* where the late chain goes on, if they did not meet */
};

/* Counts the chain's work from `start` to its head. */
static void add_work(struct inquiry *inquiry, const struct head *head, int64_t start)
{
	struct span work = {least(start, head->time), head->time};
	int64_t stalled = span_set_ns(&inquiry->model->threads.items[head->thread].stalls, work);
	struct suspect *suspect = inquiry->suspects;

	while (suspect < inquiry->suspects + inquiry->suspect_count &&
	       suspect->thread != head->thread)
		suspect++;
	assert(suspect < inquiry->suspects + COUNT_OF(inquiry->suspects));
	if (suspect == inquiry->suspects + inquiry->suspect_count)
		inquiry->suspects[inquiry->suspect_count++] =
			(struct suspect){.thread = head->thread};
	suspect->net_ns += head->sign * (work.end - work.start - stalled);
	inquiry->stalled_ns += head->sign * stalled;
}

static void add_stuck(struct inquiry *inquiry, const struct wait *wait, int sign)
{
	if (wait->kind != WAIT_LATE_PROGRESS)
		return;
	inquiry->stuck_ns += sign * wait_length_ns(wait);
	if (sign > 0 && (!inquiry->stuck || wait_length_ns(wait) > wait_length_ns(inquiry->stuck)))
		inquiry->stuck = wait;
}

static struct head head_at(const struct waits *waits, uint32_t thread, int64_t time, int sign)
{
	return (struct head){thread, time, waits_latest(waits, thread, time), sign};
}

/* Where a chain goes on beyond a wait. If the wait was cut off with its window, so may the late
 * thread's own have been, a moment later. */
static struct head head_beyond(const struct waits *waits, const struct wait *wait, int sign)
{
	const struct wait *own =
		wait->late_event ? NULL : waits_under_way(waits, wait->late_thread, wait_end(wait));

	return head_at(waits, wait->late_thread, wait_end(own ?: wait), sign);
}

static int64_t work_start(const struct head *head)
{
	return head->wait ? wait_end(head->wait) : INT64_MIN;
}

static void follow_chains(struct inquiry *inquiry, uint32_t thread, const struct wait *wait)
{
	const struct thread *threads = inquiry->model->threads.items;
	struct head late = head_beyond(inquiry->waits, wait, 1);
	struct head early = head_at(inquiry->waits, thread, wait->start, -1);
	bool have_met = false;

	for (int hop = 0;; hop++) {
		struct head *head = work_start(&late) > work_start(&early) ? &late : &early;

		have_met = late.thread == early.thread && late.wait == early.wait;
		if (have_met || !head->wait || hop == MAX_HOPS)
			break;
		assert(work_start(head) <= head->time);
		add_work(inquiry, head, work_start(head));
		add_stuck(inquiry, head->wait, head->sign);
		*head = head_beyond(inquiry->waits, head->wait, head->sign);
	}
	inquiry->parted = least(late.time, early.time);
	if (!have_met && !late.wait && !early.wait)
		inquiry->parted = least(inquiry->parted, threads[late.thread].active.start);
	else if (!have_met)
		inquiry->parted =
			least(inquiry->parted, most(work_start(&late), work_start(&early)));
	inquiry->unfollowed = have_met ? NULL : late.wait;
	add_work(inquiry, &late, inquiry->parted);
	add_work(inquiry, &early, inquiry->parted);
}

/* Returns the sum of the weights. */
static int64_t weigh(struct inquiry *inquiry, uint32_t thread, const struct wait *wait,
		     bool by_extra_work)
{
	struct span since = {inquiry->parted, wait_end(wait)};
	int64_t own_ns = by_extra_work ? waits_within_ns(inquiry->waits, thread, since) : 0;
	int64_t sum = 0;

	for (int index = 0; index < inquiry->suspect_count; index++) {
		struct suspect *suspect = &inquiry->suspects[index];

		suspect->weight = suspect->thread == thread ? 0 : most(0, suspect->net_ns);
		if (suspect->weight && by_extra_work) {
			int64_t extra =
				own_ns - waits_within_ns(inquiry->waits, suspect->thread, since);

			suspect->weight = least(suspect->weight, most(0, extra));
		}
		sum += suspect->weight;
	}
	return sum;
}

static void share_out(const struct model *model, const struct waits *waits, uint32_t thread,
		      struct wait *wait, share_visitor *visit, void *state)
{
	struct inquiry inquiry = {.model = model, .waits = waits};
	int64_t rest = wait_length_ns(wait);
	int64_t largest = 0;

	follow_chains(&inquiry, thread, wait);
	if (inquiry.stalled_ns > 0) {
		largest = least(rest, inquiry.stalled_ns);
		visit(state, wait, (struct share){.ns = largest});
		rest -= largest;
	}
	if (wait->kind == WAIT_LATE_PROGRESS) {
		inquiry.stuck = wait;
		inquiry.stuck_ns = rest;
	}
	if (rest && inquiry.stuck && inquiry.stuck_ns > 0) {
		struct share share = {inquiry.stuck->late_thread, true,
				      least(rest, inquiry.stuck_ns)};

		if (share.ns > largest) {
			largest = share.ns;
			wait->cause_thread = share.cause_thread;
		}
		visit(state, wait, share);
		rest -= share.ns;
	}

	int64_t weights = weigh(&inquiry, thread, wait, true);
	uint32_t fallback = wait->late_thread;

	if (weights < rest / 2 && inquiry.unfollowed &&
	    inquiry.unfollowed->cause_thread != thread && inquiry.unfollowed->cause_thread) {
		fallback = inquiry.unfollowed->cause_thread;
		weights = 0;
	} else if (weights < rest / 2) {
		/* Nobody worked more: they worked one after the other. */
		weights = weigh(&inquiry, thread, wait, false);
	}
	for (int index = 0; index < inquiry.suspect_count && weights; index++) {
		const struct suspect *suspect = &inquiry.suspects[index];
		int64_t share = least(rest, (int64_t)((double)rest *
						      ((double)suspect->weight / (double)weights)));

		if (share > largest) {
			largest = share;
			wait->cause_thread = suspect->thread;
		}
		if (share)
			visit(state, wait, (struct share){suspect->thread, false, share});
		rest -= share;
		weights -= suspect->weight;
	}
	assert(rest >= 0);
	if (rest) {
		wait->cause_thread = fallback;
		visit(state, wait, (struct share){fallback, false, rest});
	}
}

/* A heap of each thread's next wait, with the one that ends first on top. */
struct turn {
	int64_t end;
	uint32_t wait;
	uint32_t thread;
};

static void sift_down(struct turn *heap, size_t count, size_t at)
{
	struct turn moved = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1].end < heap[child].end;
		if (heap[child].end >= moved.end)
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

void causes_visit(const struct model *model, struct waits *waits, share_visitor *visit, void *state)
{
	AUTO_FREE struct turn *heap = allocate(model->threads.count, sizeof(*heap));
	size_t count = 0;

	for (uint32_t thread = 0; thread < model->threads.count; thread++) {
		uint32_t first = waits->thread_first[thread];

		if (first < waits->thread_first[thread + 1])
			heap[count++] = (struct turn){wait_end(&waits->list[first]), first, thread};
	}
	for (size_t at = count / 2; at-- > 0;)
		sift_down(heap, count, at);
	for (int64_t now = INT64_MIN; count;) {
		assert(heap->end >= now);
		now = heap->end;
		share_out(model, waits, heap->thread, &waits->list[heap->wait], visit, state);
		if (++heap->wait < waits->thread_first[heap->thread + 1])
			heap->end = wait_end(&waits->list[heap->wait]);
		else
			*heap = heap[--count];
		sift_down(heap, count, 0);
	}
}
