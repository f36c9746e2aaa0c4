#include "analysis/iterations/beats.h"

#include "analysis/iterations/quantiles.h"

enum {
	MAX_LENGTH = 2048,
	MAX_REACH = 4 * MAX_LENGTH, /* how far a period is followed to judge it */
	MIN_PERIODS = 3,
	SAMPLED_PERIODS = 15,
	MAX_BEATS = 8, /* in a stretch of work */
};

/* The tokens of a run repeat after `length`. A "phase" is a place's distance from `origin`, modulo
 * that. */
struct rhythm {
	const struct sequence *sequence;
	struct stretch run;
	size_t length;
	size_t origin;
	int64_t works_ns[MAX_LENGTH]; /* by phase: the usual work before it */
	int64_t beats[MAX_LENGTH];
};

static struct stretch run_around(const struct sequence *sequence, size_t middle, size_t length,
				 size_t reach)
{
	const uint32_t *tokens = sequence->tokens;
	size_t first = middle;
	size_t end = middle;

	while (first && middle - first < reach && tokens[first - 1] == tokens[first - 1 + length])
		first--;
	while (end + length < sequence->count && end - middle < reach &&
	       tokens[end] == tokens[end + length])
		end++;
	return (struct stretch){first, end + length};
}

/* The shortest period of the run that holds the most work. */
static void find_run(struct rhythm *rhythm, size_t middle)
{
	const struct sequence *sequence = rhythm->sequence;
	int64_t best_ns = 0;

	for (size_t length = 1; length <= MAX_LENGTH && middle + length <= sequence->count;
	     length++) {
		struct stretch run = run_around(sequence, middle, length, MAX_REACH);
		int64_t ns = sequence_work_ns(sequence, run);

		if (stretch_length(run) >= MIN_PERIODS * length && 2 * ns > 3 * best_ns) {
			best_ns = ns;
			rhythm->length = length;
		}
		if (stretch_length(run) >= MAX_REACH + length)
			break;
	}
	if (rhythm->length)
		rhythm->run = run_around(sequence, middle, rhythm->length, sequence->count);
	rhythm->origin = rhythm->run.first + 1;
}

/* Returns the most of any phase. A busy machine only adds to the work, so it goes by a low one. */
static int64_t fold(struct rhythm *rhythm)
{
	size_t periods = (rhythm->run.end - rhythm->origin) / rhythm->length;
	size_t count = periods < SAMPLED_PERIODS ? periods : SAMPLED_PERIODS;
	int64_t most_ns = 0;

	for (size_t phase = 0; phase < rhythm->length; phase++) {
		int64_t works_ns[SAMPLED_PERIODS];

		for (size_t index = 0; index < count; index++)
			works_ns[index] = sequence_work_before_ns(
				rhythm->sequence,
				rhythm->origin + phase +
					sample_index(index, count, periods) * rhythm->length);
		rhythm->works_ns[phase] = quantile_of(works_ns, count, 25);
		most_ns = most(most_ns, rhythm->works_ns[phase]);
	}
	return most_ns;
}

/* Returns the beats of a period; 0 unless nearly all of its work is whole beats. */
static int64_t count_beats(struct rhythm *rhythm)
{
	int64_t most_ns = fold(rhythm);
	int64_t beat_ns = most_ns;
	int64_t whole_ns = 0;
	int64_t fitting_ns = 0;
	int64_t count = 0;

	for (size_t phase = 0; phase < rhythm->length; phase++)
		if (MAX_BEATS * rhythm->works_ns[phase] > most_ns)
			beat_ns = least(beat_ns, rhythm->works_ns[phase]);
	for (size_t phase = 0; beat_ns && phase < rhythm->length; phase++) {
		int64_t ns = rhythm->works_ns[phase];
		int64_t beats = rhythm->beats[phase] = (ns + beat_ns / 2) / beat_ns;

		whole_ns += ns;
		fitting_ns += beats && 3 * llabs(ns - beats * beat_ns) <= beat_ns ? ns : 0;
		count += beats;
	}
	return 10 * fitting_ns >= 9 * whole_ns ? count : 0;
}

/* No step makes the same exchange twice, with a beat between. */
static bool repeats_an_exchange(const struct rhythm *rhythm)
{
	const struct sequence *sequence = rhythm->sequence;

	for (size_t phase = 0; phase < rhythm->length; phase++) {
		size_t place = rhythm->origin + phase;
		bool has_beat = false;

		if (!sequence_is_coupled(sequence, (struct stretch){place, place + 1}))
			continue;
		for (size_t later = phase + 1; later < rhythm->length; later++) {
			size_t other = rhythm->origin + later;

			has_beat |= rhythm->beats[later] > 0;
			if (has_beat && sequence->shapes[other] == sequence->shapes[place] &&
			    sequence_is_coupled(sequence, (struct stretch){other, other + 1}))
				return true;
		}
	}
	return false;
}

static size_t phase_of(const struct rhythm *rhythm, size_t place)
{
	return (place + rhythm->length - rhythm->origin % rhythm->length) % rhythm->length;
}

static bool has_work_of(const struct rhythm *rhythm, size_t place, size_t phase)
{
	return 4 * sequence_work_before_ns(rhythm->sequence, place) >= 3 * rhythm->works_ns[phase];
}

/* Ends the open iteration where the work before a place begins, and opens that work's last one. */
static void add_beats(struct cut *cut, const struct rhythm *rhythm, size_t place, size_t phase,
		      struct span *open)
{
	const struct sequence *sequence = rhythm->sequence;
	struct span work = {sequence_work_start(sequence, place), sequence_start(sequence, place)};
	int64_t beats = rhythm->beats[phase];

	if (open->end)
		cut_add(cut, sequence, (struct span){open->start, work.start});
	else
		work.start = most(work.start, work.end - rhythm->works_ns[phase]);
	*open = work;
	for (int64_t beat = 1; beat < beats; beat++) {
		int64_t next = work.start + span_ns(work) * beat / beats;

		cut_add(cut, sequence, (struct span){open->start, next});
		open->start = next;
	}
}

/* The last step may make more calls than the others, as when it writes a restart file: so the work
 * that is due at `due` may come later. */
static void add_last_beats(struct cut *cut, const struct rhythm *rhythm, size_t due,
			   struct span *open)
{
	size_t phase = phase_of(rhythm, due);

	for (size_t place = due;
	     place <= rhythm->sequence->count && place < due + rhythm->length / 2; place++) {
		if (has_work_of(rhythm, place, phase)) {
			add_beats(cut, rhythm, place, phase, open);
			return;
		}
	}
}

static void cut_at_beats(struct cut *cut, const struct rhythm *rhythm)
{
	struct stretch run = rhythm->run;
	struct span open = {0};

	cut->count = 0;
	for (size_t place = run.first; place <= run.end; place++) {
		size_t phase = phase_of(rhythm, place);

		if (!rhythm->beats[phase])
			continue;
		if (has_work_of(rhythm, place, phase) ||
		    (open.end && place + rhythm->length / 2 < run.end)) {
			add_beats(cut, rhythm, place, phase, &open);
		} else if (open.end) {
			add_last_beats(cut, rhythm, place, &open);
			break;
		}
	}
	cut_add(cut, rhythm->sequence, open);
}

void beats_cut(struct cut *cut, const struct sequence *sequence)
{
	AUTO_FREE struct rhythm *rhythm = allocate(1, sizeof(*rhythm));
	struct span span =
		cut->count ? (struct span){cut->spans->start, cut->spans[cut->count - 1].end}
			   : sequence->thread->active;

	rhythm->sequence = sequence;
	find_run(rhythm, sequence_place_at(sequence, span.start + span_ns(span) * 3 / 5));

	int64_t beats = rhythm->length ? count_beats(rhythm) : 0;
	int64_t periods = beats ? (int64_t)(stretch_length(rhythm->run) / rhythm->length) : 0;

	if (3 * beats * periods > 4 * (int64_t)cut->count && repeats_an_exchange(rhythm))
		cut_at_beats(cut, rhythm);
}
