#include "tracer/session/session_folder.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/process.h"
#include "common/environment.h"

#define LAUNCHER_FILE_PREFIX "launcher-"

enum {
	/* Far longer than a session takes to be made, or a recorder to end. */
	SETTLED_AFTER_S = 60,
	/* For a session that this version cannot read. */
	FORGOTTEN_AFTER_S = 60 * 24 * 60 * 60,
};

static bool is_abandoned(const char *folder)
{
	AUTO_FREE char *control = format_text("%s/" SESSION_CONTROL_FILE, folder);
	struct stat status;

	if (lstat(folder, &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
		return false;

	time_t age_s = time(NULL) - status.st_mtime;
	struct session *session = session_map(folder);

	if (!session)
		return age_s > (path_exists(control) ? FORGOTTEN_AFTER_S : SETTLED_AFTER_S);

	bool abandoned = session_supervisor_is_gone(session) &&
			 (session_recorder_is_gone(session) || age_s > SETTLED_AFTER_S);

	session_unmap(session);
	return abandoned;
}

static void sweep(const char *parent, const char *prefix)
{
	text_list names = list_folder(parent);

	vector_for_each(name, &names) {
		AUTO_FREE char *folder = format_text("%s/%s", parent, *name);

		if (has_prefix(*name, prefix) && is_abandoned(folder))
			remove_tree(folder);
	}
	text_list_free(&names);
}

static void init_life_sign(pthread_mutex_t *alive)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(alive, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

static struct session *create_control(const char *folder)
{
	AUTO_FREE char *draft = format_text("%s/draft", folder);
	AUTO_FREE char *path = format_text("%s/" SESSION_CONTROL_FILE, folder);
	struct session *session = session_create_file(draft, sizeof(*session));

	if (!session)
		return NULL;
	init_life_sign(&session->supervisor_alive);
	init_life_sign(&session->recorder_alive);
	init_life_sign(&session->sampler.alive);
	pthread_mutex_lock(&session->supervisor_alive);
	session->magic = SESSION_MAGIC;
	return rename(draft, path) == 0 ? session : NULL;
}

static int create_in(const char *parent, struct open_session *open)
{
	AUTO_FREE char *prefix = format_text("trace-%u-", geteuid());
	AUTO_FREE char *pattern = format_text("%s/%sXXXXXX", parent, prefix);

	sweep(parent, prefix);
	if (!mkdtemp(pattern))
		return fail("%m");
	open->session = create_control(pattern);
	if (open->session) {
		open->folder = absolute_path(pattern);
		return 0;
	}
	fail("%m");
	remove_tree(pattern);
	return -1;
}

int session_check_limits(void)
{
	if (file_size_is_allowed(sizeof(struct session)))
		return 0;
	return fail("the limit on a file's size leaves no room for buffers; raise `ulimit -f`");
}

int session_create(struct open_session *open)
{
	const char *temporary = getenv("TMPDIR") ?: "/tmp";

	if (session_check_limits() < 0)
		return -1;
	if (create_in("/dev/shm", open) == 0 || create_in(temporary, open) == 0)
		return 0;
	return fail("there is no room for buffers in /dev/shm or in %s (%s); free some space there",
		    temporary, failure_message());
}

bool session_join(struct open_session *open)
{
	open->folder = getenv(SESSION_VARIABLE);
	open->session = open->folder ? session_map(open->folder) : NULL;
	return open->session && !atomic_load(&open->session->finished) &&
	       !session_supervisor_is_gone(open->session);
}

void session_note_launcher(const struct open_session *open)
{
	AUTO_FREE char *name = process_lasting_name(getpid());
	AUTO_FREE char *path =
		name ? format_text("%s/" LAUNCHER_FILE_PREFIX "%s", open->folder, name) : NULL;

	if (path)
		create_file(path, "", 0);
}

pid_t session_running_launcher(const struct open_session *open)
{
	text_list names = list_folder(open->folder);
	pid_t running = 0;

	vector_for_each(name, &names)
		if (!running && has_prefix(*name, LAUNCHER_FILE_PREFIX))
			running = process_by_lasting_name(*name + strlen(LAUNCHER_FILE_PREFIX));
	text_list_free(&names);
	return running;
}
