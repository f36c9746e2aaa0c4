#include "analysis/iterations/given.h"

#include <string.h>

#include "analysis/iterations/quantiles.h"
#include "base/failure.h"
#include "base/short_name.h"
#include "common/choice.h"
#include "model/frames.h"
#include "model/samples.h"

enum {
	MAX_CONTEXT = 8,
	MIN_RECURRENCES = 3,
};

/* A function, or a line of a file. */
struct place {
	const char *text;
	size_t file_length; /* 0 for a function */
	int64_t line;
};

static int load_names(struct given *given, const char *text)
{
	const struct model *model = given->model;
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		model->db,
		"SELECT name_id, name, name || '@' || domain, family = 'device-work', name GLOB %Q FROM names",
		text);
	int result;

	while ((result = database_step(row)) > 0) {
		AUTO_FREE char *kernel =
			sqlite3_column_int(row, 3) ? short_name(database_text(row, 1), NULL) : NULL;

		if (strcmp(database_text(row, 1), text) != 0 &&
		    strcmp(database_text(row, 2), text) != 0 && !sqlite3_column_int(row, 4) &&
		    !(kernel && strcmp(kernel, text) == 0))
			continue;
		given->is_named = given->is_named ?: allocate(model->names->count, sizeof(bool));
		given->is_named[model->names->shown[names_index(
			model->names, sqlite3_column_int64(row, 0))]] = true;
	}
	for (size_t event = 1; given->is_named && event < model->event_count; event++)
		given->counts[model->events[event].thread] +=
			given->is_named[model->events[event].name];
	return result;
}

static struct place place_of(const char *text)
{
	const char *colon = strrchr(text, ':');
	bool has_line =
		colon && colon > text && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")];

	return has_line ? (struct place){text, (size_t)(colon - text), strtoll(colon + 1, NULL, 10)}
			: (struct place){text, 0, 0};
}

/* Whether `whole` is the first `length` bytes of `part`, perhaps after a folder or a scope. */
static bool ends_in(const char *whole, const char *part, size_t length, const char *separators)
{
	size_t rest = strlen(whole) - length;

	return strlen(whole) >= length && strncmp(whole + rest, part, length) == 0 &&
	       (!rest || strchr(separators, whole[rest - 1]));
}

static bool is_at(const struct place *place, const char *function, const char *file, int64_t line)
{
	if (place->file_length)
		return file && line == place->line &&
		       ends_in(file, place->text, place->file_length, "/");
	return ends_in(function, place->text, strlen(place->text), ":.");
}

static int64_t frame_at(const struct place *place, const struct stack_frame *frame)
{
	while (frame && !is_at(place, frame->function, frame->file, frame->line))
		frame = frame->caller;
	return frame ? frame->stack_id + 1 : 0;
}

static void add_sighting(struct given *given, struct sighting sighting)
{
	if (sighting.event) {
		sighting.thread = given->model->events[sighting.event].thread;
		sighting.time = given->model->events[sighting.event].start;
	}
	*vector_push(&given->sightings) = sighting;
	given->counts[sighting.thread] += sighting.frame != 0;
}

static int load_sites(struct given *given, const struct place *place)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		given->model->db, "SELECT event_id, address, function, file, line FROM call_sites");
	int result;

	while ((result = database_step(row)) > 0) {
		AUTO_FREE char *function = short_name(database_text(row, 2), database_text(row, 3));
		int64_t address = sqlite3_column_int64(row, 1);
		bool matches =
			is_at(place, function, database_text(row, 3), sqlite3_column_int64(row, 4));

		add_sighting(given,
			     (struct sighting){.event = model_event(given->model,
								    sqlite3_column_int64(row, 0)),
					       .stack = address,
					       .frame = matches ? address + 1 : 0});
	}
	return result;
}

static int load_paths(struct given *given, const struct place *place, struct frames *frames)
{
	AUTO_FINALIZE sqlite3_stmt *row =
		database_prepare(frames->db, "SELECT event_id, stack_id FROM call_paths");
	int result;

	while ((result = database_step(row)) > 0) {
		int64_t stack = sqlite3_column_int64(row, 1);

		add_sighting(given, (struct sighting){
					    .event = model_event(given->model,
								 sqlite3_column_int64(row, 0)),
					    .stack = stack,
					    .frame = frame_at(place, frames_find(frames, stack))});
	}
	return result;
}

static int load_samples(struct given *given, const struct place *place, struct frames *frames)
{
	const struct model *model = given->model;
	AUTO_FREE const struct thread **threads =
		allocate(model->threads.count, sizeof(const struct thread *));
	struct samples samples;

	for (size_t index = 1; index < model->threads.count; index++)
		threads[index] = &model->threads.items[index];

	int result = samples_load(&samples, model->db, threads, model->threads.count);

	vector_for_each(sample, &samples.list)
		add_sighting(given, (struct sighting){
					    .thread = sample->owner,
					    .time = sample->time,
					    .stack = sample->stack_id,
					    .frame = frame_at(
						    place, frames_find(frames, sample->stack_id))});
	free(samples.list.items);
	return result;
}

static bool has_match(const struct given *given)
{
	for (size_t thread = 1; thread < given->model->threads.count; thread++)
		if (given->counts[thread])
			return true;
	return false;
}

static int by_thread_and_time(const void *left, const void *right)
{
	const struct sighting *one = left;
	const struct sighting *other = right;

	return order_of(one->thread, other->thread) ?: order_of(one->time, other->time);
}

/* From the most complete kind of record that has the place. */
static int load_sightings(struct given *given, const char *text)
{
	struct place place = place_of(text);
	struct frames frames = {.db = given->model->db};
	int result = load_sites(given, &place);

	if (result == 0 && !has_match(given)) {
		given->sightings.count = 0;
		result = load_paths(given, &place, &frames);
	}
	if (result == 0 && !has_match(given)) {
		given->sightings.count = 0;
		result = load_samples(given, &place, &frames);
	}
	frames_free(&frames);
	if (given->sightings.count)
		qsort(given->sightings.items, given->sightings.count, sizeof(struct sighting),
		      by_thread_and_time);
	return result;
}

int given_load(struct given *given, const struct model *model, const char *text)
{
	*given = (struct given){.model = model,
				.counts = allocate(model->threads.count, sizeof(size_t))};
	if (!*text)
		return fail(
			"--iteration needs the name of a range, call, kernel or function, or FILE:LINE");
	if (load_names(given, text) < 0 || (!given->is_named && load_sightings(given, text) < 0))
		return -1;
	return has_match(given)
		       ? 0
		       : fail("--iteration: the report has no range, call, kernel, function or "
			      "FILE:LINE `%s`; lines need a program built with -g",
			      text);
}

void given_free(struct given *given)
{
	free(given->is_named);
	free(given->sightings.items);
	free(given->counts);
}

static bool find_named(struct marks *marks, const struct given *given,
		       const struct sequence *sequence)
{
	bool are_annotations = true;

	for (size_t place = 0; place < sequence->count; place++) {
		uint32_t event = sequence->events[place];

		if (given->is_named[given->model->events[event].name] ||
		    (sequence->kernels && sequence->kernels[event] &&
		     given->is_named[sequence->kernels[event]])) {
			marks->places[marks->count++] = (uint32_t)place;
			are_annotations &= model_family(given->model, event) == FAMILY_ANNOTATION;
		}
	}
	return are_annotations;
}

/* The first call within the function or line that is not a thing of its first round alone. */
static const struct sighting *first_call(const struct sighting *first, const struct sighting *end)
{
	const struct sighting *found = NULL;
	struct map counts = {0};

	for (const struct sighting *each = first; each < end; each++)
		++*map_at(&counts, &each->stack, sizeof(each->stack));
	for (const struct sighting *each = first; each < end && !found; each++)
		if (each->frame &&
		    *map_at(&counts, &each->stack, sizeof(each->stack)) >= MIN_RECURRENCES)
			found = each;
	map_clear(&counts);
	return found;
}

static void add_mark(struct marks *marks, const struct sequence *sequence, int64_t time)
{
	size_t place = sequence_place_at(sequence, time);

	if (place < sequence->count && (!marks->count || marks->places[marks->count - 1] != place))
		marks->places[marks->count++] = (uint32_t)place;
}

/* A function has come round when it makes its first call again. If it also makes calls from other
 * lines, one of those must lie between, or that call is in a loop of its own. */
static void mark_calls(struct marks *marks, const struct sequence *sequence,
		       const struct sighting *first, const struct sighting *end)
{
	const struct sighting *key = first_call(first, end);
	size_t returns = 0;
	bool has_left = true;

	for (const struct sighting *each = key; key && each < end; each++)
		returns += each > key && each->frame && each->frame != key->frame &&
			   each[-1].frame == key->frame;
	for (const struct sighting *each = key; key && each < end; each++) {
		if (each->stack == key->stack && (has_left || returns < MIN_RECURRENCES))
			add_mark(marks, sequence, each->time);
		has_left = each->frame != key->frame || (has_left && each->stack != key->stack);
	}
}

/* The longest run of tokens that nearly all marks begin. */
static struct marker common_marker(const struct marks *marks, const struct sequence *sequence)
{
	AUTO_FREE int64_t *works_ns = allocate(marks->count, sizeof(*works_ns));
	size_t typical = marks->places[marks->count / 2];
	struct marker marker = {0};

	for (size_t length = 1; length <= MAX_CONTEXT && typical + length <= sequence->count;
	     length++) {
		size_t same = 0;

		for (size_t index = 0; index < marks->count; index++) {
			size_t place = marks->places[index];

			same += place + length <= sequence->count &&
				sequence_is_same(sequence, (struct stretch){place, place + length},
						 (struct stretch){typical, typical + length});
		}
		if (marker.length ? same < marks->count : 10 * same < 9 * marks->count)
			break;
		marker.tokens[marker.length++] = sequence->tokens[typical + length - 1];
	}
	for (size_t index = 0; index < marks->count; index++)
		works_ns[index] = sequence_work_before_ns(sequence, marks->places[index]);
	marker.min_work_ns = quantile_of(works_ns, marks->count, 0) / 4;
	return marker;
}

/* By default only some calls have a stack, and samples see only some steps. The others are taken to
 * be those that make the same calls, after as much work. */
static void complete(struct marks *marks, const struct sequence *sequence, bool are_samples)
{
	AUTO_FREE uint32_t *places = allocate(sequence->count, sizeof(*places));
	struct marker marker = common_marker(marks, sequence);
	struct marks alike = {places, 0};

	if (marker.length)
		marks_find(&alike, sequence, &marker, (struct stretch){0, sequence->count});
	if (alike.count <= marks->count && (marker.length || !are_samples))
		return;
	memcpy(marks->places, places, alike.count * sizeof(*places));
	marks->count = alike.count;
}

static size_t count_calls(const struct sequence *sequence)
{
	size_t count = 0;

	for (size_t place = 0; place < sequence->count; place++) {
		enum role_family family = role_family(sequence_role(sequence, place));

		count += family == FAMILY_COMMUNICATION || family == FAMILY_DEVICE_CALL;
	}
	return count;
}

bool given_find_marks(struct marks *marks, const struct given *given,
		      const struct sequence *sequence)
{
	uint32_t thread = (uint32_t)(sequence->thread - given->model->threads.items);
	const struct sighting *all = given->sightings.items;

	marks->count = 0;
	if (given->is_named)
		return find_named(marks, given, sequence);

	const struct sighting *first =
		all + COUNT_LEADING(at, given->sightings.count, all[at].thread < thread);
	const struct sighting *end =
		all + COUNT_LEADING(at, given->sightings.count, all[at].thread <= thread);
	bool are_samples = first < end && !first->event;

	if (!are_samples)
		mark_calls(marks, sequence, first, end);
	for (const struct sighting *each = first; are_samples && each < end; each++)
		if (each->frame)
			add_mark(marks, sequence, each->time);
	if (marks->count && (are_samples || (size_t)(end - first) < count_calls(sequence)))
		complete(marks, sequence, are_samples);
	return false;
}
