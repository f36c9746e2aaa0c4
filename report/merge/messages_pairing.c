/* A hash join: a side waits in a table until its partner comes. Once too many wait, they
 * and the rest are dealt into piles, which wait in a temporary table and are joined in turn.
 * Neighbouring numbers stay together, both in the table and in a pile, so messages come out nearly
 * in the order of their events, and a query that looks those up finds their pages in its cache. */
#include "report/merge/messages_pairing.h"

#include "base/memory.h"
#include "common/hash.h"
#include "common/record.h"
#include "report/store/database.h"

enum {
	PILE_SIDES = 1 << 18, /* 18 MiB, for each of a merge's threads */
	BLOCK_SIDES = 500,
	RUN_BITS = 10,
};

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
	uint32_t *buckets;
	uint32_t bucket_count;
	uint32_t first_free;

	uint32_t pile_count;
	struct block *blocks; /* the top of each pile; NULL while there are none */
	sqlite3_stmt *insert;
};

static uint64_t hash_run(const struct side *side)
{
	uint64_t channel = hash_word(hash_word((uint64_t)side->tag, (uint64_t)side->src_slot << 8),
				     (uint64_t)side->dst_slot);

	return hash_word(channel, (uint64_t)side->sequence >> RUN_BITS);
}

uint64_t side_neighbourhood(const struct side *side)
{
	return hash_word(hash_word(0, (uint64_t)side->dst_slot),
			 (uint64_t)side->sequence >> RUN_BITS);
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

static void make_wait(struct pairing *pairing, uint32_t *bucket, const struct side *side)
{
	uint32_t place = pairing->first_free;

	if (place) {
		pairing->first_free = pairing->waiting.items[place - 1].next;
	} else {
		*vector_push(&pairing->waiting) = *side;
		place = (uint32_t)pairing->waiting.count;
	}
	pairing->waiting.items[place - 1] = *side;
	pairing->waiting.items[place - 1].next = *bucket;
	*bucket = place;
}

static void join(struct pairing *pairing, const struct side *side)
{
	uint32_t *bucket = &pairing->buckets[(hash_run(side) + (uint64_t)side->sequence) &
					     (pairing->bucket_count - 1)];

	for (uint32_t *next = bucket; *next;) {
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
	make_wait(pairing, bucket, side);
}

static void take_waiting(struct pairing *pairing,
			 void (*take)(struct pairing *, const struct side *))
{
	vector_for_each(side, &pairing->waiting)
		if (side->sequence != RECORD_NULL)
			take(pairing, side);
	memset(pairing->buckets, 0, pairing->bucket_count * sizeof(*pairing->buckets));
	pairing->waiting.count = 0;
	pairing->first_free = 0;
}

struct pairing *pairing_new(sqlite3 *db, int64_t most_sides, pair_visitor *visit, void *context)
{
	struct pairing *pairing = allocate(1, sizeof(*pairing));

	*pairing = (struct pairing){.db = db,
				    .visit = visit,
				    .context = context,
				    .bucket_count = 1,
				    .pile_count = (uint32_t)(most_sides / PILE_SIDES + 1)};
	while (pairing->bucket_count < most_sides && pairing->bucket_count < PILE_SIDES)
		pairing->bucket_count *= 2;
	pairing->buckets = allocate(pairing->bucket_count, sizeof(*pairing->buckets));
	return pairing;
}

static void store_block(struct pairing *pairing, uint32_t pile)
{
	struct block *block = &pairing->blocks[pile];

	block->count = 0;
	if (pairing->failed)
		return;
	sqlite3_bind_int64(pairing->insert, 1, pile);
	sqlite3_bind_blob(pairing->insert, 2, block->sides, sizeof(block->sides), SQLITE_STATIC);
	pairing->failed = database_step(pairing->insert) < 0;
	sqlite3_reset(pairing->insert);
}

static void deal(struct pairing *pairing, const struct side *side)
{
	uint32_t pile = (uint32_t)(hash_run(side) >> 32) % pairing->pile_count;
	struct block *block = &pairing->blocks[pile];

	block->sides[block->count++] = *side;
	if (block->count == BLOCK_SIDES)
		store_block(pairing, pile);
}

static void start_piles(struct pairing *pairing)
{
	pairing->blocks = allocate(pairing->pile_count, sizeof(struct block));
	if (database_run(pairing->db, "CREATE TEMP TABLE piles (pile, sides);"
				      "CREATE INDEX temp.by_pile ON piles (pile)") == 0)
		pairing->insert = database_prepare(pairing->db, "INSERT INTO piles VALUES (?, ?)");
	pairing->failed = !pairing->insert;
	take_waiting(pairing, deal);
}

void pairing_add(struct pairing *pairing, const struct side *side)
{
	if (!pairing->blocks && pairing->waiting.count == PILE_SIDES)
		start_piles(pairing);
	if (side->sequence == RECORD_NULL)
		visit_alone(pairing, side);
	else if (pairing->blocks)
		deal(pairing, side);
	else
		join(pairing, side);
}

static int join_pile(struct pairing *pairing, uint32_t pile)
{
	AUTO_FINALIZE sqlite3_stmt *stored =
		database_prepare(pairing->db, "SELECT sides FROM piles WHERE pile = %u", pile);
	const struct block *top = &pairing->blocks[pile];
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
	for (uint32_t pile = 0; result == 0 && pairing->blocks && pile < pairing->pile_count;
	     pile++) {
		result = join_pile(pairing, pile);
		take_waiting(pairing, visit_alone);
	}
	free(pairing->waiting.items);
	free(pairing->buckets);
	free(pairing->blocks);
	free(pairing);
	return result;
}
