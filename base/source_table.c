#include "base/source_table.h"

#include <stdbool.h>
#include <string.h>
#include <strings.h>

#include "base/failure.h"
#include "base/memory.h"

const struct source_info source_table[SOURCE_COUNT] = {SOURCE_TABLE};

int source_of_events(const char *event_source)
{
	for (int source = 0; source < SOURCE_COUNT; source++)
		for (const char **each = source_table[source].event_sources; each && *each; each++)
			if (strcmp(*each, event_source) == 0)
				return source;
	return -1;
}

static bool only_nsys_knows(const char *name)
{
	static const char *const names[] = {
		"ucx",	    "oshmem",  "cublas",     "cusolver",
		"cusparse", "cudnn",   "opengl",     "vulkan",
		"gds",	    "nvvideo", "python-gil", "syscall",
		"s3",	    "nvmedia", "cudla",	     "tegra-accelerators",
	};

	for (size_t index = 0; index < COUNT_OF(names); index++) {
		size_t length = strlen(names[index]);
		const char *rest = name + strnlen(name, length);

		if (strncasecmp(name, names[index], length) == 0 &&
		    (!*rest || strcmp(rest, "-verbose") == 0 || strcmp(rest, "-annotations") == 0))
			return true;
	}
	return false;
}

static int add_source(const char *name, uint32_t *sources)
{
	/* nsys has two ways to trace CUDA, which give the same events. */
	if (strcasecmp(name, "cuda-sw") == 0 || strcasecmp(name, "cuda-hw") == 0)
		name = "cuda";
	for (int source = 0; source < SOURCE_COUNT; source++) {
		if (source_table[source].name && strcasecmp(name, source_table[source].name) == 0) {
			*sources |= SOURCE_BIT(source);
			return 0;
		}
	}
	if (only_nsys_knows(name)) {
		say("warning: the source '%s' is nsys's own, and is left out", name);
	} else if (strcasecmp(name, "none") != 0) {
		AUTO_FREE char *known = sources_format(ALL_SOURCES);

		return fail("unknown source '%s'; choose from %s or none", name, known);
	}
	return 0;
}

int sources_parse(const char *list, uint32_t *sources)
{
	AUTO_FREE char *copy = copy_text(list);
	char *rest = copy;

	*sources = 0;
	while (rest)
		if (add_source(strsep(&rest, ","), sources) < 0)
			return -1;
	return 0;
}

char *sources_format(uint32_t sources)
{
	char *list = NULL;

	for (int source = 0; source < SOURCE_COUNT; source++) {
		if (!(sources & ALL_SOURCES & SOURCE_BIT(source)))
			continue;

		AUTO_FREE char *before = list;

		list = format_text("%s%s%s", before ? before : "", before ? "," : "",
				   source_table[source].name);
	}
	return list ? list : copy_text("none");
}
