#include "report/store/staging.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/scratch.h"
#include "common/ticks.h"

#define SLOW_WRITE_NS (20 * NS_PER_MS)
#define SPARE_BYTES (INT64_C(1) << 30)

enum {
	/* A file's first write may be slow on a good disk too, since it takes Lustre's lock. */
	TRIAL_WRITES = 2,
	/* The other tasks of the node may be doing the same. */
	ROOM_FACTOR = 32,
};

enum verdict {
	NOT_TRIED,
	QUICK,
	SLOW,
};

static enum verdict try_writes(const char *path)
{
	int file = open(path, O_WRONLY | O_CLOEXEC);
	bool is_slow = true;

	if (file < 0)
		return QUICK;
	for (int count = 0; is_slow && count < TRIAL_WRITES; count++) {
		int64_t start_ns = host_ns();

		is_slow = write_at(file, "", 1, 0) && host_ns() - start_ns > SLOW_WRITE_NS;
	}
	/* Should this fail, SQLite still takes a file of one byte for empty. */
	is_slow &= ftruncate(file, 0) == 0;
	close(file);
	return is_slow ? SLOW : QUICK;
}

static bool has_room(const char *folder, int64_t bytes)
{
	struct statvfs disk;

	return statvfs(folder, &disk) == 0 &&
	       ((int64_t)(disk.f_bavail * disk.f_frsize) - SPARE_BYTES) / ROOM_FACTOR > bytes;
}

const char *staging_begin(const char *target, int64_t expected_bytes)
{
	/* A process writes its reports in one place. */
	static _Atomic enum verdict verdict;
	const char *folder = scratch_map_folder();

	if (verdict == NOT_TRIED) {
		verdict = try_writes(target);
		if (verdict == SLOW)
			scratch_sweep(folder, false);
	}
	if (verdict == QUICK || !has_room(folder, expected_bytes))
		return NULL;

	AUTO_FREE char *within = format_text("%s/report", folder);
	const char *staged = scratch_beside(within);
	int file = open(staged, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (file < 0)
		return NULL;
	close(file);
	return staged;
}

static bool copy_whole(int from, int to)
{
	struct stat status;

	if (fstat(from, &status) != 0)
		return false;
	if (!status.st_size)
		return true;

	size_t size = (size_t)status.st_size;
	void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, from, 0);

	if (bytes == MAP_FAILED)
		return false;

	bool is_written = write_at(to, bytes, size, 0);

	munmap(bytes, size);
	return is_written;
}

int staging_copy(const char *staged, const char *target)
{
	int from = open(staged, O_RDONLY | O_CLOEXEC);

	if (from < 0)
		return fail("%m");

	int to = open(target, O_WRONLY | O_CLOEXEC);
	int result = to >= 0 && copy_whole(from, to) ? 0 : fail("%m");

	if (to >= 0 && close(to) != 0 && result == 0)
		result = fail("%m");
	close(from);
	return result;
}
