#include "analysis/iterations/sequence.h"

#include <ctype.h>
#include <string.h>

#include "common/hash.h"

enum {
	BLOCK_PLACES = 64,
	/* Whether a shorter system call is recorded at all depends on chance. */
	MIN_SYSTEM_CALL_NS = 1000 * 1000,
};

struct stem {
	uint32_t name; /* the first that has it */
	int64_t names;
	int64_t events;
};

static size_t drop_digits(char *text)
{
	size_t length = 0;

	for (const char *next = text; *next; next++)
		if (!isdigit((unsigned char)*next))
			text[length++] = *next;
	return length;
}

/* The numbers of "step 17" count the iterations, and those of "layer 3" recur in each: so a stem
 * stands for its names only if there are more of them than each has events on a rank. */
static int find_stems(struct sequence *sequence)
{
	const struct model *model = sequence->model;
	AUTO_FINALIZE sqlite3_stmt *row =
		database_prepare(model->db, "SELECT name_id, name FROM names "
					    "WHERE name GLOB '*[0-9]*' AND family = 'annotation'");
	VECTOR(struct stem) stems = {0};
	struct map numbers = {0};
	uint32_t *of_name = NULL;
	int result;

	*vector_push(&stems) = (struct stem){0};
	while ((result = database_step(row)) > 0) {
		uint32_t name = names_index(model->names, sqlite3_column_int64(row, 0));
		AUTO_FREE char *text = copy_text(database_text(row, 1));
		int64_t *number = map_at(&numbers, text, drop_digits(text));

		if (!*number) {
			*number = (int64_t)stems.count;
			*vector_push(&stems) = (struct stem){.name = name};
		}
		of_name = of_name ?: allocate(model->names->count, sizeof(*of_name));
		of_name[name] = (uint32_t)*number;
		stems.items[*number].names++;
	}
	for (size_t event = 1; of_name && event < model->event_count; event++)
		stems.items[of_name[model->events[event].name]].events++;
	for (uint32_t name = 0; of_name && name < model->names->count; name++) {
		const struct stem *stem = &stems.items[of_name[name]];
		int64_t ranks = (int64_t)model->ranks.count - 1;

		of_name[name] = stem->names && stem->names > stem->events / stem->names / ranks
					? stem->name
					: name;
	}
	sequence->stems = of_name;
	map_clear(&numbers);
	free(stems.items);
	return result;
}

/* By thread: a number for its program. NULL if the run has only one. */
static uint32_t *number_programs(const struct model *model)
{
	uint32_t *programs = allocate(model->threads.count, sizeof(*programs));
	struct map numbers = {0};

	for (size_t thread = 1; thread < model->threads.count; thread++) {
		const struct thread *own = &model->threads.items[thread];
		const char *name = model->ranks.items[own->rank].program;

		if (!own->mpi_count || !name)
			continue;

		int64_t *number = map_at(&numbers, name, strlen(name));

		programs[thread] = (uint32_t)(*number = *number ?: (int64_t)numbers.count);
	}
	if (numbers.count < 2) {
		free(programs);
		programs = NULL;
	}
	map_clear(&numbers);
	return programs;
}

static void find_couplings(struct sequence *sequence)
{
	const struct model *model = sequence->model;
	const struct needs *needs = sequence->needs;
	const struct event *events = model->events;
	AUTO_FREE uint32_t *programs = number_programs(model);

	if (!programs)
		return;

	bool *is_coupling = sequence->is_coupling =
		spill_allocate(model->spill, model->event_count, sizeof(bool));

	for (uint32_t event = 1; event < model->event_count; event++)
		needs_for_each(need, needs, event)
			if (need->kind == NEED_SEND &&
			    programs[events[event].thread] != programs[events[need->other].thread])
				is_coupling[event] = is_coupling[need->other] = true;
	for (size_t meeting = 0; meeting < needs->meeting_count; meeting++) {
		const uint32_t *first = needs->members + needs->meetings[meeting].first_member;
		const uint32_t *end = needs->members + needs->meetings[meeting + 1].first_member;
		bool is_mixed = false;

		for (const uint32_t *member = first; member < end; member++)
			is_mixed |=
				programs[events[*member].thread] != programs[events[*first].thread];
		for (const uint32_t *member = first; is_mixed && member < end; member++)
			is_coupling[*member] = true;
	}
}

int sequence_begin(struct sequence *sequence, const struct model *model, const struct needs *needs)
{
	const bool *has_role = model->names->has_role;
	size_t room = 1;

	vector_for_each(thread, &model->threads)
		room = thread->event_count < room ? room : thread->event_count + 1;
	*sequence = (struct sequence){
		.model = model,
		.needs = needs,
		.tokens = spill_allocate(model->spill, room, sizeof(*sequence->tokens)),
		.shapes = spill_allocate(model->spill, room, sizeof(*sequence->shapes)),
		.events = spill_allocate(model->spill, room, sizeof(*sequence->events)),
		.work_ns = spill_allocate(model->spill, room, sizeof(*sequence->work_ns)),
		.block_masks = allocate(room / BLOCK_PLACES + 1, sizeof(*sequence->block_masks)),
	};
	if (model->gpu_work.count)
		sequence->kernels = spill_allocate(model->spill, model->event_count,
						   sizeof(*sequence->kernels));
	vector_for_each(work, &model->gpu_work)
		if (model_role(model, work->launch) == ROLE_LAUNCH)
			sequence->kernels[work->launch] = model->events[work->event].name;
	find_couplings(sequence);
	return has_role[ROLE_RANGE] || has_role[ROLE_OPEN_RANGE] || has_role[ROLE_MARK]
		       ? find_stems(sequence)
		       : 0;
}

void sequence_end(struct sequence *sequence)
{
	struct spill *spill = sequence->model->spill;

	spill_free(spill, sequence->tokens);
	spill_free(spill, sequence->shapes);
	spill_free(spill, sequence->is_coupling);
	spill_free(spill, sequence->events);
	spill_free(spill, sequence->work_ns);
	spill_free(spill, sequence->kernels);
	free(sequence->block_masks);
	free(sequence->stems);
}

/* Whether what happens within such an event is the program's own doing. */
static bool is_transparent(enum role role)
{
	return role_family(role) == FAMILY_ANNOTATION || role == ROLE_CONSTRUCT;
}

static bool is_waiting(enum role role)
{
	return role_family(role) == FAMILY_COMMUNICATION || role == ROLE_DEVICE_WAIT ||
	       role == ROLE_DEVICE_POLL;
}

static bool is_token(const struct thread *thread, const struct event *event, enum role role)
{
	if (role_family(role) == FAMILY_SYSTEM)
		return !thread->own_count || (role == ROLE_SYSTEM_CALL &&
					      event->end - event->start >= MIN_SYSTEM_CALL_NS);
	return role != ROLE_TEST && role != ROLE_TEST_ALL && role != ROLE_POLL &&
	       role != ROLE_DEVICE_POLL && role != ROLE_INIT && role != ROLE_FINALIZE;
}

static uint64_t bit_of(uint32_t token)
{
	return UINT64_C(1) << token % 64;
}

/* The order in which a call gets its messages is left to chance, and so does not count. */
static uint32_t shape_of(const struct sequence *sequence, uint32_t event, uint32_t token)
{
	uint64_t sum = 0;

	needs_for_each(need, sequence->needs, event) {
		uint64_t sender =
			need->kind == NEED_SEND ? sequence->model->events[need->other].thread : 0;

		if (need->kind != NEED_RECEIVE)
			sum += hash_word(sender << 32 | token, (uint64_t)need->bytes);
	}
	return sum ? (uint32_t)sum | SHAPE_SIZED : token;
}

static void add_token(struct sequence *sequence, uint32_t event, int64_t work_ns)
{
	uint32_t name = sequence->model->events[event].name;
	uint32_t kernel = sequence->kernels ? sequence->kernels[event] : 0;
	size_t place = sequence->count++;
	uint64_t *mask = &sequence->block_masks[place / BLOCK_PLACES];

	sequence->tokens[place] = kernel ?: sequence->stems ? sequence->stems[name] : name;
	sequence->shapes[place] = shape_of(sequence, event, sequence->tokens[place]);
	sequence->events[place] = event;
	sequence->work_ns[place] = work_ns;
	*mask = (place % BLOCK_PLACES ? *mask : 0) | bit_of(sequence->tokens[place]);
}

void sequence_read(struct sequence *sequence, uint32_t index)
{
	const struct model *model = sequence->model;
	const struct thread *thread = sequence->thread = &model->threads.items[index];
	int64_t idle_ns = thread->active.start; /* the time so far that is no work */
	int64_t call_end = INT64_MIN;

	sequence->count = 0;
	for (size_t position = 0; position < thread->event_count; position++) {
		uint32_t own = thread_event(thread, position);
		const struct event *event = &model->events[own];
		enum role role = model_role(model, own);

		if (event->start < call_end || event->start < thread->active.start)
			continue;
		if (event->start > thread->active.end || own == thread->finalize)
			break;
		if (is_token(thread, event, role))
			add_token(sequence, own, event->start - idle_ns);
		if (!is_transparent(role))
			call_end = event->end;
		if (is_waiting(role))
			idle_ns += least(event->end, thread->active.end) - event->start;
	}
	sequence->work_ns[sequence->count] = thread->active.end - idle_ns;
}

uint64_t sequence_mask(const struct sequence *sequence, struct stretch stretch)
{
	uint64_t mask = 0;

	for (size_t place = stretch.first; place < stretch.end;) {
		bool is_block = place % BLOCK_PLACES == 0 && place + BLOCK_PLACES <= stretch.end;

		mask |= is_block ? sequence->block_masks[place / BLOCK_PLACES]
				 : bit_of(sequence->tokens[place]);
		place += is_block ? BLOCK_PLACES : 1;
	}
	return mask;
}

bool sequence_is_same(const struct sequence *sequence, struct stretch one, struct stretch other)
{
	return stretch_length(one) == stretch_length(other) &&
	       memcmp(sequence->tokens + one.first, sequence->tokens + other.first,
		      stretch_length(one) * sizeof(*sequence->tokens)) == 0;
}

bool sequence_has_same_shapes(const struct sequence *sequence, struct stretch one,
			      struct stretch other)
{
	return stretch_length(one) == stretch_length(other) &&
	       memcmp(sequence->shapes + one.first, sequence->shapes + other.first,
		      stretch_length(one) * sizeof(*sequence->shapes)) == 0;
}

bool sequence_is_coupled(const struct sequence *sequence, struct stretch stretch)
{
	for (size_t place = stretch.first; sequence->is_coupling && place < stretch.end; place++)
		if (sequence->is_coupling[sequence->events[place]])
			return true;
	return false;
}

int64_t sequence_gpu_ns(const struct sequence *sequence, struct stretch stretch)
{
	const struct model *model = sequence->model;
	uint32_t thread = (uint32_t)(sequence->thread - model->threads.items);
	int64_t start = sequence_start(sequence, stretch.first);
	int64_t end = sequence_start(sequence, stretch.end);
	int64_t ns = 0;

	vector_for_each(work, &model->gpu_work) {
		const struct event *event = &model->events[work->event];
		int64_t launched = model->events[work->launch ?: work->event].start;

		if (model_same_process(model, thread, event->thread) && launched >= start &&
		    launched < end)
			ns += event->end - event->start;
	}
	return ns;
}

size_t sequence_place_at(const struct sequence *sequence, int64_t time)
{
	return COUNT_LEADING(place, sequence->count, sequence_start(sequence, place) < time);
}

int64_t sequence_work_start(const struct sequence *sequence, size_t place)
{
	if (!place)
		return sequence->thread->active.start;

	const struct event *earlier = &sequence->model->events[sequence->events[place - 1]];
	int64_t start = sequence_start(sequence, place);

	return earlier->end <= start ? earlier->end : earlier->start;
}
