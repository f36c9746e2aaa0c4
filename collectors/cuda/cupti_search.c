#include "collectors/cuda/cupti_search.h"

#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/nvml.h"
#include "common/symbols.h"

enum {
	OLDEST_MAJOR = 11,
	/* cuptiGetVersion() counted 1, 2, 3 until CUDA 13, and gives the release since. */
	VERSION_11_2 = 15,
	VERSION_11_8 = 18,
	VERSION_12_0 = 19,
	VERSION_12_8 = 26,
	VERSION_13_0 = 130000,
};

struct search {
	int driver_major;
	bool needs_every_gpu;
	int major; /* of the files that are looked for now */
	struct cupti_choice *choice;
};

struct loaded {
	const char *prefix;
	const char *path;
};

static int match_loaded(struct dl_phdr_info *info, size_t size, void *argument)
{
	struct loaded *loaded = argument;
	const char *slash = strrchr(info->dlpi_name, '/');

	(void)size;
	if (slash && strncmp(slash + 1, loaded->prefix, strlen(loaded->prefix)) == 0)
		loaded->path = info->dlpi_name;
	return loaded->path != NULL;
}

static const char *loaded_path(const char *prefix)
{
	struct loaded loaded = {.prefix = prefix};

	dl_iterate_phdr(match_loaded, &loaded);
	return loaded.path;
}

static int major_of(uint32_t version)
{
	if (version >= VERSION_13_0)
		return (int)(version / 10000);
	return version >= VERSION_12_0 ? 12 : 11;
}

/* `capability` is 90 for 9.0. */
static const char *gpu_objection(uint32_t version, int capability)
{
	if (capability < 75 && version >= VERSION_13_0)
		return "it no longer supports this GPU, which needs CUPTI 12 or 11";
	if (capability >= 100 && version < VERSION_12_8)
		return "this GPU needs CUPTI 12.8 or later";
	if (capability >= 89 && version < VERSION_11_8)
		return "this GPU needs CUPTI 11.8 or later";
	return NULL;
}

/* CUDA cannot be asked about devices while it starts, so NVML is. It also lists those that are
 * hidden from the program; hence a second search, which settles for some of them. */
static const char *objection(const struct search *search, uint32_t version)
{
	const struct nvml *nvml = nvml_get();
	const char *found = NULL;
	bool fits_one = false;
	unsigned count = 0;

	if (version < VERSION_11_2)
		return "it is older than CUPTI 11.2";
	if (major_of(version) > search->driver_major)
		return "it is newer than the driver";
	if (nvml)
		nvml->count(&count);
	for (unsigned index = 0; index < count; index++) {
		nvml_device device;
		int major, minor;

		if (nvml->by_index(index, &device) || nvml->capability(device, &major, &minor))
			continue;

		const char *against = gpu_objection(version, 10 * major + minor);

		fits_one |= !against;
		found = against ? against : found;
	}
	return fits_one && !search->needs_every_gpu ? NULL : found;
}

/* The first refusal is the one to tell, since it is of the likeliest library. */
static bool refuse(struct cupti_choice *choice, const char *path, const char *reason)
{
	if (!choice->problem[0])
		snprintf(choice->problem, sizeof(choice->problem),
			 "%.300s cannot be used: %.250s; name a CUPTI that fits with --cupti PATH",
			 path, reason);
	return false;
}

static bool try_file(const struct search *search, const char *path)
{
	struct cupti_choice *choice = search->choice;
	void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
	int (*get_version)(uint32_t * version);
	const char *reason = "it is not CUPTI";
	struct link_map *map;

	if (!library)
		return strchr(path, '/') ? refuse(choice, path, dlerror()) : false;
	if (dlinfo(library, RTLD_DI_LINKMAP, &map) == 0)
		path = map->l_name;
	if (SYMBOL_FIND(get_version, library, "cuptiGetVersion") &&
	    get_version(&choice->version) == 0)
		reason = objection(search, choice->version);
	if (reason) {
		refuse(choice, path, reason);
		dlclose(library);
		return false;
	}
	choice->library = library;
	snprintf(choice->path, sizeof(choice->path), "%s", path);
	return true;
}

/* Tries the matches from the last, which has the highest version in its name. */
static bool try_pattern(const struct search *search, const char *pattern)
{
	glob_t matches;
	bool found = false;

	if (glob(pattern, 0, NULL, &matches) != 0)
		return false;
	for (size_t index = matches.gl_pathc; index-- && !found;)
		found = try_file(search, matches.gl_pathv[index]);
	globfree(&matches);
	return found;
}

/* `home` is a toolkit, a conda environment or the library's own folder, and may be a pattern. */
static bool try_home(const struct search *search, const char *home, size_t length)
{
	static const char *const folders[] = {
		"",
		"/lib64",
		"/lib",
		"/extras/CUPTI/lib64",
		"/targets/*/lib",
		"/../extras/CUPTI/lib64",	/* from a toolkit's lib64 */
		"/../../../extras/CUPTI/lib64", /* from its targets/ARCH/lib */
		"/../../cuda_cupti/lib",	/* from another of pip's packages */
		"/cuda/*/extras/CUPTI/lib64",	/* from the HPC SDK's root */
	};
	char pattern[PATH_MAX + 64];

	for (size_t index = 0; length && index < sizeof(folders) / sizeof(*folders); index++) {
		snprintf(pattern, sizeof(pattern), "%.*s%s/libcupti.so.%d*", (int)length, home,
			 folders[index], search->major);
		if (try_pattern(search, pattern))
			return true;
	}
	return false;
}

static bool try_whole(const struct search *search, const char *home)
{
	return home && try_home(search, home, strlen(home));
}

/* Tries each folder of a list such as PATH, or with `up`, the folder above each. */
static bool try_list(const struct search *search, const char *list, bool up)
{
	while (list && *list) {
		size_t length = strcspn(list, ":");
		const char *slash = up ? memrchr(list, '/', length) : NULL;

		if (*list == '/' && try_home(search, list, slash ? (size_t)(slash - list) : length))
			return true;
		list += length + (list[length] == ':');
	}
	return false;
}

static bool try_variables(const struct search *search)
{
	static const char *const names[] = {
		"CUDA_HOME",	   "CUDA_PATH",	 "CUDA_ROOT",	 "CUDATOOLKIT_HOME",
		"NVHPC_CUDA_HOME", "NVHPC_ROOT", "CONDA_PREFIX",
	};

	for (size_t index = 0; index < sizeof(names) / sizeof(*names); index++)
		if (try_whole(search, getenv(names[index])))
			return true;
	return false;
}

static bool try_usual_places(const struct search *search)
{
	const char *runtime = loaded_path("libcudart");
	char soname[32];

	snprintf(soname, sizeof(soname), "libcupti.so.%d", search->major);
	return (runtime && try_home(search, runtime, (size_t)(strrchr(runtime, '/') - runtime))) ||
	       try_variables(search) || try_list(search, getenv("LD_LIBRARY_PATH"), false) ||
	       try_file(search, soname) || try_list(search, getenv("PATH"), true) ||
	       try_whole(search, "/usr/local/cuda*") ||
	       try_whole(search, "/opt/nvidia/hpc_sdk/*/*/cuda/*") ||
	       try_whole(search, "/usr/lib/*-linux-gnu") || try_whole(search, BUILD_TOOLKIT);
}

static bool try_all(struct search *search, const char *wanted)
{
	const char *loaded = loaded_path("libcupti");
	struct stat status;

	if (*wanted && (stat(wanted, &status) != 0 || !S_ISDIR(status.st_mode)))
		return try_file(search, wanted);
	/* Two in one process would fight over the driver's hooks. */
	if (loaded && !*wanted)
		return try_file(search, loaded);
	for (search->major = search->driver_major; search->major >= OLDEST_MAJOR; search->major--)
		if (*wanted ? try_whole(search, wanted) : try_usual_places(search))
			return true;
	return false;
}

void cupti_search(const char *wanted, int driver_version, struct cupti_choice *choice)
{
	struct search search = {driver_version / 1000, true, 0, choice};

	choice->library = NULL;
	choice->problem[0] = '\0';
	if (try_all(&search, wanted))
		return;
	search.needs_every_gpu = false;
	if (!try_all(&search, wanted) && !choice->problem[0])
		snprintf(choice->problem, sizeof(choice->problem),
			 "no libcupti.so for a CUDA %d.%d driver was found%s%.300s; load a CUDA "
			 "toolkit, set CUDA_HOME, or name the library with --cupti PATH",
			 driver_version / 1000, driver_version % 1000 / 10, *wanted ? " in " : "",
			 wanted);
}
