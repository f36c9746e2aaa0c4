#include "model/needs.h"

#include <string.h>

#include "base/failure.h"
#include "base/map.h"
#include "common/mpi_codes.h"

enum {
	MAX_NEEDS = (1 << 30) - 1,
	AMONG_KERNELS = INT32_MIN, /* in place of a communicator */
};

struct handle {
	int64_t comm_id;
	int64_t root_number; /* the `root` that means the process itself */
};

/* A call's part in a meeting. */
struct arrival {
	int64_t instance;
	int32_t comm_id; /* negated for MPI_Finalize */
	uint32_t event : 30;
	uint32_t is_message : 1;
	uint32_t is_root : 1;
	float bytes;
} __attribute__((packed, aligned(4)));

/* The call that ended a member's part in a non-blocking collective. */
struct completion {
	uint32_t meeting;
	uint32_t event;
};

struct loading {
	const struct model *model;
	struct needs *needs;
	struct map handle_numbers; /* by slot, from 1 */
	VECTOR(struct handle) handles;
	struct arrival *arrivals;
	size_t arrival_count;
	size_t arrival_capacity;
	VECTOR(struct arrival) kernel_arrivals;
	VECTOR(struct completion) completions;
	VECTOR(uint32_t) requests; /* the calls that began non-blocking collectives */
};

static void add_need(struct needs *needs, uint32_t event, enum need_kind kind, uint32_t other,
		     float bytes)
{
	if (needs->count == MAX_NEEDS)
		return;
	if (needs->count == needs->capacity) {
		struct need *larger =
			spill_allocate(needs->spill, needs->capacity *= 2, sizeof(*larger));

		memcpy(larger, needs->list, needs->count * sizeof(*larger));
		spill_free(needs->spill, needs->list);
		needs->list = larger;
	}
	needs->list[needs->count] =
		(struct need){other, needs->events[event].first_need, kind, bytes};
	needs->events[event].first_need = (uint32_t)needs->count++;
}

static void add_pair(const struct loading *loading, uint32_t event, enum need_kind kind,
		     uint32_t other, int64_t bytes)
{
	const struct model *model = loading->model;

	if (!event || !other)
		return;
	if (!can_have_held(model, event, other)) {
		if (kind == NEED_RECEIVE)
			loading->needs->eager_bytes = most(loading->needs->eager_bytes, bytes);
	} else if (kind == NEED_SEND || bytes >= MIN_RENDEZVOUS_BYTES ||
		   model->events[other].start > model->events[event].start) {
		add_need(loading->needs, event, kind, other, (float)bytes);
	}
}

static void load_message(void *state, const int64_t *values)
{
	const struct loading *loading = state;
	const struct model *model = loading->model;
	uint32_t send = model_event(model, values[0]);
	uint32_t received = model_event(model, values[1]);
	uint32_t sent = model_event(model, values[2]);
	uint32_t posted = model_event(model, values[3]);
	int64_t bytes = most(1, values[4]);

	add_pair(loading, received, NEED_SEND, send, bytes);
	add_pair(loading, sent, NEED_RECEIVE, posted, bytes);
	stuck_transfers_consider(&loading->needs->stuck, model, received, send, sent, bytes);
	stuck_transfers_consider(&loading->needs->stuck, model, sent, posted, received, bytes);
}

static void load_probe(void *state, const int64_t *values)
{
	const struct loading *loading = state;

	add_pair(loading, model_event(loading->model, values[0]), NEED_SEND,
		 model_event(loading->model, values[1]), 0);
}

static void load_cut_need(void *state, const int64_t *values)
{
	const struct loading *loading = state;
	const struct model *model = loading->model;
	uint32_t thread = model_thread_index(model, values[1]);
	struct cut_need need = {model_event(model, values[0]),
				thread ? model_process_of(model, thread)->main_thread : 0,
				values[2], (enum need_kind)values[3]};

	if (need.event && need.late_thread)
		*vector_push(&loading->needs->cut) = need;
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

/* What the event's process means by `comm`, or NULL. */
static const struct handle *find_handle(struct loading *loading, uint32_t event, int64_t comm)
{
	uint64_t process = (uint64_t)model_thread(loading->model, event)->process_id;
	uint64_t slot = (process << 32) + (uint64_t)comm;
	int64_t number = *map_at(&loading->handle_numbers, &slot, sizeof(slot));

	return number ? &loading->handles.items[number - 1] : NULL;
}

static void load_arrival(void *state, const int64_t *values)
{
	struct loading *loading = state;
	uint32_t event = model_event(loading->model, values[0]);
	const struct handle *handle = find_handle(loading, event, values[1]);

	if (!handle || values[2] == RECORD_NULL)
		return;

	bool is_root =
		values[3] == PEER_ROOT || (values[3] >= 0 && values[3] == handle->root_number);

	add_arrival(loading, (struct arrival){values[2], (int32_t)handle->comm_id, event, false,
					      is_root, (float)most(0, most(values[4], values[5]))});
}

static void load_kernel_arrival(void *state, const int64_t *values)
{
	struct loading *loading = state;
	uint32_t kernel = model_event(loading->model, values[1]);

	*vector_push(&loading->kernel_arrivals) = (struct arrival){
		values[0], AMONG_KERNELS, kernel, values[2], values[3], (float)most(0, values[4])};
}

static int load_kernel_arrivals(struct loading *loading)
{
	if (!loading->model->names->has_role[ROLE_DEVICE_TRANSFER])
		return 0;
	return scan_rows(
		loading->model->db,
		"meeting, kernel, operation != 'collective', is_root OR operation = 'send', bytes",
		"(SELECT * FROM _nccl_runs LIMIT -1)", load_kernel_arrival, loading);
}

/* A step can hold several worlds. It stands in for those that an imported run does not list. */
static void add_finalizes(struct loading *loading)
{
	const struct model *model = loading->model;

	vector_for_each(thread, &model->threads) {
		const struct handle *world = find_handle(loading, thread->finalize, COMM_WORLD);

		add_arrival(loading, (struct arrival){model->ranks.items[thread->rank].step,
						      world ? (int32_t)-world->comm_id : 0,
						      thread->finalize, false, false, 0});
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
	needs->members = spill_allocate(needs->spill, count, sizeof(*needs->members));
	needs->meetings = spill_allocate(needs->spill, count + 1, sizeof(*needs->meetings));
	for (uint32_t index = 0; index < count; index++) {
		const struct arrival *arrival = &loading->arrivals[index];
		uint32_t event = needs->members[index] = arrival->event;

		if (!index || by_meeting(arrival - 1, arrival) != 0)
			needs->meetings[needs->meeting_count++] =
				(struct meeting){index, event, 0, arrival->is_message};

		struct meeting *meeting = &needs->meetings[needs->meeting_count - 1];

		if ((order_of(events[event].start, events[meeting->last].start)
			     ?: order_of(event, meeting->last)) > 0)
			meeting->last = event;
		if (arrival->is_root)
			meeting->root = event;
		add_need(needs, event, arrival->is_root ? NEED_AS_ROOT : NEED_MEETING,
			 (uint32_t)needs->meeting_count - 1, arrival->bytes);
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
	*vector_push(&loading->requests) = request;
	for (uint32_t at = needs->events[request].first_need; at; at = needs->list[at].next) {
		if (needs->list[at].kind < NEED_MEETING)
			continue;
		*vector_push(&loading->completions) =
			(struct completion){needs->list[at].other, event};
		add_need(needs, event, needs->list[at].kind, needs->list[at].other,
			 needs->list[at].bytes);
	}
}

/* The member that comes last to complete a collective may have held up the others. */
static void find_stuck_collectives(const struct loading *loading)
{
	const struct event *events = loading->model->events;
	struct needs *needs = loading->needs;
	AUTO_FREE uint32_t *latest =
		allocate(loading->completions.count ? needs->meeting_count : 0, sizeof(*latest));

	vector_for_each(each, &loading->completions)
		if (!latest[each->meeting] ||
		    events[each->event].start > events[latest[each->meeting]].start)
			latest[each->meeting] = each->event;
	vector_for_each(each, &loading->completions)
		stuck_transfers_consider(&needs->stuck, loading->model, each->event,
					 needs->meetings[each->meeting].last, latest[each->meeting],
					 0);
}

/* Whether the run made a call that can begin a collective and leave it to another to end it. */
static bool has_requests(const struct model *model)
{
	const bool *has_role = model->names->has_role;

	return has_role[ROLE_START_COLLECTIVE] || has_role[ROLE_START_BROADCAST] ||
	       has_role[ROLE_START];
}

static int load_meetings(struct loading *loading, const struct reading *reading)
{
	sqlite3 *db = reading->db;

	if (scan_rows(db, "slot, comm_id, own_slot - peer_slots", "_mpi_handles", load_handle,
		      loading) < 0 ||
	    reading_scan(reading, LARGE_COLLECTIVES, load_arrival, loading) < 0 ||
	    scan_rows(db, COLLECTIVE_COLUMNS, "_mpi_started_collective", load_arrival, loading) < 0)
		return -1;
	add_finalizes(loading);
	vector_for_each(arrival, &loading->kernel_arrivals)
		add_arrival(loading, *arrival);
	form_meetings(loading);
	/* The query reads every completion, which most runs can be spared. */
	if (has_requests(loading->model) &&
	    scan_rows(db, "event_id, request", "_collective_ends", load_completion, loading) < 0)
		return -1;
	find_stuck_collectives(loading);
	vector_for_each(request, &loading->requests)
		loading->needs->events[*request].first_need = 0;
	return 0;
}

int needs_load(struct needs *needs, struct model *model, const struct reading *reading)
{
	struct loading loading = {.model = model, .needs = needs};
	int64_t collectives;
	int64_t started;

	*needs = (struct needs){.spill = model->spill, .events = model->events, .count = 1};
	if (reading_count(reading, LARGE_COLLECTIVES, &collectives) < 0 ||
	    database_integer(model->db, &started, "SELECT count(*) FROM _mpi_started_collective") <
		    0 ||
	    load_kernel_arrivals(&loading) < 0) {
		free(loading.kernel_arrivals.items);
		return -1;
	}
	needs->capacity = model->event_count / 2 + 1;
	needs->list = spill_allocate(needs->spill, needs->capacity, sizeof(*needs->list));
	loading.arrival_capacity = (size_t)(collectives + started) + loading.kernel_arrivals.count +
				   model->threads.count;
	loading.arrivals =
		spill_allocate(needs->spill, loading.arrival_capacity, sizeof(*loading.arrivals));

	int result = load_meetings(&loading, reading);

	map_clear(&loading.handle_numbers);
	free(loading.handles.items);
	spill_free(needs->spill, loading.arrivals);
	free(loading.kernel_arrivals.items);
	free(loading.requests.items);
	free(loading.completions.items);
	if (result == 0)
		result = reading_scan(reading, LARGE_MESSAGES, load_message, &loading);
	if (result == 0)
		result = scan_rows(model->db, "event_id, send_event", "_probed_sends", load_probe,
				   &loading);
	if (result == 0)
		result = scan_rows(model->db, "event_id, late_thread, late_start, kind",
				   "(SELECT * FROM _cut_needs ORDER BY event_id LIMIT -1)",
				   load_cut_need, &loading);
	stuck_transfers_sort(&needs->stuck);
	if (result == 0 && needs->count == MAX_NEEDS)
		return fail("the report has more than %d messages; merge fewer ranks", MAX_NEEDS);
	return result;
}

void needs_free(struct needs *needs)
{
	spill_free(needs->spill, needs->list);
	spill_free(needs->spill, needs->meetings);
	spill_free(needs->spill, needs->members);
	free(needs->stuck.items);
	free(needs->cut.items);
	*needs = (struct needs){0};
}
