#include "tracer/session/installation.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/source_table.h"
#include "common/choice.h"

#define CORE_LIBRARY COLLECTOR_PREFIX "core.so"

const char *installation_trace_path(void)
{
	static char path[PATH_MAX];

	if (!*path && readlink("/proc/self/exe", path, sizeof(path) - 1) < 0)
		*path = '\0';
	return path;
}

static const char *collector_folder(void)
{
	static char *folder;

	if (!folder) {
		AUTO_FREE char *bin = folder_of(installation_trace_path());
		AUTO_FREE char *prefix = folder_of(bin);

		folder = format_text("%s/lib/trace", prefix);
	}
	return folder;
}

const char *installation_sampler_path(void)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/trace-sampler", collector_folder());
	return path;
}

const char *installation_namer_path(void)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/trace-namer", collector_folder());
	return path;
}

static bool has_library(const char *name)
{
	AUTO_FREE char *path = format_text("%s/%s", collector_folder(), name);

	return access(path, R_OK) == 0;
}

int installation_check(void)
{
	if (has_library(CORE_LIBRARY))
		return 0;
	return fail("cannot read %s/" CORE_LIBRARY ": %m; install with `meson install`, and move "
		    "the prefix only as a whole",
		    collector_folder());
}

bool installation_has_collector(enum source source)
{
	return source_table[source].library && has_library(source_table[source].library);
}

static char **rewritten(const struct our_environment *ours)
{
	struct environment_size size = environment_measure(environ, ours);
	char **entries = allocate(size.entries * sizeof(*entries) + size.bytes, 1);

	environment_rewrite(environ, ours, entries, (char *)(entries + size.entries));
	return entries;
}

char **environment_untraced(void)
{
	return rewritten(NULL);
}

/* The loader splits LD_PRELOAD at blanks and colons and expands '$', so such a folder is reached
 * through a link. */
static char *loadable_folder(const char *session_folder)
{
	char *link = format_text("%s/lib", session_folder);

	if (strpbrk(collector_folder(), " :;$") &&
	    (symlink(collector_folder(), link) == 0 || errno == EEXIST))
		return link;
	free(link);
	return copy_text(collector_folder());
}

/* The core comes last, so that osrt sees a wait call by the name that the program used. */
static void add_collectors(text_list *entries, const char *folder, uint32_t sources)
{
	AUTO_FREE char *preload = copy_text("LD_PRELOAD=");

	for (int source = 0; source < SOURCE_COUNT; source++) {
		const struct source_info *info = &source_table[source];

		if (!(sources & SOURCE_BIT(source)) || !installation_has_collector(source))
			continue;
		if (info->variable)
			text_list_add(entries, format_text("%s=%s/" COLLECTOR_PREFIX "%s-entry.so",
							   info->variable, folder, info->name));

		AUTO_FREE char *before = preload;

		preload = format_text("%s%s/%s:", before, folder, info->library);
	}
	text_list_add(entries, format_text("%s%s/" CORE_LIBRARY, preload, folder));
}

char **environment_traced(const char *session_folder, const char *choice)
{
	static struct our_environment ours;
	AUTO_FREE char *folder = loadable_folder(session_folder);
	text_list entries = {0};

	text_list_add(&entries, format_text(SESSION_VARIABLE "=%s", session_folder));
	text_list_add(&entries, copy_text("ASAN_OPTIONS=" ASAN_SETTING));
	if (choice)
		text_list_add(&entries, format_text(CHOICE_VARIABLE "=%s", choice));
	add_collectors(&entries, folder, choice ? choice_all_sources(choice) : 0);
	environment_extract(entries.items, &ours);
	text_list_free(&entries);
	return rewritten(&ours);
}
