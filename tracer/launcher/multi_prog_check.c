/* Explains the faults of a --multi-prog file. */
#include "tracer/base/failure.h"
#include "tracer/launcher/launcher.h"
#include "tracer/launcher/multi_prog.h"

int launcher_check_multi_prog(FILE *out, const char *path)
{
	struct multi_prog file;

	if (multi_prog_read(path, &file) < 0)
		return -1;

	bool refused = multi_prog_validate(&file) < 0;

	if (refused)
		fprintf(out, "%s: %s\n", path, failure_message());
	multi_prog_free(&file);
	return refused;
}
