/* This also runs in the program's threads, whose stacks may be small; hence the short paths. */
#include "common/session_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/choice.h"

enum {
	FREE_PER_HELD = 4,
	SHORT_PATH_BYTES = 512,
};

void *map_new_file(const char *path, size_t bytes)
{
	void *memory = MAP_FAILED;
	int result;

	if (!file_size_is_allowed(bytes))
		return NULL;

	int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (file < 0)
		return NULL;
	do
		result = posix_fallocate(file, 0, (off_t)bytes);
	while (result == EINTR);
	if (result == 0) {
		memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file,
			      0);
		result = errno;
	}
	close(file);
	if (memory != MAP_FAILED)
		return memory;
	unlink(path);
	errno = result;
	return NULL;
}

static bool join_path(char path[SHORT_PATH_BYTES], const char *folder, const char *name)
{
	if (snprintf(path, SHORT_PATH_BYTES, "%s/%s", folder, name) < SHORT_PATH_BYTES)
		return true;
	errno = ENAMETOOLONG;
	return false;
}

static int64_t whole_pages(size_t bytes)
{
	size_t page = (size_t)getpagesize();

	return (int64_t)((bytes + page - 1) / page * page);
}

/* A session that is not in /dev/shm has no total, and no limit. */
static bool add_to_total(const char *folder, int64_t bytes)
{
	char path[SHORT_PATH_BYTES];
	struct statfs memory;
	int file = join_path(path, folder, NODE_TOTAL_FILE) ? open(path, O_RDWR | O_CLOEXEC) : -1;

	if (file < 0)
		return errno == ENOENT;

	node_total *total = mmap(NULL, sizeof(*total), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	bool has_limit = bytes > 0 && fstatfs(file, &memory) == 0 && memory.f_blocks;

	close(file);
	if (total == MAP_FAILED)
		return false;

	int64_t held = atomic_fetch_add(total, bytes) + bytes;
	bool fits = !has_limit ||
		    held <= ((int64_t)memory.f_bavail * memory.f_bsize - bytes) / FREE_PER_HELD;

	if (!fits) {
		atomic_fetch_sub(total, bytes);
		errno = ENOSPC;
	}
	munmap((void *)total, sizeof(*total));
	return fits;
}

bool node_total_take(const char *folder, size_t bytes)
{
	return add_to_total(folder, whole_pages(bytes));
}

void node_total_give_back(const char *folder, size_t bytes)
{
	int saved_errno = errno;

	add_to_total(folder, -whole_pages(bytes));
	errno = saved_errno;
}

static void give_back(struct session *session, const char *folder, size_t bytes)
{
	session->held_bytes -= whole_pages(bytes);
	node_total_give_back(folder, bytes);
}

/* The link comes first, so that the file is found and removed whenever we are killed. */
static void *create_overflow(const struct session *session, const char *folder, const char *name,
			     const char *link, size_t bytes)
{
	const struct overflow_folder *overflow = &session->overflow;
	char path[SHORT_PATH_BYTES];
	struct stat status;
	int cause = errno;

	/* In a container the same path may be a folder that the recorder does not see. */
	if (stat(overflow->path, &status) != 0 || status.st_dev != overflow->device ||
	    status.st_ino != overflow->inode ||
	    snprintf(path, sizeof(path), "%s/%s-%s", overflow->path, base_name(folder), name) >=
		    (int)sizeof(path) ||
	    symlink(path, link) != 0) {
		errno = cause;
		return NULL;
	}

	void *memory = map_new_file(path, bytes);

	cause = errno;
	if (!memory)
		unlink(link);
	errno = cause;
	return memory;
}

void *session_create_file(struct session *session, const char *folder, const char *name,
			  size_t bytes)
{
	char path[SHORT_PATH_BYTES];

	if (!join_path(path, folder, name) || !file_size_is_allowed(bytes))
		return NULL;
	if (node_total_take(folder, bytes)) {
		session->held_bytes += whole_pages(bytes);

		void *memory = map_new_file(path, bytes);

		if (memory)
			return memory;
		give_back(session, folder, bytes);
	}
	return errno == ENOSPC || errno == EDQUOT
		       ? create_overflow(session, folder, name, path, bytes)
		       : NULL;
}

void session_remove_overflow(const char *path)
{
	char target[SHORT_PATH_BYTES] = "";

	if (readlink(path, target, sizeof(target) - 1) > 0 &&
	    strncmp(base_name(target), SESSION_PREFIX, strlen(SESSION_PREFIX)) == 0)
		unlink(target);
}

void session_remove_file(struct session *session, const char *folder, const char *name)
{
	char path[SHORT_PATH_BYTES];
	struct stat status;

	if (!join_path(path, folder, name) || lstat(path, &status) != 0)
		return;
	if (S_ISLNK(status.st_mode))
		session_remove_overflow(path);
	if (unlink(path) == 0 && S_ISREG(status.st_mode))
		give_back(session, folder, (size_t)status.st_size);
}
