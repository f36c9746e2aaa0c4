/* A counting sort puts the shifts into slots by a hash of their channel, and each slot is then
 * sorted. A look-up is a binary search of one slot. Neighbouring tags get neighbouring slots, so a
 * program that counts its tags up reads the index from one end to the other.
 *
 * A shift takes 44 bytes at most. A large index is a mapped temporary file, which the kernel can
 * take out of memory. */
#include "report/merge/messages_shifts.h"

#include <sys/mman.h>

#include "base/memory.h"
#include "base/scratch.h"
#include "common/hash.h"
#include "report/store/columns.h"

enum {
	SHIFTS_A_SLOT = 4,
	NEIGHBOUR_BITS = 12,
	MAX_HEAP_BYTES = 16 * 1024 * 1024,
};

#define SHIFT_COLUMNS "process_id, time, comm, peer, tag, is_receive, past, amount"

enum shift_column {
	SHIFT_PROCESS,
	SHIFT_COMM = 2,
	SHIFT_PEER,
	SHIFT_TAG,
	SHIFT_IS_RECEIVE,
	SHIFT_PAST,
	SHIFT_AMOUNT,
};

struct shift {
	struct channel_key channel;
	int64_t past;
	uint64_t total; /* its own amount, and those of the channel's earlier shifts */
};

static size_t slot_of(const struct shift_index *index, const struct channel_key *channel)
{
	uint64_t tag = (uint64_t)channel->tag;
	uint64_t hash = hash_word(hash_word((uint64_t)channel->handle, tag >> NEIGHBOUR_BITS),
				  (uint64_t)channel->peer << 1 | channel->is_receive);

	return (hash + tag / SHIFTS_A_SLOT) & (index->slot_count - 1);
}

static int compare(int64_t left, int64_t right)
{
	return (left > right) - (left < right);
}

static int compare_channels(const struct channel_key *left, const struct channel_key *right)
{
	return compare(left->tag, right->tag) ?: compare(left->handle, right->handle)
		?: compare(left->peer, right->peer) ?: compare(left->is_receive, right->is_receive);
}

static int compare_shifts(const void *left_item, const void *right_item)
{
	const struct shift *left = left_item;
	const struct shift *right = right_item;

	return compare_channels(&left->channel, &right->channel)
		       ?: compare(left->past, right->past);
}

static struct scanner open_shifts(const struct table_file *file)
{
	return scanner_open(file, catalog_table_with("_mpi_shift", SHIFT_COLUMNS));
}

static struct shift shift_in(const union cell *row)
{
	uint64_t handle =
		(uint64_t)row[SHIFT_PROCESS].integer << 32 | (uint64_t)row[SHIFT_COMM].integer;

	return (struct shift){{(int64_t)handle, row[SHIFT_TAG].integer,
			       (int32_t)row[SHIFT_PEER].integer,
			       row[SHIFT_IS_RECEIVE].integer != 0},
			      row[SHIFT_PAST].integer,
			      (uint64_t)row[SHIFT_AMOUNT].integer};
}

static int count_shifts(struct shift_index *index, const struct table_file *file)
{
	AUTO_CLOSE_SCANNER struct scanner rows = open_shifts(file);
	struct tree_row row;
	int found = 0;

	while (rows.tree && (found = tree_next(rows.tree, &row)) > 0)
		index->count++;
	return found;
}

static void make_room(struct shift_index *index)
{
	for (index->slot_count = 1; index->slot_count * SHIFTS_A_SLOT < index->count;)
		index->slot_count *= 2;

	size_t bytes = index->count * sizeof(struct shift) + index->slot_count * sizeof(size_t);

	index->shifts = bytes > MAX_HEAP_BYTES ? scratch_map(scratch_map_folder(), bytes) : NULL;
	index->mapped_bytes = index->shifts ? bytes : 0;
	index->shifts = index->shifts ?: allocate(bytes, 1);
	index->slot_ends = (size_t *)(index->shifts + index->count);
}

/* Moves the end of each shift's slot on by one. If `places`, the shift is put there first. */
static int scan_shifts(struct shift_index *index, const struct table_file *file, bool places)
{
	AUTO_CLOSE_SCANNER struct scanner rows = open_shifts(file);
	int found;

	while ((found = scanner_next(&rows)) > 0) {
		struct shift shift = shift_in(rows.cells);
		size_t place = index->slot_ends[slot_of(index, &shift.channel)]++;

		/* The file has changed since it was counted. */
		if (place >= index->count)
			return pages_damaged();
		if (places)
			index->shifts[place] = shift;
	}
	return found;
}

static void sort_and_add_up(struct shift *shifts, size_t count)
{
	qsort(shifts, count, sizeof(*shifts), compare_shifts);
	for (struct shift *shift = shifts + 1; shift < shifts + count; shift++)
		if (compare_channels(&shift[-1].channel, &shift->channel) == 0)
			shift->total += shift[-1].total;
}

int shift_index_read(struct shift_index *index, const struct table_file *file)
{
	*index = (struct shift_index){0};

	int result = count_shifts(index, file);

	if (result < 0 || !index->count)
		return result;
	make_room(index);
	if (scan_shifts(index, file, false) < 0)
		return -1;
	/* Each slot is empty again, and begins where the one before it will end. */
	for (size_t slot = 0, start = 0; slot < index->slot_count; slot++) {
		size_t size = index->slot_ends[slot];

		index->slot_ends[slot] = start;
		start += size;
	}
	if (scan_shifts(index, file, true) < 0)
		return -1;
	for (size_t slot = 0, start = 0; slot < index->slot_count; slot++) {
		size_t end = index->slot_ends[slot];

		if (end < start || end > index->count)
			return pages_damaged();
		sort_and_add_up(index->shifts + start, end - start);
		start = end;
	}
	return 0;
}

void shift_index_free(struct shift_index *index)
{
	if (index->mapped_bytes)
		munmap(index->shifts, index->mapped_bytes);
	else
		free(index->shifts);
}

bool shift_index_find(const struct shift_index *index, struct channel_key channel, int64_t sequence,
		      int64_t *amount)
{
	*amount = 0;
	if (!index->count)
		return true;

	size_t slot = slot_of(index, &channel);
	const struct shift *first = index->shifts + (slot ? index->slot_ends[slot - 1] : 0);
	const struct shift *after = first; /* the first that lies beyond the side */
	const struct shift side = {channel, sequence, 0};

	for (const struct shift *end = index->shifts + index->slot_ends[slot]; after < end;) {
		const struct shift *middle = after + (end - after) / 2;

		if (compare_shifts(middle, &side) <= 0)
			after = middle + 1;
		else
			end = middle;
	}
	if (after == first || compare_channels(&after[-1].channel, &channel) != 0)
		return true;

	const struct shift *latest = after - 1;
	bool has_earlier = latest > first && compare_channels(&latest[-1].channel, &channel) == 0;
	int64_t own_amount = (int64_t)(latest->total - (has_earlier ? latest[-1].total : 0));

	*amount = (int64_t)latest->total;
	return latest->past != sequence || own_amount >= 0;
}
