/* A folder is made complete under a temporary name and then renamed. That fails if the name is
 * taken, so whoever finds a run's folder also finds whose it is. */
#include "tracer/task/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/scratch.h"
#include "common/hash.h"
#include "report/store/report.h"

enum {
	/* Longer than NFS remembers that a name was missing, or what it stood for. */
	PATIENCE_MS = 90 * 1000,
	FIRST_PAUSE_MS = 10,
	LONGEST_PAUSE_MS = 160,
	/* After this long, the task that was to make the folder is taken to have died. */
	DRAFT_PATIENCE_MS = 10 * 1000,
};

enum outcome {
	OUTCOME_FAILED = -1,
	OUTCOME_CREATED,
	OUTCOME_JOINED,
	OUTCOME_TAKEN,
	OUTCOME_UNSETTLED,
};

static unsigned long long hash_of(const char *text)
{
	return hash_bytes(0, text, strlen(text));
}

static bool is_own(const char *id, const struct claim *claim)
{
	size_t start = claim->series ? strlen(claim->series) : 0;

	return id && (has_prefix(id, claim->key) ||
		      (start && claim->overwrite && has_prefix(id, claim->series) &&
		       strtol(id + start, NULL, 10) > strtol(claim->key + start, NULL, 10)));
}

static bool fill_folder(const char *folder, const struct claim *claim)
{
	AUTO_FREE char *state = format_text("%s" RUN_STATE, folder);
	AUTO_FREE char *seen = format_text("%s" RUN_SEEN, folder);
	AUTO_FREE char *plan = format_text("%s" RUN_PLAN, folder);
	AUTO_FREE char *step = format_text("%s" RUN_STEP "0", folder);

	return mkdir(folder, 0777) == 0 && mkdir(state, 0777) == 0 && mkdir(seen, 0777) == 0 &&
	       plan_create(plan, claim->plan) &&
	       (!claim->is_shared || plan_create(step, claim->plan));
}

static enum outcome create_folder(const char *folder, const struct claim *claim)
{
	AUTO_FREE char *draft = scratch_name(folder);

	if (fill_folder(draft, claim) && rename(draft, folder) == 0)
		return OUTCOME_CREATED;

	int cause = errno;

	remove_tree(draft);
	if (cause == ENOTEMPTY || cause == EEXIST)
		return OUTCOME_UNSETTLED;
	return fail("cannot write %s: %s; give -o a name in a folder that exists and is writable",
		    folder, strerror(cause));
}

/* Through the descriptor, the marker lands in the folder whose id was read, and not in one that a
 * quicker task has put in its place. So one task alone removes the earlier run. */
static enum outcome remove_earlier_run(int earlier, const char *folder, const struct claim *claim)
{
	AUTO_FREE char *id = run_folder_id(earlier, ".");
	AUTO_FREE char *marker =
		format_text("." RUN_STATE "/replaced-by-%llx", hash_of(claim->key));
	AUTO_FREE char *trash = scratch_name(folder);
	struct stat opened;
	struct stat named;

	if (fstat(earlier, &opened) != 0 || stat(folder, &named) != 0 ||
	    opened.st_ino != named.st_ino || is_own(id, claim))
		return OUTCOME_UNSETTLED;
	if (!id)
		return fail(
			"%s is not the folder of a run, so it is not overwritten; remove it, or "
			"give -o another name",
			folder);
	if (mkdirat(earlier, marker, 0777) != 0)
		return errno == EEXIST || errno == ENOENT || errno == ESTALE
			       ? OUTCOME_UNSETTLED
			       : fail("cannot overwrite %s: %m; give -o another name", folder);

	/* Between the look and the marker, the one who removes it may have come and gone. */
	if (stat(folder, &named) != 0 || opened.st_ino != named.st_ino)
		return OUTCOME_UNSETTLED;
	if (rename(folder, trash) != 0)
		return fail("cannot overwrite %s: %m; give -o another name", folder);
	remove_tree(trash);
	return OUTCOME_UNSETTLED;
}

static enum outcome overwrite_folder(const char *folder, const struct claim *claim)
{
	int earlier = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (earlier < 0)
		return errno == ENOENT
			       ? OUTCOME_UNSETTLED
			       : fail("cannot overwrite %s: %m; give -o another name", folder);

	enum outcome outcome = remove_earlier_run(earlier, folder, claim);

	close(earlier);
	return outcome;
}

/* Unless it `may_change` anything, it only looks. */
static enum outcome try_name(const char *name, const struct claim *claim, bool may_change)
{
	AUTO_FREE char *folder = format_text("%s" RANKS_SUFFIX, name);
	AUTO_FREE char *report = format_text("%s" REPORT_SUFFIX, name);
	bool overwrite = claim->overwrite && !claim->output->after_number;
	bool has_folder = path_exists(folder);
	bool has_report = path_exists(report);
	AUTO_FREE char *id = run_folder_id(AT_FDCWD, folder);

	if (is_own(id, claim))
		return OUTCOME_JOINED;
	if (!overwrite && (has_folder || has_report))
		return OUTCOME_TAKEN;
	if (!may_change)
		return OUTCOME_UNSETTLED;
	if (is_folder(report))
		return fail("%s is a folder; give -o another name", report);
	if (has_folder && overwrite_folder(folder, claim) == OUTCOME_FAILED)
		return OUTCOME_FAILED;
	if (has_folder && path_exists(folder))
		return OUTCOME_UNSETTLED;

	enum outcome outcome = create_folder(folder, claim);

	if (outcome == OUTCOME_CREATED && overwrite)
		unlink(report);
	/* A lone process leaves no folder, and one may have come and gone meanwhile. */
	if (outcome == OUTCOME_CREATED && !overwrite && !claim->is_shared && path_exists(report)) {
		remove_tree(folder);
		return OUTCOME_TAKEN;
	}
	return outcome;
}

/* A draft takes some twenty calls in the output's folder, which a parallel file system serves one
 * at a time. So of a launch's tasks only the one that creates a file first goes on, while the
 * others wait for its folder. */
static enum outcome try_name_in_turn(const char *name, const struct claim *claim, bool is_overdue)
{
	enum outcome outcome = try_name(name, claim, !claim->is_shared);

	if (!claim->is_shared || outcome != OUTCOME_UNSETTLED)
		return outcome;

	AUTO_FREE char *turn = format_text("%s" RANKS_SUFFIX ".made-by-%llx", name,
					   hash_of(claim->series ?: claim->key));

	if (!create_file(turn, "", 0) && errno == EEXIST && !is_overdue)
		return OUTCOME_UNSETTLED;
	outcome = try_name(name, claim, true);
	unlink(turn);
	return outcome;
}

static enum outcome settle_name(const char *name, const struct claim *claim)
{
	int pause_ms = FIRST_PAUSE_MS;

	for (int waited_ms = 0; waited_ms < PATIENCE_MS;) {
		enum outcome outcome =
			try_name_in_turn(name, claim, waited_ms >= DRAFT_PATIENCE_MS);

		if (outcome != OUTCOME_UNSETTLED)
			return outcome;
		usleep((useconds_t)pause_ms * 1000);
		waited_ms += pause_ms;
		pause_ms = MIN(2 * pause_ms, LONGEST_PAUSE_MS);
	}
	return fail("%s" RANKS_SUFFIX " keeps changing; give -o another name", name);
}

char *claim_name(const struct claim *claim)
{
	for (int number = 1;; number++) {
		char *name = output_name_numbered(claim->output, number);
		enum outcome outcome = settle_name(name, claim);

		if (outcome == OUTCOME_CREATED && number > 1 && !claim->output->after_number)
			say("%s is taken, so this run is %s (-f overwrites)",
			    claim->output->before_number, name);
		if (outcome == OUTCOME_CREATED || outcome == OUTCOME_JOINED)
			return name;
		free(name);
		if (outcome == OUTCOME_FAILED)
			return NULL;
	}
}
