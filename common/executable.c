#include "common/executable.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/choice.h"

static int check_runnable(const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return errno == EACCES ? -EACCES : -ENOENT;
	if (S_ISDIR(status.st_mode))
		return -EISDIR;
	return access(path, X_OK) == 0 ? 0 : -EACCES;
}

int executable_find(const char *name, char path[PATH_MAX])
{
	const char *folders = getenv("PATH");
	size_t name_size = strlen(name) + 1;
	int result = -ENOENT;

	if (name_size == 1 || name_size > PATH_MAX)
		return -ENOENT;
	if (strchr(name, '/'))
		return check_runnable(memcpy(path, name, name_size));
	for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
		size_t length = strcspn(folder, ":");

		if (length + 2 + name_size <= PATH_MAX) {
			char *end = length ? mempcpy(path, folder, length) : stpcpy(path, ".");

			*end++ = '/';
			memcpy(end, name, name_size);

			int found = check_runnable(path);

			if (found == 0)
				return 0;
			if (found == -EACCES && access(path, F_OK) == 0)
				result = found;
		}
		folder += length;
		if (!*folder)
			return result;
	}
}

static enum executable_kind inspect_elf(int file)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	if (pread(file, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return EXECUTABLE_TRACEABLE;
	if (header.e_ident[EI_CLASS] != ELFCLASS64)
		return EXECUTABLE_FOREIGN;
	for (size_t index = 0; index < header.e_phnum; index++) {
		off_t offset = (off_t)(header.e_phoff + index * header.e_phentsize);

		if (pread(file, &segment, sizeof(segment), offset) != sizeof(segment) ||
		    segment.p_type == PT_INTERP)
			return EXECUTABLE_TRACEABLE;
	}
	return EXECUTABLE_STATIC;
}

enum executable_kind executable_inspect(const char *path)
{
	struct stat status;

	/* The loader itself has no interpreter, yet preloads. */
	if (strncmp(base_name(path), "ld-linux", strlen("ld-linux")) == 0 ||
	    stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return EXECUTABLE_TRACEABLE;
	if ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
	    (status.st_mode & S_ISGID && status.st_gid != getgid()))
		return EXECUTABLE_PRIVILEGED;

	int file = open(path, O_RDONLY | O_CLOEXEC);

	if (file < 0)
		return EXECUTABLE_TRACEABLE;

	enum executable_kind kind = inspect_elf(file);

	close(file);
	return kind;
}

const char *executable_obstacle(enum executable_kind kind)
{
	switch (kind) {
	case EXECUTABLE_STATIC:
		return "a static executable, which loads no tracer; link it dynamically";
	case EXECUTABLE_FOREIGN:
		return "a 32-bit executable, which cannot load the tracer; build it for 64 bits";
	case EXECUTABLE_PRIVILEGED:
		return "set-user-id or set-group-id, so it loads no tracer; run a plain copy";
	default:
		return "traceable";
	}
}
