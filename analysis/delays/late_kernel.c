#include "analysis/delays/late_kernel.h"

#include "analysis/delays/extra_work.h"
#include "base/short_name.h"
#include "base/words.h"

struct kernel_excess {
	int64_t ns;
	const struct gpu_work *longest; /* of the late rank's */
};

static int64_t duration_of(const struct model *model, const struct gpu_work *work)
{
	return work ? model->events[work->event].end - model->events[work->event].start : -1;
}

static struct kernel_excess find_largest(const struct model *model, uint32_t late, uint32_t other,
					 struct span within)
{
	AUTO_FREE struct kernel_excess *by_name = allocate(model->names->count, sizeof(*by_name));
	struct kernel_excess largest = {0};

	vector_for_each(work, &model->gpu_work) {
		const struct event *event = &model->events[work->event];
		uint32_t rank = model_thread(model, work->event)->rank;
		int64_t ns = span_overlap((struct span){event->start, event->end}, within);
		struct kernel_excess *excess = &by_name[event->name];

		if (model_role(model, work->event) != ROLE_KERNEL || !ns)
			continue;
		excess->ns += rank == late ? ns : rank == other ? -ns : 0;
		if (rank == late && duration_of(model, work) > duration_of(model, excess->longest))
			excess->longest = work;
	}
	for (size_t name = 0; name < model->names->count; name++)
		largest = by_name[name].ns > largest.ns ? by_name[name] : largest;
	return largest;
}

static char *place_of_construct(const struct model *model, const struct gpu_work *work,
				struct finding *finding)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		model->db, "SELECT a.function, a.file, a.line, a.name FROM kernels k CROSS JOIN "
			   "openacc_events a ON a.event_id = k.operation_event "
			   "WHERE k.event_id = ? AND a.function NOTNULL");

	if (!row || database_look_up(row, model_event_id(model, work->event)) <= 0)
		return NULL;

	char *file = (char *)sqlite3_column_text(row, 1);
	AUTO_FREE char *function = short_name(database_text(row, 0), file);
	struct stack_frame frame = {
		.function = function, .file = file, .line = sqlite3_column_int64(row, 2)};
	AUTO_FREE char *where = frame_words(&frame);

	finding_take_place(finding, &frame, frame.line);
	return format_text(", of the OpenACC %s construct in %s", database_text(row, 3), where);
}

/* Only some launches have a path, so this takes any of the same kernel in the same process. */
static char *place_of_launch(struct analysis *analysis, const struct gpu_work *work,
			     struct finding *finding)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		analysis->model.db,
		"SELECT p.stack_id FROM kernels k CROSS JOIN kernels same CROSS JOIN call_paths p "
		"WHERE k.event_id = ? AND same.process_id = k.process_id AND same.name = k.name "
		"AND p.event_id = same.launch_event ORDER BY same.duration DESC LIMIT 1");

	if (!row || database_look_up(row, model_event_id(&analysis->model, work->event)) <= 0)
		return NULL;

	const struct stack_frame *frame =
		frames_own(&analysis->frames, sqlite3_column_int64(row, 0));

	if (!frame)
		return NULL;

	AUTO_FREE char *where = frame_words(frame);

	finding_take_place(finding, frame, frame->line);
	return format_text(", which is launched in %s", where);
}

char *late_kernel_explain(struct analysis *analysis, const struct delay *delay, uint32_t other,
			  int64_t extra_ns, struct finding *finding)
{
	const struct model *model = &analysis->model;
	struct kernel_excess excess =
		find_largest(model, delay->cause, other, delay_span(analysis, delay));
	const struct gpu_work *work = excess.longest;

	if (!work || FUNCTION_RATIO * excess.ns < extra_ns)
		return NULL;

	AUTO_FREE char *name =
		short_name(names_fetch(model->names, model->events[work->event].name).text, NULL);
	AUTO_FREE char *range =
		work->range
			? format_text(
				  " of range \"%s\"",
				  names_fetch(model->names, model->events[work->range].name).text)
			: NULL;
	AUTO_FREE char *place = place_of_construct(model, work, finding)
					?: place_of_launch(analysis, work, finding);

	return format_text(" Of that, %s is the kernel %s%s%s.",
			   words_duration(least(excess.ns, extra_ns)).text, name, range ?: "",
			   place ?: "");
}
