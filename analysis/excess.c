#include "analysis/excess.h"

#include <math.h>

#include "analysis/activity.h"

enum {
	MAX_STRETCHES = 16,
};

struct odd_steps {
	const struct analysis *analysis;
	const struct series *series;
	const uint8_t *kinds;
};

/* Adds the stretches outside MPI to `stretches`, if that is not NULL, and returns their time. */
static int64_t read_work(struct activity_reader *reader, struct span rest, span_set *stretches)
{
	struct activity now;
	int64_t ns = 0;

	while (activity_next(reader, &rest, &now)) {
		if (model_is_mpi(reader->model, now.call))
			continue;
		ns += span_ns(now.span);
		if (stretches)
			span_set_append(stretches, now.span);
	}
	return ns;
}

/* Where in the iteration the excess lies is not known, so each of its long stretches gives a part.
 */
static void add_stretches(struct finding *finding, uint32_t rank, const span_set *stretches,
			  int64_t work_ns, int64_t excess_ns)
{
	int64_t long_ns = 0;

	vector_for_each(stretch, stretches)
		long_ns += MAX_STRETCHES * span_ns(*stretch) >= work_ns ? span_ns(*stretch) : 0;

	double part = fmin(1, (double)excess_ns / (double)(long_ns ?: work_ns));

	vector_for_each(stretch, stretches)
		if (!long_ns || MAX_STRETCHES * span_ns(*stretch) >= work_ns)
			*vector_push(&finding->excess) = (struct excess){
				{stretch->end - llround(part * (double)span_ns(*stretch)),
				 stretch->end},
				rank};
}

static void add_work(struct finding *finding, const struct odd_steps *in, uint32_t rank)
{
	const struct loop *loop = &in->analysis->iterations.loops[rank];
	struct activity_reader reader = {.model = &in->analysis->model, .thread = loop->thread};
	span_set stretches = {0};
	int64_t usual_ns = 0;
	int64_t count = 0;

	for (size_t index = 0; index < in->series->count; index++) {
		if (in->kinds[index] == ITERATION_USUAL) {
			usual_ns +=
				read_work(&reader, series_own_span(in->series, loop, index), NULL);
			count++;
		}
	}
	usual_ns /= most(1, count);
	activity_rewind(&reader);
	for (size_t index = 0; index < in->series->count; index++) {
		if (in->kinds[index] != ITERATION_ODD)
			continue;
		stretches.count = 0;

		int64_t work_ns =
			read_work(&reader, series_own_span(in->series, loop, index), &stretches);

		if (work_ns > usual_ns)
			add_stretches(finding, rank, &stretches, work_ns, work_ns - usual_ns);
	}
	free(stretches.items);
	activity_reader_free(&reader);
}

/* Of one rank: the events of its odd iterations, and the time of each name by kind of iteration. */
struct events_tally {
	const struct odd_steps *in;
	const struct loop *loop;
	struct finding *finding;
	struct map ns; /* by name and kind */
};

static int64_t *tallied_ns(struct events_tally *tally, uint32_t event, enum iteration_kind kind)
{
	uint32_t key[] = {tally->in->analysis->model.events[event].name, kind};

	return map_at(&tally->ns, key, sizeof(key));
}

static void tally_event(struct events_tally *tally, uint32_t event, int64_t time, int64_t own_ns)
{
	enum iteration_kind kind =
		iteration_kind_at(tally->in->series, tally->loop, tally->in->kinds, time);

	*tallied_ns(tally, event, kind) += own_ns;
	if (kind == ITERATION_ODD)
		*vector_push(&tally->finding->shortenings) = (struct shortening){event, 1, own_ns};
}

/* GPU work counts for the iteration that launched it. */
static void tally_gpu_work(struct events_tally *tally)
{
	const struct model *model = &tally->in->analysis->model;
	const struct gpu_work *all = model->gpu_work.items;
	uint32_t process = model->threads.items[tally->loop->thread].process;

	for (size_t at = COUNT_LEADING(index, model->gpu_work.count,
				       model_thread(model, all[index].event)->process < process);
	     at < model->gpu_work.count && model_thread(model, all[at].event)->process == process;
	     at++) {
		const struct event *event = &model->events[all[at].event];

		tally_event(tally, all[at].event,
			    model->events[all[at].launch ?: all[at].event].start,
			    event->end - event->start);
	}
}

static void tally_calls(struct events_tally *tally)
{
	const struct analysis *analysis = tally->in->analysis;
	const struct model *model = &analysis->model;
	const struct thread *thread = &model->threads.items[tally->loop->thread];

	for (size_t position = 0; position < thread->event_count; position++) {
		uint32_t call = thread_event(thread, position);
		struct span span = {model->events[call].start, model->events[call].end};

		if (model_is_mpi(model, call))
			tally_event(tally, call, span.start,
				    span_ns(span) - waits_within_ns(&analysis->waits,
								    tally->loop->thread, span));
	}
}

/* Each name is cut to the time that it has in a usual iteration. */
static void add_events(struct finding *finding, const struct odd_steps *in, uint32_t rank)
{
	struct events_tally tally = {in, &in->analysis->iterations.loops[rank], finding, {0}};
	size_t first = finding->shortenings.count;
	double counts[ITERATION_KINDS] = {0};

	for (size_t index = 0; index < in->series->count; index++)
		counts[in->kinds[index]]++;
	if (finding->cause == doing_names[DOING_GPU])
		tally_gpu_work(&tally);
	else
		tally_calls(&tally);
	for (size_t index = first; index < finding->shortenings.count; index++) {
		struct shortening *each = &finding->shortenings.items[index];
		double usual_ns = (double)*tallied_ns(&tally, each->event, ITERATION_USUAL) /
				  fmax(1, counts[ITERATION_USUAL]);
		double odd_ns = (double)*tallied_ns(&tally, each->event, ITERATION_ODD) /
				counts[ITERATION_ODD];

		each->scale = odd_ns > usual_ns ? (float)(usual_ns / odd_ns) : 1;
	}
	map_clear(&tally.ns);
}

void excess_add(struct finding *finding, const struct analysis *analysis,
		const struct series *series, const uint8_t *kinds)
{
	const struct odd_steps in = {analysis, series, kinds};
	bool is_of_host = finding->cause != doing_names[DOING_GPU] &&
			  finding->cause != doing_names[DOING_NETWORK];

	vector_for_each(rank, &series->ranks)
		(is_of_host ? add_work : add_events)(finding, &in, *rank);
}
