#include "report/log/failure_note.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"

/* In hexadecimal, to stay under the 60 bytes that ext4 keeps in an inode. */
#define FORMAT "%d,%" PRIx64 ",%" PRIx64 ",%" PRIx64

static char *path_beside(const char *log_path)
{
	return format_text("%s.failed", log_path);
}

void failure_note_write(const char *log_path, const struct failure_note *note)
{
	AUTO_FREE char *path = path_beside(log_path);
	AUTO_FREE char *text = format_text(FORMAT, note->error, (uint64_t)note->events, note->ticks,
					   (uint64_t)note->host_ns);

	unlink(path);
	if (symlink(text, path) != 0)
		return; /* the recorder's warning at the end is then all that tells */
}

struct failure_note failure_note_read(const char *log_path)
{
	AUTO_FREE char *path = path_beside(log_path);
	struct failure_note note;
	char text[64] = "";

	if (readlink(path, text, sizeof(text) - 1) > 0 &&
	    sscanf(text, FORMAT, &note.error, (uint64_t *)&note.events, &note.ticks,
		   (uint64_t *)&note.host_ns) == 4)
		return note;
	return (struct failure_note){0};
}

void failure_note_remove(const char *log_path)
{
	AUTO_FREE char *path = path_beside(log_path);

	unlink(path);
}
