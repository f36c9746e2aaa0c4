#include "export/analysis/needs.h"

#include "export/query/scan.h"
#include "mpi/codes.h"
#include "tracer/base/failure.h"
#include "tracer/base/map.h"

enum {
	MAX_NEEDS = (1 << 30) - 1,
};

struct handle {
	int64_t comm_id;
	int64_t root_number; /* the `root` that means the process itself */
};

/* A call's part in a meeting. */
struct arrival {
	int64_t instance;
	int32_t comm_id; /* for MPI_Finalize, -1 less the step */
	uint32_t event : 31;
	uint32_t is_root : 1;
};

struct loading {
	const struct model *model;
	struct needs *needs;
	struct map handle_numbers; /* by slot, from 1 */
	VECTOR(struct handle) handles;
	struct arrival *arrivals;
	size_t arrival_count;
	size_t arrival_capacity;
	bool *has_request; /* by event */
};

static void add_need(struct needs *needs, uint32_t event, enum need_kind kind, uint32_t other)
{
	if (needs->count == MAX_NEEDS)
		return;
	if (needs->count == needs->capacity) {
		/* Not a vector, whose zeroing would make the spare room resident. */
		needs->capacity *= 2;
		needs->list =
			must_have(reallocarray(needs->list, needs->capacity, sizeof(*needs->list)));
	}
	needs->list[needs->count] = (struct need){other, needs->first[event], kind};
	needs->first[event] = (uint32_t)needs->count++;
}

static void add_pair(const struct loading *loading, int64_t event_id, enum need_kind kind,
		     int64_t other_id)
{
	const struct model *model = loading->model;
	uint32_t event = model_event(model, event_id);
	uint32_t other = model_event(model, other_id);

	/* Only a receive that was posted late can matter. */
	if (event && can_have_held(model, event, other) &&
	    (kind == NEED_SEND || model->events[other].start > model->events[event].start))
		add_need(loading->needs, event, kind, other);
}

static void load_message(void *state, const int64_t *values)
{
	add_pair(state, values[1], NEED_SEND, values[0]);
	add_pair(state, values[2], NEED_RECEIVE, values[3]);
}

static void load_probe(void *state, const int64_t *values)
{
	add_pair(state, values[0], NEED_SEND, values[1]);
}

static void load_handle(void *state, const int64_t *values)
{
	struct loading *loading = state;

	*vector_push(&loading->handles) = (struct handle){values[1], values[2]};
	*map_at(&loading->handle_numbers, values, sizeof(*values)) =
		(int64_t)loading->handles.count;
}

static void add_arrival(struct loading *loading, struct arrival arrival)
{
	if (arrival.event && loading->arrival_count < loading->arrival_capacity)
		loading->arrivals[loading->arrival_count++] = arrival;
}

static void load_arrival(void *state, const int64_t *values)
{
	struct loading *loading = state;
	uint32_t event = model_event(loading->model, values[0]);
	uint64_t process = (uint64_t)model_thread(loading->model, event)->process_id;
	uint64_t slot = (process << 32) + (uint64_t)values[1];
	int64_t number = *map_at(&loading->handle_numbers, &slot, sizeof(slot));

	if (!number || values[2] == RECORD_NULL)
		return;

	const struct handle *handle = &loading->handles.items[number - 1];
	bool is_root =
		values[3] == PEER_ROOT || (values[3] >= 0 && values[3] == handle->root_number);

	add_arrival(loading, (struct arrival){values[2], (int32_t)handle->comm_id, event, is_root});
}

static void add_finalizes(struct loading *loading)
{
	const struct model *model = loading->model;

	for (uint32_t event = 1; event < model->event_count; event++) {
		if (model_name(model, event)->class == NAME_MPI_FINALIZE) {
			int64_t step = model->ranks.items[model_thread(model, event)->rank].step;

			add_arrival(loading,
				    (struct arrival){0, (int32_t)(-1 - step), event, false});
		}
	}
}

static int by_meeting(const void *left, const void *right)
{
	const struct arrival *one = left;
	const struct arrival *other = right;

	return order_of(one->comm_id, other->comm_id) ?: order_of(one->instance, other->instance);
}

static void form_meetings(struct loading *loading)
{
	const struct event *events = loading->model->events;
	struct needs *needs = loading->needs;
	size_t count = loading->arrival_count;

	qsort(loading->arrivals, count, sizeof(*loading->arrivals), by_meeting);
	needs->members = allocate(count, sizeof(*needs->members));
	needs->meetings = allocate(count + 1, sizeof(*needs->meetings));
	for (uint32_t index = 0; index < count; index++) {
		const struct arrival *arrival = &loading->arrivals[index];
		uint32_t event = needs->members[index] = arrival->event;

		if (!index || by_meeting(arrival - 1, arrival) != 0)
			needs->meetings[needs->meeting_count++] = (struct meeting){index, event, 0};

		struct meeting *meeting = &needs->meetings[needs->meeting_count - 1];

		if ((order_of(events[event].start, events[meeting->last].start)
			     ?: order_of(event, meeting->last)) > 0)
			meeting->last = event;
		if (arrival->is_root)
			meeting->root = event;
		add_need(needs, event, arrival->is_root ? NEED_AS_ROOT : NEED_MEETING,
			 (uint32_t)needs->meeting_count - 1);
	}
	needs->meetings[needs->meeting_count].first_member = (uint32_t)count;
}

/* It is the call which completes a non-blocking collective that waits for the others. */
static void load_completion(void *state, const int64_t *values)
{
	struct loading *loading = state;
	struct needs *needs = loading->needs;
	uint32_t event = model_event(loading->model, values[0]);
	uint32_t request = model_event(loading->model, values[1]);

	if (!event || event == request)
		return;
	loading->has_request[request] = true;
	for (uint32_t at = needs->first[request]; at; at = needs->list[at].next)
		if (needs->list[at].kind >= NEED_MEETING)
			add_need(needs, event, needs->list[at].kind, needs->list[at].other);
}

static int load_meetings(struct loading *loading)
{
	const struct model *model = loading->model;
	sqlite3 *db = model->db;
	int64_t rows;

	if (database_integer(db, &rows,
			     "SELECT (SELECT count(*) FROM _mpi_collective) + "
			     "(SELECT count(*) FROM _mpi_started_collective)") < 0)
		return -1;
	loading->arrival_capacity = (size_t)rows + model->threads.count;
	loading->arrivals = allocate(loading->arrival_capacity, sizeof(*loading->arrivals));
	add_finalizes(loading);
	if (scan_rows(db, "slot, comm_id, own_slot - peer_slots", "_mpi_handles", load_handle,
		      loading) < 0 ||
	    scan_rows(db, "event_id, comm, instance, root", "_collective_calls", load_arrival,
		      loading) < 0)
		return -1;
	form_meetings(loading);
	loading->has_request = allocate(model->event_count, sizeof(bool));
	if (rows &&
	    scan_rows(db, "event_id, request", "_collective_ends", load_completion, loading) < 0)
		return -1;
	for (size_t event = 0; event < model->event_count; event++)
		if (loading->has_request[event])
			loading->needs->first[event] = 0;
	return 0;
}

int needs_load(struct needs *needs, const struct model *model)
{
	struct loading loading = {.model = model, .needs = needs};

	*needs = (struct needs){
		.first = allocate(model->event_count, sizeof(*needs->first)),
		.list = allocate(1, sizeof(*needs->list)),
		.count = 1,
		.capacity = 1,
	};

	int result = load_meetings(&loading);

	map_clear(&loading.handle_numbers);
	free(loading.handles.items);
	free(loading.arrivals);
	free(loading.has_request);
	if (result == 0)
		result = scan_rows(model->db,
				   "send_event, recv_event, send_done_event, recv_post_event",
				   "messages", load_message, &loading);
	if (result == 0)
		result = scan_rows(model->db, "event_id, send_event", "_probed_sends", load_probe,
				   &loading);
	if (result == 0 && needs->count == MAX_NEEDS)
		return fail("the report has more than %d messages; merge fewer ranks", MAX_NEEDS);
	return result;
}

void needs_free(struct needs *needs)
{
	free(needs->first);
	free(needs->list);
	free(needs->meetings);
	free(needs->members);
	*needs = (struct needs){0};
}
