/* A stream's texts and its thread. The summary logs them only before a record that may need them.
 */
#include "tracer/recorder/summary_state.h"

const char *summed_text(const struct summed_stream *stream, uint64_t id)
{
	const uint64_t *record = text_at(stream, id)->record;

	return record ? (const char *)(record + 2) : NULL;
}

void summary_define_text(struct summary *summary, uint64_t header, const uint64_t *record)
{
	struct summed_stream *stream = summary->stream;
	uint32_t id = record_subject(header);
	uint32_t words = record_words(header);

	if (!id || id >= TEXT_IDS || words < 3)
		return;
	vector_reserve(&stream->texts, id + 1);
	stream->texts.count = (size_t)most(id + 1, (int64_t)stream->texts.count);
	free(stream->texts.items[id].record);

	/* With a word of zeros after it. */
	uint64_t *copy = memcpy(allocate(words + 1, sizeof(*copy)), record, words * sizeof(*copy));

	*copy = header;
	stream->texts.items[id] =
		(struct summed_text){.record = copy, .definition = ++summary->definitions};
	stream->has_unlogged_texts = true;
}

void summary_log_texts_and_thread(struct summary *summary, uint64_t serial)
{
	struct summed_stream *stream = summary->stream;

	if (!stream->thread_is_logged)
		packer_add_fact(summary->log->packer, stream->number, serial, stream->image,
				stream->thread_ticks, FACT_AT_THREAD(&stream->thread));
	stream->thread_is_logged = true;
	if (!stream->has_unlogged_texts)
		return;
	vector_for_each(text, &stream->texts) {
		if (text->record && !text->is_logged)
			packer_add(summary->log->packer, stream->number, serial, *text->record,
				   text->record);
		text->is_logged = true;
	}
	stream->has_unlogged_texts = false;
}

bool summary_take_thread(struct summed_stream *stream, const uint64_t *record)
{
	struct record_thread thread;
	bool is_first = !stream->first_tid;

	if (!FACT_READ(THREAD, record, &thread))
		return false;
	free((char *)stream->thread.name);
	stream->thread = (struct record_thread){thread.tid, copy_text(thread.name)};
	stream->thread_ticks = record[1];
	stream->thread_is_logged = is_first;
	stream->first_tid = stream->first_tid ?: thread.tid;
	for (int measure = 0; measure < BUSY_MEASURES; measure++)
		stream->busy[measure].serial = 0;
	return is_first;
}
