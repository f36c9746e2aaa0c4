/* Each turn leaves an empty file on the task's host, whose name ends in that of the task's first
 * process. A later `trace` removes those of tasks that have ended. */
#include "tracer/task/turn.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "common/hash.h"
#include "common/session.h"

enum {
	/* For the marks of another pid namespace, whose processes cannot be seen. */
	FORGOTTEN_AFTER_S = 60 * 24 * 60 * 60,
};

static void sweep(const char *folder, const char *prefix, const char *visible_prefix)
{
	text_list names = list_folder(folder);
	struct stat status;

	vector_for_each(name, &names) {
		AUTO_FREE char *path = format_text("%s/%s", folder, *name);
		const char *process = strrchr(*name, '+');

		if (!process || !has_prefix(*name, prefix) || lstat(path, &status) != 0)
			continue;
		if (has_prefix(*name, visible_prefix)
			    ? !process_by_lasting_name(process + 1)
			    : time(NULL) - status.st_mtime > FORGOTTEN_AFTER_S)
			unlink(path);
	}
	text_list_free(&names);
}

int take_turn(const struct task_identity *identity)
{
	const char *folder = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : getenv("TMPDIR") ?: "/tmp";
	pid_t first = launcher_task_process(identity);
	AUTO_FREE char *process = process_lasting_name(first);
	AUTO_FREE char *prefix = format_text("trace-%u-turn-", geteuid());
	AUTO_FREE char *visible_prefix = format_text("%s%" PRId64 "-", prefix, own_pid_namespace());
	uint64_t launch = hash_bytes(0, identity->launch, strlen(identity->launch));

	if (!process)
		return 1;
	sweep(folder, prefix, visible_prefix);
	for (int turn = 1;; turn++) {
		AUTO_FREE char *mark =
			format_text("%s/%s%" PRIx64 "-%d-%d+%s", folder, visible_prefix, launch,
				    identity->rank, turn, process);

		/* No turn comes after that of the task's first process. */
		if (first == getpid() ? unlink(mark) != 0
				      : create_file(mark, "", 0) || errno != EEXIST)
			return turn;
	}
}
