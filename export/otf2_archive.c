#include "export/otf2_archive.h"

#include "base/scratch.h"

OTF2_StringRef otf2_string(struct otf2 *otf2, const char *text)
{
	OTF2_GlobalDefWriter_WriteString(otf2->definitions, otf2->strings, text);
	return otf2->strings++;
}

OTF2_LocationGroupRef otf2_location_group(struct otf2 *otf2, const char *name,
					  OTF2_SystemTreeNodeRef parent,
					  OTF2_LocationGroupRef creator)
{
	OTF2_GlobalDefWriter_WriteLocationGroup(
		otf2->definitions, otf2->location_groups, otf2_string(otf2, name),
		creator == OTF2_UNDEFINED_LOCATION_GROUP ? OTF2_LOCATION_GROUP_TYPE_PROCESS
							 : OTF2_LOCATION_GROUP_TYPE_ACCELERATOR,
		parent, creator);
	return otf2->location_groups++;
}

OTF2_EvtWriter *otf2_open_location(struct otf2 *otf2)
{
	AUTO_FREE char *events = format_text("%llu.evt", (unsigned long long)otf2->locations);
	AUTO_FREE char *definitions = format_text("%llu.def", (unsigned long long)otf2->locations);

	scratch_within(otf2->locations_folder, events);
	scratch_within(otf2->locations_folder, definitions);
	return OTF2_Archive_GetEvtWriter(otf2->archive, otf2->locations++);
}

OTF2_LocationRef otf2_close_location(struct otf2 *otf2, OTF2_EvtWriter *writer, const char *name,
				     OTF2_LocationType type, OTF2_LocationGroupRef group)
{
	OTF2_LocationRef location = OTF2_UNDEFINED_LOCATION;
	uint64_t events = 0;

	OTF2_EvtWriter_GetLocationID(writer, &location);
	OTF2_EvtWriter_GetNumberOfEvents(writer, &events);
	OTF2_Archive_CloseEvtWriter(otf2->archive, writer);
	/* Readers expect a file of local definitions, even an empty one. */
	OTF2_Archive_CloseDefWriter(otf2->archive,
				    OTF2_Archive_GetDefWriter(otf2->archive, location));
	OTF2_GlobalDefWriter_WriteLocation(otf2->definitions, location, otf2_string(otf2, name),
					   type, events, group);
	return location;
}
