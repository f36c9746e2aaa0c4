/* Measures this host's clock against the other hosts' of the run, from a thread of the recorder.
 * Nothing here ever makes the recorder, and so the job, wait for a peer. */
#pragma once

#include "common/session.h"

struct clock_probes;

/* Starts probing. `meeting_folder` is the same for every task of the run, and is created if it is
 * missing. Measurements reach the log as facts, through session_post(). Returns NULL if there
 * will be none. */
struct clock_probes *clock_probes_start(struct session *session, const char *meeting_folder);

/* Takes the last measurements, and leaves nothing of this task in the meeting folder. */
void clock_probes_stop(struct clock_probes *probes);
