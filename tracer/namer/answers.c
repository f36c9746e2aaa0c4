#include "tracer/namer/answers.h"

#include <stdio.h>

#include "base/memory.h"
#include "common/codes.h"

void answer(const struct path *path, struct fact fact)
{
	static uint64_t record[RECORD_MAX_WORDS];
	uint32_t words = fact_words(fact, RECORD_MAX_WORDS);

	fact_pack(record, words, fact, path->image, path->ticks);
	fwrite(record, sizeof(*record), words, stdout);
}

void describe_call(const struct path *path, struct place place, frame_taker *take, void *argument)
{
	/* The return address may already belong to the next line. */
	struct place call = {place.object, place.address - 1};
	AUTO_FREE char *message = NULL;
	/* Nobody asked for call paths. */
	enum severity severity = path->asked.use == PATH_CALL ? SEVERITY_INFO : SEVERITY_WARNING;

	/* Our own frames are never shown, so their debug information is not worth reading. */
	bool is_wanted = call.object && !object_is_tracers(call.object);

	if (!is_wanted || !symbols_describe(call, take, argument))
		take(&(struct source_frame){0}, argument);

	const char *code = is_wanted ? symbols_complaint(call.object, &message) : NULL;

	if (code)
		answer(path, FACT_NOTE(.severity = severity, .source = RECORD_NULL,
				       .lost = RECORD_NULL, .code = code, .message = message));
}

static void keep_frame(const struct source_frame *frame, void *kept)
{
	*(struct source_frame *)kept = *frame;
}

void answer_site(const struct path *path)
{
	struct place place = path->places[0];
	struct source_frame innermost; /* the function whose source has the call */

	if (!path->count || !place.object)
		return;
	describe_call(path, place, keep_frame, &innermost);

	AUTO_FREE char *function = innermost.symbol ? symbol_readable(innermost.symbol) : NULL;

	answer(path, FACT_SITE(.address = path->asked.key, .function = function,
			       .file = innermost.file, .line = innermost.line ?: RECORD_NULL,
			       .object = place.object->path, .position = (int64_t)place.address));
}
