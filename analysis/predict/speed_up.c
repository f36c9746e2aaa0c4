#include "analysis/predict/speed_up.h"

#include <math.h>
#include <string.h>

#include "analysis/predict/sampled_savings.h"
#include "base/failure.h"
#include "base/files.h"
#include "base/short_name.h"

enum {
	MIN_LOOKS = 10,
	MAX_SPEED_UPS = 64,
};

/* A set of the speed-ups, a bit for each. */
typedef uint64_t choice;

struct speeding {
	struct changes *changes;
	const struct subject *subject;
	const speed_up_list *list;
	choice *of_name;
	/* Those that were found as each kind of event. */
	choice as_span;
	choice as_work;
	choice as_call;
	choice named; /* also where no leading lane has the event */

	/* Of the lane in hand: what is faster within each portion of time, in order. */
	VECTOR(struct portion {
		struct span span;
		double scale;
	})
	portions;
	size_t next_portion;
};

static double scale_of(const speed_up_list *list, choice chosen)
{
	double scale = 1;

	for (; chosen; chosen &= chosen - 1)
		scale /= list->items[__builtin_ctzll(chosen)].factor;
	return scale;
}

/* A function may be given without its parameters, and without its namespaces or module. */
static bool is_named(const char *full, const char *wanted)
{
	const char *colon = strrchr(wanted, ':');

	if (strcmp(full, wanted) == 0)
		return true;
	if (!strstr(full, colon ? colon + 1 : wanted))
		return false;

	AUTO_FREE char *name = short_name(full, NULL);

	if (!has_suffix(name, wanted))
		return false;

	size_t before = strlen(name) - strlen(wanted);

	return !before || name[before - 1] == ':' || name[before - 1] == '.';
}

/* GCC names the kernels of OpenACC constructs after their function, which in Fortran ends in _. */
static bool is_kernel_named(const char *full, const char *wanted)
{
	const char *suffix = strstr(full, "$_omp_fn$");
	AUTO_FREE char *function = suffix ? format_text("%.*s", (int)(suffix - full), full) : NULL;
	AUTO_FREE char *in_fortran = suffix ? without_suffix(function, "_") : NULL;

	return is_named(full, wanted) ||
	       (suffix && (is_named(function, wanted) || is_named(in_fortran, wanted)));
}

static choice choose(const speed_up_list *list, const char *name, bool is_kernel)
{
	choice chosen = 0;

	for (size_t index = 0; index < list->count; index++)
		if (is_kernel ? is_kernel_named(name, list->items[index].name)
			      : strcmp(name, list->items[index].name) == 0)
			chosen |= (choice)1 << index;
	return chosen;
}

static int choose_names(struct speeding *speeding)
{
	const struct names *names = speeding->subject->model->names;
	AUTO_FINALIZE sqlite3_stmt *row =
		database_prepare(speeding->subject->model->db, "SELECT name_id, name FROM names");
	int result;

	while ((result = database_step(row)) > 0) {
		uint32_t name = names->shown[names_index(names, sqlite3_column_int64(row, 0))];
		enum role role = names->roles[name];
		choice chosen = choose(speeding->list, database_text(row, 1), role_is_kernel(role));

		if (!name || role == ROLE_MARK)
			continue;
		if (chosen && (role == ROLE_INIT || role == ROLE_FINALIZE))
			return fail("%s keeps its time in a replay", database_text(row, 1));
		speeding->of_name[name] |= chosen;
		speeding->named |= chosen;
	}
	return result;
}

struct edge {
	int64_t time;
	choice chosen;
	int change;
};

typedef VECTOR(struct edge) edge_list;

static int by_time(const void *left, const void *right)
{
	return order_of(((const struct edge *)left)->time, ((const struct edge *)right)->time);
}

static void gather_edges(struct speeding *speeding, const struct thread *thread, edge_list *edges)
{
	const struct model *model = speeding->subject->model;

	for (size_t position = 0; position < thread->event_count; position++) {
		uint32_t index = thread_event(thread, position);
		const struct event *event = &model->events[index];
		choice chosen = speeding->of_name[event->name];

		if (chosen && model_is_mpi(model, index)) {
			speeding->as_call |= chosen;
			changes_scale_event(speeding->changes, &speeding->subject->replay.lanes,
					    index, scale_of(speeding->list, chosen));
		} else if (chosen && event->end > event->start) {
			speeding->as_span |= chosen;
			*vector_push(edges) = (struct edge){event->start, chosen, 1};
			*vector_push(edges) = (struct edge){event->end, chosen, -1};
		}
	}
}

static void find_portions(struct speeding *speeding, uint32_t lane)
{
	const struct lanes *lanes = &speeding->subject->replay.lanes;
	const struct model *model = lanes->model;
	int64_t depths[MAX_SPEED_UPS] = {0};
	edge_list edges = {0};
	choice open = 0;

	speeding->portions.count = speeding->next_portion = 0;
	if (!speeding->named || lane >= model->threads.count)
		return;
	if (!lanes->list.items[lane].launch && lanes->of_thread[lane] == lane &&
	    model->threads.items[lane].mpi_count)
		gather_edges(speeding, &model->threads.items[lane], &edges);
	for (uint32_t thread = model_process_of(model, lane)->first_thread;
	     lanes->list.items[lane].launch && model_same_process(model, lane, thread); thread++)
		if (lanes->of_thread[thread] == lane)
			gather_edges(speeding, &model->threads.items[thread], &edges);
	if (edges.count)
		qsort(edges.items, edges.count, sizeof(*edges.items), by_time);
	vector_for_each(edge, &edges) {
		if (open && edge->time > edge[-1].time)
			*vector_push(&speeding->portions) = (struct portion){
				{edge[-1].time, edge->time}, scale_of(speeding->list, open)};
		for (choice rest = edge->chosen; rest; rest &= rest - 1) {
			int index = __builtin_ctzll(rest);

			depths[index] += edge->change;
			open = (open & ~((choice)1 << index)) | (choice)(depths[index] > 0)
									<< index;
		}
	}
	free(edges.items);
}

static double scale_at(const struct speeding *speeding, int64_t time)
{
	const struct portion *portions = speeding->portions.items;
	size_t at =
		COUNT_LEADING(index, speeding->portions.count, portions[index].span.end <= time);

	return at < speeding->portions.count && portions[at].span.start <= time ? portions[at].scale
										: 1;
}

static void speed_stretch(void *state, uint32_t lane, const struct stretch *stretch)
{
	struct speeding *speeding = state;
	const struct portion *portions = speeding->portions.items;
	size_t count = speeding->portions.count;
	double added_ns = 0;

	(void)lane;
	while (speeding->next_portion < count &&
	       portions[speeding->next_portion].span.end <= stretch->work.start)
		speeding->next_portion++;
	for (size_t at = speeding->next_portion;
	     at < count && portions[at].span.start < stretch->work.end; at++)
		added_ns += (double)span_overlap(portions[at].span, stretch->work) *
			    (portions[at].scale - 1);
	if (added_ns != 0)
		changes_add(speeding->changes, &speeding->subject->replay.lanes, stretch->slot,
			    added_ns);
}

/* What a faster range launches is faster too. */
static void speed_launched_work(struct speeding *speeding, uint32_t lane)
{
	const struct replay *replay = &speeding->subject->replay;
	const struct model *model = replay->lanes.model;
	uint32_t process = replay->lanes.list.items[lane].thread.process;
	size_t first = model->gpu_work.count ? replay->streams.first_work[process] : 0;

	for (size_t at = first; at && at <= model->gpu_work.count; at++) {
		const struct gpu_work *work = &model->gpu_work.items[at - 1];
		const struct event *launch = &model->events[work->launch];
		double scale = scale_at(speeding, launch->start);

		if (model_thread(model, work->event)->process != process)
			break;
		/* A faster launch call does not make a faster kernel. */
		if (scale != 1 && replay->lanes.of_thread[launch->thread] == lane &&
		    !speeding->of_name[launch->name])
			changes_scale_event(speeding->changes, &replay->lanes, work->event, scale);
	}
}

/* `values` gets the scale of the ranges around each sample. */
static void speed_events(struct speeding *speeding, float *values)
{
	const struct subject *subject = speeding->subject;
	const struct lanes *lanes = &subject->replay.lanes;

	for (uint32_t lane = 1; lane < lanes->list.count; lane++) {
		find_portions(speeding, lane);
		if (speeding->portions.count) {
			lanes_visit(lanes, lane, speed_stretch, speeding);
			speed_launched_work(speeding, lane);
		}
		work_samples_for_each(sample, &subject->samples, lane)
			values[sample - subject->samples.list.items] =
				(float)scale_at(speeding, sample->time);
	}
	vector_for_each(work, &subject->model->gpu_work) {
		choice chosen = speeding->of_name[subject->model->events[work->event].name];

		speeding->as_work |= chosen;
		if (chosen)
			changes_scale_event(speeding->changes, lanes, work->event,
					    scale_of(speeding->list, chosen));
	}
}

static bool any_stack_has(sqlite3 *db, const char *name)
{
	AUTO_FINALIZE sqlite3_stmt *row =
		database_prepare(db, "SELECT DISTINCT function FROM stack_frames");

	while (database_step(row) > 0)
		if (is_named(database_text(row, 0), name))
			return true;
	return false;
}

static int refuse(const struct speeding *speeding, size_t index, double looks)
{
	const struct subject *subject = speeding->subject;
	const char *name = speeding->list->items[index].name;
	bool has_samples = subject->samples.has_running || subject->samples.has_blocked;

	if (looks > 0)
		return fail("`%s` has only %.0f samples, and a prediction needs %d; trace a longer "
			    "run, or mark it as a range",
			    name, looks, MIN_LOOKS);
	if (speeding->named >> index & 1 ||
	    (has_samples && any_stack_has(subject->model->db, name)))
		return fail("`%s` was seen only within MPI calls and waits for the GPU, or on "
			    "threads other than a rank's main one, which a replay cannot speed up",
			    name);
	if (!has_samples)
		return fail("there is no range, kernel or call `%s`, and the report has no samples "
			    "to find a function by; trace without -s none",
			    name);
	return fail("there is no range, kernel, call or sampled function `%s`; `trace stats` lists "
		    "the names",
		    name);
}

/* `looks` is by speed-up. Those that are events are not sought among the functions. */
static void value_samples(const struct speeding *speeding, choice sought, float *values,
			  double *looks)
{
	const struct work_samples *samples = &speeding->subject->samples;
	AUTO_FREE choice *of_function = allocate(samples->functions.count, sizeof(choice));
	AUTO_FREE choice *of_frame = allocate(samples->frames.count, sizeof(choice));

	for (size_t wish = 0; wish < speeding->list->count; wish++) {
		const char *name = speeding->list->items[wish].name;
		AUTO_FREE char *shorter = short_name(name, NULL);

		for (size_t index = 1; sought >> wish & 1 && index < samples->functions.count;
		     index++)
			if (is_named(samples->functions.items[index], name) ||
			    is_named(samples->functions.items[index], shorter))
				of_function[index] |= (choice)1 << wish;
	}
	for (size_t index = 1; index < samples->frames.count; index++)
		of_frame[index] = of_frame[samples->frames.items[index].caller] |
				  of_function[samples->frames.items[index].function];
	for (size_t index = 0; index < samples->list.count; index++) {
		choice chosen = of_frame[samples->list.items[index].stack];

		values[index] *= (float)(scale_of(speeding->list, chosen) - 1);
		for (; chosen; chosen &= chosen - 1)
			looks[__builtin_ctzll(chosen)] += samples->list.items[index].looks;
	}
}

static char *assumption(const struct speeding *speeding, size_t index, double looks)
{
	const struct work_samples *samples = &speeding->subject->samples;
	const struct speed_up *wish = &speeding->list->items[index];
	AUTO_FREE char *how = isinf(wish->factor)
				      ? copy_text("takes no time")
				      : format_text("is %g times as fast", wish->factor);

	if (speeding->as_call >> index & 1)
		return format_text("%s %s, apart from its waiting for other ranks.", wish->name,
				   how);
	if (speeding->as_span >> index & 1)
		return format_text("The work in \"%s\"%s %s. MPI calls within it keep their time.",
				   wish->name,
				   speeding->subject->model->gpu_work.count
					   ? ", with the GPU work that it launches,"
					   : "",
				   how);
	if (speeding->as_work >> index & 1)
		return format_text(
			"On the GPU, %s %s, and leaves the other work as fast as it was.",
			wish->name, how);
	return format_text("The function %s, with all that it calls but MPI%s, %s. Its time is "
			   "estimated from %.0f samples%s.",
			   wish->name,
			   speeding->subject->model->gpu_work.count ? " and the GPU" : "", how,
			   looks,
			   !samples->has_blocked   ? ", which miss its sleep"
			   : !samples->has_running ? ", which show only its sleep"
						   : "");
}

static int speed_all(struct speeding *speeding, text_list *assumptions, double *error)
{
	const struct subject *subject = speeding->subject;
	AUTO_FREE float *values = allocate(subject->samples.list.count, sizeof(*values));
	double looks[MAX_SPEED_UPS] = {0};
	bool has_function = false;

	speed_events(speeding, values);

	choice sought = ~(speeding->as_span | speeding->as_work | speeding->as_call);

	value_samples(speeding, sought, values, looks);
	for (size_t index = 0; index < speeding->list->count; index++) {
		if (sought >> index & 1 && looks[index] < MIN_LOOKS)
			return refuse(speeding, index, looks[index]);
		has_function |= sought >> index & 1;
		text_list_add(assumptions, assumption(speeding, index, looks[index]));
	}
	*error = has_function ? sampled_savings_apply(speeding->changes, subject, values) : 0;
	return 0;
}

int speed_ups_apply(struct changes *changes, struct subject *subject, const speed_up_list *list,
		    text_list *assumptions, double *error)
{
	AUTO_FREE choice *of_name = allocate(subject->model->names->count, sizeof(*of_name));
	struct speeding speeding = {
		.changes = changes, .subject = subject, .list = list, .of_name = of_name};

	if (list->count > MAX_SPEED_UPS)
		return fail("give --speed-up at most %d times", MAX_SPEED_UPS);

	int result = subject_study(subject)
			     ?: choose_names(&speeding) ?: speed_all(&speeding, assumptions, error);

	free(speeding.portions.items);
	return result;
}
