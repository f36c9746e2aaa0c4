#include "report/merge/logs.h"

#include "base/failure.h"
#include "base/files.h"
#include "base/progress.h"
#include "common/choice.h"
#include "report/convert/convert.h"
#include "report/store/run_folder.h"

/* Returns as convert_log() does. */
static int convert(const char *log, const char *report)
{
	AUTO_FREE char *folder = folder_of(log);
	int local_step = has_prefix(base_name(log), LOCAL_STEM) ? run_folder_step_count(folder) : 0;

	return convert_log_for_merge(log, local_step, report);
}

/* The leader tries again whichever log fails here, and so learns the cause. */
int logs_convert_some(struct merge_item *item, const char *path)
{
	AUTO_FREE char *list_path = work_path(item, WORK_LOG_LIST, 0);
	AUTO_CLOSE sqlite3 *list = report_open_part(list_path);
	AUTO_FINALIZE sqlite3_stmt *log =
		list ? database_prepare(list, "SELECT input, path FROM logs WHERE rowid %% %d = %d",
					item->round->item_count, item->number)
		     : NULL;
	int result;

	while ((result = database_step(log)) > 0) {
		AUTO_FREE char *report =
			work_path(item, WORK_CONVERTED, sqlite3_column_int(log, 0));

		if (!path_exists(report) && convert(database_text(log, 1), report) == -1)
			return -1;
	}
	return result < 0 || create_file(path, "", 0) || path_exists(path) ? result : fail("%m");
}

static int list_logs(struct merge_inputs *inputs, struct work_pool *pool, struct round *round)
{
	const char *path = merge_work_file(pool, round, WORK_LOG_LIST, 0);
	struct report_draft draft;
	int result = report_begin_part(&draft, path)
			     ?: database_run(draft.db, "CREATE TABLE logs (input, path)");

	vector_for_each(input, &inputs->files) {
		int number = (int)(input - inputs->files.items);

		if (result < 0 || !input->is_log)
			continue;

		AUTO_FREE char *log = absolute_path(input->path);

		input->converted_path = merge_work_file(pool, round, WORK_CONVERTED, number);
		round->item_count += round->item_count < MAX_WORK_ITEMS;
		result = database_run(draft.db, "INSERT INTO logs VALUES (%d, %Q)", number, log);
	}
	return report_finish(&draft, path, result);
}

static int convert_missed(struct merge_input *input)
{
	int result = convert(input->path, input->converted_path);

	if (result != LOG_UNREADABLE)
		return result;

	AUTO_FREE char *cause = copy_text(failure_message());

	if (!input_follow_to_report(input))
		input->problem = format_text("%s cannot be read: %s", input->path, cause);
	return 0;
}

int logs_convert(struct merge_inputs *inputs, struct work_pool *pool)
{
	struct round round = {.kind = WORK_LOGS};
	bool has_logs = false;

	vector_for_each(input, &inputs->files)
		has_logs |= input->is_log;
	if (!has_logs)
		return 0;
	if (list_logs(inputs, pool, &round) < 0)
		return -1;
	progress_step("reading the logs", round.item_count);
	merge_round_start(pool, &round);
	if (work_pool_finish(pool, NULL) < 0)
		return -1;
	vector_for_each(input, &inputs->files)
		if (input->is_log && !path_exists(input->converted_path) &&
		    convert_missed(input) < 0)
			return -1;
	return 0;
}
