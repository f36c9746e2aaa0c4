#include "report/merge/buckets.h"

#include "base/failure.h"
#include "base/varint.h"
#include "report/merge/manifest.h"
#include "report/merge/messages.h"
#include "report/store/rows.h"

enum {
	BLOCK_BYTES = 16 * 1024,
	BLOCK_TRIPS = 1024,
	SIDE_WORDS = sizeof(struct side) / sizeof(uint64_t),
	SIDE_MAX_BYTES = (int)sizeof(uint16_t) + SIDE_WORDS * VARINT_MAX_BYTES,
};

union side_words {
	struct side side;
	uint64_t words[SIDE_WORDS];
};

/* Whole, the sides would take more disk than the report. So one is stored as a mask of the words
 * that differ from those of the side before, and then their differences. */
struct block {
	int count;
	size_t size;
	uint64_t before[SIDE_WORDS];
	uint8_t bytes[BLOCK_BYTES];
};

struct filling {
	sqlite3 *comms;
	sqlite3_stmt *insert;
	int bucket_count;
	bool keeps_times;     /* which serve only to fit clocks to each other */
	struct block *blocks; /* the unstored end of each bucket */
	struct placed_input *input;
	bool failed;
};

struct message_trip {
	struct host_moment sent;
	struct host_moment received;
};

struct bucket {
	struct message_store *store;
	sqlite3_stmt *insert_trips; /* NULL if the run has one clock */
	struct message_trip trips[BLOCK_TRIPS];
	int trip_count;
	bool failed;
};

static sqlite3 *open_work(const struct merge_item *item, enum work_kind kind, int number)
{
	AUTO_FREE char *path = work_path(item, kind, number);

	return report_open_part(path);
}

static int insert_blob(sqlite3_stmt *insert, const void *bytes, size_t size)
{
	sqlite3_bind_blob64(insert, 1, bytes, size, SQLITE_STATIC);

	int result = database_step(insert);

	sqlite3_reset(insert);
	return result;
}

static inline void pack_side(struct block *block, const struct side *side)
{
	const uint64_t *words = ((const union side_words *)side)->words;
	uint8_t *start = block->bytes + block->size;
	uint16_t mask = 0;
	uint8_t *out = start + sizeof(mask);

#pragma GCC unroll SIDE_WORDS
	for (int index = 0; index < SIDE_WORDS; index++)
		if (words[index] != block->before[index]) {
			mask |= (uint16_t)(1 << index);
			out = put_difference(out, words[index], &block->before[index]);
		}
	memcpy(start, &mask, sizeof(mask));
	block->size = (size_t)(out - block->bytes);
	block->count++;
}

static inline const uint8_t *unpack_side(const uint8_t *in, union side_words *side)
{
	uint16_t mask;

	memcpy(&mask, in, sizeof(mask));
	in += sizeof(mask);
#pragma GCC unroll SIDE_WORDS
	for (int index = 0; index < SIDE_WORDS; index++)
		if (mask >> index & 1)
			take_difference(&in, &side->words[index]);
	return in;
}

static void store_block(struct filling *filling, int bucket)
{
	struct block *block = &filling->blocks[bucket];

	if (block->count && !filling->failed) {
		sqlite3_bind_int(filling->insert, 2, bucket);
		sqlite3_bind_int(filling->insert, 3, block->count);
		filling->failed = insert_blob(filling->insert, block->bytes, block->size) < 0;
	}
	memset(block, 0, offsetof(struct block, bytes));
}

static int64_t merged_event(const struct placed_input *input, int64_t event)
{
	return event == RECORD_NULL
		       ? event
		       : (int64_t)((uint64_t)event + (uint64_t)input->id_bases[COLUMN_EVENT]);
}

static void distribute_side(void *context, struct side *side)
{
	struct filling *filling = context;
	const struct placed_input *input = filling->input;
	int bucket =
		(int)((side_neighbourhood(side) >> 32) * (uint64_t)filling->bucket_count >> 32);
	struct block *block = &filling->blocks[bucket];

	side->event = merged_event(input, side->event);
	side->other_event = merged_event(input, side->other_event);
	side->domain = input->clock.domain;
	side->time = filling->keeps_times && input->has_clock && side->time != RECORD_NULL
			     ? clock_map_moment(&input->clock, side->time).time_ns
			     : RECORD_NULL;
	pack_side(block, side);
	if (block->size > BLOCK_BYTES - SIDE_MAX_BYTES)
		store_block(filling, bucket);
}

static int distribute_input(void *context, struct placed_input *input)
{
	struct filling *filling = context;

	filling->input = input;
	if (messages_visit_sides(input->db, filling->comms, input->id_bases[COLUMN_PROCESS],
				 distribute_side, filling) < 0)
		return -1;
	return filling->failed ? -1 : 0;
}

static int distribute_share(struct merge_item *item, sqlite3 *db)
{
	int bucket_count = item->round->bucket_count;
	AUTO_CLOSE sqlite3 *comms = open_work(item, WORK_COMMS, 0);
	AUTO_FINALIZE sqlite3_stmt *insert =
		database_prepare(db, "INSERT INTO blocks (sides, bucket, count) VALUES (?, ?, ?)");

	if (!comms || !insert)
		return -1;

	AUTO_FREE struct block *blocks = allocate((size_t)bucket_count, sizeof(*blocks));
	struct filling filling = {.comms = comms,
				  .insert = insert,
				  .bucket_count = bucket_count,
				  .keeps_times = item->round->has_several_clocks,
				  .blocks = blocks};
	int result = manifest_visit(item, distribute_input, &filling);

	for (int bucket = 0; result == 0 && bucket < bucket_count; bucket++)
		store_block(&filling, bucket);
	return filling.failed ? -1 : result;
}

int buckets_fill(struct merge_item *item, const char *path)
{
	struct report_draft draft;

	if (report_begin_part(&draft, path) < 0)
		return -1;

	int result = database_run(draft.db, "CREATE TABLE blocks (bucket, count, sides);"
					    "CREATE INDEX by_bucket ON blocks (bucket)");

	return report_finish(&draft, path, result ?: distribute_share(item, draft.db));
}

/* Takes a row of a query on one of the work folder's files. */
typedef int work_visitor(void *context, sqlite3_stmt *row);

static int visit_files(const struct merge_item *item, enum work_kind kind, const char *query,
		       work_visitor *visit, void *context)
{
	int count = kind == WORK_SIDES ? item->round->share_count : item->round->bucket_count;
	int result = 0;

	for (int number = 0; result == 0 && number < count; number++) {
		AUTO_CLOSE sqlite3 *db = open_work(item, kind, number);
		AUTO_FINALIZE sqlite3_stmt *row = db ? database_prepare(db, "%s", query) : NULL;

		while (result == 0 && (result = database_step(row)) > 0)
			result = visit(context, row);
	}
	return result;
}

static int add_count(void *sides, sqlite3_stmt *row)
{
	((int64_t *)sides)[(unsigned)sqlite3_column_int(row, 0) % MAX_WORK_ITEMS] +=
		sqlite3_column_int64(row, 1);
	return 0;
}

int buckets_count(const struct merge_item *lead, int64_t sides[MAX_WORK_ITEMS])
{
	return visit_files(lead, WORK_SIDES,
			   "SELECT bucket, sum(count) FROM blocks GROUP BY bucket", add_count,
			   sides);
}

static void store_trips(struct bucket *bucket)
{
	if (bucket->trip_count && !bucket->failed)
		bucket->failed =
			insert_blob(bucket->insert_trips, bucket->trips,
				    (size_t)bucket->trip_count * sizeof(*bucket->trips)) < 0;
	bucket->trip_count = 0;
}

static void take_message(void *context, const struct side *send, const struct side *receive)
{
	struct bucket *bucket = context;

	messages_store(bucket->store, send, receive);
	if (!bucket->insert_trips || !send || !receive || send->time == RECORD_NULL ||
	    receive->time == RECORD_NULL ||
	    (send->domain == receive->domain && send->time <= receive->time))
		return;
	bucket->trips[bucket->trip_count++] =
		(struct message_trip){{send->domain, send->time}, {receive->domain, receive->time}};
	if (bucket->trip_count == BLOCK_TRIPS)
		store_trips(bucket);
}

static int add_block(void *pairing, sqlite3_stmt *row)
{
	uint8_t bytes[BLOCK_BYTES + SIDE_MAX_BYTES] = {0};
	union side_words side = {0};
	const void *stored = sqlite3_column_blob(row, 0);
	size_t size = (size_t)sqlite3_column_bytes(row, 0);
	const uint8_t *in = bytes;

	if (stored && size <= BLOCK_BYTES)
		for (memcpy(bytes, stored, size); in < bytes + size;) {
			in = unpack_side(in, &side);
			pairing_add(pairing, &side.side);
		}
	return (size_t)(in - bytes) == size ? 0 : fail("a temporary file is damaged");
}

static int pair_bucket(const struct merge_item *item, sqlite3 *messages, sqlite3 *trips)
{
	AUTO_CLOSE sqlite3 *comms = open_work(item, WORK_COMMS, 0);
	AUTO_FINALIZE sqlite3_stmt *insert =
		database_prepare(trips, "INSERT INTO trips VALUES (?)");

	if (!comms || !insert)
		return -1;

	AUTO_FREE char *query = format_text(
		"SELECT sides FROM blocks WHERE bucket = %d ORDER BY rowid", item->number);
	struct bucket bucket = {.store = messages_store_new(messages, comms),
				.insert_trips = item->round->has_several_clocks ? insert : NULL};
	struct pairing *pairing = pairing_new(messages, item->round->bucket_sides[item->number],
					      take_message, &bucket);
	int result = visit_files(item, WORK_SIDES, query, add_block, pairing);
	int64_t lone[2] = {0};

	result |= pairing_finish(pairing);
	result |= messages_store_finish(bucket.store, lone);
	store_trips(&bucket);
	if (result < 0 || bucket.failed)
		return -1;
	return database_run(trips, "INSERT INTO lone VALUES (0, %lld), (1, %lld)",
			    (long long)lone[0], (long long)lone[1]);
}

int buckets_pair(struct merge_item *item, const char *path)
{
	AUTO_FREE char *trips_path = work_path(item, WORK_TRIPS, item->number);
	struct report_draft messages = {0};
	struct report_draft trips = {0};
	int result = -1;

	if (report_begin_part(&messages, path) == 0 && report_begin_part(&trips, trips_path) == 0 &&
	    report_add_table(messages.db, catalog_table("_mpi_messages")) == 0 &&
	    database_run(trips.db, "CREATE TABLE trips (trips); CREATE TABLE lone (side, count)") ==
		    0)
		result = pair_bucket(item, messages.db, trips.db);
	return report_finish(&messages, path, report_finish(&trips, trips_path, result));
}

static int replay_block(void *alignment, sqlite3_stmt *row)
{
	const char *bytes = sqlite3_column_blob(row, 0);
	size_t count = (size_t)sqlite3_column_bytes(row, 0) / sizeof(struct message_trip);
	struct message_trip trip;

	for (size_t index = 0; index < count; index++) {
		memcpy(&trip, bytes + index * sizeof(trip), sizeof(trip));
		alignment_add_message(alignment, trip.sent, trip.received);
	}
	return 0;
}

int buckets_replay(const struct merge_item *lead, struct alignment *alignment)
{
	return visit_files(lead, WORK_TRIPS, "SELECT trips FROM trips", replay_block, alignment);
}

int buckets_diagnose(const struct merge_item *lead, sqlite3 *merged)
{
	int64_t lone[MAX_WORK_ITEMS] = {0};

	return visit_files(lead, WORK_TRIPS, "SELECT side, count FROM lone", add_count, lone)
		       ?: messages_diagnose_lone_sides(merged, lone);
}
