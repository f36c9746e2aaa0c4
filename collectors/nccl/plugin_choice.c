/* NCCL takes one profiler, and the user's or the site's must keep its place.
 *
 * NCCL loads the one that a variable or nccl.conf names, or else libnccl-profiler.so, or else looks
 * in its network plug-in. So we set no variable, but load a library whose soname is
 * libnccl-profiler.so, which the loader then gives to NCCL. It is not loaded if the loader would
 * find another, and it passes on what only NCCL would have found. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collectors/core/object.h"
#include "collectors/nccl/plugin.h"
#include "common/environment.h"

#define USUAL_NAME "libnccl-profiler.so"

enum {
	OUR_VERSION = 5,
	MAX_VERSION = 20,
};

static void *entry;

/* Without loading it. The loader has no complaint about a file that it finds. */
static bool can_be_found(const char *library)
{
	dlerror();

	void *loaded = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);

	if (loaded)
		dlclose(loaded);
	return !dlerror();
}

static void offer(void)
{
	const char *own = object_at(&entry).path;
	const char *slash = strrchr(own, '/');
	int saved_errno = errno;
	char path[PATH_MAX];

	if (slash && trace_core_wants(SOURCE_NCCL) && !can_be_found(USUAL_NAME)) {
		snprintf(path, sizeof(path), "%.*s/" COLLECTOR_PREFIX "nccl-entry.so",
			 (int)(slash - own), own);
		entry = dlopen(path, RTLD_NOW | RTLD_LOCAL);
		dlerror();
	}
	errno = saved_errno;
}

void trace_nccl_offer_plugin(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, offer);
}

static void *versioned(const struct object *library, const char *stem, int version)
{
	char name[32];

	snprintf(name, sizeof(name), "%s_v%d", stem, version);
	return object_address(library, name);
}

static bool has_some_version(const struct object *library, const char *stem)
{
	for (int version = 1; version <= MAX_VERSION; version++)
		if (versioned(library, stem, version))
			return true;
	return false;
}

/* NCCL's library may have folders of its own to search. */
static struct link_map *load_as(struct link_map *nccl)
{
	Dl_serinfo sizes;
	Dl_serinfo *search =
		dlinfo(nccl, RTLD_DI_SERINFOSIZE, &sizes) == 0 ? malloc(sizes.dls_size) : NULL;
	void *loaded = NULL;
	char path[PATH_MAX];

	if (search && dlinfo(nccl, RTLD_DI_SERINFOSIZE, search) == 0 &&
	    dlinfo(nccl, RTLD_DI_SERINFO, search) == 0) {
		const Dl_serpath *folders = search->dls_serpath;

		for (unsigned index = 0; !loaded && index < search->dls_cnt; index++) {
			snprintf(path, sizeof(path), "%s/" USUAL_NAME, folders[index].dls_name);
			if (access(path, R_OK) == 0)
				loaded = dlopen(path, RTLD_NOW | RTLD_LOCAL);
		}
	}
	free(search);
	return loaded;
}

/* This runs within NCCL's dlsym(), so the list of libraries is locked. */
static struct link_map *find_other_profiler(void)
{
	struct link_map *first = entry;
	struct link_map *network = NULL;

	while (first && first->l_prev)
		first = first->l_prev;
	for (struct link_map *map = first; map; map = map->l_next) {
		struct object library = object_from_map(map);
		struct link_map *own =
			object_defines(&library, "ncclGetVersion") ? load_as(map) : NULL;

		if (own)
			return own;
		if (has_some_version(&library, "ncclNetPlugin") &&
		    has_some_version(&library, "ncclProfiler"))
			network = map;
	}
	return network;
}

const void *trace_nccl_profiler(int version)
{
	struct link_map *other = find_other_profiler();

	if (!other)
		return version == OUR_VERSION ? &plugin : NULL;

	struct object library = object_from_map(other);

	return versioned(&library, "ncclProfiler", version);
}
