#include "analysis/contrast.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "analysis/activity.h"
#include "base/short_name.h"
#include "common/choice.h"
#include "model/samples.h"

enum {
	/* Something is new in the odd iterations if they have so many times as much of it. */
	NEW_RATIO = 5,
};

/* Time by the kind of iteration. */
struct tally {
	int64_t ns[ITERATION_KINDS];
};

struct function {
	const struct stack_frame *frame;
	struct tally whole; /* with what it calls */
	struct tally own;
	struct tally doings[DOINGS];
	int64_t samples; /* in odd iterations */
	int64_t depth;
	int64_t last_sample;
};

struct contrasting {
	struct analysis *analysis;
	const struct series *series;
	const uint8_t *kinds;
	int64_t counts[ITERATION_KINDS];

	const struct loop *loop; /* of the rank that is studied */
	struct tally *by_name;
	struct tally in_device_calls;
	struct tally on_device;

	struct map numbers; /* by a function's name, from 1 */
	VECTOR(struct function) functions;
	struct tally sampled;
	double variance; /* of the odd iterations' sampled time */
	int64_t sample_count;
};

static int64_t mean_ns(const struct contrasting *in, const struct tally *tally,
		       enum iteration_kind kind)
{
	return tally->ns[kind] / most(1, in->counts[kind]);
}

static int64_t excess_ns(const struct contrasting *in, const struct tally *tally)
{
	return mean_ns(in, tally, ITERATION_ODD) - mean_ns(in, tally, ITERATION_USUAL);
}

static bool is_new(const struct contrasting *in, const struct tally *tally)
{
	return mean_ns(in, tally, ITERATION_ODD) > NEW_RATIO * mean_ns(in, tally, ITERATION_USUAL);
}

static enum iteration_kind kind_at(const struct contrasting *in, int64_t time)
{
	return iteration_kind_at(in->series, in->loop, in->kinds, time);
}

static int64_t busy_excess_ns(const struct contrasting *in, const struct loop *loop)
{
	struct tally busy = {0};

	for (size_t index = 0; index < in->series->count; index++) {
		struct span span = series_own_span(in->series, loop, index);

		if (in->kinds[index])
			busy.ns[in->kinds[index]] +=
				span_ns(span) -
				waits_within_ns(&in->analysis->waits, loop->thread, span);
	}
	return excess_ns(in, &busy);
}

static void choose_ranks(struct contrasting *in, struct contrast *contrast)
{
	const index_list *ranks = &in->series->ranks;
	const struct loop *loops = in->analysis->iterations.loops;
	AUTO_FREE int64_t *excesses_ns = allocate(ranks->count, sizeof(*excesses_ns));
	size_t worst = 0;

	for (size_t index = 0; index < ranks->count; index++) {
		excesses_ns[index] = busy_excess_ns(in, &loops[ranks->items[index]]);
		worst = excesses_ns[index] > excesses_ns[worst] ? index : worst;
	}
	for (size_t index = 0; index < ranks->count; index++)
		if (2 * excesses_ns[index] >= excesses_ns[worst])
			rank_set_add(&contrast->ranks,
				     in->analysis->model.ranks.items[ranks->items[index]].number);
	in->loop = &loops[ranks->items[worst]];
	contrast->own_ns = excesses_ns[worst];
}

/* Time counts for its call and for the innermost range around that. */
static void add_activities(struct contrasting *in)
{
	const struct model *model = &in->analysis->model;
	struct activity_reader reader = {.model = model, .thread = in->loop->thread};
	struct activity now;

	for (size_t index = 0; index < in->series->count; index++) {
		enum iteration_kind kind = in->kinds[index];

		for (struct span rest = series_own_span(in->series, in->loop, index);
		     kind && activity_next(&reader, &rest, &now);) {
			int64_t ns = span_ns(now.span);

			if (model_is_mpi(model, now.call))
				ns -= waits_within_ns(&in->analysis->waits, reader.thread,
						      now.span);
			if (model_family(model, now.call) == FAMILY_DEVICE_CALL) {
				in->in_device_calls.ns[kind] += ns;
				continue;
			}
			in->by_name[model->events[now.call].name].ns[kind] += ns;
			in->by_name[model->events[now.range].name].ns[kind] += ns;
		}
	}
	activity_reader_free(&reader);
}

/* GPU work counts for the iteration that launched it. */
static void add_gpu_work(struct contrasting *in)
{
	const struct model *model = &in->analysis->model;

	vector_for_each(work, &model->gpu_work) {
		const struct event *event = &model->events[work->event];

		if (!model_same_process(model, in->loop->thread, event->thread))
			continue;

		enum iteration_kind kind =
			kind_at(in, model->events[work->launch ?: work->event].start);

		in->by_name[event->name].ns[kind] += event->end - event->start;
		in->on_device.ns[kind] += event->end - event->start;
	}
}

static struct function *function_of(struct contrasting *in, const struct stack_frame *frame)
{
	int64_t *number = map_at(&in->numbers, frame->function, strlen(frame->function));

	if (!*number) {
		struct function *function = vector_push(&in->functions);

		*function = (struct function){.frame = frame};
		for (; frame; frame = frame->caller)
			function->depth++;
		*number = (int64_t)in->functions.count;
	}
	return &in->functions.items[*number - 1];
}

static void add_sample(struct contrasting *in, const struct sample *sample,
		       enum iteration_kind kind)
{
	const struct stack_frame *stack = frames_find(&in->analysis->frames, sample->stack_id);

	if (!stack)
		return;

	enum doing doing = doing_of_stack(stack);
	int64_t ns = sample->ns;

	in->sample_count++;
	in->sampled.ns[kind] += ns;
	if (kind == ITERATION_ODD)
		in->variance += (double)ns * (double)sample_grain_ns(sample);
	for (const struct stack_frame *frame = stack->own; frame;
	     frame = frame->caller ? frame->caller->own : NULL) {
		struct function *function = function_of(in, frame);

		if (function->last_sample == in->sample_count)
			continue;
		function->last_sample = in->sample_count;
		function->whole.ns[kind] += ns;
		function->doings[doing].ns[kind] += ns;
		function->own.ns[kind] += frame == stack->own ? ns : 0;
		if (kind == ITERATION_ODD && !function->samples++)
			function->frame = frame;
	}
}

/* A sleep lies within one iteration, so each of its rows counts for that. */
static void add_samples(struct contrasting *in)
{
	const struct model *model = &in->analysis->model;
	const struct thread *thread = &model->threads.items[in->loop->thread];
	struct activity_reader reader = {.model = model, .thread = in->loop->thread};
	struct samples samples;
	struct activity now;

	samples_load(&samples, model->db, &thread, 1);
	vector_for_each(sample, &samples.list) {
		enum iteration_kind kind = kind_at(in, sample->time);

		if (kind &&
		    activity_next(&reader, &(struct span){sample->time, sample->time + 1}, &now) &&
		    !activity_is_library_call(model, now.call))
			add_sample(in, sample, kind);
	}
	free(samples.list.items);
	activity_reader_free(&reader);
}

static uint32_t choose_name(const struct contrasting *in, bool must_be_new)
{
	uint32_t best = 0;

	for (uint32_t name = 1; name < in->analysis->model.names->count; name++)
		if ((!must_be_new || is_new(in, &in->by_name[name])) &&
		    excess_ns(in, &in->by_name[name]) >
			    (best ? excess_ns(in, &in->by_name[best]) : 0))
			best = name;
	return best;
}

static bool is_seen(const struct function *function)
{
	return function->samples >= 3 || function->whole.ns[ITERATION_ODD] >= 3 * LOOK_PERIOD_NS;
}

/* The callers of all the work also grow with it. */
static bool is_new_function(const struct contrasting *in, const struct function *function)
{
	return is_new(in, &function->whole) &&
	       NEW_RATIO * function->whole.ns[ITERATION_USUAL] < in->sampled.ns[ITERATION_USUAL];
}

static int64_t new_function_ns(const struct contrasting *in)
{
	int64_t ns = 0;

	vector_for_each(function, &in->functions)
		if (is_seen(function) && is_new_function(in, function))
			ns = most(ns, excess_ns(in, &function->whole));
	return ns;
}

/* The function that only the odd iterations call, and the innermost that it calls for nearly all of
 * that time. Failing those, the one whose own time grew most. */
static void choose_functions(const struct contrasting *in, int64_t own_ns,
			     const struct function **outer, const struct function **inner)
{
	int64_t new_ns = new_function_ns(in);

	*outer = *inner = NULL;
	vector_for_each(function, &in->functions) {
		if (!is_seen(function))
			continue;
		if (4 * new_ns < excess_ns(in, &in->sampled) || 10 * new_ns < own_ns) {
			if (excess_ns(in, &function->own) >
			    (*inner ? excess_ns(in, &(*inner)->own) : own_ns / 10))
				*outer = *inner = function;
		} else if (is_new_function(in, function) &&
			   5 * excess_ns(in, &function->whole) >= 4 * new_ns) {
			*outer = *outer && (*outer)->depth < function->depth ? *outer : function;
			*inner = *inner && (*inner)->depth > function->depth ? *inner : function;
		}
	}
}

/* The file that the odd iterations write most, and the usual ones hardly; NULL if none is known.
 * Each output may have a folder of its own. */
static char *written_file(const struct contrasting *in)
{
	const struct model *model = &in->analysis->model;
	long long process = model->threads.items[in->loop->thread].process_id;
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		model->db,
		"SELECT path, start, bytes FROM file_calls WHERE process_id = %lld AND NOT is_read AND bytes > 0 "
		"AND path GLOB '/*' AND path NOT GLOB '/dev/*' UNION ALL "
		"SELECT path, start, bytes FROM mpi_io WHERE process_id = %lld AND operation = 'write'",
		process, process);
	struct map bytes = {0}; /* by name, beyond what the usual ones write */
	const struct map_entry *best = NULL;

	while (database_step(row) > 0) {
		const char *name = base_name(database_text(row, 0));
		enum iteration_kind kind = kind_at(in, sqlite3_column_int64(row, 1));

		if (kind)
			*map_at(&bytes, name, strlen(name) + 1) +=
				(kind == ITERATION_ODD ? 1 : -NEW_RATIO) *
				sqlite3_column_int64(row, 2) / in->counts[kind];
	}
	for (const struct map_entry *entry = bytes.entries; entry < bytes.entries + bytes.capacity;
	     entry++)
		if (entry->key && entry->value > (best ? best->value : 0))
			best = entry;

	char *name = best ? copy_text(best->key) : NULL;

	map_clear(&bytes);
	return name;
}

/* Output spends most of its time in formatting and compressing, which only its name tells from
 * other work. */
static enum doing doing_of_function(const struct contrasting *in, const struct function *function)
{
	static const char writers[] = "*@(write|dump|output|save|checkpoint)*";
	int64_t whole_ns = excess_ns(in, &function->whole);

	if (2 * excess_ns(in, &function->doings[DOING_GC]) > whole_ns)
		return DOING_GC;
	if (4 * excess_ns(in, &function->doings[DOING_IO]) > whole_ns ||
	    fnmatch(writers, function->frame->function, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
		return DOING_IO;
	return DOING_WORK;
}

static char *name_words(const struct model *model, uint32_t name)
{
	enum role role = model->names->roles[name];
	const char *text = names_fetch(model->names, name).text;
	AUTO_FREE char *kernel = role_is_kernel(role) ? short_name(text, NULL) : NULL;

	if (kernel)
		return format_text(", in the kernel %s", kernel);
	return format_text(", in %s%s", role_is_range(role) ? "the range " : "", text);
}

static char *doing_words(const struct contrasting *in, struct contrast *contrast)
{
	AUTO_FREE char *file = contrast->doing == DOING_IO || contrast->doing == DOING_WORK
				       ? written_file(in)
				       : NULL;

	if (file) {
		contrast->doing = DOING_IO;
		return format_text(", writing %s", file);
	}
	return copy_text(contrast->doing == DOING_IO   ? ", for output or other I/O"
			 : contrast->doing == DOING_GC ? ", collecting garbage"
						       : "");
}

static void describe(const struct contrasting *in, struct contrast *contrast)
{
	const struct model *model = &in->analysis->model;
	uint32_t name = choose_name(in, true);
	const struct function *outer;
	const struct function *inner;

	if (!name || 3 * excess_ns(in, &in->by_name[name]) < contrast->own_ns)
		name = choose_name(in, false);
	if (3 * excess_ns(in, &in->by_name[name]) < contrast->own_ns)
		name = 0;

	enum role role = model->names->roles[name];

	choose_functions(in, contrast->own_ns, &outer, &inner);
	/* A range holds functions, and a function the system's calls. Of others, the larger counts.
	 */
	if (outer && name && !role_is_range(role) && role_family(role) != FAMILY_SYSTEM) {
		if (excess_ns(in, &in->by_name[name]) > excess_ns(in, &outer->whole) ||
		    role_family(role) == FAMILY_DEVICE_WORK)
			outer = inner = NULL;
		else
			role = model->names->roles[name = 0];
	}
	contrast->doing = role_family(role) == FAMILY_DEVICE_WORK ? DOING_GPU : doing_of_role(role);
	if (outer && !contrast->doing)
		contrast->doing = doing_of_function(in, outer) ?: doing_of_function(in, inner);
	contrast->frame = inner ? inner->frame : NULL;

	AUTO_FREE char *event = name && !(outer && role_family(role) == FAMILY_SYSTEM)
					? name_words(model, name)
					: copy_text("");
	AUTO_FREE char *function = outer ? frame_words(outer->frame) : NULL;
	AUTO_FREE char *doing = doing_words(in, contrast);

	contrast->place =
		format_text("%s%s%s%s", event, function ? ", in " : "", function ?: "", doing);
}

static int64_t shown_ns(const struct contrasting *in)
{
	uint32_t name = choose_name(in, true);
	int64_t sampled_ns = excess_ns(in, &in->sampled);
	bool is_sure = (double)(sampled_ns * in->counts[ITERATION_ODD]) > 2 * sqrt(in->variance);

	/* A call that every iteration makes is also where a thread may lose its core. */
	return most(most(is_sure ? sampled_ns : new_function_ns(in), excess_ns(in, &in->on_device)),
		    name && in->by_name[name].ns[ITERATION_USUAL] == 0
			    ? excess_ns(in, &in->by_name[name])
			    : 0);
}

struct contrast contrast_find(struct analysis *analysis, const struct series *series,
			      const uint8_t *kinds)
{
	AUTO_FREE struct tally *by_name = allocate(analysis->model.names->count, sizeof(*by_name));
	struct contrasting in = {
		.analysis = analysis, .series = series, .kinds = kinds, .by_name = by_name};
	struct contrast contrast = {0};
	struct tally lengths = {0};

	for (size_t index = 0; index < series->count; index++) {
		in.counts[kinds[index]]++;
		lengths.ns[kinds[index]] += span_ns(series->iterations[index]);
	}
	contrast.excess_ns = excess_ns(&in, &lengths);
	choose_ranks(&in, &contrast);
	add_activities(&in);
	add_gpu_work(&in);
	add_samples(&in);
	contrast.own_ns -= most(0, excess_ns(&in, &in.in_device_calls) -
					   most(0, excess_ns(&in, &in.on_device)));
	contrast.shown_ns = shown_ns(&in);
	describe(&in, &contrast);
	map_clear(&in.numbers);
	free(in.functions.items);
	return contrast;
}

struct finding contrast_finding(const struct analysis *analysis, const struct series *series,
				const char *kind)
{
	const struct rank *ranks = analysis->model.ranks.items;
	const struct rank *first = &ranks[*series->ranks.items];
	struct finding finding = {.kind = copy_text(kind),
				  .step = first->step,
				  .phase = scope_main_phase(&analysis->scope, *series->ranks.items),
				  .event_id = RECORD_NULL};

	vector_for_each(rank, &series->ranks)
		rank_set_add(&finding.ranks, ranks[*rank].number);
	finding.query = format_text(
		"SELECT iteration, start, duration FROM iterations WHERE step = %lld AND rank = %lld",
		(long long)first->step, (long long)first->number);
	return finding;
}

void contrast_blame(struct finding *finding, const struct contrast *contrast)
{
	vector_for_each(rank, &contrast->ranks)
		rank_set_add(&finding->cause_ranks, *rank);
	finding->cause = doing_names[contrast->doing];
	if (contrast->frame)
		finding_take_place(finding, contrast->frame, contrast->frame->line);
}

void contrast_free(struct contrast *contrast)
{
	free(contrast->ranks.items);
	free(contrast->place);
}
