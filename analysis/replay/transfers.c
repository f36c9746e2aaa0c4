#include "analysis/replay/transfers.h"

#include <math.h>
#include <string.h>

#include "base/map.h"

enum {
	/* Every common MPI sends so much by rendezvous, unless the run shows otherwise. */
	USUAL_RENDEZVOUS_BYTES = 64 * 1024,
	/* The request, the answer and the data. */
	RENDEZVOUS_LATENCIES = 3,
	/* A transfer is long from here on, and long ones are rare if they are under 1/10 of a
	 * class.
	 */
	LONG_TRANSFER_NS = 1000 * 1000,
	RARE_RATIO = 10,
	/* With so much work between two polls, a program is not just waiting. */
	MAX_POLLING_WORK_NS = 200 * 1000,
	MAX_CLASSES = UINT16_MAX - 1,
	CACHED_CLASSES = 256,
};

struct awaited need_awaits_data(const struct model *model, const struct needs *needs,
				uint32_t event, const struct need *need)
{
	if (need->kind < NEED_MEETING)
		return (struct awaited){.call = need->kind == NEED_SEND ? need->other : 0};

	const struct meeting *meeting = &needs->meetings[need->other];
	enum role role = model_role(model, meeting->root);

	if (role == ROLE_BROADCAST || role == ROLE_START_BROADCAST)
		return (struct awaited){
			.call = need->kind != NEED_AS_ROOT &&
						can_have_held(model, event, meeting->root)
					? meeting->root
					: 0};
	if ((meeting->root && need->kind != NEED_AS_ROOT) ||
	    !can_have_held(model, event, meeting->last))
		return (struct awaited){0};
	return (struct awaited){.call = meeting->last, .is_all_members = true};
}

static int64_t lateness_ns(const struct model *model, uint32_t event, uint32_t other)
{
	return model->events[other].start - model->events[event].start;
}

/* A small send that was under way when its receive was posted may have been so by chance. */
static bool was_held_by_receive(const struct transfers *transfers, uint32_t event,
				const struct need *need)
{
	const struct model *model = transfers->lanes->model;
	int64_t late_ns = lateness_ns(model, event, need->other);

	if (need->bytes >= MIN_RENDEZVOUS_BYTES)
		return late_ns > POLLS_MAX_PERIOD_NS;
	return late_ns > MIN_STUCK_TRANSFER_NS &&
	       (model_role(model, event) == ROLE_SEND ||
		need->bytes > (float)transfers->needs->eager_bytes);
}

/* A root, or a kernel that sends, may be done before the others begin. */
static struct awaited kernel_awaits(const struct transfers *transfers, uint32_t kernel,
				    const struct need *need)
{
	const struct model *model = transfers->lanes->model;
	const struct meeting *meeting = &transfers->needs->meetings[need->other];

	if (meeting->is_message && need->kind == NEED_AS_ROOT && meeting->last == kernel)
		return (struct awaited){0};
	if (can_have_held(model, kernel, meeting->last))
		return (struct awaited){.call = meeting->last, .is_all_members = true};
	return (struct awaited){.call = can_have_held(model, kernel, meeting->root) ? meeting->root
										    : 0};
}

struct awaited need_awaits(const struct transfers *transfers, uint32_t event,
			   const struct need *need)
{
	const struct model *model = transfers->lanes->model;

	if (need->kind == NEED_SEND)
		return (struct awaited){.call = need->other};
	if (need->kind == NEED_RECEIVE)
		return (struct awaited){
			.call = need->bytes >= (float)transfers->rendezvous_bytes ||
						was_held_by_receive(transfers, event, need)
					? need->other
					: 0};
	if (model_family(model, event) == FAMILY_DEVICE_WORK)
		return kernel_awaits(transfers, event, need);

	struct awaited awaited = need_awaits_data(model, transfers->needs, event, need);
	uint32_t last = transfers->needs->meetings[need->other].last;

	/* As when the data passes through it, or is too large to be sent ahead. */
	if (!awaited.is_all_members && can_have_held(model, event, last) &&
	    lateness_ns(model, event, last) > POLLS_MAX_PERIOD_NS)
		awaited.straggler = last;
	return awaited;
}

/* The least size that was seen to wait, above all that were seen not to. */
static int64_t find_rendezvous_bytes(const struct transfers *transfers)
{
	const struct model *model = transfers->lanes->model;
	const struct needs *needs = transfers->needs;
	int64_t eager_bytes = most(needs->eager_bytes, MIN_RENDEZVOUS_BYTES - 1);
	float bytes = (float)most(USUAL_RENDEZVOUS_BYTES, eager_bytes + 1 + eager_bytes / 1024);
	bool has_doubt = false;

	for (const struct need *need = needs->list + 1; need < needs->list + needs->count; need++)
		has_doubt |= need->kind == NEED_RECEIVE && need->bytes > (float)eager_bytes &&
			     need->bytes < bytes;
	for (uint32_t event = 1; has_doubt && event < model->event_count; event++)
		needs_for_each(need, needs, event)
			if (need->kind == NEED_RECEIVE && need->bytes > (float)eager_bytes &&
			    need->bytes < bytes && was_held_by_receive(transfers, event, need))
				bytes = need->bytes;
	return (int64_t)bytes;
}

struct class_key {
	uint32_t name;
	uint8_t size; /* in bits */
	uint8_t latencies;
	uint8_t flags;
	uint8_t is_long;
};

struct survey {
	struct transfers *transfers;
	const struct model *model;
	uint16_t *steps;
	uint32_t *hosts; /* by thread */
	sqlite3_stmt *loop_end;
	struct map numbers;
	struct {
		struct class_key key;
		uint16_t number;
	} cache[CACHED_CLASSES];
};

/* One call, as a class of its own. */
struct call {
	struct transfer_class class;
	int64_t latest; /* the start of the last that it waited for; INT64_MIN for none */
};

static uint8_t bit_length(uint64_t number)
{
	return number ? (uint8_t)(64 - __builtin_clzll(number)) : 0;
}

static void note_awaited(const struct survey *survey, struct call *call, uint32_t event,
			 uint32_t other)
{
	const struct event *events = survey->model->events;

	if (!other)
		return;
	call->latest = most(call->latest, events[other].start);
	call->class.is_remote |=
		survey->hosts[events[other].thread] != survey->hosts[events[event].thread];
}

static struct call examine(const struct survey *survey, uint32_t event)
{
	const struct transfers *transfers = survey->transfers;
	const struct needs *needs = transfers->needs;
	struct call call = {{.name = survey->model->events[event].name}, INT64_MIN};
	float bytes[NEED_AS_ROOT + 1] = {0};

	needs_for_each(need, needs, event) {
		struct awaited awaited = need_awaits(transfers, event, need);
		int64_t latencies = need->bytes >= (float)transfers->rendezvous_bytes
					    ? RENDEZVOUS_LATENCIES
					    : 1;

		if (!awaited.call && !awaited.straggler)
			continue;
		note_awaited(survey, &call, event, awaited.call);
		note_awaited(survey, &call, event, awaited.straggler);
		if (need->kind >= NEED_MEETING) {
			const struct meeting *meeting = &needs->meetings[need->other];
			uint32_t end = meeting[1].first_member;
			uint32_t first = needs->members[meeting->first_member];

			/* A tree, or recursive doubling. */
			latencies = bit_length(end - meeting->first_member - 1);
			call.class.is_collective = true;
			call.class.is_remote |=
				survey->hosts[survey->model->events[first].thread] !=
				survey->hosts[survey->model->events[needs->members[end - 1]]
						      .thread];
		}
		call.class.latencies = (uint8_t)most(call.class.latencies, latencies);
		bytes[need->kind] += need->bytes;
	}
	note_awaited(survey, &call, event,
		     stuck_transfers_find(&needs->stuck, survey->model, event));
	/* Data comes and goes at the same time. */
	call.class.bytes = fmaxf(bytes[NEED_SEND], bytes[NEED_RECEIVE]) + bytes[NEED_MEETING] +
			   bytes[NEED_AS_ROOT];
	return call;
}

static uint16_t class_number(struct survey *survey, struct class_key key,
			     const struct transfer_class *like)
{
	struct transfers *transfers = survey->transfers;
	size_t place =
		(key.name * 67U + key.size * 17U + key.flags * 2U + key.is_long) % CACHED_CLASSES;

	if (survey->cache[place].number &&
	    memcmp(&survey->cache[place].key, &key, sizeof(key)) == 0)
		return survey->cache[place].number;
	if (transfers->classes.count >= MAX_CLASSES &&
	    !map_find(&survey->numbers, &key, sizeof(key)))
		return STEP_OWN_TIME;

	int64_t *number = map_at(&survey->numbers, &key, sizeof(key));

	if (!*number) {
		struct transfer_class *class = vector_push(&transfers->classes);

		*number = class - transfers->classes.items;
		*class = *like;
		class->ns = class->bytes = 0;
	}
	survey->cache[place].key = key;
	return survey->cache[place].number = (uint16_t)*number;
}

static uint16_t classify(struct survey *survey, const struct transfer_class *call, bool is_polled)
{
	struct class_key key = {call->name, bit_length((uint64_t)fmin(call->bytes, 0x1p62)),
				call->latencies,
				(uint8_t)(call->is_collective | call->was_held << 1 |
					  call->is_remote << 2 | is_polled << 3),
				false};
	uint16_t number = class_number(survey, key, call);
	uint16_t shorter = 0;

	if (call->ns >= LONG_TRANSFER_NS) {
		key.is_long = true;
		shorter = number;
		number = class_number(survey, key, call);
	}

	struct transfer_class *class = &survey->transfers->classes.items[number];

	class->shorter = shorter;
	class->count++;
	class->ns += call->ns;
	class->bytes += call->bytes;
	return number;
}

/* Polls in vain, one after another. */
struct polling {
	size_t first; /* a position in the thread */
	uint32_t last;
	int64_t slept_ns; /* since the last */
};

static bool polling_goes_on(struct survey *survey, const struct polling *polling, uint32_t next)
{
	const struct event *last = &survey->model->events[polling->last];
	int64_t start = survey->model->events[next].start;

	if (!polling->last)
		return false;
	if (start - last->end <= POLLS_MAX_PERIOD_NS)
		return true;
	if (!role_is_poll(model_role(survey->model, next)))
		return false;
	if (polling->slept_ns)
		return start - last->end - polling->slept_ns <= MAX_POLLING_WORK_NS;
	/* The model keeps no length for a loop that sleeps. The next poll is due after one period.
	 */
	return last->start == last->end &&
	       database_look_up(survey->loop_end, model_event_id(survey->model, polling->last)) >
		       0 &&
	       start <= sqlite3_column_int64(survey->loop_end, 0);
}

/* Returns when the call began to wait: with the polls before it, if it ended them. */
static int64_t take_over_polls(struct survey *survey, const struct thread *thread,
			       const struct polling *polling, size_t position, int64_t latest)
{
	const struct event *events = survey->model->events;
	int64_t start = events[thread_event(thread, position)].start;
	int64_t first = events[thread_event(thread, polling->first)].start;

	if (!polling->last || latest <= first)
		return start;
	for (size_t at = polling->first; at < position; at++)
		if (survey->steps[thread_event(thread, at)] == STEP_OWN_TIME)
			survey->steps[thread_event(thread, at)] = STEP_VAIN_POLL;
	return first;
}

static void survey_thread(struct survey *survey, const struct thread *thread)
{
	const struct model *model = survey->model;
	struct polling polling = {0};

	for (size_t position = 0; position < thread->event_count; position++) {
		uint32_t index = thread_event(thread, position);
		const struct event *event = &model->events[index];
		enum role role = model_role(model, index);

		if (role == ROLE_SYSTEM_CALL || role == ROLE_INPUT_WAIT)
			polling.slept_ns += event->end - event->start;
		if (role_family(role) != FAMILY_COMMUNICATION)
			continue;

		struct call call = examine(survey, index);

		if (!polling_goes_on(survey, &polling, index))
			polling = (struct polling){.first = position};
		survey->steps[index] = STEP_OWN_TIME;
		if (call.latest != INT64_MIN && !event->is_open && role != ROLE_FINALIZE) {
			int64_t start =
				take_over_polls(survey, thread, &polling, position, call.latest);

			call.class.was_held = call.latest > start;
			call.class.ns = (double)most(0, event->end - most(start, call.latest));
			survey->steps[index] = classify(survey, &call.class, start < event->start);
		}
		polling.last =
			role_is_poll(role) && survey->steps[index] == STEP_OWN_TIME ? index : 0;
		polling.slept_ns = 0;
	}
}

static void take_means(struct transfers *transfers)
{
	struct transfer_class *classes = transfers->classes.items;

	vector_for_each(class, &transfers->classes) {
		class->ns /= (double)most(1, class->count);
		class->bytes /= (double)most(1, class->count);
	}
	vector_for_each(each, &transfers->classes) {
		const struct transfer_class *usual = &classes[each->shorter];
		bool is_rare = RARE_RATIO * each->count < usual->count;

		if (each->shorter >= STEP_TRANSFER && is_rare && each->ns > RARE_RATIO * usual->ns)
			each->ns = usual->ns;
	}
}

static uint32_t *number_hosts(const struct model *model)
{
	uint32_t *hosts = allocate(model->threads.count, sizeof(*hosts));
	struct map numbers = {0};

	for (uint32_t thread = 1; thread < model->threads.count; thread++) {
		const char *host = model_process_of(model, thread)->host ?: "";
		int64_t *number = map_at(&numbers, host, strlen(host));

		hosts[thread] = (uint32_t)(*number = *number ?: (int64_t)numbers.count);
	}
	map_clear(&numbers);
	return hosts;
}

void transfers_find(struct transfers *transfers, struct lanes *lanes, const struct needs *needs)
{
	const struct model *model = lanes->model;
	AUTO_FREE uint32_t *hosts = number_hosts(model);
	AUTO_FINALIZE sqlite3_stmt *loop_end = database_prepare(
		model->db,
		"SELECT start + duration + 3 * duration / (count - 1) + %d FROM raw_events "
		"WHERE event_id = ? AND count > 1",
		LONG_TRANSFER_NS);
	struct survey survey = {transfers, model, lanes->steps, hosts, loop_end, {0}, {{{0}, 0}}};

	*transfers = (struct transfers){.lanes = lanes, .needs = needs};
	vector_reserve(&transfers->classes, transfers->classes.count = STEP_TRANSFER);
	transfers->rendezvous_bytes = find_rendezvous_bytes(transfers);
	vector_for_each(thread, &model->threads)
		if (thread->mpi_count)
			survey_thread(&survey, thread);
	take_means(transfers);
	map_clear(&survey.numbers);
}

void transfers_free(struct transfers *transfers)
{
	free(transfers->classes.items);
}

bool transfers_cross_hosts(const struct transfers *transfers)
{
	vector_for_each(class, &transfers->classes)
		if (class->is_remote)
			return true;
	return false;
}

int64_t transfers_latency_ns(const struct transfers *transfers)
{
	bool is_remote = transfers_cross_hosts(transfers);
	double ns = 0;
	double latencies = 0;

	vector_for_each(class, &transfers->classes) {
		if (!class->was_held || class->is_remote != is_remote ||
		    class->bytes >= MIN_RENDEZVOUS_BYTES)
			continue;
		ns += class->ns * (double)class->count;
		latencies += class->latencies * (double)class->count;
	}
	return latencies > 0 ? llround(ns / latencies) : 0;
}

static struct transfer_time time_on(const struct transfer_class *class, struct network network,
				    double old_latency_ns)
{
	double data_ns = class->bytes < MIN_RENDEZVOUS_BYTES
				 ? 0
				 : fmax(0, class->ns - class->latencies * old_latency_ns);
	double own_ns = class->ns - data_ns;
	double delay_ns = own_ns;

	if (network.bytes_per_ns > 0)
		data_ns = class->bytes / network.bytes_per_ns;
	if (network.has_latency) {
		double latency_ns = (double)network.latency_ns;

		/* What was sent long ago has made its first trip. */
		delay_ns = class->latencies * latency_ns;
		own_ns = fmax(delay_ns - latency_ns, fmin(own_ns, delay_ns));
	}
	return (struct transfer_time){llround(fmin(own_ns + data_ns, 0x1p50)),
				      llround(fmin(delay_ns + data_ns, 0x1p50))};
}

struct transfer_time *transfers_time(const struct transfers *transfers, struct network network)
{
	struct transfer_time *times = allocate(transfers->classes.count, sizeof(*times));
	bool is_remote = transfers_cross_hosts(transfers);
	double latency_ns = (double)transfers_latency_ns(transfers);

	for (size_t number = STEP_TRANSFER; number < transfers->classes.count; number++) {
		const struct transfer_class *class = &transfers->classes.items[number];

		times[number] = time_on(
			class, class->is_remote == is_remote ? network : (struct network){0},
			latency_ns);
	}
	return times;
}
