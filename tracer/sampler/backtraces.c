/* Mappings come from /proc here, so that backtraces need no perf events. */
#include "tracer/sampler/backtraces.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>

#include "base/files.h"
#include "common/choice.h"
#include "common/environment.h"
#include "common/futex.h"
#include "common/session_files.h"
#include "tracer/sampler/naming.h"
#include "tracer/sampler/outlet.h"
#include "tracer/session/pid_namespace.h"

struct image {
	uint32_t number;
	struct space space;
};

static struct snapshots *snapshots;
static VECTOR(struct image) images;
static int64_t orphans;

void backtraces_start(struct session *session, const char *session_folder)
{
	/* That of a sampler which an inner `trace` has replaced. */
	session_remove_file(session, session_folder, SNAPSHOTS_FILE);
	snapshots =
		session_create_file(session, session_folder, SNAPSHOTS_FILE, sizeof(*snapshots));
	if (!snapshots) {
		outlet_note(
			SEVERITY_WARNING, "no-backtraces", RECORD_NULL,
			"long calls have no backtraces: there is no room for them in /dev/shm or in $TMPDIR (%m)");
		return;
	}
	snapshots->is_served = true;
}

static void forget_ended_images(void)
{
	for (size_t index = images.count; index-- > 0;) {
		struct image *image = &images.items[index];

		if (host_ns() - image->space.read_ns > NS_PER_S &&
		    (!image->space.pid || (kill(image->space.pid, 0) != 0 && errno == ESRCH))) {
			space_clear(&image->space);
			*image = images.items[--images.count];
		}
	}
}

static struct space *space_of(const struct snapshot *snapshot)
{
	vector_for_each(image, &images)
		if (image->number == snapshot->image)
			return &image->space;
	forget_ended_images();

	struct image *image = vector_push(&images);

	*image =
		(struct image){snapshot->image,
			       {.pid = pid_from_namespace(snapshot->pid_namespace, snapshot->pid)}};
	return &image->space;
}

static bool is_ours(struct place place)
{
	return has_prefix(base_name(place.object->path), COLLECTOR_PREFIX "osrt");
}

static void take(const struct snapshot *snapshot, int64_t round_ns)
{
	static struct callers callers;
	struct space *space = space_of(snapshot);
	struct thread_state state = {snapshot->registers, snapshot->stack,
				     snapshot->stack_bytes < SNAPSHOT_STACK_BYTES
					     ? snapshot->stack_bytes
					     : SNAPSHOT_STACK_BYTES,
				     NULL, NULL};
	uint32_t own = 0;

	if (space_may_read(space))
		space_read(space);
	unwind(space, state, &callers);
	if (callers.met_unmapped && space->read_ns < round_ns && space_read(space))
		unwind(space, state, &callers);
	while (own < callers.count && is_ours(callers.places[own]))
		own++;
	/* Any other start means that the process is gone, or has become another program. */
	if (!own || own == callers.count) {
		orphans++;
		return;
	}
	callers.count -= own;
	memmove(callers.places, callers.places + own, callers.count * sizeof(struct place));
	naming_add(&(struct sighting){.event = snapshot->event, .ticks = outlet_ticks(round_ns)},
		   &callers);
}

bool backtraces_drain(void)
{
	int64_t round_ns = 0;

	for (int slot = 0; snapshots && slot < SNAPSHOT_SLOTS; slot++) {
		/* Pairs with the release in backtrace_take(). */
		if (atomic_load_explicit(&snapshots->states[slot], memory_order_acquire) !=
		    SLOT_READY)
			continue;
		if (!round_ns)
			round_ns = outlet_read_clock();
		take(&snapshots->slots[slot], round_ns);
		atomic_store(&snapshots->states[slot], SLOT_FREE);
	}
	if (round_ns) {
		atomic_fetch_add(&snapshots->rounds, 1);
		futex_wake(&snapshots->rounds);
	}
	return round_ns;
}

void backtraces_finish(void)
{
	if (!snapshots)
		return;
	snapshots->is_served = false;
	backtraces_drain();
	if (snapshots->lost || orphans)
		outlet_note(SEVERITY_INFO, "backtraces-lost", RECORD_NULL,
			    "%" PRId64 " long calls have no backtrace: %" PRId64
			    " came faster than the sampler took them, and %" PRId64
			    " were of processes that it could no longer see",
			    (int64_t)snapshots->lost + orphans, (int64_t)snapshots->lost, orphans);
}
