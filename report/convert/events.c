/* Turns one stream's records into rows.
 *
 * An event's row waits in a window for its end, so that nearly every row is inserted once, whole,
 * and at the end of its table. Only an event that outlasts the window is updated later.
 */
#include <math.h>
#include <sys/param.h>

#include "report/convert/conversion.h"

enum {
	WINDOW_EVENTS = 16 * 1024,
};

/* The columns of `_events`. */
struct event_row {
	int64_t event_id; /* 0: an unused place in the window */
	int64_t thread_id;
	int64_t name_id;
	int64_t start;
	int64_t duration;
	int64_t count;
};

/* Besides its text, what decides an event's row in `_names`. */
struct name_labels {
	uint64_t type;
	uint64_t domain_definition;
	int64_t category;
	int64_t color;
};

struct stream_text {
	char *chars;
	uint64_t definition; /* ids are reused; these numbers are not */
	struct name_labels last_labels;
	int64_t last_name_id;
};

struct stream_state {
	struct conversion *conversion;
	struct log_cursor cursor;
	struct row_batch *events;
	int64_t id_base;
	uint32_t image;
	int64_t thread_id;
	uint64_t definitions;
	uint64_t oldest_serial; /* of the window's rows */
	uint64_t newest_serial;
	/* Both are only as large as the stream needs, since a run may have many short ones. */
	VECTOR(struct stream_text) texts; /* by id; the first is for none */
	struct event_row *window;
	uint64_t window_mask;
};

static struct stream_text *text_of(struct stream_state *state, uint64_t id)
{
	return &state->texts.items[id < state->texts.count ? id : 0];
}

static void define_text(struct stream_state *state, const uint64_t *record)
{
	uint32_t id = record_subject(*record);
	uint32_t words = record_words(*record);

	if (!id || id >= TEXT_IDS || words < 3)
		return;
	vector_reserve(&state->texts, id + 1);
	state->texts.count = MAX(state->texts.count, id + 1);
	free(state->texts.items[id].chars);
	state->texts.items[id] =
		(struct stream_text){.chars = must_have(strndup((const char *)(record + 2),
								(words - 2) * sizeof(*record))),
				     .definition = ++state->definitions};
	state->conversion->cut_texts += record[1] >= TEXT_MAX_BYTES;
}

static bool is_label(const struct column *field)
{
	return field->type >= COLUMN_DOMAIN;
}

/* A log from an older release lacks the fields that were added since. */
static uint64_t field_word(const struct column *field, const uint64_t *word, const uint64_t *end)
{
	if (word < end)
		return *word;
	if (field->type == COLUMN_REAL)
		return word_from_real(NAN);
	return field->type == COLUMN_INT || field->type > COLUMN_DOMAIN ? (uint64_t)RECORD_NULL : 0;
}

static bool are_same_labels(struct name_labels one, const struct name_labels *other)
{
	return one.type == other->type && one.domain_definition == other->domain_definition &&
	       one.category == other->category && one.color == other->color;
}

static void make_plan(struct conversion *conversion, uint32_t type)
{
	const struct record_kind *kind = &catalog_records[type];
	struct record_plan *plan = &conversion->plans[type];

	plan->kind = kind;
	if (kind->form > FORM_BUILTIN && kind->form < FORM_SIGNAL && kind->table >= 0)
		plan->batch = conversion_batch(conversion, &catalog_tables[kind->table]);
	for (int index = 0; index < kind->field_count; index++) {
		enum column_type field = kind->fields[index].type;

		plan->labels |= (uint64_t)is_label(&kind->fields[index]) << index;
		plan->translated |= (uint64_t)(field == COLUMN_TIME || field == COLUMN_EVENT ||
					       field == COLUMN_TEXT)
				    << index;
	}
}

static inline int64_t event_name_id(struct stream_state *state, const struct record_plan *plan,
				    const uint64_t *record, const uint64_t *fields)
{
	const struct record_kind *kind = plan->kind;
	struct stream_text *text = text_of(state, record_subject(*record));
	const struct stream_text *domain = state->texts.items;
	struct name_labels labels = {record_type(*record), 0, RECORD_NULL, RECORD_NULL};

	for (uint64_t left = plan->labels; left; left &= left - 1) {
		int index = __builtin_ctzll(left);
		const struct column *field = &kind->fields[index];
		uint64_t word = field_word(field, fields + index, record + record_words(*record));

		if (field->type == COLUMN_DOMAIN)
			domain = text_of(state, word);
		else if (field->type == COLUMN_CATEGORY)
			labels.category = (int64_t)word;
		else
			labels.color = (int64_t)word;
	}
	labels.domain_definition = domain->definition;
	if (!text->last_name_id || !are_same_labels(labels, &text->last_labels)) {
		text->last_labels = labels;
		text->last_name_id =
			name_id(state->conversion,
				&(struct event_name){kind, text->chars ? text->chars : "",
						     domain->chars, labels.category, labels.color});
	}
	return text->last_name_id;
}

/* As conversion_event_id(), but quick for a recent event of this stream. */
static inline int64_t event_id_of(const struct stream_state *state, uint32_t stream,
				  uint64_t serial)
{
	int64_t id = state->id_base + (int64_t)serial;

	if (stream == state->cursor.stream && serial &&
	    state->window[serial & state->window_mask].event_id == id)
		return id;
	return conversion_event_id(state->conversion, event_ref_make(stream, serial));
}

static inline union cell value_cell(struct stream_state *state, enum column_type type,
				    uint64_t word)
{
	if (type == COLUMN_TIME)
		return (union cell){.integer = conversion_ns(state->conversion, word)};
	if (type == COLUMN_EVENT)
		return (union cell){
			.integer = event_id_of(state, event_stream(word), event_serial(word))};
	return (union cell){.integer = (int64_t)word};
}

static inline union cell field_cell(struct stream_state *state, enum column_type type,
				    uint64_t word)
{
	return type == COLUMN_TEXT ? text_cell(text_of(state, word)->chars)
				   : value_cell(state, type, word);
}

static void fill_each_field(struct stream_state *state, const struct record_kind *kind,
			    union cell *cell, const uint64_t *fields, const uint64_t *end)
{
	for (int index = 0; index < kind->field_count; index++) {
		const struct column *field = &kind->fields[index];

		if (!is_label(field))
			*cell++ = field_cell(state, field->type,
					     field_word(field, fields + index, end));
	}
}

static inline void add_fields(struct stream_state *state, const struct record_plan *plan,
			      int64_t event_id, const uint64_t *fields, const uint64_t *end)
{
	if (!plan->batch)
		return;

	const struct record_kind *kind = plan->kind;
	union cell *cell = row_batch_add(plan->batch);

	cell++->integer = event_id;
	if (plan->labels || end - fields < kind->field_count) {
		fill_each_field(state, kind, cell, fields, end);
		return;
	}
	memcpy(cell, fields, (size_t)kind->field_count * sizeof(*fields));
	for (uint64_t left = plan->translated; left; left &= left - 1) {
		int index = __builtin_ctzll(left);

		cell[index] = field_cell(state, kind->fields[index].type, fields[index]);
	}
}

static void add_fact(struct stream_state *state, const struct record_plan *plan,
		     const uint64_t *record)
{
	const struct record_kind *kind = plan->kind;
	struct conversion *conversion = state->conversion;
	union cell values[RECORD_MAX_FIELDS];
	struct fact fact = {.field_count = (uint32_t)kind->field_count, .fields = values};
	uint32_t image = record_subject(*record);

	for (int index = 0; index < kind->field_count; index++)
		fact.text_mask |= (uint64_t)(kind->fields[index].type == COLUMN_TEXT) << index;
	if (!plan->batch || !fact_unpack(record, fact))
		return;
	if (kind->owner == OF_PID && !(image = image_of_pid(conversion, image, record[1]))) {
		conversion->unowned_samples += record_type(*record) == TYPE_SAMPLE;
		return;
	}

	union cell *cell = row_batch_add(plan->batch);

	if (kind->owner == OF_TASK)
		cell++->integer = 1;
	else if (kind->owner != OF_RUN)
		cell++->integer =
			log_summary_image(&conversion->summary, image) ? image : RECORD_NULL;
	if (kind->owner != OF_RUN)
		cell++->integer = conversion_ns(conversion, record[1]);
	for (int index = 0; index < kind->field_count; index++) {
		const struct column *field = &kind->fields[index];
		uint64_t word = (uint64_t)values[index].integer;

		if ((uint64_t)index >= record[2])
			word = field_word(field, record, record);
		*cell++ = field->type == COLUMN_TEXT ? text_cell(values[index].text)
						     : value_cell(state, field->type, word);
	}
}

/* Inserts the rows up to this serial number. */
static inline void retire(struct stream_state *state, uint64_t serial)
{
	for (; state->oldest_serial <= serial && state->oldest_serial <= state->newest_serial;
	     state->oldest_serial++) {
		struct event_row *row = &state->window[state->oldest_serial & state->window_mask];

		if (row->event_id)
			memcpy(row_batch_add(state->events), row, sizeof(*row));
		row->event_id = 0;
	}
	if (state->oldest_serial <= serial)
		state->oldest_serial = serial + 1;
}

static void saw_time(struct conversion *conversion, int64_t ns)
{
	if (ns > conversion->last_event_ns)
		conversion->last_event_ns = ns;
}

static void add_event(struct stream_state *state, const struct record_plan *plan,
		      const uint64_t *record)
{
	const struct record_kind *kind = plan->kind;
	struct conversion *conversion = state->conversion;
	uint64_t serial = state->cursor.serial;
	const uint64_t *fields = record + (kind->form == FORM_COMPLETE ? COMPLETE_LEAD_WORDS : 2);
	const uint64_t *end = record + record_words(*record);

	if (fields > end || !(*record & RECORD_OPENS) || !record[1]) {
		conversion->unknown_records++;
		return;
	}
	if (serial > state->window_mask)
		retire(state, serial - state->window_mask - 1);
	state->newest_serial = serial;

	struct event_row *row = &state->window[serial & state->window_mask];

	*row = (struct event_row){
		.event_id = state->id_base + (int64_t)serial,
		.thread_id = state->thread_id,
		.name_id = event_name_id(state, plan, record, fields),
		.start = conversion_ns(conversion, record[1]),
		.duration = kind->form == FORM_MARK ? 0 : RECORD_NULL,
		.count = 1,
	};
	if (kind->form == FORM_COMPLETE) {
		row->thread_id = thread_id(conversion, state->image, (int64_t)record[3], NULL);
		if ((int64_t)record[2] >= 0)
			row->duration =
				conversion_ns(conversion, record[1] + record[2]) - row->start;
	}
	saw_time(conversion, row->start);
	conversion->events++;
	add_fields(state, plan, row->event_id, fields, end);
}

/* The id of the event that a part names by its distance, or RECORD_NULL. */
static inline int64_t near_event_id(const struct stream_state *state, const uint64_t *record)
{
	if (record_subject(*record) >= state->cursor.serial)
		return RECORD_NULL;
	return event_id_of(state, state->cursor.stream,
			   state->cursor.serial - record_subject(*record));
}

static void add_far_end(struct stream_state *state, int64_t event_id, int64_t end_ns)
{
	if (event_id == RECORD_NULL)
		return;

	union cell *cell =
		row_batch_add(conversion_batch(state->conversion, catalog_table("_far_ends")));

	cell[0].integer = event_id;
	cell[1].integer = state->thread_id;
	cell[2].integer = end_ns;
}

static inline void end_event(struct stream_state *state, const uint64_t *record, int64_t count)
{
	int64_t id = near_event_id(state, record);
	int64_t end_ns = conversion_ns(state->conversion, record[1]);
	struct event_row *row = &state->window[(state->cursor.serial - record_subject(*record)) &
					       state->window_mask];

	if (id == RECORD_NULL || end_ns == RECORD_NULL)
		return;
	saw_time(state->conversion, end_ns);
	if (row->event_id != id) {
		late_end_add(state->conversion, id, end_ns, count);
	} else if (row->duration == RECORD_NULL || count) {
		row->duration = end_ns > row->start ? end_ns - row->start : 0;
		row->count = count ? count : 1;
		/* A thread that ends leaves its stream to the next. */
		if (row->thread_id != state->thread_id)
			add_far_end(state, id, end_ns);
	}
}

static void take_builtin(struct stream_state *state, const uint64_t *record)
{
	struct conversion *conversion = state->conversion;
	uint64_t shape = (uint32_t)*record;

	if (shape == USUAL_END)
		end_event(state, record, 0);
	else if (shape == record_header(TAG_FOLD, 3, 0))
		end_event(state, record, (int64_t)record[2]);
	else if (shape == record_header(TAG_FAR_END, 3, 0))
		add_far_end(state, conversion_event_id(conversion, record[2]),
			    conversion_ns(conversion, record[1]));
	else if (record_type(shape) == TYPE_TEXT)
		define_text(state, record);
	else
		conversion->unknown_records++;
}

static void take_record(struct stream_state *state, const uint64_t *record)
{
	const struct record_plan *plan = &state->conversion->plans[record_type(*record)];
	struct record_thread thread;
	int64_t event_id;

	if (!plan->kind)
		make_plan(state->conversion, record_type(*record));
	switch (plan->kind->form) {
	case FORM_BUILTIN:
		take_builtin(state, record);
		break;
	case FORM_BEGIN:
	case FORM_MARK:
	case FORM_COMPLETE:
		add_event(state, plan, record);
		break;
	case FORM_DETAIL:
	case FORM_ROW:
		event_id = near_event_id(state, record);
		if (event_id != RECORD_NULL)
			add_fields(state, plan, event_id, record + 1,
				   record + record_words(*record));
		break;
	case FORM_FACT:
		add_fact(state, plan, record);
		break;
	case FORM_SIGNAL:
		summed_read(state->conversion, record);
		if (record_type(*record) == TYPE_OSRT_PENDING)
			pending_call_read(state->conversion, record);
		if (record_type(*record) != TYPE_THREAD || !FACT_READ(THREAD, record, &thread))
			break;
		state->image = record_subject(*record);
		state->thread_id =
			thread_id(state->conversion, state->image, thread.tid, thread.name);
		break;
	default:
		state->conversion->unknown_records++;
	}
}

void convert_stream(struct conversion *conversion, uint32_t stream)
{
	struct stream_state *state = allocate(1, sizeof(*state));
	const uint64_t *record;

	while (state->window_mask <
	       MIN(conversion->log->streams.items[stream].last_serial, WINDOW_EVENTS - 1))
		state->window_mask = state->window_mask << 1 | 1;
	state->window = allocate(state->window_mask + 1, sizeof(*state->window));
	*vector_push(&state->texts) = (struct stream_text){0};
	state->conversion = conversion;
	state->id_base = conversion->id_bases[stream];
	state->cursor = log_cursor_at(conversion->log, stream);
	state->events = conversion_batch(conversion, catalog_table("_events"));
	while (!conversion->failed && !state->events->failed && (record = log_next(&state->cursor)))
		take_record(state, record);
	pending_call_check(conversion, stream, state->image,
			   state->window[state->newest_serial & state->window_mask].start);
	retire(state, state->newest_serial);
	vector_for_each(text, &state->texts)
		free(text->chars);
	free(state->texts.items);
	free(state->window);
	free(state);
}
