#include "base/user_cache.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/scratch.h"

enum {
	KEPT_UNUSED_S = 7 * 24 * 60 * 60,
};

char *user_cache_folder(void)
{
	const char *base = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME");

	if (base && *base == '/')
		return format_text("%s/trace", base);
	return format_text("%s/.cache/trace", home ? home : ".");
}

static bool make_folders(const char *path)
{
	AUTO_FREE char *parent = folder_of(path);

	if (path_exists(path) || strcmp(parent, path) == 0)
		return true;
	return make_folders(parent) && (mkdir(path, S_IRWXU) == 0 || errno == EEXIST);
}

bool user_cache_prepare(const char *folder)
{
	return make_folders(folder) && access(folder, W_OK | X_OK) == 0 && is_folder(folder);
}

void user_cache_delete_unused(const char *folder, const char *suffix)
{
	text_list names = list_folder(folder);

	vector_for_each(name, &names) {
		AUTO_FREE char *path = format_text("%s/%s", folder, *name);
		struct stat status;

		if (has_suffix(path, suffix) && stat(path, &status) == 0 &&
		    time(NULL) - status.st_mtime > KEPT_UNUSED_S)
			unlink(path);
	}
	text_list_free(&names);
	scratch_sweep(folder, false);
}
