#include "report/store/pages.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/files.h"

enum {
	/* Offsets in the file's header. */
	AT_PAGE_BYTES = 16,
	AT_RESERVED_BYTES = 20,
	AT_CHANGE_COUNT = 24,
	AT_PAGE_COUNT = 28,
	AT_COUNT_VALID_FOR = 92,

	LEAST_USABLE_BYTES = 480,
	/* Also the most that SQLite's file layer takes at a time. */
	MOST_PAGE_BYTES = 64 * 1024,
	/* The page that has this offset is never used. */
	LOCK_OFFSET = 1 << 30,
};

int pages_damaged(void)
{
	return database_fail_with(SQLITE_CORRUPT);
}

static int check(int code)
{
	if (code == SQLITE_IOERR_SHORT_READ)
		return pages_damaged();
	return code == SQLITE_OK ? 0 : database_fail_with(code);
}

static int read_header(const struct page_file *pages, uint8_t *header)
{
	return check(pages->file->pMethods->xRead(pages->file, header, FILE_HEADER_BYTES, 0));
}

static uint32_t page_bytes_in(const uint8_t *header)
{
	uint32_t bytes = (uint32_t)big_endian_get(header + AT_PAGE_BYTES, 2);

	return bytes == 1 ? MOST_PAGE_BYTES : bytes;
}

int64_t pages_stated_bytes(int file)
{
	static const char magic[] = "SQLite format 3";
	uint8_t header[FILE_HEADER_BYTES];

	if (!read_at(file, header, sizeof(header), 0) ||
	    memcmp(header, magic, sizeof(magic)) != 0 ||
	    memcmp(header + AT_CHANGE_COUNT, header + AT_COUNT_VALID_FOR, 4) != 0)
		return 0;
	return (int64_t)(page_bytes_in(header) * big_endian_get(header + AT_PAGE_COUNT, 4));
}

int page_file_open(struct page_file *pages, sqlite3 *db)
{
	uint8_t header[FILE_HEADER_BYTES + SLACK_BYTES] = {0};
	sqlite3_int64 file_bytes;

	*pages = (struct page_file){.fetcher = -1};
	if (check(sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, &pages->file)) < 0 ||
	    read_header(pages, header) < 0 ||
	    check(pages->file->pMethods->xFileSize(pages->file, &file_bytes)) < 0)
		return -1;

	uint32_t bytes = page_bytes_in(header);

	if (bytes & (bytes - 1) || bytes < (uint32_t)LEAST_USABLE_BYTES + header[AT_RESERVED_BYTES])
		return pages_damaged();
	pages->page_bytes = bytes;
	pages->usable_bytes = bytes - header[AT_RESERVED_BYTES];
	pages->page_count = (uint32_t)(file_bytes / bytes);
	pages->change_count = (uint32_t)big_endian_get(header + AT_CHANGE_COUNT, 4);
	return 0;
}

int pages_read(const struct page_file *pages, uint32_t first, uint32_t count, uint8_t *bytes)
{
	int64_t start = (int64_t)(first - 1) * pages->page_bytes;
	int64_t size = (int64_t)count * pages->page_bytes;
	int code = SQLITE_OK;

	for (int64_t done = 0; code == SQLITE_OK && done < size; done += MOST_PAGE_BYTES)
		code = pages->file->pMethods->xRead(pages->file, bytes + done,
						    (int)MIN(size - done, MOST_PAGE_BYTES),
						    start + done);
	return check(code);
}

int pages_write(const struct page_file *pages, uint32_t first, uint32_t count, const uint8_t *bytes)
{
	int64_t start = (int64_t)(first - 1) * pages->page_bytes;
	int64_t size = (int64_t)count * pages->page_bytes;
	int code = SQLITE_OK;

	for (int64_t done = 0; code == SQLITE_OK && done < size; done += MOST_PAGE_BYTES)
		code = pages->file->pMethods->xWrite(pages->file, bytes + done,
						     (int)MIN(size - done, MOST_PAGE_BYTES),
						     start + done);
	return check(code);
}

void pages_expect(const struct page_file *pages, uint32_t first, uint32_t count)
{
	posix_fadvise(pages->fetcher, (off_t)(first - 1) * pages->page_bytes,
		      (off_t)count * pages->page_bytes, POSIX_FADV_WILLNEED);
}

uint32_t pages_take(struct page_file *pages)
{
	pages->page_count += pages->page_count == LOCK_OFFSET / pages->page_bytes ? 2 : 1;
	return pages->page_count;
}

int pages_publish(struct page_file *pages)
{
	uint8_t header[FILE_HEADER_BYTES + SLACK_BYTES] = {0};

	if (read_header(pages, header) < 0)
		return -1;
	if (big_endian_get(header + AT_CHANGE_COUNT, 4) != pages->change_count)
		return database_fail_with(SQLITE_MISUSE);
	big_endian_put(header + AT_CHANGE_COUNT, ++pages->change_count, 4);
	big_endian_put(header + AT_COUNT_VALID_FOR, pages->change_count, 4);
	big_endian_put(header + AT_PAGE_COUNT, pages->page_count, PAGE_NUMBER_BYTES);
	return check(pages->file->pMethods->xWrite(pages->file, header, FILE_HEADER_BYTES, 0));
}
