/* One-sided calls. A process numbers the epochs that it opens on a window from 1. */
#include "mpi/comm.h"
#include "mpi/event.h"

static struct comm *find_window(word window)
{
	return comm_find_object(OBJECT_WINDOW, window);
}

static void record(const struct call *call, const struct comm *window, int64_t target, int64_t put,
		   int64_t got, int64_t epoch)
{
	record_mpi_one_sided(call->event,
			     (struct record_mpi_one_sided){window->number, target, put, got,
							   epoch ? epoch : RECORD_NULL});
}

/* Under the lock. */
static int64_t target_epoch(const struct comm *window, int target)
{
	word locked = (word)table_find(&window->lock_epochs, (word)target);

	return locked ? (int64_t)locked : window->access_epoch;
}

void before_access(struct call *call, word handle, word rank, blocks put, blocks got)
{
	struct comm *window = find_window(handle);
	int target = peer_of(rank);
	bool has_data = window->size && target >= 0;
	int64_t put_bytes = has_data ? same_bytes(call, put) : 0;
	int64_t got_bytes = has_data ? same_bytes(call, got) : 0;

	state_lock();

	int64_t epoch = target_epoch(window, target);

	state_unlock();
	before_timed(call);
	record(call, window, target, put_bytes, got_bytes, epoch);
}

void before_fetch(struct call *call, word window, word target, word op, blocks put, blocks got)
{
	before_access(call, window, target, handle_of(op) == mpi.no_op ? NOTHING : put, got);
}

static void record_step(const struct call *call, struct comm *window, int64_t *current,
			enum epoch_step step)
{
	state_lock();
	if (step == EPOCH_OPENS)
		*current = ++window->epochs;

	int64_t epoch = *current;

	state_unlock();
	record(call, window, RECORD_NULL, RECORD_NULL, RECORD_NULL, epoch);
}

/* A fence has the epoch that it opens. */
void before_fence(struct call *call, word handle)
{
	struct comm *window = find_window(handle);

	collective_begin(call, window, RECORD_NULL, RECORD_NULL, RECORD_NULL);
	record_step(call, window, &window->access_epoch, EPOCH_OPENS);
}

void before_epoch(struct call *call, word handle, enum epoch_step step)
{
	struct comm *window = find_window(handle);

	before_timed(call);
	record_step(call, window, &window->access_epoch, step);
}

void before_exposure(struct call *call, word handle, enum epoch_step step)
{
	struct comm *window = find_window(handle);

	before_timed(call);
	record_step(call, window, &window->exposure_epoch, step);
}

void after_exposure_test(struct call *call, word handle, word flag)
{
	struct comm *window = find_window(handle);

	after_poll(call, flag);
	record_step(call, window, &window->exposure_epoch, EPOCH_IS_OPEN);
}

void before_target_epoch(struct call *call, word handle, word rank, enum epoch_step step)
{
	struct comm *window = find_window(handle);
	int target = peer_of(rank);

	state_lock();
	if (step == EPOCH_OPENS)
		table_set(&window->lock_epochs, (word)target, word_pointer((word)++window->epochs));

	int64_t epoch = target_epoch(window, target);

	if (step == EPOCH_CLOSES)
		table_remove(&window->lock_epochs, (word)target);
	state_unlock();
	before_timed(call);
	record(call, window, target, RECORD_NULL, RECORD_NULL, epoch);
}
