/* An id is a hash of what it stands for. So ranks agree on ids, and forgetting what was written
 * only costs writing it again. */
#include "tracer/sampler/naming.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/map.h"
#include "common/choice.h"
#include "common/hash.h"
#include "common/ticks.h"
#include "tracer/sampler/outlet.h"
#include "tracer/symbols/symbols.h"

#define FLUSH_PERIOD_NS (200 * NS_PER_MS)

enum {
	QUEUE_BYTES = 1024 * 1024, /* some seconds of samples */
	MAX_REMEMBERED = 50 * 1000,
};

static FILE *queue_in;
static FILE *queue_out;
static pthread_t thread;

/* The naming thread's. */
static uint64_t now_ticks;
static struct map written;	    /* the ids of frames and stacks */
static struct map frames_at;	    /* by place: an index into frame_lists, plus 1 */
static VECTOR(int64_t) frame_lists; /* each ends with 0 */

static int64_t id_from(uint64_t hash)
{
	return (int64_t)(hash >> 1) ?: 1;
}

static bool is_new(int64_t id)
{
	return !(*map_at(&written, &id, sizeof(id)))++;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	return text ? hash_bytes(hash, text, strlen(text)) : hash_word(hash, 0);
}

static int64_t frame_id(struct record_frame frame)
{
	uint64_t hash = hash_word((uint64_t)frame.is_inlined, (uint64_t)frame.line * 2);

	frame.frame_id = id_from(
		hash_text(hash_text(hash_text(hash, frame.function), frame.file), frame.object));
	if (is_new(frame.frame_id))
		outlet_write(0, now_ticks, FACT_AT_FRAME(&frame));
	return frame.frame_id;
}

static int64_t stack_id(int64_t caller_id, int64_t frame)
{
	int64_t id = id_from(hash_word(hash_word(0, (uint64_t)caller_id), (uint64_t)frame));

	if (is_new(id))
		outlet_write(0, now_ticks,
			     FACT_STACK(.stack_id = id, .caller_id = caller_id, .frame_id = frame));
	return id;
}

static int64_t with_marker(int64_t caller_id, const char *marker)
{
	return stack_id(caller_id,
			frame_id((struct record_frame){.function = marker, .line = RECORD_NULL}));
}

static char *function_name(const struct source_frame *frame, const struct place *place)
{
	if (frame->symbol)
		return symbol_readable(frame->symbol);
	return format_text("%s+0x%" PRIx64, base_name(place->object->path),
			   object_function_start(place->object, place->address) ?: place->address);
}

static void list_frame(const struct source_frame *frame, void *argument)
{
	const struct place *place = argument;
	AUTO_FREE char *function = function_name(frame, place);

	*vector_push(&frame_lists) =
		frame_id((struct record_frame){.function = function,
					       .file = frame->file,
					       .line = frame->line ?: RECORD_NULL,
					       .object = place->object->path,
					       .is_inlined = frame->is_inlined});
}

static void list_frames(struct place place)
{
	AUTO_FREE char *message = NULL;

	if (!symbols_describe(place, list_frame, &place))
		list_frame(&(struct source_frame){.symbol = "[unknown]"}, &place);
	*vector_push(&frame_lists) = 0;

	const char *code = symbols_complaint(place.object, &message);

	if (code)
		outlet_note(SEVERITY_WARNING, code, RECORD_NULL, "%s", message);
}

static int64_t with_place(int64_t id, struct place place)
{
	int64_t *list = map_at(&frames_at, &place, sizeof(place));

	if (!*list) {
		*list = (int64_t)frame_lists.count + 1;
		list_frames(place);
	}
	for (const int64_t *frame = &frame_lists.items[*list - 1]; *frame; frame++)
		id = stack_id(id, *frame);
	return id;
}

static void write_sighting(struct sighting sighting, const struct callers *callers)
{
	int64_t id = RECORD_NULL;

	now_ticks = sighting.ticks;
	if (written.count + frames_at.count > MAX_REMEMBERED) {
		map_clear(&written);
		map_clear(&frames_at);
		frame_lists.count = 0;
	}
	if (!callers->count || !callers->is_whole)
		id = with_marker(id, callers->count ? "[truncated]" : "[unknown]");
	for (uint32_t index = callers->count; index-- > 0;)
		id = with_place(id, callers->places[index]);
	if (sighting.is_in_kernel)
		id = with_marker(id, "[kernel]");
	sighting.sample.stack_id = id;
	if (sighting.event)
		outlet_write(0, now_ticks,
			     FACT_BACKTRACE(.event_id = sighting.event, .stack_id = id));
	else if (sighting.is_blocked)
		outlet_write(sighting.pid, now_ticks,
			     FACT_BLOCKED_SAMPLE(.tid = sighting.sample.tid, .stack_id = id,
						 .period_ns = sighting.sample.period_ns));
	else
		outlet_write(sighting.pid, now_ticks, FACT_AT_SAMPLE(&sighting.sample));
}

static void *name_all(void *unused)
{
	static struct callers callers;
	struct sighting sighting;

	while (fread(&sighting, sizeof(sighting), 1, queue_out) &&
	       fread(&callers, offsetof(struct callers, places), 1, queue_out) &&
	       fread(callers.places, sizeof(struct place), callers.count, queue_out) ==
		       callers.count)
		write_sighting(sighting, &callers);
	return unused;
}

void naming_start(void)
{
	static char buffer[64 * 1024];
	int ends[2];

	if (pipe(ends) != 0)
		abort();
	fcntl(ends[0], F_SETPIPE_SZ, QUEUE_BYTES);
	queue_out = must_have(fdopen(ends[0], "r"));
	queue_in = must_have(fdopen(ends[1], "w"));
	setvbuf(queue_in, buffer, _IOFBF, sizeof(buffer));
	if (pthread_create(&thread, NULL, name_all, NULL) != 0)
		abort();
}

void naming_add(const struct sighting *sighting, const struct callers *callers)
{
	fwrite(sighting, sizeof(*sighting), 1, queue_in);
	fwrite(callers, offsetof(struct callers, places) + callers->count * sizeof(struct place), 1,
	       queue_in);
}

void naming_flush(void)
{
	static int64_t due_ns;

	if (host_ns() < due_ns)
		return;
	due_ns = host_ns() + FLUSH_PERIOD_NS;
	fflush(queue_in);
}

void naming_finish(void)
{
	fclose(queue_in);
	pthread_join(thread, NULL);
}
