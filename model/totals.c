#include "model/totals.h"

#include "base/failure.h"
#include "base/words.h"
#include "report/summary/totals.h"

struct visiting {
	const struct model *model;
	total_visitor *visit_total;
	time_visitor *visit_time;
	void *state;
};

static void scan_total(void *state, const int64_t *values)
{
	const struct visiting *visiting = state;
	const struct model *model = visiting->model;
	uint32_t name = names_index(model->names, values[1]);
	struct scanned_total total = {model_thread_index(model, values[0]),
				      name,
				      model->names->roles[name],
				      {values[2], values[3]},
				      values[4],
				      values[5],
				      values[6],
				      values[7]};

	if (total.thread)
		visiting->visit_total(visiting->state, &total);
}

int model_scan_totals(const struct model *model, total_visitor *visit, void *state)
{
	return scan_rows(
		model->db,
		"thread_id, name_id, start, end, calls, ifnull(total_ns, 0), min_ns, max_ns",
		"(SELECT * FROM _totals ORDER BY thread_id LIMIT -1)", scan_total,
		&(struct visiting){model, visit, NULL, state});
}

static void scan_time(void *state, const int64_t *values)
{
	static const enum busy_kind kinds[] = {[MEASURE_IN_MPI] = BUSY_MPI,
					       [MEASURE_IN_CUDA] = BUSY_CUDA,
					       [MEASURE_GPU_BUSY] = BUSY_GPU,
					       [MEASURE_IN_BOTH] = BUSY_KINDS};
	const struct visiting *visiting = state;
	uint32_t process = model_process_index(visiting->model, values[0]);

	if (process && values[1] >= MEASURE_IN_MPI && values[1] <= MEASURE_IN_BOTH)
		visiting->visit_time(visiting->state, &(struct scanned_time){process,
									     kinds[values[1]],
									     {values[2], values[3]},
									     values[4]});
}

int model_scan_times(const struct model *model, time_visitor *visit, void *state)
{
	return scan_rows(model->db, "process_id, measure, start, end, ifnull(total_ns, 0)",
			 "_time_totals", scan_time, &(struct visiting){model, NULL, visit, state});
}

static struct process *process_with_id(struct model *model, int64_t id)
{
	return &model->processes.items[model_process_index(model, id)];
}

static void load_summed_process(void *state, const int64_t *values)
{
	struct model *model = state;
	struct process *process = process_with_id(model, values[0]);

	model->has_totals = process->is_summed = true;
	process->summed_active = process->life;
}

static void load_summed_time(void *state, const int64_t *values)
{
	struct model *model = state;
	struct process *process = process_with_id(model, values[0]);
	struct span span = {values[1], values[2]};

	span_set_append(&process->summed, span);
	span_set_append(&model->ranks.items[process->rank].summed, span);
}

static void load_edge(void *state, const int64_t *values)
{
	struct span *active = &process_with_id(state, values[0])->summed_active;

	*(values[2] ? &active->start : &active->end) = values[1];
}

static void load_calls(void *state, const int64_t *values)
{
	struct model *model = state;
	struct thread *thread = &model->threads.items[model_thread_index(model, values[0])];
	enum role_family family =
		role_family(model->names->roles[names_index(model->names, values[1])]);
	/* One that has not ended has no calls yet. */
	size_t calls = (size_t)most(1, values[2]);

	thread->summed_mpi_count += family == FAMILY_COMMUNICATION ? calls : 0;
	thread->summed_own_count += family != FAMILY_SYSTEM ? calls : 0;
}

int model_load_totals(struct model *model)
{
	sqlite3 *db = model->db;

	if (scan_rows(db, "process_id", "_summaries JOIN _processes USING (task_id)",
		      load_summed_process, model) < 0)
		return -1;
	if (!model->has_totals)
		return 0;
	return scan_rows(db, "process_id, start, end",
			 "(SELECT * FROM _kept WHERE is_totals ORDER BY start LIMIT -1)",
			 load_summed_time, model)
		?: scan_rows(db, "process_id, time, is_init", "_summed_edge", load_edge, model)
		?: scan_rows(db, "thread_id, name_id, calls", "_totals", load_calls, model);
}

bool model_has_only_totals(const struct model *model)
{
	vector_for_each(process, &model->processes)
		if (process->first_thread && process->recorded.count)
			return false;
	return model->has_totals;
}

bool model_ends_without_events(const struct model *model)
{
	vector_for_each(process, &model->processes) {
		const span_set *summed = &process->summed;
		int64_t end = summed->count ? summed->items[summed->count - 1].end : 0;

		if (process->first_thread && summed->count &&
		    !span_set_ns(&process->recorded, (struct span){end - 1, end}))
			return true;
	}
	return false;
}

int model_require_events(const struct model *model, const char *what)
{
	if (!model_has_only_totals(model))
		return 0;
	return fail(
		"%s needs events, and this report has only the totals of --summary; " EVENTS_ADVICE,
		what);
}

char *model_share_with_events(const struct model *model)
{
	int64_t summed_ns = 0;
	int64_t events_ns = 0;
	bool is_partial = false;

	vector_for_each(process, &model->processes) {
		int64_t own_summed_ns = span_set_ns(&process->summed, ALL_TIME);
		int64_t own_events_ns = span_set_ns(&process->recorded, ALL_TIME);

		is_partial |= own_events_ns < own_summed_ns;
		summed_ns = most(summed_ns, own_summed_ns);
		events_ns = most(events_ns, own_events_ns);
	}
	return is_partial ? format_text("%s of %s", words_duration(events_ns).text,
					words_duration(summed_ns).text)
			  : NULL;
}
