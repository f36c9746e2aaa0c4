#include "model/late_start.h"

#include "base/words.h"

enum {
	HARMLESS_RATIO = 20,
};

static int64_t unknown_ns(const struct model *model, const struct rank *rank, bool catches_up)
{
	const struct process *process = &model->processes.items[rank->main_process];
	const struct thread *thread = &model->threads.items[rank->main_thread];
	int64_t first_start = thread->own_count ? thread->first_own_start : INT64_MAX;

	if (catches_up && thread->mpi_count)
		return 0;
	if (!process->has_world || process->delay_end <= process->life.start ||
	    !process->recorded.count || process->recorded.items->start != process->delay_end)
		return 0;
	return span_overlap(*process->recorded.items,
			    (struct span){process->delay_end, first_start});
}

char *late_start_warning(const struct model *model)
{
	const struct rank *worst = NULL;
	int64_t worst_ns = 0;
	int64_t catches_up = 0;
	int count = 0;

	database_integer(model->db, &catches_up, "SELECT count(*) FROM _catches_up");
	vector_for_each(rank, &model->ranks) {
		int64_t ns = unknown_ns(model, rank, catches_up);

		if (ns <= span_set_ns(&rank->recorded, ALL_TIME) / HARMLESS_RATIO)
			continue;
		count++;
		if (ns > worst_ns) {
			worst = rank;
			worst_ns = ns;
		}
	}
	if (!worst)
		return NULL;

	AUTO_FREE char *others =
		count > 1 ? format_text(" (and %d more like it)", count - 1) : NULL;

	return format_text("rank %lld has no event in the first %s of its recorded time%s; that "
			   "counts as time outside MPI, but it may have been in a call that began "
			   "before recording did",
			   (long long)worst->number, words_duration(worst_ns).text, others ?: "");
}
