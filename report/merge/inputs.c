#include "report/merge/inputs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/progress.h"
#include "report/log/reader.h"
#include "report/merge/excerpt.h"
#include "report/store/run_folder.h"

enum {
	/* A tenth of a second of work. Shares follow from sizes alone, so that the report is the
	 * same however many cores made it. */
	LEAST_SHARE_BYTES = 4 * 1024 * 1024,
	LEAST_EVENT_BYTES = 12,
};

struct survey {
	struct merge_inputs *inputs;
	struct manifest *manifest;
	sqlite3 *excerpt;
	const struct merge_input *first;
};

static const char *report_path(const struct merge_input *input)
{
	return input->is_log ? input->converted_path : input->path;
}

static int64_t size_of(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? status.st_size : 0;
}

bool input_follow_to_report(struct merge_input *input)
{
	AUTO_FREE char *report = report_path_of_log(input->path);

	if (!has_suffix(input->path, LOG_SUFFIX) || path_exists(input->path) ||
	    !path_exists(report))
		return false;
	free(input->path);
	*input = (struct merge_input){.path = copy_text(report), .bytes = size_of(report)};
	return true;
}

static bool is_log(const char *path)
{
	if (has_suffix(path, LOG_SUFFIX) || has_suffix(path, REPORT_SUFFIX))
		return has_suffix(path, LOG_SUFFIX);

	int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	bool has_magic = file >= 0 && file_is_log(file);

	if (file >= 0)
		close(file);
	return has_magic;
}

void inputs_list(struct merge_inputs *inputs, const text_list *paths)
{
	vector_for_each(path, paths)
		*vector_push(&inputs->files) = (struct merge_input){
			.path = copy_text(*path), .bytes = size_of(*path), .is_log = is_log(*path)};
}

void input_mark_damaged(struct merge_input *input)
{
	input->problem = format_text("%s is damaged (%s)", input->path, failure_message());
}

/* Returns the number of tasks, BAD_INPUT or INPUTS_REFUSED. */
static int check_tasks(struct survey *survey, const struct merge_input *input, sqlite3 *db)
{
	const struct merge_input *files = survey->inputs->files.items;
	AUTO_FINALIZE sqlite3_stmt *task = database_prepare(
		db, "SELECT step, rank, (SELECT count(DISTINCT clock_domain) > 1 FROM _tasks), "
		    "complete FROM _tasks");
	int count = 0;
	int found;

	for (; (found = database_step(task)) > 0; count++) {
		long long key[] = {sqlite3_column_int64(task, 0), sqlite3_column_int64(task, 1)};
		int64_t *holder = map_at(&survey->inputs->tasks, key, sizeof(key));

		if (sqlite3_column_int(task, 2))
			fail("%s is already merged from several hosts; give its rank files instead",
			     input->path);
		else if (*holder)
			fail("%s and %s both hold rank %lld of step %lld; leave one out",
			     files[*holder - 1].path, input->path, key[1], key[0]);
		else
			*holder = input - files + 1;
		if (*holder != input - files + 1)
			return INPUTS_REFUSED;
		if (sqlite3_column_int(task, 3))
			*map_at(&survey->inputs->complete_tasks, key, sizeof(key)) = *holder;
	}
	return found < 0 ? BAD_INPUT : count;
}

static int check_run(struct survey *survey, const struct merge_input *input, sqlite3 *db)
{
	AUTO_FREE char *run_id = report_run_id(db);

	if (!run_id) {
		fail("it names no run");
		return BAD_INPUT;
	}
	if (!survey->first) {
		survey->first = input;
		survey->inputs->run_id = copy_text(run_id);
	}
	if (strcmp(survey->inputs->run_id, run_id) == 0)
		return 0;
	fail("%s and %s are from different runs; merge each run on its own", survey->first->path,
	     input->path);
	return INPUTS_REFUSED;
}

static int survey_report(struct survey *survey, struct merge_input *input, sqlite3 *whole)
{
	struct merge_inputs *inputs = survey->inputs;
	sqlite3 *db = survey->excerpt;
	bool is_sharded;

	if (excerpt_fill(db, whole, &is_sharded) < 0)
		return database_ran_out() ? -1 : BAD_INPUT;
	if (is_sharded) {
		fail("%s is already merged into shards; give its rank files instead", input->path);
		return INPUTS_REFUSED;
	}

	int tasks = check_run(survey, input, db) ?: check_tasks(survey, input, db);
	int64_t has_mpi;
	int64_t last_event;

	if (tasks < 0)
		return tasks;
	if (database_integer(db, &has_mpi, "SELECT 1 FROM _mpi_comm") < 0 ||
	    database_integer(db, &last_event, "SELECT event_id FROM _events") < 0 ||
	    manifest_read_input(survey->manifest, db) < 0 ||
	    (tasks && (input->clock_input = alignment_add_input(inputs->alignment, db)) < 0))
		return database_ran_out() ? -1 : BAD_INPUT;
	inputs->has_mpi |= has_mpi;
	/* A trimmed log has used far more ids than it has events. */
	inputs->events += MIN(last_event, size_of(report_path(input)) / LEAST_EVENT_BYTES);
	return manifest_add_input(survey->manifest, (int)(input - inputs->files.items),
				  inputs->share_count - 1, report_path(input));
}

static int survey_file(struct survey *survey, struct merge_input *input)
{
	AUTO_CLOSE sqlite3 *db = report_open_lightly(report_path(input));

	if (!db) {
		input->problem = copy_text(failure_message());
		return 0;
	}

	int result = survey_report(survey, input, db);

	if (result != BAD_INPUT)
		return result;
	input_mark_damaged(input);
	return 0;
}

static int survey_files(struct survey *survey)
{
	struct merge_inputs *inputs = survey->inputs;
	AUTO_FREE int64_t *sizes = allocate(inputs->files.count, sizeof(*sizes));
	int64_t room = 0;
	int result = 0;

	for (size_t index = 0; index < inputs->files.count; index++) {
		const struct merge_input *input = &inputs->files.items[index];

		sizes[index] = input->is_log ? size_of(input->converted_path) : input->bytes;
		inputs->report_bytes += sizes[index];
	}
	progress_step("reading the rank files", (int64_t)inputs->files.count);
	for (size_t index = 0; result == 0 && index < inputs->files.count; index++) {
		struct merge_input *input = &inputs->files.items[index];

		if (room <= 0) {
			inputs->share_count++;
			room = MAX(inputs->report_bytes / MAX_WORK_ITEMS + 1, LEAST_SHARE_BYTES);
		}
		room -= sizes[index];
		input->clock_input = -1;
		if (!input->problem)
			result = survey_file(survey, input);
		progress_advance(1);
	}
	return result;
}

static void forget_survey(struct merge_inputs *inputs)
{
	free(inputs->run_id);
	map_clear(&inputs->tasks);
	map_clear(&inputs->complete_tasks);
	alignment_free(inputs->alignment);
	*inputs = (struct merge_inputs){.files = inputs->files};
}

int inputs_survey(struct merge_inputs *inputs, const char *manifest_path)
{
	AUTO_CLOSE sqlite3 *excerpt = excerpt_new();
	struct survey survey = {.inputs = inputs,
				.excerpt = excerpt,
				.manifest = excerpt ? manifest_begin(manifest_path) : NULL};

	if (!survey.manifest)
		return -1;
	forget_survey(inputs);
	inputs->alignment = alignment_new();

	int result = manifest_finish(survey.manifest, manifest_path, survey_files(&survey));

	if (result == 0)
		alignment_solve(inputs->alignment);
	return result;
}

bool inputs_have_task(struct merge_inputs *inputs, int64_t step, int64_t rank, bool complete)
{
	long long key[] = {step, rank};
	int64_t holder =
		*map_at(complete ? &inputs->complete_tasks : &inputs->tasks, key, sizeof(key));

	return holder && !inputs->files.items[holder - 1].problem;
}

int inputs_write_clocks(const struct merge_inputs *inputs, const char *path)
{
	struct report_draft draft;
	int result = manifest_begin_clocks(&draft, path);

	vector_for_each(input, &inputs->files)
		if (result == 0 && input->clock_input >= 0)
			result = manifest_add_clock(
				draft.db, (int)(input - inputs->files.items),
				alignment_clock(inputs->alignment, input->clock_input));
	return report_finish(&draft, path, result);
}

void inputs_free(struct merge_inputs *inputs)
{
	vector_for_each(input, &inputs->files) {
		free(input->path);
		free(input->problem);
	}
	free(inputs->files.items);
	forget_survey(inputs);
}
