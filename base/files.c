#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/session.h"

bool has_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool has_suffix(const char *text, const char *suffix)
{
	size_t length = strlen(text);

	return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

char *without_suffix(const char *text, const char *suffix)
{
	size_t cut = has_suffix(text, suffix) ? strlen(suffix) : 0;

	return must_have(strndup(text, strlen(text) - cut));
}

char *folder_of(const char *path)
{
	AUTO_FREE char *copy = copy_text(path);

	return copy_text(dirname(copy));
}

char *absolute_path(const char *path)
{
	AUTO_FREE char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);

	return here ? format_text("%s/%s", here, path) : copy_text(path);
}

bool is_folder(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool path_exists(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0;
}

static bool move_all(bool writing, int file, char *bytes, size_t size, off_t offset)
{
	while (size) {
		ssize_t moved = writing ? pwrite(file, bytes, size, offset)
					: pread(file, bytes, size, offset);

		if (moved < 0 && errno == EINTR)
			continue;
		if (moved == 0)
			errno = ENODATA;
		if (moved <= 0)
			return false;
		bytes += moved;
		offset += moved;
		size -= (size_t)moved;
	}
	return true;
}

bool read_at(int file, void *bytes, size_t size, off_t offset)
{
	return move_all(false, file, bytes, size, offset);
}

bool write_at(int file, const void *bytes, size_t size, off_t offset)
{
	return move_all(true, file, (char *)bytes, size, offset);
}

bool create_file(const char *path, const void *bytes, size_t size)
{
	if (!file_size_is_allowed(size))
		return false;

	int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (file < 0)
		return false;

	bool written = write_at(file, bytes, size, 0);

	if (close(file) == 0 && written)
		return true;

	int cause = errno;

	unlink(path);
	errno = cause;
	return false;
}

text_list list_folder(const char *folder)
{
	text_list names = {0};
	struct dirent **entries = NULL;
	int count = scandir(folder, &entries, NULL, versionsort);

	for (int index = 0; index < count; index++) {
		const char *name = entries[index]->d_name;

		if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
			text_list_add(&names, copy_text(name));
		free(entries[index]);
	}
	free(entries);
	return names;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	remove(path);
	return 0;
}

void remove_tree(const char *path)
{
	nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
