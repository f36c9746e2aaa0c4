/* This is a VFS (sqlite.org/vfs.html). With its journal off, SQLite writes only whole pages to a
 * database, and reads whole pages or a part of the first. So a written page is kept by its offset,
 * and a read that spans several pages takes each from where it is. */
#include "model/overlay.h"

#include <pthread.h>
#include <sqlite3.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/spans.h"

struct overlay {
	sqlite3_file base;
	int64_t bytes; /* with the pages that were added */
	int page_bytes;
	struct map numbers; /* of the written pages, by offset; from 1 */
	VECTOR(char *) pages;
	sqlite3_file file[]; /* as large as the system's VFS wants it */
};

static sqlite3_vfs *system_vfs;

static int close_file(sqlite3_file *base)
{
	struct overlay *overlay = (struct overlay *)base;

	vector_for_each(page, &overlay->pages)
		free(*page);
	free(overlay->pages.items);
	map_clear(&overlay->numbers);
	return overlay->file->pMethods->xClose(overlay->file);
}

static int read_file(sqlite3_file *base, void *into, int size, sqlite3_int64 offset)
{
	struct overlay *overlay = (struct overlay *)base;
	int result = overlay->file->pMethods->xRead(overlay->file, into, size, offset);
	int64_t page_bytes = overlay->page_bytes;

	for (int64_t page = page_bytes ? offset - offset % page_bytes : INT64_MAX;
	     page < offset + size; page += page_bytes) {
		const int64_t *number = map_find(&overlay->numbers, &page, sizeof(page));
		struct span part = {most(page, offset), least(page + page_bytes, offset + size)};

		if (number)
			memcpy((char *)into + (part.start - offset),
			       overlay->pages.items[*number - 1] + (part.start - page),
			       (size_t)(part.end - part.start));
	}
	return result == SQLITE_IOERR_SHORT_READ && offset + size <= overlay->bytes ? SQLITE_OK
										    : result;
}

static int write_file(sqlite3_file *base, const void *page, int size, sqlite3_int64 offset)
{
	struct overlay *overlay = (struct overlay *)base;

	overlay->page_bytes = overlay->page_bytes ?: size;
	if (size != overlay->page_bytes || offset % size)
		return SQLITE_IOERR_WRITE;

	int64_t *number = map_at(&overlay->numbers, &offset, sizeof(offset));

	if (!*number) {
		*vector_push(&overlay->pages) = allocate((size_t)size, 1);
		*number = (int64_t)overlay->pages.count;
	}
	memcpy(overlay->pages.items[*number - 1], page, (size_t)size);
	overlay->bytes = most(overlay->bytes, offset + size);
	return SQLITE_OK;
}

static int truncate_file(sqlite3_file *base, sqlite3_int64 bytes)
{
	((struct overlay *)base)->bytes = bytes;
	return SQLITE_OK;
}

static int measure_file(sqlite3_file *base, sqlite3_int64 *bytes)
{
	*bytes = ((struct overlay *)base)->bytes;
	return SQLITE_OK;
}

/* For syncing and locking. */
static int do_nothing(sqlite3_file *base, int how)
{
	(void)base;
	(void)how;
	return SQLITE_OK;
}

static int check_lock(sqlite3_file *base, int *is_locked)
{
	*is_locked = 0;
	return do_nothing(base, 0);
}

static int control_file(sqlite3_file *base, int request, void *argument)
{
	(void)base;
	(void)request;
	(void)argument;
	return SQLITE_NOTFOUND;
}

/* SQLite has defaults for the size of a sector, and for what a device can do. */
static int give_default(sqlite3_file *base)
{
	(void)base;
	return 0;
}

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *base, int flags,
		     int *granted)
{
	static const sqlite3_io_methods methods = {
		.iVersion = 1,
		.xClose = close_file,
		.xRead = read_file,
		.xWrite = write_file,
		.xTruncate = truncate_file,
		.xSync = do_nothing,
		.xFileSize = measure_file,
		.xLock = do_nothing,
		.xUnlock = do_nothing,
		.xCheckReservedLock = check_lock,
		.xFileControl = control_file,
		.xSectorSize = give_default,
		.xDeviceCharacteristics = give_default,
	};
	struct overlay *overlay = (struct overlay *)base;
	sqlite3_int64 bytes = 0;

	(void)vfs;
	/* Temporary tables and sorts have files of their own. */
	if (!(flags & SQLITE_OPEN_MAIN_DB) || !path)
		return system_vfs->xOpen(system_vfs, path, base, flags, granted);
	*overlay = (struct overlay){0};

	int result = system_vfs->xOpen(system_vfs, path, overlay->file,
				       SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_READONLY, NULL);

	if (result != SQLITE_OK)
		return result;
	overlay->base.pMethods = &methods;
	result = overlay->file->pMethods->xFileSize(overlay->file, &bytes);
	overlay->bytes = bytes;
	if (granted)
		*granted = flags;
	return result;
}

/* Whatever lies beside the file is no journal of ours. */
static int find_journal(sqlite3_vfs *vfs, const char *path, int flags, int *exists)
{
	(void)vfs;
	(void)path;
	(void)flags;
	*exists = 0;
	return SQLITE_OK;
}

static sqlite3_vfs vfs;

static void register_vfs(void)
{
	system_vfs = sqlite3_vfs_find(NULL);
	vfs = *system_vfs;
	vfs.zName = "trace-overlay";
	vfs.szOsFile += (int)sizeof(struct overlay);
	vfs.xOpen = open_file;
	vfs.xAccess = find_journal;
	sqlite3_vfs_register(&vfs, 0);
}

const char *overlay_vfs(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, register_vfs);
	return vfs.zName;
}
