#include "common/mapped_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static bool parse(const char *line, struct mapped_file *file)
{
	unsigned major, minor;
	char rights[5];
	int path_at = 0;

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &file->start, &file->end, rights, &file->offset, &major, &minor, &file->inode,
		   &path_at) != 7)
		return false;
	file->device = makedev(major, minor);
	file->path = line + path_at;
	file->is_code = rights[2] == 'x';
	return true;
}

bool mapped_files_visit(const char *maps_path, bool (*visit)(const struct mapped_file *, void *),
			void *argument)
{
	long maps = syscall(SYS_openat, AT_FDCWD, maps_path, O_RDONLY | O_CLOEXEC);
	char text[PATH_MAX + 256];
	bool is_found = false;
	size_t held = 0;

	if (maps < 0)
		return false;
	for (long bytes; !is_found &&
			 (bytes = syscall(SYS_read, maps, text + held, sizeof(text) - held)) > 0;) {
		char *line = text, *limit = text + held + bytes;
		struct mapped_file file;

		for (char *end; !is_found && (end = memchr(line, '\n', (size_t)(limit - line)));
		     line = end + 1) {
			*end = '\0';
			is_found = parse(line, &file) && visit(&file, argument);
		}
		/* A line that fills the buffer is dropped. */
		held = (size_t)(limit - line) % sizeof(text);
		memmove(text, line, held);
	}
	syscall(SYS_close, maps);
	return is_found;
}

int mapped_path_length(const char *path)
{
	static const char mark[] = " (deleted)";
	size_t length = strlen(path);

	if (length > strlen(mark) && strcmp(path + length - strlen(mark), mark) == 0)
		length -= strlen(mark);
	return (int)length;
}
