#include "tracer/clock/probes.h"

struct clock_probes *clock_probes_start(struct session *session, const char *meeting_folder)
{
	(void)session;
	(void)meeting_folder;
	return NULL;
}

void clock_probes_stop(struct clock_probes *probes)
{
	(void)probes;
}
