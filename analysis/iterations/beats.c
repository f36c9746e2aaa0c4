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
		rhythm->works_ns[phase] = quantile_of(works_ns, count, 10);
		most_ns = most(most_ns, rhythm->works_ns[phase]);
	}
	return most_ns;
}

/* Returns the beats of a period; 0 unless nearly all of its work is whole beats of this length. */
static int64_t try_beat(struct rhythm *rhythm, int64_t beat_ns)
{
	int64_t whole_ns = 0;
	int64_t fitting_ns = 0;
	int64_t count = 0;

	for (size_t phase = 0; phase < rhythm->length; phase++) {
		int64_t ns = rhythm->works_ns[phase];
		int64_t beats = rhythm->beats[phase] = (ns + beat_ns / 2) / beat_ns;

		whole_ns += ns;
		fitting_ns += beats && 3 * llabs(ns - beats * beat_ns) <= beat_ns ? ns : 0;
		count += beats;
	}
	return 10 * fitting_ns >= 9 * whole_ns ? count : 0;
}

/* By the longest stretch of work that will do as the beat. */
static int64_t count_beats(struct rhythm *rhythm)
{
	int64_t most_ns = fold(rhythm);
	int64_t count = 0;

	for (int64_t beat_ns = most_ns; !count && MAX_BEATS * beat_ns > most_ns;) {
		int64_t next_ns = 0;

		count = try_beat(rhythm, beat_ns);
		for (size_t phase = 0; phase < rhythm->length; phase++)
			if (20 * rhythm->works_ns[phase] < 19 * beat_ns)
				next_ns = most(next_ns, rhythm->works_ns[phase]);
		beat_ns = next_ns;
	}
	return count;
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

/* How many of a phase's beats the work before a place is enough for. */
static int64_t beats_done(const struct rhythm *rhythm, size_t place, size_t phase)
{
	int64_t ns = sequence_work_before_ns(rhythm->sequence, place);

	return least(rhythm->beats[phase],
		     (4 * ns * rhythm->beats[phase] / rhythm->works_ns[phase] + 1) / 4);
}

/* Ends the open iteration where the work before a place begins, and opens that work's last one. */
static void add_beats(struct cut *cut, const struct rhythm *rhythm, size_t place, size_t phase,
		      int64_t beats, struct span *open)
{
	const struct sequence *sequence = rhythm->sequence;
	struct span work = {sequence_work_start(sequence, place), sequence_start(sequence, place)};
	int64_t due_ns = rhythm->works_ns[phase] * beats / rhythm->beats[phase];

	if (!beats)
		return;
	if (open->end)
		cut_add(cut, sequence, (struct span){open->start, work.start});
	else
		work.start = most(work.start, work.end - due_ns);
	*open = work;
	for (int64_t beat = 1; beat < beats; beat++) {
		int64_t next = work.start + span_ns(work) * beat / beats;

		cut_add(cut, sequence, (struct span){open->start, next});
		open->start = next;
	}
}

/* The last step may make more calls than the others, as when it writes a restart file: so the work
 * that is due at `due` may come later. */
static size_t place_of_last_work(const struct rhythm *rhythm, size_t due)
{
	size_t phase = phase_of(rhythm, due);

	for (size_t place = due;
	     place <= rhythm->sequence->count && place < due + rhythm->length / 2; place++)
		if (beats_done(rhythm, place, phase) == rhythm->beats[phase])
			return place;
	return due;
}

/* The loop may begin and end within a stretch of work. */
static void cut_at_beats(struct cut *cut, const struct rhythm *rhythm)
{
	struct stretch run = rhythm->run;
	struct span open = {0};

	cut->count = 0;
	for (size_t place = run.first; place <= run.end; place++) {
		size_t phase = phase_of(rhythm, place);
		int64_t beats = rhythm->beats[phase];
		int64_t done = beats ? beats_done(rhythm, place, phase) : 0;

		if (open.end && done < beats && place + rhythm->length / 2 >= run.end) {
			place = place_of_last_work(rhythm, place);
			add_beats(cut, rhythm, place, phase, beats_done(rhythm, place, phase),
				  &open);
			break;
		}
		if (beats)
			add_beats(cut, rhythm, place, phase, open.end ? beats : done, &open);
	}
	cut_add(cut, rhythm->sequence, open);
}

/* If all fields are exchanged only in even steps, a beat is two steps. No call shows that. But a
 * program whose time goes into one sleep, or one wait for a device or file, has as many steps as
 * sleeps. They can be counted only if they last longer than the time between two samples. */
static int64_t find_steps_a_beat(const struct rhythm *rhythm, int64_t beats)
{
	const struct sequence *sequence = rhythm->sequence;
	size_t periods = (rhythm->run.end - rhythm->origin) / rhythm->length;
	struct stretch whole = {rhythm->origin - 1, rhythm->origin - 1 + periods * rhythm->length};
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		sequence->model->db,
		"SELECT sum(earlier_ns = 0), count(*), sum(period_ns) FROM blocked_samples WHERE process_id = %lld "
		"AND tid = %lld AND time BETWEEN %lld AND %lld GROUP BY stack_id ORDER BY 3 DESC",
		(long long)sequence->thread->process_id, (long long)sequence->thread->tid,
		(long long)sequence_start(sequence, whole.first),
		(long long)sequence_start(sequence, whole.end));

	if (database_step(row) <= 0 ||
	    2 * sqlite3_column_int64(row, 2) < sequence_work_ns(sequence, whole) ||
	    4 * sqlite3_column_int64(row, 1) < 5 * sqlite3_column_int64(row, 0))
		return 1;
	beats *= (int64_t)periods;
	return least(most(1, (sqlite3_column_int64(row, 0) + beats * 2 / 3) / beats), MAX_BEATS);
}

void beats_cut(struct cut *cut, const struct sequence *sequence, int64_t *steps_a_beat)
{
	AUTO_FREE struct rhythm *rhythm = allocate(1, sizeof(*rhythm));
	struct span span =
		cut->count ? (struct span){cut->spans->start, cut->spans[cut->count - 1].end}
			   : sequence->thread->active;

	rhythm->sequence = sequence;
	find_run(rhythm, sequence_place_at(sequence, span.start + span_ns(span) * 3 / 5));

	int64_t beats = rhythm->length ? count_beats(rhythm) : 0;
	int64_t periods = beats ? (int64_t)(stretch_length(rhythm->run) / rhythm->length) : 0;

	if (3 * beats * periods <= 4 * (int64_t)cut->count || !repeats_an_exchange(rhythm))
		return;
	*steps_a_beat = *steps_a_beat ?: find_steps_a_beat(rhythm, beats);
	for (size_t phase = 0; phase < rhythm->length; phase++)
		rhythm->beats[phase] *= *steps_a_beat;
	cut_at_beats(cut, rhythm);
}
