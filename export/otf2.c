/* OTF2, for Vampir and ViTE: a location for each subtrack of a track, and a region for each name.
 */
#include <string.h>

#include "base/failure.h"
#include "base/scratch.h"
#include "base/source_table.h"
#include "display/tracks/counters.h"
#include "export/formats.h"
#include "export/otf2_archive.h"

enum {
	NS_PER_S = 1000 * 1000 * 1000,
	/* Each open location has a buffer of at least one chunk. */
	MAX_SUBTRACKS = 1024,
	DEFINITION_CHUNK_BYTES = 2 * 1024 * 1024,
	ERROR_BYTES = 512,
};

enum attribute {
	ATTRIBUTE_CALLS,
	ATTRIBUTE_UNFINISHED,
};

struct writing {
	struct otf2 otf2;
	OTF2_AttributeList *attributes;
	struct map hosts;		/* their nodes of the system tree */
	VECTOR(OTF2_RegionRef) regions; /* by name_id, plus 1 */
	OTF2_RegionRef region_count;
	OTF2_MetricRef metric_count;
	const struct track *track;
	OTF2_LocationGroupRef process_group;
	OTF2_LocationGroupRef gpu_group;
	VECTOR(OTF2_EvtWriter *) subtracks;
};

/* The library tells of every error here, so single calls need no check. */
static OTF2_ErrorCode on_error(void *context, const char *file, uint64_t line, const char *function,
			       OTF2_ErrorCode code, const char *format, va_list arguments)
{
	struct otf2 *otf2 = context;
	char detail[ERROR_BYTES];

	(void)file;
	(void)line;
	(void)function;
	if (code > OTF2_SUCCESS && !otf2->has_failed) {
		vsnprintf(detail, sizeof(detail), format ? format : "", arguments);
		fail("%s (%s)", OTF2_Error_GetDescription(code), detail);
		otf2->has_failed = true;
	}
	return code;
}

static OTF2_FlushType always_flush(void *context, OTF2_FileType type, OTF2_LocationRef location,
				   void *writer, bool is_final)
{
	(void)context;
	(void)type;
	(void)location;
	(void)writer;
	(void)is_final;
	return OTF2_FLUSH;
}

static OTF2_Paradigm paradigm_of(const char *event_source)
{
#define X(source, paradigm) [source] = OTF2_PARADIGM_##paradigm,
	static const OTF2_Paradigm paradigms[] = {SOURCE_PARADIGMS(X)};
#undef X
	int source = source_of_events(event_source);

	return source < 0 ? OTF2_PARADIGM_NONE : paradigms[source];
}

static int define_region(struct writing *writing, int64_t name_id)
{
	struct otf2 *otf2 = &writing->otf2;
	struct event_name name;

	if ((uint64_t)name_id < writing->regions.capacity && writing->regions.items[name_id])
		return 0;
	if (notes_name(&otf2->notes, name_id, &name) < 0)
		return -1;

	OTF2_StringRef shown = otf2_string(otf2, name.name);
	OTF2_StringRef symbol =
		strcmp(name.name, name.symbol) != 0 ? otf2_string(otf2, name.symbol) : shown;
	OTF2_Paradigm paradigm = paradigm_of(name.source);

	OTF2_GlobalDefWriter_WriteRegion(
		otf2->definitions, writing->region_count, shown, symbol, OTF2_EMPTY_STRING,
		paradigm == OTF2_PARADIGM_USER ? OTF2_REGION_ROLE_CODE : OTF2_REGION_ROLE_FUNCTION,
		paradigm, OTF2_REGION_FLAG_NONE, OTF2_UNDEFINED_STRING, 0, 0);
	vector_reserve(&writing->regions, (size_t)name_id + 1);
	writing->regions.items[name_id] = ++writing->region_count;
	return 0;
}

static int add_mpi_records(struct writing *writing, const struct walked_event *event,
			   bool is_entering)
{
	if (role_family(event->role) != FAMILY_COMMUNICATION)
		return 0;
	return otf2_mpi_records(&writing->otf2, writing->subtracks.items[event->subtrack],
				writing->track, event, is_entering);
}

static int enter(void *context, const struct walked_event *event)
{
	struct writing *writing = context;

	if (event->subtrack == MAX_SUBTRACKS)
		return fail("more than %d ranges of one thread overlap, and OTF2 needs a location "
			    "for each; export as perfetto",
			    MAX_SUBTRACKS);
	if ((size_t)event->subtrack == writing->subtracks.count)
		*vector_push(&writing->subtracks) = otf2_open_location(&writing->otf2);
	if (writing->otf2.has_failed || define_region(writing, event->name_id) < 0)
		return -1;
	if (event->count > 1)
		OTF2_AttributeList_AddUint64(writing->attributes, ATTRIBUTE_CALLS, event->count);
	if (!event->has_ended)
		OTF2_AttributeList_AddUint8(writing->attributes, ATTRIBUTE_UNFINISHED, 1);
	OTF2_EvtWriter_Enter(writing->subtracks.items[event->subtrack], writing->attributes,
			     otf2_time(&writing->otf2, event->start),
			     writing->regions.items[event->name_id] - 1);
	return add_mpi_records(writing, event, true);
}

static int leave(void *context, const struct walked_event *event)
{
	struct writing *writing = context;

	if (add_mpi_records(writing, event, false) < 0)
		return -1;
	OTF2_EvtWriter_Leave(writing->subtracks.items[event->subtrack], NULL,
			     otf2_time(&writing->otf2, event->end),
			     writing->regions.items[event->name_id] - 1);
	return 0;
}

static void define_metric(struct writing *writing)
{
	struct otf2 *otf2 = &writing->otf2;
	OTF2_MetricMemberRef member = writing->metric_count++;
	OTF2_StringRef name = otf2_string(otf2, writing->track->name);

	OTF2_GlobalDefWriter_WriteMetricMember(otf2->definitions, member, name, OTF2_EMPTY_STRING,
					       OTF2_METRIC_TYPE_OTHER, OTF2_METRIC_ABSOLUTE_NEXT,
					       OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 0,
					       otf2_string(otf2, writing->track->unit));
	OTF2_GlobalDefWriter_WriteMetricClass(otf2->definitions, member, 1, &member,
					      OTF2_METRIC_ASYNCHRONOUS,
					      OTF2_RECORDER_KIND_ABSTRACT);
}

static int write_value(void *context, int64_t time, double value)
{
	struct writing *writing = context;

	if (!writing->subtracks.count) {
		*vector_push(&writing->subtracks) = otf2_open_location(&writing->otf2);
		define_metric(writing);
	}
	OTF2_EvtWriter_Metric(*writing->subtracks.items, NULL, otf2_time(&writing->otf2, time),
			      writing->metric_count - 1, 1, &(OTF2_Type){OTF2_TYPE_DOUBLE},
			      &(OTF2_MetricValue){.floating_point = value});
	return writing->otf2.has_failed ? -1 : 0;
}

static void define_node(struct otf2 *otf2, OTF2_SystemTreeNodeRef node, const char *name)
{
	OTF2_StringRef shown = otf2_string(otf2, name);

	OTF2_GlobalDefWriter_WriteSystemTreeNode(
		otf2->definitions, node, shown,
		otf2_string(otf2, node == OTF2_ROOT_NODE ? "machine" : "node"),
		node == OTF2_ROOT_NODE ? OTF2_UNDEFINED_SYSTEM_TREE_NODE : OTF2_ROOT_NODE);
}

/* Returns the track's location group. A process's streams have one of their own. */
static OTF2_LocationGroupRef define_groups(struct writing *writing, const struct track *track)
{
	struct otf2 *otf2 = &writing->otf2;
	const struct tracks *tracks = otf2->notes.tracks;
	const char *host = track->process->host;
	AUTO_FREE char *name = notes_process_name(tracks, track->process);
	AUTO_FREE char *gpu_name = format_text("GPU of %s", name);
	int64_t *node = map_at(&writing->hosts, host, strlen(host));

	if (!*node) {
		*node = (int64_t)writing->hosts.count;
		define_node(otf2, *node, host);
	}
	if (track_is_first_of_process(tracks, track)) {
		writing->process_group =
			otf2_location_group(otf2, name, *node, OTF2_UNDEFINED_LOCATION_GROUP);
		writing->gpu_group = OTF2_UNDEFINED_LOCATION_GROUP;
	}
	if (track->kind != TRACK_STREAM)
		return writing->process_group;
	if (writing->gpu_group == OTF2_UNDEFINED_LOCATION_GROUP)
		writing->gpu_group =
			otf2_location_group(otf2, gpu_name, *node, writing->process_group);
	return writing->gpu_group;
}

static int write_track(struct writing *writing, const struct track *track)
{
	static const OTF2_LocationType types[] = {[TRACK_THREAD] = OTF2_LOCATION_TYPE_CPU_THREAD,
						  [TRACK_RANGES] = OTF2_LOCATION_TYPE_CPU_THREAD,
						  [TRACK_STREAM] =
							  OTF2_LOCATION_TYPE_ACCELERATOR_STREAM,
						  [TRACK_COUNTER] = OTF2_LOCATION_TYPE_METRIC};
	const struct tracks *tracks = writing->otf2.notes.tracks;
	OTF2_LocationGroupRef group = define_groups(writing, track);

	writing->track = track;
	writing->subtracks.count = 0;
	if ((track->kind == TRACK_COUNTER
		     ? counter_walk(tracks, track, write_value, writing)
		     : track_walk(tracks, track,
				  (struct walker){enter, leave, .context = writing})) < 0)
		return -1;
	for (size_t subtrack = 0; subtrack < writing->subtracks.count; subtrack++) {
		AUTO_FREE char *numbered = format_text("%s (%zu)", track->name, subtrack + 1);

		otf2_close_location(&writing->otf2, writing->subtracks.items[subtrack],
				    subtrack ? numbered : track->name, types[track->kind], group);
	}
	return writing->otf2.has_failed ? -1 : 0;
}

static void define_attribute(struct otf2 *otf2, enum attribute attribute, OTF2_Type type,
			     const char *name, const char *meaning)
{
	OTF2_StringRef shown = otf2_string(otf2, name);

	OTF2_GlobalDefWriter_WriteAttribute(otf2->definitions, attribute, shown,
					    otf2_string(otf2, meaning), type);
}

static int begin_archive(struct otf2 *otf2, const char *folder, const char *name)
{
	static const OTF2_FlushCallbacks flushing = {.otf2_pre_flush = always_flush};
	const struct tracks *tracks = otf2->notes.tracks;
	AUTO_FREE char *anchor = format_text("%s.otf2", name);
	AUTO_FREE char *definitions = format_text("%s.def", name);
	int64_t start_utc_ns;

	if (database_integer(tracks->db, &start_utc_ns, "SELECT start_utc_ns FROM run") < 0)
		return -1;
	scratch_within(folder, anchor);
	scratch_within(folder, definitions);
	otf2->locations_folder = scratch_within(folder, name);
	otf2->archive = OTF2_Archive_Open(folder, name, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
					  DEFINITION_CHUNK_BYTES, OTF2_SUBSTRATE_POSIX,
					  OTF2_COMPRESSION_NONE);
	OTF2_Archive_SetFlushCallbacks(otf2->archive, &flushing, NULL);
	OTF2_Archive_SetSerialCollectiveCallbacks(otf2->archive);
	OTF2_Archive_SetCreator(otf2->archive, "trace");
	OTF2_Archive_OpenEvtFiles(otf2->archive);
	OTF2_Archive_OpenDefFiles(otf2->archive);
	otf2->definitions = OTF2_Archive_GetGlobalDefWriter(otf2->archive);
	OTF2_GlobalDefWriter_WriteClockProperties(
		otf2->definitions, NS_PER_S, 0, otf2_time(otf2, tracks->end),
		start_utc_ns ? (uint64_t)(start_utc_ns + tracks->start) : OTF2_UNDEFINED_TIMESTAMP);
	otf2_string(otf2, "");
	define_node(otf2, OTF2_ROOT_NODE, "job");
	define_attribute(otf2, ATTRIBUTE_CALLS, OTF2_TYPE_UINT64, "calls",
			 "The number of polling calls that this one stands for");
	define_attribute(otf2, ATTRIBUTE_UNFINISHED, OTF2_TYPE_UINT8, "unfinished",
			 "No end was seen; it is left when its process was last seen");
	return otf2->has_failed ? -1 : 0;
}

int otf2_write(const struct tracks *tracks, const char *folder, const char *name)
{
	struct writing writing = {.otf2.notes.tracks = tracks,
				  .attributes = OTF2_AttributeList_New()};
	struct otf2 *otf2 = &writing.otf2;

	OTF2_Error_RegisterCallback(on_error, otf2);

	int result = begin_archive(otf2, folder, name) < 0 || otf2_mpi_begin(otf2) < 0
			     ? -1
			     : notes_begin(&otf2->notes);

	vector_for_each(track, &tracks->list)
		if (result == 0)
			result = write_track(&writing, track);
	if (otf2_mpi_finish(otf2, result == 0) < 0)
		result = -1;
	/* Readers refuse an archive without a location. */
	if (result == 0 && !otf2->locations)
		otf2_close_location(otf2, otf2_open_location(otf2), "no events",
				    OTF2_LOCATION_TYPE_CPU_THREAD,
				    otf2_location_group(otf2, "no events", OTF2_ROOT_NODE,
							OTF2_UNDEFINED_LOCATION_GROUP));
	if (result == 0) {
		OTF2_Archive_CloseEvtFiles(otf2->archive);
		OTF2_Archive_CloseDefFiles(otf2->archive);
		/* After a failed write, closing would flush buffers that are already gone. */
		OTF2_Archive_Close(otf2->archive);
	}
	OTF2_Error_RegisterCallback(NULL, NULL);
	OTF2_AttributeList_Delete(writing.attributes);
	map_clear(&writing.hosts);
	free(writing.regions.items);
	free(writing.subtracks.items);
	notes_free(&otf2->notes);
	return otf2->has_failed ? -1 : result;
}
