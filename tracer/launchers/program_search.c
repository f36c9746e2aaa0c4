#include "tracer/launchers/program_search.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

bool program_is_runnable(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && !S_ISDIR(status.st_mode) && access(path, X_OK) == 0;
}

/* `folders` is a list like PATH, or NULL. */
static char *search(const char *folders, const char *name)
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

static char *in_working_folder(const char *name)
{
	return (strchr(name, '/') ? NULL : search(".", name)) ?: copy_text(name);
}

char *program_find_as_slurm(const char *name)
{
	char folder[PATH_MAX];

	if (name[0] == '.' && getcwd(folder, sizeof(folder)))
		return format_text("%s/%s", folder, name);
	if (name[0] == '/' || name[0] == '.')
		return copy_text(name);
	return search(getenv("PATH"), name) ?: in_working_folder(name);
}

char *program_find_as_open_mpi(const char *name)
{
	if (strchr(name, '/'))
		return copy_text(name);

	AUTO_FREE char *usual = search(getenv("PATH"), name);

	return search(getenv("OMPI_exec_path"), name)
		       ?: (usual ? copy_text(name) : in_working_folder(name));
}
