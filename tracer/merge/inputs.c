#include "tracer/merge/inputs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/choice.h"
#include "tracer/base/failure.h"
#include "tracer/base/files.h"
#include "tracer/base/map.h"
#include "tracer/base/progress.h"
#include "tracer/base/scratch.h"
#include "tracer/convert/convert.h"
#include "tracer/log/reader.h"
#include "tracer/report/run_folder.h"

const char *input_report_path(const struct merge_input *input)
{
	return input->scratch_path ? input->scratch_path : input->path;
}

static int64_t size_of(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? status.st_size : 0;
}

static int convert_input(struct merge_input *input, int log, const char *output)
{
	AUTO_FREE char *folder = folder_of(input->path);
	bool is_local = has_prefix(base_name(input->path), LOCAL_STEM);
	struct report_draft draft;
	int result = convert_log(log, is_local ? run_folder_step_count(folder) : 0, output, &draft);

	if (result == LOG_UNREADABLE) {
		input->problem =
			format_text("%s cannot be read: %s", input->path, failure_message());
		return 0;
	}
	if (result < 0 || report_commit(&draft, NULL, false) < 0)
		return fail(
			"cannot write beside %s: %s; free some space, or give -o another folder",
			output, failure_message());
	input->scratch_path = draft.scratch_path;
	return 0;
}

static int open_input(struct merge_input *input, const char *output)
{
	int file = open(input->path, O_RDONLY | O_CLOEXEC);
	int result = 0;

	/* A task that has just finished has replaced its log. */
	if (file < 0 && has_suffix(input->path, LOG_SUFFIX)) {
		char *report = report_path_of_log(input->path);

		if (path_exists(report)) {
			free(input->path);
			input->path = report;
		} else {
			free(report);
		}
	}
	input->bytes = size_of(input->path);
	if (file >= 0 && (has_suffix(input->path, LOG_SUFFIX) || file_is_log(file)))
		result = convert_input(input, file, output);
	if (file >= 0)
		close(file);
	input->report_bytes = size_of(input_report_path(input));
	return result;
}

/* Each task's place in `tasks` holds the number, from 1, of the file that has it. */
static int check_tasks(struct merge_inputs *inputs, const struct merge_input *input, sqlite3 *db,
		       struct map *tasks)
{
	AUTO_FINALIZE sqlite3_stmt *task = database_prepare(db, "SELECT step, rank FROM _tasks");
	int64_t domains = 0;

	database_integer(db, &domains, "SELECT count(DISTINCT clock_domain) FROM _tasks");
	if (domains > 1)
		return fail("%s is already merged from several hosts; give its rank files instead",
			    input->path);
	while (database_step(task) > 0) {
		long long key[] = {sqlite3_column_int64(task, 0), sqlite3_column_int64(task, 1)};
		int64_t *holder = map_at(tasks, key, sizeof(key));

		if (*holder)
			return fail("%s and %s both hold rank %lld of step %lld; leave one out",
				    inputs->files.items[*holder - 1].path, input->path, key[1],
				    key[0]);
		*holder = input - inputs->files.items + 1;
	}
	return 0;
}

static int check_input(struct merge_inputs *inputs, struct merge_input *input, struct map *tasks)
{
	sqlite3 *db = report_open(input_report_path(input));
	AUTO_FREE char *run_id = db ? report_run_id(db) : NULL;
	const struct merge_input *first = inputs->files.items;
	int result = 0;

	while (first->problem)
		first++;
	if (!run_id)
		input->problem = copy_text(failure_message());
	else if (inputs->run_id && strcmp(inputs->run_id, run_id) != 0)
		result = fail("%s and %s are from different runs; merge each run on its own",
			      first->path, input->path);
	else
		result = check_tasks(inputs, input, db, tasks);
	if (!inputs->run_id)
		inputs->run_id = copy_text(run_id);
	sqlite3_close_v2(db);
	return result;
}

int inputs_prepare(struct merge_inputs *inputs, const struct merge_request *request)
{
	struct map tasks = {0};
	int result = 0;

	progress_step("reading the rank files", (int64_t)request->files->count);
	vector_for_each(path, request->files) {
		struct merge_input *input = vector_push(&inputs->files);

		*input = (struct merge_input){.path = copy_text(*path)};
		result = open_input(input, request->output);
		if (result == 0 && !input->problem)
			result = check_input(inputs, input, &tasks);
		if (result < 0)
			break;
		progress_advance(1);
	}
	map_clear(&tasks);
	return result;
}

static int add_clock(struct alignment *alignment, struct merge_input *input)
{
	sqlite3 *db = report_open(input_report_path(input));
	int64_t has_task = 0;
	int result = db ? database_integer(db, &has_task, "SELECT 1 FROM _tasks") : -1;

	if (has_task)
		result = input->clock_input = alignment_add_input(alignment, db);
	sqlite3_close_v2(db);
	return result;
}

struct alignment *inputs_align(struct merge_inputs *inputs)
{
	struct alignment *alignment = alignment_new();

	vector_for_each(input, &inputs->files) {
		input->clock_input = -1;
		if (!input->problem && add_clock(alignment, input) < 0)
			input->problem =
				format_text("%s is damaged (%s)", input->path, failure_message());
	}
	alignment_solve(alignment);
	return alignment;
}

void inputs_free(struct merge_inputs *inputs)
{
	vector_for_each(input, &inputs->files) {
		scratch_remove(input->scratch_path);
		free(input->path);
		free(input->problem);
	}
	free(inputs->files.items);
	free(inputs->run_id);
}
