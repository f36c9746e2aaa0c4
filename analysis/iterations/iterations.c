/* One rank of each program, its leader, is searched for a marker. The others try that one, and are
 * searched only if it gives them another count. */
#include "analysis/iterations/iterations.h"

#include <string.h>

#include "analysis/iterations/beats.h"
#include "analysis/iterations/choice.h"
#include "analysis/iterations/cut.h"
#include "analysis/iterations/given.h"
#include "analysis/iterations/numbering.h"
#include "analysis/iterations/quantiles.h"
#include "base/failure.h"

enum {
	/* A search looks at so many tokens, or at an eighth of the run's events up to the most. */
	MIN_WINDOW = 1 << 17,
	MAX_WINDOW = 1 << 20,
	FOLLOWER_WINDOW_ITERATIONS = 100,

	EDGE_ITERATIONS = 2,
	MAX_WARM_UP = 5,
	WARM_UP_RATIO = 3,
	SAMPLED_ITERATIONS = 31,
};

struct loop_search {
	const struct model *model;
	struct loop *loops;
	struct sequence sequence;
	struct marks marks;
	struct given given;   /* all zeros without --iteration */
	size_t given_count;   /* of the ranks that it has given a loop */
	int64_t steps_a_beat; /* of the program at hand */
	struct cut cut;	      /* of the rank at hand; it has what is left of the room for spans */
};

/* The ranks of a step that run one program. */
struct program {
	index_list ranks;
	const struct loop *lead;
	struct marker markers[2]; /* the leader's, and the latest that another rank needed */
};

static struct stretch window_around(const struct sequence *sequence, size_t middle, size_t length)
{
	if (length >= sequence->count)
		return (struct stretch){0, sequence->count};

	size_t first = (size_t)least(most(0, (int64_t)middle - (int64_t)length / 2),
				     (int64_t)(sequence->count - length));

	return (struct stretch){first, first + length};
}

static struct span span_of_cut(const struct cut *cut)
{
	return (struct span){cut->spans->start, cut->spans[cut->count - 1].end};
}

/* A loop must take a good part of the time, or else make most of the calls: the start-up of a
 * short run may take far longer than its loop. */
static bool is_main_loop(const struct cut *cut, const struct sequence *sequence)
{
	if (cut->count < MIN_ITERATIONS - 1)
		return false;

	struct span span = span_of_cut(cut);
	int64_t whole_ns =
		sequence->thread->active.end - least(span.start, sequence_start(sequence, 0));
	size_t places =
		sequence_place_at(sequence, span.end) - sequence_place_at(sequence, span.start);
	/* The first and the last may hold work that is not the loop's. */
	int64_t count = (int64_t)cut->count;
	int64_t ns = (cut->spans[count - 1].start - cut->spans->end) / (count - 2) * count;

	return ns >= whole_ns / 3 || (ns >= whole_ns / 50 && 2 * places >= sequence->count);
}

/* Returns the number of iterations. */
static size_t cut_by(struct loop_search *search, const struct marker *marker)
{
	const struct sequence *sequence = &search->sequence;

	search->cut.count = 0;
	if (marker->length) {
		marks_find(&search->marks, sequence, marker, (struct stretch){0, sequence->count});
		cut_at_marks(&search->cut, sequence, &search->marks,
			     marker->is_stated ? MARKS_STATED : MARKS_FOUND);
	}
	if (sequence->is_coupling && !marker->is_stated)
		beats_cut(&search->cut, sequence, &search->steps_a_beat);
	if (!is_main_loop(&search->cut, sequence))
		search->cut.count = 0;
	return search->cut.count;
}

/* Around the middle of the thread's time, or of the leader's loop. */
static struct marker search_marker(struct loop_search *search, const struct program *program)
{
	const struct sequence *sequence = &search->sequence;
	const struct loop *lead = program->lead;
	int64_t period_ns = 0;
	struct span span = {sequence_start(sequence, 0), sequence->thread->active.end};
	int64_t length =
		least(most(MIN_WINDOW, (int64_t)search->model->event_count / 8), MAX_WINDOW);

	if (lead) {
		span = lead->span;
		period_ns = span_ns(span) / (int64_t)lead->count;
		length = least(length, FOLLOWER_WINDOW_ITERATIONS *
					       (int64_t)(sequence->count / lead->count + 1));
	}

	size_t middle = sequence_place_at(sequence, span.start + span_ns(span) / 2);

	return choose_marker(sequence, window_around(sequence, middle, (size_t)length), period_ns,
			     &search->marks);
}

static uint32_t thread_at_hand(const struct loop_search *search)
{
	return (uint32_t)(search->sequence.thread - search->model->threads.items);
}

static void keep(struct loop_search *search, uint32_t rank, uint32_t leader)
{
	const struct sequence *sequence = &search->sequence;
	struct cut *cut = &search->cut;
	struct span span = span_of_cut(cut);

	search->loops[rank] = (struct loop){.iterations = cut->spans,
					    .count = cut->count,
					    .thread = thread_at_hand(search),
					    .leader = leader};
	search->loops[rank].span = span;
	search->loops[rank].work_ns =
		sequence_work_ns(sequence, (struct stretch){sequence_place_at(sequence, span.start),
							    sequence_place_at(sequence, span.end)});
	cut->spans += cut->count;
	cut->capacity -= cut->count;
}

static bool is_recorded_whole(const struct model *model, uint32_t thread)
{
	const struct process *process = model_process_of(model, thread);

	return !process->ends_suddenly &&
	       span_set_ns(&process->recorded, ALL_TIME) == span_ns(process->life);
}

/* Ranks that run in step make the same number of steps. If a rank's own calls hide a few of them,
 * it gets the leader's. */
static void follow(struct loop_search *search, const struct loop *lead)
{
	struct cut *cut = &search->cut;

	if (cut->count == lead->count || lead->count > cut->capacity ||
	    !is_recorded_whole(search->model, lead->thread) ||
	    !is_recorded_whole(search->model, thread_at_hand(search)) ||
	    10 * span_overlap(span_of_cut(cut), lead->span) < 9 * span_ns(lead->span))
		return;
	memcpy(cut->spans, lead->iterations, lead->count * sizeof(*cut->spans));
	cut->count = lead->count;
}

static int64_t count_within(const struct span *spans, size_t count, const span_set *times)
{
	int64_t within = 0;

	for (size_t index = 0; index < count; index++)
		within += span_set_ns(times, spans[index]) > 0;
	return within;
}

/* By how many iterations the cut at hand differs from the leader's. Two ranks' windows need not be
 * the same, so of those only the common part counts, if that is most of both. */
static int64_t miss_of(const struct loop_search *search, const struct loop *lead)
{
	const struct process *own = model_process_of(search->model, thread_at_hand(search));
	const struct process *leading = model_process_of(search->model, lead->thread);
	int64_t count = (int64_t)search->cut.count;

	if (count && process_has_window(own) && process_has_window(leading)) {
		int64_t ours =
			count_within(search->cut.spans, search->cut.count, &leading->recorded);
		int64_t theirs = count_within(lead->iterations, lead->count, &own->recorded);

		if (2 * ours > count && 2 * theirs > (int64_t)lead->count)
			return llabs(ours - theirs);
	}
	return count ? llabs(count - (int64_t)lead->count) : INT64_MAX;
}

/* Whether it differs by no more than the edges of a record explain. */
static bool is_in_step(const struct loop_search *search, const struct loop *lead)
{
	int64_t windows = (int64_t)model_process_of(search->model, lead->thread)->recorded.count;

	return miss_of(search, lead) <=
	       EDGE_ITERATIONS * most(1, windows) + (int64_t)lead->count / 50;
}

static void find_in_follower(struct loop_search *search, struct program *program, uint32_t rank)
{
	const struct loop *lead = program->lead;
	struct marker *markers = program->markers;

	cut_by(search, &markers[0]);

	int64_t first_miss = miss_of(search, lead);

	if (!is_in_step(search, lead))
		cut_by(search, &markers[1]);
	if (!is_in_step(search, lead)) {
		struct marker own = search_marker(search, program);

		cut_by(search, &own);
		if (miss_of(search, lead) < first_miss)
			markers[1] = own;
		else if (!cut_by(search, &markers[0]))
			return;
	}
	if (!is_in_step(search, lead)) {
		keep(search, rank, rank);
		return;
	}
	follow(search, lead);
	keep(search, rank, lead->leader);
}

/* The rank's thread that is at the given marker most often; 0 if none is. */
static uint32_t given_thread(const struct loop_search *search, uint32_t rank)
{
	const struct thread *threads = search->model->threads.items;
	size_t count = search->model->threads.count;
	const size_t *counts = search->given.counts;
	uint32_t best = 0;

	for (size_t thread = COUNT_LEADING(at, count, threads[at].rank < rank);
	     counts && thread < count && threads[thread].rank == rank; thread++)
		best = counts[thread] > (best ? counts[best] : 0) ? (uint32_t)thread : best;
	return best;
}

static void find_as_given(struct loop_search *search, struct program *program, uint32_t rank)
{
	sequence_read(&search->sequence, given_thread(search, rank));

	bool is_stated = given_find_marks(&search->marks, &search->given, &search->sequence);

	cut_at_marks(&search->cut, &search->sequence, &search->marks,
		     is_stated ? MARKS_STATED : MARKS_GIVEN);
	if (!search->cut.count)
		return;
	search->given_count++;
	keep(search, rank,
	     program->lead && is_in_step(search, program->lead) ? program->lead->leader : rank);
	program->lead = program->lead ?: &search->loops[rank];
}

static void find_in_rank(struct loop_search *search, struct program *program, uint32_t rank)
{
	sequence_read(&search->sequence, search->model->ranks.items[rank].main_thread);
	if (search->sequence.count < MIN_ITERATIONS - 1)
		return;
	if (program->lead) {
		find_in_follower(search, program, rank);
		return;
	}
	program->markers[0] = search_marker(search, program);
	if (cut_by(search, &program->markers[0])) {
		keep(search, rank, rank);
		program->lead = &search->loops[rank];
	}
}

/* The leader is from the middle, since the first rank often has more to do than the others. */
static void find_in_program(struct loop_search *search, struct program *program)
{
	size_t count = program->ranks.count;

	search->steps_a_beat = 0;
	vector_for_each(rank, &program->ranks)
		if (given_thread(search, *rank))
			find_as_given(search, program, *rank);
	for (size_t index = 0; index < count; index++) {
		uint32_t rank = program->ranks.items[(index + count / 2) % count];

		if (!given_thread(search, rank))
			find_in_rank(search, program, rank);
	}
	if (program->lead)
		number_alike(search->model, search->loops, &program->ranks, program->lead);
}

/* Returns the rank after the step's last. */
static uint32_t find_in_step(struct loop_search *search, uint32_t first)
{
	const struct model *model = search->model;
	const struct rank *ranks = model->ranks.items;
	VECTOR(struct program) programs = {0};
	struct map numbers = {0};
	uint32_t rank = first;

	for (; rank < model->ranks.count && ranks[rank].step == ranks[first].step; rank++) {
		if (!ranks[rank].main_thread)
			continue;

		int64_t *number =
			map_at(&numbers, ranks[rank].program, strlen(ranks[rank].program));

		if (!*number || !programs.count) {
			*vector_push(&programs) = (struct program){0};
			*number = (int64_t)programs.count;
		}
		*vector_push(&programs.items[*number - 1].ranks) = rank;
	}
	vector_for_each(program, &programs) {
		find_in_program(search, program);
		free(program->ranks.items);
	}
	free(programs.items);
	map_clear(&numbers);
	return rank;
}

size_t iterations_warm_up(const struct span *spans, size_t count)
{
	int64_t times_ns[SAMPLED_ITERATIONS];
	size_t sampled = 0;
	size_t slow = 0;

	for (; sampled < SAMPLED_ITERATIONS && sampled < count; sampled++)
		times_ns[sampled] = span_ns(spans[sampled]);

	int64_t usual_ns = median_of(times_ns, sampled);

	while (slow < MAX_WARM_UP && slow < count &&
	       span_ns(spans[slow]) > WARM_UP_RATIO * usual_ns)
		slow++;
	return slow;
}

static void find_steady(struct loop *loop)
{
	size_t first = iterations_warm_up(loop->iterations, loop->count);

	loop->steady = (struct span){loop->iterations[first].start, loop->span.end};
}

int iterations_find(struct iterations *iterations, const struct model *model,
		    const struct needs *needs, const char *marker)
{
	size_t room = 2 * model->event_count;
	struct loop_search search = {.model = model};

	*iterations = (struct iterations){
		.model = model,
		.loops = search.loops = allocate(model->ranks.count, sizeof(struct loop)),
		.spans = spill_allocate(model->spill, room, sizeof(struct span))};
	search.cut = (struct cut){.spans = iterations->spans, .capacity = room};
	search.marks.places = spill_allocate(model->spill, model->event_count, sizeof(uint32_t));

	int result = sequence_begin(&search.sequence, model, needs)
			     ?: marker ? given_load(&search.given, model, marker)
				       : 0;

	for (uint32_t rank = 1; result == 0 && rank < model->ranks.count;)
		rank = find_in_step(&search, rank);
	for (uint32_t rank = 1; rank < model->ranks.count; rank++)
		if (search.loops[rank].count)
			find_steady(&search.loops[rank]);
	if (result == 0 && marker && !search.given_count)
		result = fail(
			"--iteration: `%s` is in the report, but was not seen often enough to count iterations by it; "
			"name a range or call, or record with --call-paths all",
			marker);
	given_free(&search.given);
	sequence_end(&search.sequence);
	spill_free(model->spill, search.marks.places);
	return result;
}

int iterations_load(struct iterations *iterations, struct model *model, sqlite3 *db,
		    const char *marker)
{
	struct reading reading = {.db = db};
	struct needs needs = {0};

	*iterations = (struct iterations){0};

	int result = model_load_with_events(model, &reading) ?: needs_load(&needs, model, &reading) ?: iterations_find(iterations, model, &needs, marker);

	needs_free(&needs);
	return result;
}

void iterations_free(struct iterations *iterations)
{
	if (iterations->model)
		spill_free(iterations->model->spill, iterations->spans);
	free(iterations->loops);
}
