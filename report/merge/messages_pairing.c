/* A hash join: a side waits in a table until its partner comes. Once too many wait, they
 * and the rest are split into partitions, which wait in a temporary table and are joined in turn.
 * Neighbouring numbers stay together, both in the table and in a partition, so messages come out
 * nearly in the order of their events, and a query that looks those up finds their pages in its
 * cache. */
#include "report/merge/messages_pairing.h"

#include "base/memory.h"
#include "common/hash.h"
#include "common/record.h"
#include "report/store/database.h"

enum {
	PARTITION_SIDES = 1 << 18, /* 18 MiB, for each of a merge's threads */
	BLOCK_SIDES = 500,
	RUN_BITS = 10,
};

/* Any large odd numbers. Products do not wait for each other, as a chain of hashes would. */
#define SRC_FACTOR UINT64_C(0xbf58476d1ce4e5b9)
#define DST_FACTOR UINT64_C(0x94d049bb133111eb)
#define TAG_FACTOR UINT64_C(0xff51afd7ed558ccd)

struct block {
	int count;
	struct side sides[BLOCK_SIDES];
};

struct pairing {
	sqlite3 *db;
	pair_visitor *visit;
	void *context;
	bool failed;

	/* Chains of waiting sides, by their index plus 1. */
	VECTOR(struct side) waiting;
	uint32_t *chains;
	uint32_t chain_count;
	uint32_t first_free;

	uint32_t partition_count;
	struct block *blocks; /* the unstored end of each partition; NULL while there are none */
	sqlite3_stmt *insert;
};

static inline uint64_t hash_run(const struct side *side)
{
	return hash_word((uint64_t)side->src_slot * SRC_FACTOR +
				 (uint64_t)side->dst_slot * DST_FACTOR +
				 (uint64_t)side->tag * TAG_FACTOR,
			 (uint64_t)side->sequence >> RUN_BITS);
}

uint64_t side_neighbourhood(const struct side *side)
{
	/* Where each message has a tag of its own, the tags count up and the numbers do not. */
	uint64_t run = (uint64_t)side->tag >> RUN_BITS << 32 ^ (uint64_t)side->sequence >> RUN_BITS;

	return hash_word((uint64_t)side->dst_slot * DST_FACTOR, run);
}

static void visit_alone(struct pairing *pairing, const struct side *side)
{
	pairing->visit(pairing->context, side->is_receive ? NULL : side,
		       side->is_receive ? side : NULL);
}

/* Threads that use one channel at once may be numbered in another order than the library took
 * them in. Unequal sizes prove that, and then it is unknown who the partners are. */
static void visit_pair(struct pairing *pairing, const struct side *send, const struct side *receive)
{
	if (send->bytes == receive->bytes || send->bytes == RECORD_NULL ||
	    receive->bytes == RECORD_NULL) {
		pairing->visit(pairing->context, send, receive);
		return;
	}
	visit_alone(pairing, send);
	visit_alone(pairing, receive);
}

static bool are_partners(const struct side *one, const struct side *other)
{
	return one->sequence == other->sequence && one->tag == other->tag &&
	       one->src_slot == other->src_slot && one->dst_slot == other->dst_slot &&
	       one->is_receive != other->is_receive;
}

static void make_wait(struct pairing *pairing, uint32_t *chain, const struct side *side)
{
	uint32_t place = pairing->first_free;

	if (place) {
		pairing->first_free = pairing->waiting.items[place - 1].next;
	} else {
		place = (uint32_t)++pairing->waiting.count;
		if (place > pairing->waiting.capacity)
			vector_reserve(&pairing->waiting, place);
	}
	pairing->waiting.items[place - 1] = *side;
	pairing->waiting.items[place - 1].next = *chain;
	*chain = place;
}

static void join(struct pairing *pairing, const struct side *side)
{
	uint32_t *chain = &pairing->chains[(hash_run(side) + (uint64_t)side->sequence) &
					   (pairing->chain_count - 1)];

	for (uint32_t *next = chain; *next;) {
		uint32_t place = *next;
		struct side *other = &pairing->waiting.items[place - 1];

		if (!are_partners(side, other)) {
			next = &other->next;
			continue;
		}
		visit_pair(pairing, side->is_receive ? other : side,
			   side->is_receive ? side : other);
		*next = other->next;
		other->next = pairing->first_free;
		other->sequence = RECORD_NULL;
		pairing->first_free = place;
		return;
	}
	make_wait(pairing, chain, side);
}

static void take_waiting(struct pairing *pairing,
			 void (*take)(struct pairing *, const struct side *))
{
	vector_for_each(side, &pairing->waiting)
		if (side->sequence != RECORD_NULL)
			take(pairing, side);
	memset(pairing->chains, 0, pairing->chain_count * sizeof(*pairing->chains));
	pairing->waiting.count = 0;
	pairing->first_free = 0;
}

struct pairing *pairing_new(sqlite3 *db, int64_t most_sides, pair_visitor *visit, void *context)
{
	struct pairing *pairing = allocate(1, sizeof(*pairing));

	*pairing =
		(struct pairing){.db = db,
				 .visit = visit,
				 .context = context,
				 .chain_count = 1,
				 .partition_count = (uint32_t)(most_sides / PARTITION_SIDES + 1)};
	while (pairing->chain_count < most_sides && pairing->chain_count < PARTITION_SIDES)
		pairing->chain_count *= 2;
	/* Not zeroed, so that only the places in use take memory. */
	pairing->waiting.capacity = pairing->chain_count;
	pairing->waiting.items = must_have(malloc(pairing->chain_count * sizeof(struct side)));
	pairing->chains = allocate(pairing->chain_count, sizeof(*pairing->chains));
	return pairing;
}

static void store_block(struct pairing *pairing, uint32_t partition)
{
	struct block *block = &pairing->blocks[partition];

	block->count = 0;
	if (pairing->failed)
		return;
	sqlite3_bind_int64(pairing->insert, 1, partition);
	sqlite3_bind_blob(pairing->insert, 2, block->sides, sizeof(block->sides), SQLITE_STATIC);
	pairing->failed = database_step(pairing->insert) < 0;
	sqlite3_reset(pairing->insert);
}

static void spill(struct pairing *pairing, const struct side *side)
{
	uint32_t partition = (uint32_t)(hash_run(side) >> 32) % pairing->partition_count;
	struct block *block = &pairing->blocks[partition];

	block->sides[block->count++] = *side;
	if (block->count == BLOCK_SIDES)
		store_block(pairing, partition);
}

static void start_partitions(struct pairing *pairing)
{
	pairing->blocks = allocate(pairing->partition_count, sizeof(struct block));
	if (database_run(pairing->db,
			 "CREATE TEMP TABLE partitions (partition, sides);"
			 "CREATE INDEX temp.by_partition ON partitions (partition)") == 0)
		pairing->insert =
			database_prepare(pairing->db, "INSERT INTO partitions VALUES (?, ?)");
	pairing->failed = !pairing->insert;
	take_waiting(pairing, spill);
}

void pairing_add(struct pairing *pairing, const struct side *side)
{
	if (!pairing->blocks && pairing->waiting.count == PARTITION_SIDES)
		start_partitions(pairing);
	if (side->sequence == RECORD_NULL)
		visit_alone(pairing, side);
	else if (pairing->blocks)
		spill(pairing, side);
	else
		join(pairing, side);
}

static int join_partition(struct pairing *pairing, uint32_t partition)
{
	AUTO_FINALIZE sqlite3_stmt *stored = database_prepare(
		pairing->db, "SELECT sides FROM partitions WHERE partition = %u", partition);
	const struct block *top = &pairing->blocks[partition];
	int result;

	while ((result = database_step(stored)) > 0) {
		const char *bytes = must_have((void *)sqlite3_column_blob(stored, 0));
		struct side side;

		for (size_t index = 0; index < BLOCK_SIDES; index++)
			join(pairing, memcpy(&side, bytes + index * sizeof(side), sizeof(side)));
	}
	for (int index = 0; index < top->count; index++)
		join(pairing, &top->sides[index]);
	return result;
}

int pairing_finish(struct pairing *pairing)
{
	int result = pairing->failed ? -1 : 0;

	sqlite3_finalize(pairing->insert);
	take_waiting(pairing, visit_alone);
	for (uint32_t partition = 0;
	     result == 0 && pairing->blocks && partition < pairing->partition_count; partition++) {
		result = join_partition(pairing, partition);
		take_waiting(pairing, visit_alone);
	}
	free(pairing->waiting.items);
	free(pairing->chains);
	free(pairing->blocks);
	free(pairing);
	return result;
}
