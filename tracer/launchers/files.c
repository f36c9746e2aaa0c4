#include "tracer/launchers/files.h"

#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/memory.h"
#include "common/session.h"

enum {
	SMALL_FILE_MAX_BYTES = 16 << 20,
};

static FILE *open_regular(const char *path, size_t max_bytes, struct stat *status)
{
	FILE *file = NULL;
	bool exists = stat(path, status) == 0;

	if (exists && !S_ISREG(status->st_mode))
		fail("%s is not a plain file", path);
	else if (exists && (size_t)status->st_size > max_bytes)
		fail("%s is too large to be a list of programs", path);
	else if (!exists || !(file = fopen(path, "re")))
		fail("cannot read %s: %m", path);
	return file;
}

char *small_file_read(const char *path)
{
	return small_file_read_up_to(path, SMALL_FILE_MAX_BYTES, NULL);
}

char *small_file_read_up_to(const char *path, size_t max_bytes, size_t *size)
{
	struct stat status;
	FILE *file = open_regular(path, max_bytes, &status);

	if (!file)
		return NULL;

	char *text = allocate((size_t)status.st_size + 1, 1);
	size_t count = fread(text, 1, (size_t)status.st_size, file);

	if (ferror(file)) {
		fail("cannot read %s: %m", path);
		free(text);
		text = NULL;
	}
	fclose(file);
	if (size)
		*size = count;
	return text;
}

int small_file_write(const char *path, const char *text)
{
	FILE *file = file_size_is_allowed(strlen(text)) ? fopen(path, "we") : NULL;

	if (!file)
		return fail("cannot write %s: %m", path);

	bool written = fputs(text, file) >= 0;

	if (fclose(file) == 0 && written)
		return 0;
	fail("cannot write %s: %m", path);
	unlink(path);
	return -1;
}
