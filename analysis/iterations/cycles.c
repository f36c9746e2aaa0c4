#include "analysis/iterations/cycles.h"

#include <string.h>

#include "common/hash.h"

enum {
	MAX_LENGTH = 1024,
	MAX_LENGTHS = 3, /* a rank gains or loses neighbours as the particles move */
	CONTEXT = 8,	 /* so many shapes that recur suggest a cycle */
	SLOTS = 4 * MAX_LENGTH,
	MAX_LEARNT_PLACES = 1 << 16,
};

struct cycling {
	const struct sequence *sequence;
	struct marks *marks;
	size_t end;
	size_t lengths[MAX_LENGTHS]; /* the most common first; 0 for none */
	/* Of the latest run. */
	size_t length;
	size_t heaviest;
	int64_t heaviest_ns;
};

static void count_distances(const struct sequence *sequence, struct stretch within, int64_t *counts)
{
	struct sighting {
		uint64_t hash;
		size_t place;
	};
	AUTO_FREE struct sighting *latest = allocate(SLOTS, sizeof(*latest));
	size_t stride = stretch_length(within) / MAX_LEARNT_PLACES + 1;

	for (size_t place = within.first; place + CONTEXT <= within.end; place++) {
		/* Of a long sequence, blocks from all over it. */
		if (place % SLOTS == 0)
			place += (stride - 1) * SLOTS;
		if (place + CONTEXT > within.end || !sequence_has_size(sequence, place))
			continue;

		uint64_t hash = hash_bytes(0, sequence->shapes + place, CONTEXT * sizeof(uint32_t));
		struct sighting *slot = &latest[hash % SLOTS];

		if (slot->hash == hash && place - slot->place < MAX_LENGTH)
			counts[place - slot->place]++;
		*slot = (struct sighting){hash, place};
	}
}

static void find_lengths(struct cycling *cycling, struct stretch within)
{
	int64_t counts[MAX_LENGTH] = {0};
	size_t *lengths = cycling->lengths;
	int64_t top_count = 0;

	count_distances(cycling->sequence, within, counts);
	for (size_t index = 0; index < MAX_LENGTHS; index++) {
		size_t low = index ? (lengths[0] + 1) / 2 : 1;
		size_t high = index ? 2 * lengths[0] : MAX_LENGTH;

		for (size_t length = low; length <= high && length < MAX_LENGTH; length++)
			if (counts[length] > most(counts[lengths[index]], top_count / 50))
				lengths[index] = length;
		top_count = most(top_count, counts[lengths[index]]);
		counts[lengths[index]] = 0;
	}
}

/* The place after the run that begins at `first`, or `first` if that is too short to tell. */
static size_t end_of_run(const struct cycling *cycling, size_t first, size_t length)
{
	const uint32_t *shapes = cycling->sequence->shapes;
	size_t place = first;
	size_t sizes = 0;

	for (; place + length < cycling->end && shapes[place] == shapes[place + length]; place++)
		sizes += sequence_has_size(cycling->sequence, place);
	return sizes && 2 * (place - first) >= length ? place + length : first;
}

/* Goes by the least work at each place of the cycle, since a busy machine only adds to it. */
static void find_heaviest(struct cycling *cycling, struct stretch run)
{
	cycling->heaviest_ns = -1;
	for (size_t first = run.first + 1; first <= run.first + cycling->length; first++) {
		int64_t ns = INT64_MAX;

		for (size_t place = first; place < run.end; place += cycling->length)
			ns = least(ns, sequence_work_before_ns(cycling->sequence, place));
		if (ns > cycling->heaviest_ns) {
			cycling->heaviest_ns = ns;
			cycling->heaviest = first;
		}
	}
}

static void mark_if_heavy(struct cycling *cycling, size_t place)
{
	struct marks *marks = cycling->marks;
	bool is_due =
		!marks->count || 2 * (place - marks->places[marks->count - 1]) > cycling->length;

	if (is_due && place < cycling->end &&
	    2 * sequence_work_before_ns(cycling->sequence, place) >= cycling->heaviest_ns)
		marks->places[marks->count++] = (uint32_t)place;
}

static void mark_run(struct cycling *cycling, struct stretch run)
{
	find_heaviest(cycling, run);
	if (cycling->heaviest == run.first + cycling->length)
		mark_if_heavy(cycling, run.first);
	for (size_t place = cycling->heaviest; place <= run.end; place += cycling->length)
		mark_if_heavy(cycling, place);
}

/* A step that is in no run is known by its work, and by the calls after that or the messages
 * before. */
static void mark_if_lone_step(struct cycling *cycling, size_t place)
{
	const struct sequence *sequence = cycling->sequence;
	size_t length = (cycling->length + 2) / 3;
	size_t heaviest = cycling->heaviest;

	if (!length || place + length > cycling->end)
		return;
	if (sequence_is_same(sequence, (struct stretch){place, place + length},
			     (struct stretch){heaviest, heaviest + length}) ||
	    (least((int64_t)place, (int64_t)heaviest) >= (int64_t)length &&
	     sequence_has_same_shapes(sequence, (struct stretch){place - length, place},
				      (struct stretch){heaviest - length, heaviest})))
		mark_if_heavy(cycling, place);
}

void cycles_find_marks(struct marks *marks, const struct sequence *sequence, struct stretch within)
{
	struct cycling cycling = {.sequence = sequence, .marks = marks, .end = within.end};

	marks->count = 0;
	find_lengths(&cycling, within);
	for (size_t place = within.first; cycling.lengths[0] && place < within.end;) {
		size_t end = place;

		for (size_t index = 0; end == place && index < MAX_LENGTHS; index++) {
			size_t length = cycling.lengths[index];

			if (length && (end = end_of_run(&cycling, place, length)) > place)
				cycling.length = length;
		}
		if (end > place)
			mark_run(&cycling, (struct stretch){place, end});
		else
			mark_if_lone_step(&cycling, end++);
		place = end;
	}
}
