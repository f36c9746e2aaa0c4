#include "base/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"

#define SCRATCH_PREFIX ".trace-partial-"

enum {
	ABANDONED_AFTER_S = 24 * 60 * 60,
	MAX_SWEEPS = 10,
};

/* Never freed, so that the signal handler can always walk the list. */
struct scratch {
	struct scratch *next;
	char *path;
};

static struct scratch *_Atomic scratches;
static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

/* Other threads go on making files until their folder is gone. */
static void on_fatal_signal(int number)
{
	bool is_clean = false;

	for (int tries = 0; tries < MAX_SWEEPS && !is_clean; tries++) {
		is_clean = true;
		for (struct scratch *each = scratches; each; each = each->next)
			if (unlink(each->path) != 0 && errno != ENOENT && rmdir(each->path) != 0)
				is_clean = false;
	}
	raise(number);
}

void scratch_hold_signals(sigset_t *before)
{
	sigset_t held;

	sigemptyset(&held);
	for (size_t index = 0; index < COUNT_OF(fatal); index++)
		sigaddset(&held, fatal[index]);
	pthread_sigmask(SIG_BLOCK, &held, before);
}

static void remove_on_signals(void)
{
	struct sigaction cleanup = {.sa_handler = on_fatal_signal, .sa_flags = SA_RESETHAND};
	struct sigaction before;

	for (size_t index = 0; index < COUNT_OF(fatal); index++)
		if (sigaction(fatal[index], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
			sigaction(fatal[index], &cleanup, NULL);
	signal(SIGXFSZ, SIG_IGN);
}

static char *this_hosts_prefix(void)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	return format_text(SCRATCH_PREFIX "%s+", host);
}

char *scratch_name(const char *final_path)
{
	static atomic_uint count;
	AUTO_FREE char *folder = folder_of(final_path);
	AUTO_FREE char *prefix = this_hosts_prefix();

	/* The time keeps apart processes that share a host name and a pid, as containers do. */
	return format_text("%s/%s%d-%lx-%u", folder, prefix, getpid(), (long)clock(), count++);
}

char *scratch_agreed_name(uint64_t key)
{
	return format_text(SCRATCH_PREFIX "job-%016llx", (unsigned long long)key);
}

static const char *remember(char *path)
{
	struct scratch *scratch = allocate(1, sizeof(*scratch));

	scratch->path = path;
	scratch->next = scratches;
	while (!atomic_compare_exchange_weak(&scratches, &scratch->next, scratch))
		;
	if (!scratch->next)
		remove_on_signals();
	return scratch->path;
}

const char *scratch_beside(const char *final_path)
{
	return remember(scratch_name(final_path));
}

const char *scratch_within(const char *folder, const char *name)
{
	return remember(format_text("%s/%s", folder, name));
}

void scratch_remove(const char *path)
{
	if (path)
		unlink(path);
}

static bool is_abandoned(const char *path, const char *name)
{
	AUTO_FREE char *prefix = this_hosts_prefix();
	struct stat status;

	if (has_prefix(name, prefix))
		return kill((pid_t)strtol(name + strlen(prefix), NULL, 10), 0) != 0 &&
		       errno == ESRCH;
	return stat(path, &status) == 0 && time(NULL) - status.st_mtime > ABANDONED_AFTER_S;
}

void scratch_sweep(const char *folder, bool all)
{
	text_list names = list_folder(folder);

	vector_for_each(name, &names) {
		if (!has_prefix(*name, SCRATCH_PREFIX))
			continue;

		AUTO_FREE char *path = format_text("%s/%s", folder, *name);

		if (all || is_abandoned(path, *name))
			remove_tree(path);
	}
	text_list_free(&names);
}

/* /tmp is often in memory. */
const char *scratch_map_folder(void)
{
	return getenv("TMPDIR") ?: "/var/tmp";
}

/* The room is reserved, since a full disk would otherwise be a SIGBUS. */
void *scratch_map(const char *folder, size_t bytes)
{
	AUTO_FREE char *path = format_text("%s/trace-array-XXXXXX", folder);
	int file = mkostemp(path, O_CLOEXEC);
	void *address = MAP_FAILED;

	if (file < 0)
		return NULL;
	unlink(path);
	errno = posix_fallocate(file, 0, (off_t)bytes);
	if (errno == 0)
		address = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	close(file);
	return address == MAP_FAILED ? NULL : address;
}
