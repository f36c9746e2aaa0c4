/* What the parts of the OTF2 export share. Definitions are written when they are first needed. */
#pragma once

#include <otf2/otf2.h>

#include "base/map.h"
#include "export/notes.h"

struct otf2 {
	struct notes notes;
	OTF2_Archive *archive;
	OTF2_GlobalDefWriter *definitions;
	const char *locations_folder;
	bool has_failed; /* the library has reported an error, and fail() has the first */
	OTF2_StringRef strings;
	OTF2_LocationRef locations;
	OTF2_LocationGroupRef location_groups;
	struct otf2_mpi *mpi;
};

enum {
	OTF2_ROOT_NODE = 0,
	OTF2_EMPTY_STRING = 0,
};

OTF2_StringRef otf2_string(struct otf2 *otf2, const char *text);

/* `parent` is a node of the system tree; `creator` may be OTF2_UNDEFINED_LOCATION_GROUP. */
OTF2_LocationGroupRef otf2_location_group(struct otf2 *otf2, const char *name,
					  OTF2_SystemTreeNodeRef parent,
					  OTF2_LocationGroupRef creator);

/* A new location is defined when it is closed, with its number of events. */
OTF2_EvtWriter *otf2_open_location(struct otf2 *otf2);
OTF2_LocationRef otf2_close_location(struct otf2 *otf2, OTF2_EvtWriter *writer, const char *name,
				     OTF2_LocationType type, OTF2_LocationGroupRef group);

static inline OTF2_TimeStamp otf2_time(const struct otf2 *otf2, int64_t time)
{
	return (OTF2_TimeStamp)(time - otf2->notes.tracks->start);
}

/* Messages, collectives and communicators. */

int otf2_mpi_begin(struct otf2 *otf2);
/* The records that follow an MPI call's Enter, or come before its Leave. */
int otf2_mpi_records(struct otf2 *otf2, OTF2_EvtWriter *writer, const struct track *track,
		     const struct walked_event *event, bool is_entering);
/* Defines the communicators, if `succeeded`, and frees the rest. */
int otf2_mpi_finish(struct otf2 *otf2, bool succeeded);
