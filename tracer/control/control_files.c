#include "tracer/control/control_files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "common/hash.h"

/* What comes before a file's content. An older, longer content may follow it. */
struct seal {
	uint64_t size;
	uint64_t check;
};

/* Another release's files are not read, as their layout may differ. */
static uint64_t check_of(const void *bytes, size_t size)
{
	return hash_bytes(hash_bytes(0, TRACE_VERSION, sizeof(TRACE_VERSION)), bytes, size);
}

void outcome_add(struct outcome *sum, const struct outcome *part)
{
	sum->acted += part->acted;
	sum->had_no_need += part->had_no_need;
	sum->held_off += part->held_off;
	sum->silent_tasks += part->silent_tasks;
	sum->late_ns = MAX(sum->late_ns, part->late_ns);
}

bool control_folder_is_ours(const char *folder)
{
	struct stat status;

	return lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

static int open_own(const char *folder, const char *name, int flags, struct stat *status)
{
	AUTO_FREE char *path = format_text("%s/%s", folder, name);
	int file = open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);

	if (file < 0 || (fstat(file, status) == 0 && status->st_uid == geteuid()))
		return file;
	close(file);
	return -1;
}

bool control_write(const char *folder, const char *name, const void *bytes, size_t size)
{
	struct stat status;
	int file = open_own(folder, name, O_WRONLY | O_CREAT, &status);

	if (file < 0)
		return false;

	AUTO_FREE struct seal *sealed = allocate(1, sizeof(*sealed) + size);

	*sealed = (struct seal){size, check_of(bytes, size)};
	memcpy(sealed + 1, bytes, size);

	bool is_written = write_at(file, sealed, sizeof(*sealed) + size, 0);

	return close(file) == 0 && is_written;
}

void *control_read_any(const char *folder, const char *name, size_t *size)
{
	struct stat status;
	struct seal seal;
	int file = open_own(folder, name, O_RDONLY, &status);

	if (file < 0)
		return NULL;

	void *bytes = read_at(file, &seal, sizeof(seal), 0) && seal.size < (uint64_t)status.st_size
			      ? allocate(1, seal.size + 1)
			      : NULL;

	if (bytes && read_at(file, bytes, seal.size, sizeof(seal)) &&
	    seal.check == check_of(bytes, seal.size)) {
		*size = seal.size;
	} else {
		free(bytes);
		bytes = NULL;
	}
	close(file);
	return bytes;
}

bool control_read(const char *folder, const char *name, void *bytes, size_t size)
{
	size_t found_size = 0;
	AUTO_FREE void *found = control_read_any(folder, name, &found_size);

	return found && found_size >= size && memcpy(bytes, found, size);
}

void control_remove(const char *folder, const char *name)
{
	AUTO_FREE char *path = format_text("%s/%s", folder, name);

	unlink(path);
}
