/* An id is a hash of what it stands for. So ranks agree on ids, and forgetting what was written
 * only costs writing it again. */
#include "tracer/symbols/stack_ids.h"

#include <inttypes.h>

#include "base/files.h"
#include "base/map.h"
#include "common/choice.h"
#include "common/codes.h"
#include "common/hash.h"

enum {
	MAX_REMEMBERED = 50 * 1000,
	RECENT_STEPS = 2048,
};

static void (*write_fact)(struct fact fact);
static struct map written;	    /* the ids of frames and stacks */
static struct map frames_at;	    /* by place: an index into frame_lists, plus 1 */
static VECTOR(int64_t) frame_lists; /* each ends with 0 */

/* What stack_with_place() gave lately. It costs one cache miss, and the maps five. */
static struct recent_step {
	int64_t caller_id;
	struct place place;
	int64_t id;
} recent_steps[RECENT_STEPS];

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
		write_fact(FACT_AT_FRAME(&frame));
	return frame.frame_id;
}

static int64_t stack_id(int64_t caller_id, int64_t frame)
{
	int64_t id = id_from(hash_word(hash_word(0, (uint64_t)caller_id), (uint64_t)frame));

	if (is_new(id))
		write_fact(FACT_STACK(.stack_id = id, .caller_id = caller_id, .frame_id = frame));
	return id;
}

int64_t stack_with_frame(int64_t caller_id, struct record_frame frame)
{
	return stack_id(caller_id, frame_id(frame));
}

int64_t stack_with_marker(int64_t caller_id, const char *marker)
{
	return stack_with_frame(caller_id,
				(struct record_frame){.function = marker, .line = RECORD_NULL});
}

static char *function_name(const struct source_frame *frame, const struct place *place)
{
	if (frame->symbol)
		return symbol_readable(frame->symbol);
	return format_text("%s+0x%" PRIx64, base_name(place->object->path),
			   object_function_start(place->object, place->address) ?: place->address);
}

static int64_t source_frame_id(const struct source_frame *frame, const struct place *place)
{
	AUTO_FREE char *function = function_name(frame, place);

	return frame_id((struct record_frame){.function = function,
					      .file = frame->file,
					      .line = frame->line ?: RECORD_NULL,
					      .object = place->object->path,
					      .is_inlined = frame->is_inlined});
}

int64_t stack_with_source(int64_t caller_id, const struct source_frame *frame, struct place place)
{
	return object_is_tracers(place.object)
		       ? caller_id
		       : stack_id(caller_id, source_frame_id(frame, &place));
}

static void list_frame(const struct source_frame *frame, void *place)
{
	*vector_push(&frame_lists) = source_frame_id(frame, place);
}

static void list_frames(struct place place)
{
	AUTO_FREE char *message = NULL;

	if (!symbols_describe(place, list_frame, &place))
		list_frame(&(struct source_frame){.symbol = "[unknown]"}, &place);
	*vector_push(&frame_lists) = 0;

	const char *code = symbols_complaint(place.object, &message);

	if (code)
		write_fact(FACT_NOTE(.severity = SEVERITY_WARNING, .source = RECORD_NULL,
				     .lost = RECORD_NULL, .code = code, .message = message));
}

static int64_t with_frames_at(int64_t id, struct place place)
{
	if (object_is_tracers(place.object))
		return id;

	int64_t *list = map_at(&frames_at, &place, sizeof(place));

	if (!*list) {
		*list = (int64_t)frame_lists.count + 1;
		list_frames(place);
	}
	for (const int64_t *frame = &frame_lists.items[*list - 1]; *frame; frame++)
		id = stack_id(id, *frame);
	return id;
}

int64_t stack_with_place(int64_t id, struct place place)
{
	struct recent_step *step =
		&recent_steps[hash_word((uint64_t)id, place.address) % RECENT_STEPS];

	if (step->caller_id != id || step->place.object != place.object ||
	    step->place.address != place.address)
		*step = (struct recent_step){id, place, with_frames_at(id, place)};
	return step->id;
}

int64_t stack_begin(void (*write)(struct fact fact))
{
	write_fact = write;
	if (written.count + frames_at.count > MAX_REMEMBERED) {
		map_clear(&written);
		map_clear(&frames_at);
		frame_lists.count = 0;
		memset(recent_steps, 0, sizeof(recent_steps));
	}
	return RECORD_NULL;
}
