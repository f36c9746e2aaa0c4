#include "tracer/launchers/program_search.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

bool program_is_runnable(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && !S_ISDIR(status.st_mode) && access(path, X_OK) == 0;
}

char *program_search(const char *folders, const char *name)
{
	while (folders && *(folders += strspn(folders, ":"))) {
		size_t length = strcspn(folders, ":");
		char *path = format_text("%.*s/%s", (int)length, folders, name);

		if (program_is_runnable(path))
			return path;
		free(path);
		folders += length;
	}
	return NULL;
}

char *program_in_working_folder(const char *name)
{
	return (strchr(name, '/') ? NULL : program_search(".", name)) ?: copy_text(name);
}

char *program_on_path_or_here(const char *name)
{
	return (strchr(name, '/') ? NULL : program_search(getenv("PATH"), name))
		       ?: program_in_working_folder(name);
}
