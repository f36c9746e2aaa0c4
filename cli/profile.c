/* `trace profile`: runs a command and records it. */
#include <stdio.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "tracer/launchers/launcher.h"

static void print_stats(const char *report)
{
	stats_main(2, (char *[]){"stats", (char *)report, NULL});
}

int profile_main(int argc, char *argv[])
{
	struct profile profile = {0};
	struct launch_request *request = &profile.request;

	launch_default_settings(&request->settings);

	int result = profile_read_options(&profile, argc, argv);

	free(profile.selections.items);
	if (profile.prints_stats)
		request->on_report = print_stats;
	if (result == 0 && profile.dry_run)
		result = launcher_dry_run(stdout, request->command, &request->settings);
	else if (result == 0)
		result = launch_command(request);
	text_list_free(&profile.file_words);
	return result < 0 ? command_failed() : result;
}
