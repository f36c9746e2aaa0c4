#include "model/filter.h"

#include "base/failure.h"
#include "base/rank_list.h"
#include "base/words.h"

int filter_time(const struct filter *filter, struct span *time)
{
	*time = ALL_TIME;
	return filter->time ? words_parse_span(filter->time, &time->start, &time->end) : 0;
}

int filter_processes(const struct filter *filter, const struct model *model, bool *is_chosen)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		model->db,
		"SELECT process_id, rank FROM processes WHERE ifnull(program GLOB %Q OR executable GLOB %Q, 1)",
		filter->program, filter->program);
	bool has_any = false;
	int result;

	if (filter->ranks && !rank_list_is_valid(filter->ranks))
		return fail("--ranks takes a list such as 0,8-15, not `%s`", filter->ranks);
	while ((result = database_step(row)) > 0)
		if (!filter->ranks || rank_list_has(filter->ranks, sqlite3_column_int64(row, 1)))
			has_any = is_chosen[model_process_index(
				model, sqlite3_column_int64(row, 0))] = true;
	if (result == 0 && !has_any && (filter->ranks || filter->program))
		return fail("no traced process has that rank and program; `trace stats REPORT "
			    "--report ranks` lists them");
	return result;
}
