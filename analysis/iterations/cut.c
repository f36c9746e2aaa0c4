/* Each mark lies in an iteration of its own. Where the iterations begin is told by where the loop
 * ends, since start-up often does a part of what a step does, and shut-down seldom. */
#include "analysis/iterations/cut.h"

#include <string.h>

#include "analysis/iterations/quantiles.h"

enum {
	SAMPLED_GAPS = 15,
	SAMPLED_ROUNDS = 16,
	/* Less work than this is too uneven to judge a round by. */
	MIN_TELLING_WORK_NS = 20 * 1000,

	CONTEXT = 8, /* a token belongs to the loop if so many with it occur in a round */
	CONTEXT_BITS = 1 << 14,
	EDGE_ROUNDS = 3, /* from which the contexts are learnt */
	MAX_CLOSING_TOKENS = 64,
	MAX_FIRST_EXTRA_TOKENS = 64,
	MIN_TELLING_NAMES = 8, /* fewer may come in a round's order by chance */
};

struct cutting {
	const struct sequence *sequence;
	struct marks marks;
	enum marks_kind kind;
	struct usual_round usual;
	uint64_t usual_mask;
	uint64_t contexts[CONTEXT_BITS / 64];

	struct stretch extent; /* of the whole iterations */
	struct stretch tail;   /* the tokens from a mark to the end of its iteration */
	bool has_unmarked_first;
	bool is_cut_off; /* the last mark's iteration is not whole */
};

void cut_add(struct cut *cut, const struct sequence *sequence, struct span span)
{
	const struct process *process =
		&sequence->model->processes.items[sequence->thread->process];

	if (cut->count < cut->capacity && span.end >= span.start &&
	    span_set_ns(&process->recorded, span) == span_ns(span))
		cut->spans[cut->count++] = span;
}

/* The last lasts as long as its range, with what usually follows that. */
static void cut_at_stated_marks(struct cut *cut, const struct sequence *sequence,
				const struct marks *marks)
{
	const struct event *events = sequence->model->events;
	int64_t rests_ns[SAMPLED_GAPS];
	size_t rest_count = 0;
	const struct event *open = NULL;

	for (size_t index = 0; index < marks->count; index++) {
		const struct event *next = &events[sequence->events[marks->places[index]]];

		if (open && next->start < open->end && !open->is_open)
			continue;
		if (open) {
			cut_add(cut, sequence, (struct span){open->start, next->start});
			rests_ns[rest_count++ % SAMPLED_GAPS] = most(0, next->start - open->end);
		}
		open = next;
	}
	if (!open || open->is_open)
		return;

	int64_t end = open->end +
		      median_of(rests_ns, rest_count < SAMPLED_GAPS ? rest_count : SAMPLED_GAPS);

	cut_add(cut, sequence,
		(struct span){open->start,
			      most(open->end, least(end, sequence->thread->active.end))});
}

static bool has_little_work(const struct cutting *cutting, struct stretch round, int64_t ratio)
{
	return cutting->usual.work_ns >= MIN_TELLING_WORK_NS &&
	       ratio * sequence_work_ns(cutting->sequence, round) < cutting->usual.work_ns;
}

/* The shortest of some rounds from the one at `first` on. */
static struct stretch shortest_round(const struct marks *marks, size_t first)
{
	struct stretch shortest = marks_round(marks, first);

	for (size_t index = first; index < first + SAMPLED_ROUNDS && index + 1 < marks->count;
	     index++)
		if (stretch_length(marks_round(marks, index)) < stretch_length(shortest))
			shortest = marks_round(marks, index);
	return shortest;
}

/* Whether a round does all that the usual one does. */
static bool is_whole(const struct cutting *cutting, size_t index)
{
	struct stretch round = marks_round(&cutting->marks, index);
	size_t usual_length = stretch_length(cutting->usual.stretch);
	uint64_t missing = cutting->usual_mask & ~sequence_mask(cutting->sequence, round);

	if (has_little_work(cutting, round, 16))
		return false;
	if (cutting->usual.is_exact && 2 * stretch_length(round) < usual_length)
		return false;
	if (!index && !cutting->usual.is_exact &&
	    2 * stretch_length(round) < stretch_length(shortest_round(&cutting->marks, 1)))
		return false;
	return 4 * __builtin_popcountll(missing) <= __builtin_popcountll(cutting->usual_mask);
}

/* Whether the usual round can be known even with other calls among its own. */
static bool is_telling(const struct cutting *cutting)
{
	return cutting->usual.is_exact &&
	       __builtin_popcountll(cutting->usual_mask) >= MIN_TELLING_NAMES;
}

/* The last place from which all of `wanted` occurs in order within a stretch, among other tokens.
 * The stretch's end if there is none. */
static size_t start_of_scattered(const struct sequence *sequence, struct stretch wanted,
				 struct stretch within)
{
	for (size_t place = within.end; stretch_length(wanted) && place-- > within.first;)
		if (sequence->tokens[place] == sequence->tokens[wanted.end - 1] &&
		    --wanted.end == wanted.first)
			return place;
	return within.end;
}

/* A rare call amid the marker's, such as one that takes memory, hides a mark. Its round then has
 * all of the usual one twice. */
static void add_hidden_marks(struct cutting *cutting)
{
	struct marks *marks = &cutting->marks;
	struct stretch usual = cutting->usual.stretch;
	AUTO_FREE uint32_t *places = allocate(marks->count, sizeof(*places));
	struct marks found = {memcpy(places, marks->places, marks->count * sizeof(*places)),
			      marks->count};

	marks->count = 1;
	for (size_t index = 0; index + 1 < found.count; index++) {
		struct stretch round = marks_round(&found, index);
		struct stretch earlier = {round.first, round.first};

		if (stretch_length(round) >= 2 * stretch_length(usual))
			earlier.end = start_of_scattered(cutting->sequence, usual, round);
		if (earlier.end < round.end &&
		    start_of_scattered(cutting->sequence, usual, earlier) < earlier.end)
			marks->places[marks->count++] = (uint32_t)earlier.end;
		marks->places[marks->count++] = (uint32_t)round.end;
	}
}

/* Keeps the marks from the first two whole rounds to the last two, except for those that follow
 * another at once. */
static void trim(struct cutting *cutting)
{
	struct marks *marks = &cutting->marks;
	size_t kept = 1;

	while (marks->count > 2 && !(is_whole(cutting, 0) && is_whole(cutting, 1))) {
		marks->places++;
		marks->count--;
	}
	while (marks->count > 2 &&
	       !(is_whole(cutting, marks->count - 2) && is_whole(cutting, marks->count - 3)))
		marks->count--;
	for (size_t index = 1; index < marks->count; index++)
		if (!has_little_work(
			    cutting,
			    (struct stretch){marks->places[kept - 1], marks->places[index]}, 16))
			marks->places[kept++] = marks->places[index];
	marks->count = kept;
}

static size_t context_at(const struct sequence *sequence, size_t first)
{
	return hash_bytes(0, sequence->tokens + first, CONTEXT * sizeof(uint32_t)) % CONTEXT_BITS;
}

/* Those that lie between the first mark and the last. */
static void learn_contexts(struct cutting *cutting, size_t first, size_t end)
{
	size_t limit = cutting->marks.places[cutting->marks.count - 1];

	for (size_t place = first; place < end && place + CONTEXT <= limit; place++) {
		size_t context = context_at(cutting->sequence, place);

		cutting->contexts[context / 64] |= UINT64_C(1) << context % 64;
	}
}

static bool is_known(const struct cutting *cutting, size_t first)
{
	size_t context = context_at(cutting->sequence, first);

	return cutting->contexts[context / 64] >> context % 64 & 1;
}

/* Rounds that vary also do so in ways that were not seen before. */
static size_t tolerance(const struct cutting *cutting)
{
	return cutting->usual.is_exact ? 0 : 2 * CONTEXT;
}

/* The place after the last token that goes on with the loop, up to `limit`. */
static size_t reach_forwards(const struct cutting *cutting, size_t from, size_t limit)
{
	size_t end = from + 1;

	for (size_t next = end + 1; next <= limit && next <= end + 1 + tolerance(cutting); next++)
		if (next < CONTEXT || is_known(cutting, next - CONTEXT))
			end = next;
	return end;
}

static size_t reach_backwards(const struct cutting *cutting, size_t first, size_t limit)
{
	for (size_t next = first; next-- > limit && next + 1 + tolerance(cutting) >= first;)
		if (next + CONTEXT <= cutting->sequence->count && is_known(cutting, next))
			first = next;
	return first;
}

static bool is_recorded_to_end(const struct sequence *sequence)
{
	const struct process *process =
		&sequence->model->processes.items[sequence->thread->process];

	return sequence->thread->finalize || (!process->ends_suddenly && !process->was_stopped &&
					      sequence->thread->active.end >= process->life.end);
}

static size_t smaller(size_t one, size_t other)
{
	return one < other ? one : other;
}

static size_t before(size_t place, size_t distance)
{
	return place > distance ? place - distance : 0;
}

static void learn_rounds(struct cutting *cutting)
{
	const struct marks *marks = &cutting->marks;
	size_t edge = marks->count > EDGE_ROUNDS ? EDGE_ROUNDS : marks->count - 1;
	size_t last = marks->places[marks->count - 1];
	size_t ending = marks->places[marks->count - 1 - edge];

	learn_contexts(cutting, marks->places[1], marks->places[edge] + CONTEXT);
	learn_contexts(cutting,
		       most(marks->places[1], (int64_t)before(ending, 2 * (size_t)CONTEXT)), last);
	learn_contexts(cutting, cutting->usual.stretch.first, cutting->usual.stretch.end);
}

/* A marker that spans two iterations has no mark in the first. A whole round then follows its last
 * mark, and another comes before its first. */
static bool has_unmarked_first(const struct cutting *cutting, size_t head)
{
	const struct marks *marks = &cutting->marks;
	bool is_exact = cutting->usual.is_exact;
	struct stretch early = is_exact ? cutting->usual.stretch : shortest_round(marks, 0);
	struct stretch late =
		is_exact ? early : shortest_round(marks, before(marks->count - 1, SAMPLED_ROUNDS));
	size_t lead = before(stretch_length(late), stretch_length(cutting->tail));
	size_t first = marks->places[0];
	int64_t head_ns = sequence_work_ns(cutting->sequence,
					   (struct stretch){before(first, head + 1), first});

	return cutting->kind == MARKS_FOUND &&
	       lead <= MAX_MARKER_TOKENS + stretch_length(late) / 8 &&
	       10 * head >= (is_exact ? 8 : 6) * stretch_length(early) + 5 * lead &&
	       (is_exact ? 2 : 4) * head_ns >= cutting->usual.work_ns;
}

/* If the loop goes on for a part of a round after the last mark's, the first mark was start-up's,
 * and the last iteration has none. */
static void shift_marks(struct cutting *cutting)
{
	const struct sequence *sequence = cutting->sequence;
	struct marks *marks = &cutting->marks;
	struct stretch usual = cutting->usual.stretch;
	size_t last = marks->places[marks->count - 1];
	size_t due = last + stretch_length(usual);
	size_t end = reach_forwards(cutting, last,
				    smaller(due + stretch_length(usual) - 1, sequence->count));

	if (end <= due || (end == sequence->count && !is_recorded_to_end(sequence)) ||
	    2 * sequence_work_ns(sequence,
				 (struct stretch){end - stretch_length(usual) - 1, end - 1}) <
		    cutting->usual.work_ns)
		return;
	marks->places++;
	marks->places[marks->count - 1] = (uint32_t)due;
}

/* A first iteration that loads code and takes memory as it goes has other calls among the `lead`
 * that come before a mark. Returns how many tokens it has before its own; 0 if it lacks some. */
static size_t lazy_lead(const struct cutting *cutting, size_t lead)
{
	size_t end = cutting->usual.stretch.end;
	size_t first = cutting->marks.places[0];
	struct stretch within = {before(first, 4 * lead + MAX_FIRST_EXTRA_TOKENS), first};

	return first -
	       start_of_scattered(cutting->sequence, (struct stretch){end - lead, end}, within);
}

static void find_edges(struct cutting *cutting)
{
	const struct sequence *sequence = cutting->sequence;
	const struct marks *marks = &cutting->marks;
	bool is_exact = cutting->usual.is_exact;
	struct stretch early = is_exact ? cutting->usual.stretch : marks_round(marks, 0);
	struct stretch late = is_exact ? early : marks_round(marks, marks->count - 2);
	size_t length = stretch_length(early);
	size_t first = marks->places[0];
	size_t last = marks->places[marks->count - 1];
	size_t limit = last + (is_exact ? 1 : 4) * stretch_length(late);
	size_t end =
		reach_forwards(cutting, last, limit < sequence->count ? limit : sequence->count);
	size_t head =
		first - reach_backwards(cutting, first, before(first, (is_exact ? 1 : 4) * length));

	cutting->tail = (struct stretch){last, end};
	cutting->is_cut_off = end + 1 >= sequence->count && !is_recorded_to_end(sequence);
	if (cutting->is_cut_off) {
		size_t lead = is_exact && head < first ? head % length : 0;

		cutting->tail = (struct stretch){late.first, late.end - lead};
		cutting->extent = (struct stretch){first - lead, 0};
		return;
	}

	size_t lead = before(stretch_length(late), end - last);

	cutting->has_unmarked_first = has_unmarked_first(cutting, head);
	if (cutting->has_unmarked_first || !is_exact)
		lead = head;
	else if (head < lead)
		lead = (is_telling(cutting) ? lazy_lead(cutting, lead) : 0) ?: head;
	cutting->extent = (struct stretch){first - lead, end};
}

/* How many tokens before a place are those that end the tail, up to `limit`. */
static size_t closing_length(const struct cutting *cutting, size_t place, size_t limit)
{
	const uint32_t *tokens = cutting->sequence->tokens;
	size_t count = 0;

	while (count < limit && tokens[place - count - 1] == tokens[cutting->tail.end - count - 1])
		count++;
	return count;
}

/* The place after the iteration of a mark: where its round is most like the end of the loop. If the
 * marker spans two iterations, that is a little after the next mark. */
static size_t end_place(const struct cutting *cutting, size_t index)
{
	struct stretch round = marks_round(&cutting->marks, index);
	size_t tail = stretch_length(cutting->tail);
	size_t limit = tail < MAX_CLOSING_TOKENS ? tail : MAX_CLOSING_TOKENS;
	size_t best = round.first + tail < round.end ? round.first + tail : round.end;
	size_t best_length = closing_length(cutting, best, smaller(limit, best - round.first));
	bool is_late = !cutting->usual.is_exact && 2 * tail > stretch_length(round);

	if (best_length == limit && !is_late)
		return best;
	if (is_late)
		round.end = smaller(round.end + MAX_MARKER_TOKENS, cutting->sequence->count);
	for (size_t place = round.end; place > round.first; place--) {
		size_t length = closing_length(cutting, place, smaller(limit, place - round.first));

		if (length == limit && is_late)
			return place;
		if (length > best_length) {
			best = place;
			best_length = length;
		}
	}
	return best;
}

static size_t end_of_unmarked(const struct cutting *cutting)
{
	const uint32_t *marks = cutting->marks.places;

	return (size_t)most((int64_t)cutting->extent.first + 1,
			    (int64_t)before(marks[0] + end_place(cutting, 0), marks[1]));
}

static int64_t gap_before_ns(const struct sequence *sequence, size_t place)
{
	return sequence_start(sequence, place) - sequence_work_start(sequence, place);
}

/* The time between the last call of an iteration and the first of the next. */
static int64_t usual_gap_ns(const struct cutting *cutting)
{
	int64_t gaps_ns[SAMPLED_GAPS];
	size_t count = 0;

	for (; count < SAMPLED_GAPS && count + 1 < cutting->marks.count; count++)
		gaps_ns[count] = gap_before_ns(cutting->sequence, end_place(cutting, count));
	return median_of(gaps_ns, count);
}

/* The first iteration may make calls that no other does. Returns the place after the work with
 * which it begins, or the sequence's count if there is none. */
static size_t place_after_first_work(const struct cutting *cutting, int64_t gap_ns)
{
	size_t first = cutting->extent.first;

	for (size_t place = first + 1; place-- > before(first, MAX_FIRST_EXTRA_TOKENS);)
		if (4 * gap_before_ns(cutting->sequence, place) >= gap_ns)
			return place;
	return cutting->sequence->count;
}

/* The time between two iterations' calls belongs to the earlier one, which may write its output
 * then. But if much of the work is done then, iterations begin with it, unless the loop ends so. */
static void add_spans(struct cut *cut, const struct cutting *cutting)
{
	const struct sequence *sequence = cutting->sequence;
	struct stretch extent = cutting->extent;
	int64_t gap_ns = usual_gap_ns(cutting);
	size_t first = place_after_first_work(cutting, gap_ns);
	bool ends_with_work = extent.end && 2 * gap_before_ns(sequence, extent.end) > gap_ns &&
			      first != extent.first;
	bool is_work_first =
		4 * gap_ns > cutting->usual.work_ns && first < sequence->count && !ends_with_work;
	int64_t (*boundary)(const struct sequence *, size_t) =
		is_work_first ? sequence_work_start : sequence_start;
	int64_t start = is_work_first ? most(boundary(sequence, first),
					     sequence_start(sequence, first) - gap_ns)
				      : boundary(sequence, extent.first);
	int64_t longest_gap_ns = gap_ns;

	for (size_t index = !cutting->has_unmarked_first; index < cutting->marks.count; index++) {
		size_t place = index ? end_place(cutting, index - 1) : end_of_unmarked(cutting);
		int64_t next = boundary(sequence, place);

		cut_add(cut, sequence, (struct span){start, next});
		longest_gap_ns = most(longest_gap_ns, gap_before_ns(sequence, place));
		start = next;
	}
	if (!cutting->is_cut_off &&
	    !sequence->model->events[sequence->events[extent.end - 1]].is_open)
		cut_add(cut, sequence,
			(struct span){start, least(boundary(sequence, extent.end),
						   sequence_work_start(sequence, extent.end) +
							   longest_gap_ns)});
}

void cut_at_marks(struct cut *cut, const struct sequence *sequence, struct marks *marks,
		  enum marks_kind kind)
{
	struct cutting cutting = {.sequence = sequence, .marks = *marks, .kind = kind};

	cut->count = 0;
	if (kind == MARKS_STATED || (kind == MARKS_GIVEN && marks->count < MIN_ITERATIONS)) {
		cut_at_stated_marks(cut, sequence, marks);
		return;
	}
	if (marks->count < MIN_ITERATIONS)
		return;
	cutting.usual = marks_usual_round(marks, sequence);
	cutting.usual_mask = sequence_mask(sequence, cutting.usual.stretch);
	if (kind == MARKS_FOUND && is_telling(&cutting))
		add_hidden_marks(&cutting);
	if (kind == MARKS_FOUND)
		trim(&cutting);
	if (cutting.marks.count < MIN_ITERATIONS)
		return;
	learn_rounds(&cutting);
	if (kind == MARKS_FOUND && cutting.usual.is_exact)
		shift_marks(&cutting);
	find_edges(&cutting);
	add_spans(cut, &cutting);
}
