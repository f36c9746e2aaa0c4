#include "tracer/session/session_folder.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/process.h"
#include "common/environment.h"
#include "common/session_files.h"

#define LAUNCHER_FILE_PREFIX "launcher-"
#define SHARED_MEMORY "/dev/shm"

enum {
	/* Far longer than a session takes to be made, or a recorder to end. */
	SETTLED_AFTER_S = 60,
	/* For a session that this version cannot read. */
	FORGOTTEN_AFTER_S = 60 * 24 * 60 * 60,
	MAX_JOIN_TRIES = 8,
};

/* The name by which a new session finds the node's total. */
static char *common_total_path(void)
{
	return format_text(SHARED_MEMORY "/" SESSION_PREFIX "%u-" NODE_TOTAL_FILE, geteuid());
}

/* It starts afresh when no session links to it, whatever killed ones have left in it. */
static void remove_unused_total(void)
{
	AUTO_FREE char *path = common_total_path();
	struct stat status;

	if (lstat(path, &status) == 0 && status.st_nlink == 1)
		unlink(path);
}

/* If another user has taken the common name, the session keeps a total of its own. */
static bool join_node_total(const char *folder)
{
	AUTO_FREE char *common = common_total_path();
	AUTO_FREE char *own = format_text("%s/" NODE_TOTAL_FILE, folder);
	const int64_t zero = 0;
	struct stat status;

	remove_unused_total();
	for (int tries = 1;; tries++) {
		if (link(common, own) == 0 && lstat(own, &status) == 0 && S_ISREG(status.st_mode) &&
		    status.st_uid == geteuid() && status.st_size == sizeof(node_total))
			return true;
		unlink(own);
		if (!create_file(own, &zero, sizeof(zero)))
			return false;
		if (link(own, common) == 0 || errno != EEXIST || tries == MAX_JOIN_TRIES)
			return true;
		unlink(own);
	}
}

/* `session` is NULL if the folder has none that we can read. */
static void remove_session(struct session *session, const char *folder)
{
	text_list names = list_folder(folder);
	int64_t held_bytes = session ? atomic_exchange(&session->held_bytes, 0) : 0;

	vector_for_each(name, &names) {
		AUTO_FREE char *path = format_text("%s/%s", folder, *name);

		session_remove_overflow(path);
		if (strcmp(*name, NODE_TOTAL_FILE) != 0)
			unlink(path);
	}
	text_list_free(&names);
	if (held_bytes > 0)
		node_total_give_back(folder, (size_t)held_bytes);
	remove_tree(folder);
	remove_unused_total();
}

void session_remove(const struct open_session *open)
{
	remove_session(open->session, open->folder);
}

static void remove_if_abandoned(const char *folder)
{
	AUTO_FREE char *control = format_text("%s/" SESSION_CONTROL_FILE, folder);
	struct stat status;

	if (lstat(folder, &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
		return;

	time_t age_s = time(NULL) - status.st_mtime;
	struct session *session = session_map(folder);

	if (session ? session_supervisor_is_gone(session) &&
			      (session_recorder_is_gone(session) || age_s > SETTLED_AFTER_S)
		    : age_s > (path_exists(control) ? FORGOTTEN_AFTER_S : SETTLED_AFTER_S))
		remove_session(session, folder);
	if (session)
		session_unmap(session);
}

static void sweep(const char *parent, const char *prefix)
{
	text_list names = list_folder(parent);

	vector_for_each(name, &names) {
		AUTO_FREE char *folder = format_text("%s/%s", parent, *name);

		if (has_prefix(*name, prefix))
			remove_if_abandoned(folder);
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

	if (!node_total_take(folder, sizeof(struct session)))
		return NULL;

	struct session *session = map_new_file(draft, sizeof(*session));

	if (!session) {
		node_total_give_back(folder, sizeof(*session));
		return NULL;
	}
	session->held_bytes = sizeof(*session);
	init_life_sign(&session->supervisor_alive);
	init_life_sign(&session->recorder_alive);
	init_life_sign(&session->sampler.alive);
	pthread_mutex_lock(&session->supervisor_alive);
	session->magic = SESSION_MAGIC;
	return rename(draft, path) == 0 ? session : NULL;
}

static int create_in(const char *parent, struct open_session *open)
{
	AUTO_FREE char *prefix = format_text(SESSION_PREFIX "%u-", geteuid());
	AUTO_FREE char *pattern = format_text("%s/%sXXXXXX", parent, prefix);

	sweep(parent, prefix);
	if (!mkdtemp(pattern))
		return fail("%m");
	open->session = strcmp(parent, SHARED_MEMORY) != 0 || join_node_total(pattern)
				? create_control(pattern)
				: NULL;
	if (open->session) {
		open->folder = absolute_path(pattern);
		return 0;
	}
	fail("%m");
	remove_session(NULL, pattern);
	return -1;
}

int session_check_limits(void)
{
	if (file_size_is_allowed(sizeof(struct session)))
		return 0;
	return fail("the limit on a file's size leaves no room for buffers; raise `ulimit -f`");
}

/* Some sites point TMPDIR into /dev/shm, where it would be no relief. */
static const char *temporary_folder(void)
{
	const char *named = getenv("TMPDIR");
	struct stat folder;
	struct stat memory;

	if (!named || stat(named, &folder) != 0 ||
	    (stat(SHARED_MEMORY, &memory) == 0 && folder.st_dev == memory.st_dev))
		return "/tmp";
	return named;
}

static void set_overflow(struct overflow_folder *overflow, const char *folder)
{
	AUTO_FREE char *path = absolute_path(folder);
	struct stat status;

	if (strlen(path) >= sizeof(overflow->path) || stat(path, &status) != 0)
		return;
	memcpy(overflow->path, path, strlen(path) + 1);
	overflow->device = status.st_dev;
	overflow->inode = status.st_ino;
}

int session_create(struct open_session *open)
{
	const char *temporary = temporary_folder();

	if (session_check_limits() < 0)
		return -1;
	if (create_in(SHARED_MEMORY, open) == 0) {
		set_overflow(&open->session->overflow, temporary);
		return 0;
	}
	if (create_in(temporary, open) == 0)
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
