#include "collectors/core/real.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

#include "common/environment.h"

struct wanted_object {
	int to_skip;
	char path[PATH_MAX];
};

/* Only copies, since the loader must not be called from here. */
static int copy_path(struct dl_phdr_info *info, size_t size, void *argument)
{
	struct wanted_object *object = argument;

	(void)size;
	if (object->to_skip-- > 0)
		return 0;
	snprintf(object->path, sizeof(object->path), "%s", info->dlpi_name);
	return 1;
}

static void *find_from(const char *path, const char *name)
{
	void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
	void *function = library ? dlsym(library, name) : NULL;
	Dl_info home;

	if (function && dladdr(function, &home) && !strstr(home.dli_fname, "/" COLLECTOR_PREFIX))
		return function;
	if (library)
		dlclose(library);
	return NULL;
}

void *trace_core_find_real(const char *name)
{
	int saved_errno = errno;
	struct wanted_object object;
	void *function = NULL;

	/* Object 0 is the executable, whose scope starts with the wrapper itself. */
	for (int index = 1; !function; index++) {
		object.to_skip = index;
		if (!dl_iterate_phdr(copy_path, &object))
			break;
		function = find_from(object.path, name);
	}
	dlerror();
	errno = saved_errno;
	return function;
}
