#include "report/store/file_check.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.h"
#include "report/store/pages.h"

static const char *kind_of(mode_t mode)
{
	return S_ISDIR(mode) ? "a folder" : S_ISFIFO(mode) ? "a pipe" : "a device or a socket";
}

int database_check_file(const char *path)
{
	struct stat status;
	bool exists = stat(path, &status) == 0;

	if (exists && !S_ISREG(status.st_mode))
		return fail("%s is %s, and a report is a regular file; give the report's own path",
			    path, kind_of(status.st_mode));

	int file = exists ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	if (file < 0)
		return fail("cannot read %s: %m; check its name and permissions", path);

	int64_t whole_bytes = fstat(file, &status) == 0 ? pages_stated_bytes(file) : 0;

	close(file);
	if (status.st_size >= whole_bytes)
		return 0;
	return fail(
		"%s is damaged: it is cut short, at %lld of %lld bytes; copy it again, or make it anew",
		path, (long long)status.st_size, (long long)whole_bytes);
}
