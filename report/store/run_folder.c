#include "report/store/run_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "report/log/chunk.h"
#include "report/store/report.h"

static bool read_start(int at, const char *path, void *bytes, size_t size)
{
	int file = openat(at, path, O_RDONLY | O_CLOEXEC);

	if (file < 0)
		return false;

	bool whole = read_at(file, bytes, size, 0);

	close(file);
	return whole;
}

int plan_read(const char *path, struct plan *plan)
{
	if (!read_start(AT_FDCWD, path, plan, sizeof(*plan)))
		return fail("cannot read %s: %m", path);
	if (plan->magic == PLAN_MAGIC && plan->bytes == sizeof(*plan))
		return 0;
	errno = EPROTO;
	return fail("%s is from another version of trace", path);
}

bool plan_create(const char *path, const struct plan *plan)
{
	struct plan stamped = *plan;

	stamped.magic = PLAN_MAGIC;
	stamped.bytes = sizeof(stamped);
	return create_file(path, &stamped, sizeof(stamped));
}

char *run_folder_id(int at, const char *folder)
{
	AUTO_FREE char *path = format_text("%s" RUN_PLAN, folder);
	char id[RUN_ID_BYTES];

	return read_start(at, path, id, sizeof(id)) ? must_have(strndup(id, sizeof(id))) : NULL;
}

int run_folder_step_count(const char *folder)
{
	for (int step = 0;; step++) {
		AUTO_FREE char *path = format_text("%s" RUN_STEP "%d", folder, step);

		if (!path_exists(path))
			return step;
	}
}

char *run_folder_stem(const char *folder, int step, int rank)
{
	if (step < 0)
		return format_text("%s/" LOCAL_STEM, folder);
	return step ? format_text("%s/step-%d-rank-%d", folder, step, rank)
		    : format_text("%s/rank-%d", folder, rank);
}

char *report_path_of_log(const char *log_path)
{
	AUTO_FREE char *stem = without_suffix(log_path, LOG_SUFFIX);

	return format_text("%s" REPORT_SUFFIX, stem);
}

text_list run_folder_files(const char *folder)
{
	text_list names = list_folder(folder);
	text_list files = {0};

	vector_for_each(name, &names) {
		bool is_log = has_suffix(*name, LOG_SUFFIX);
		AUTO_FREE char *report = report_path_of_log(*name);
		bool is_tasks = has_prefix(*name, "rank-") || has_prefix(*name, "step-") ||
				has_prefix(*name, LOCAL_STEM ".");

		/* In the sorted list, a log's report comes right after it. */
		if (is_tasks && (is_log ? !name[1] || strcmp(name[1], report) != 0
					: has_suffix(*name, REPORT_SUFFIX)))
			text_list_add(&files, format_text("%s/%s", folder, *name));
	}
	text_list_free(&names);
	return files;
}

bool run_files_have_log(const text_list *files)
{
	vector_for_each(file, files)
		if (has_suffix(*file, LOG_SUFFIX))
			return true;
	return false;
}
