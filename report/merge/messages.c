/* Both ends of a channel number its messages alike, also while they record nothing (mpi/channel.h).
 * So a message is named by its sender, receiver, tag and number, and a side that was not kept can
 * never pair others wrongly. This file puts each side in those terms, and stores the pairs. */
#include "report/merge/messages.h"

#include "base/memory.h"
#include "common/hash.h"
#include "common/mpi_codes.h"
#include "common/record.h"
#include "report/merge/messages_comms.h"
#include "report/merge/messages_shifts.h"
#include "report/merge/messages_sides.h"
#include "report/store/columns.h"
#include "report/store/loader.h"

enum {
	MOST_ANSWERS = 1 << 14,
	FIRST_ANSWERS = 64,
	LOOKUP_VALUES = 3,
	MAX_PARAMETERS = 2,
	SLOT_COMM_SHIFT = 33,
	THREAD_PROCESS = 1, /* its place in a row of _threads */
};

/* A query by one key, with its latest answers. Where there is no row, they are RECORD_NULL. */
struct lookup {
	sqlite3_stmt *query;
	struct answer {
		bool is_filled;
		int64_t key;
		int64_t values[LOOKUP_VALUES];
	} * answers;
	size_t capacity; /* grows with the misses, since most inputs have few keys */
	size_t misses;
	const struct answer *latest;
};

struct matching {
	struct scanner threads;
	struct lookup handles;
	struct shift_index shifts;
	sqlite3_stmt *ticket; /* NULL if it could find nothing */
	int64_t process_base;
	side_visitor *visit;
	void *context;
	bool failed;
};

struct message_store {
	struct lookup senders;
	struct lookup receivers; /* with the same query */
	struct loader *loader;
	struct row_batch *rows;
	int64_t lone_sends;
	int64_t lone_receives;
	bool failed;
};

static const char *const ticket_tables[] = {"_mpi_numbered", "_mpi_numbered_in_gap"};

static const char tickets_sql[] =
	"CREATE TEMP TABLE tickets (process_id, ticket, sequence, PRIMARY KEY (process_id, ticket))"
	"  WITHOUT ROWID;"
	"INSERT OR IGNORE INTO tickets"
	"  SELECT c.process_id, n.ticket, n.sequence FROM _mpi_numbered n"
	"  CROSS JOIN _mpi_calls c USING (event_id)"
	"  UNION ALL SELECT process_id, ticket, sequence FROM _mpi_numbered_in_gap";

/* Runs a query whose parameters and columns are integers. */
static void ask(bool *failed, sqlite3_stmt *query, const int64_t parameters[MAX_PARAMETERS],
		int64_t values[LOOKUP_VALUES])
{
	for (int index = 0; index < MAX_PARAMETERS && index < sqlite3_bind_parameter_count(query);
	     index++)
		sqlite3_bind_int64(query, index + 1, parameters[index]);

	int found = database_step(query);

	*failed |= found < 0;
	for (int index = 0; index < LOOKUP_VALUES; index++)
		values[index] = found > 0 && index < sqlite3_column_count(query)
					? database_nullable(query, index)
					: RECORD_NULL;
	sqlite3_reset(query);
}

static const struct answer *search(bool *failed, struct lookup *lookup, int64_t key)
{
	if (lookup->misses >= lookup->capacity / 4 && lookup->capacity < MOST_ANSWERS) {
		free(lookup->answers);
		lookup->capacity = lookup->capacity ? 4 * lookup->capacity : FIRST_ANSWERS;
		lookup->answers = allocate(lookup->capacity, sizeof(*lookup->answers));
	}

	struct answer *answer =
		&lookup->answers[hash_word(0, (uint64_t)key) & (lookup->capacity - 1)];

	if (!answer->is_filled || answer->key != key) {
		lookup->misses++;
		*answer = (struct answer){.is_filled = true, .key = key};
		ask(failed, lookup->query, (int64_t[MAX_PARAMETERS]){key}, answer->values);
	}
	return answer;
}

/* The answer lasts until the next call. */
static inline const int64_t *look_up(bool *failed, struct lookup *lookup, int64_t key)
{
	if (!lookup->latest || lookup->latest->key != key)
		lookup->latest = search(failed, lookup, key);
	return lookup->latest->values;
}

static int64_t distance(int64_t later, int64_t earlier)
{
	return later == RECORD_NULL || earlier == RECORD_NULL ? RECORD_NULL : later - earlier;
}

struct message_store *messages_store_new(sqlite3 *db, sqlite3 *comms)
{
	struct message_store *store = allocate(1, sizeof(*store));

	store->senders.query = store->receivers.query =
		database_prepare(comms, "SELECT step, rank FROM _mpi_members WHERE slot = ?");
	store->failed = !store->senders.query;
	store->loader = loader_begin(db);
	store->rows = loader_batch(store->loader, catalog_table("_mpi_messages"));
	return store;
}

void messages_store(void *context, const struct side *send, const struct side *receive)
{
	struct message_store *store = context;
	const struct side *either = send ? send : receive;
	const int64_t *src = look_up(&store->failed, &store->senders, either->src_slot);
	const int64_t *dst = look_up(&store->failed, &store->receivers, either->dst_slot);
	/* A sender in an untraced world has no step. */
	int64_t step = src[0] == RECORD_NULL ? dst[0] : src[0];
	union cell *cell = row_batch_add(store->rows);

	cell++->integer = step;
	cell++->integer = either->src_slot >> SLOT_COMM_SHIFT;
	cell++->integer = src[1];
	cell++->integer = dst[1];
	cell++->integer = either->tag & ((INT64_C(1) << TAG_BITS) - 1);
	cell++->integer = either->bytes;
	cell++->integer = send ? send->event : RECORD_NULL;
	cell++->integer = receive ? receive->event : RECORD_NULL;
	cell++->integer = send ? distance(send->other_event, send->event) : RECORD_NULL;
	cell++->integer = receive ? distance(receive->event, receive->other_event) : RECORD_NULL;
	cell->integer = distance(dst[0], step);
	store->lone_sends += !receive;
	store->lone_receives += !send;
}

int messages_store_finish(struct message_store *store, int64_t lone[2])
{
	int result = loader_finish(store->loader, -store->failed);

	lone[0] += store->lone_sends;
	lone[1] += store->lone_receives;
	sqlite3_finalize(store->senders.query);
	free(store->senders.answers);
	free(store->receivers.answers);
	free(store);
	return result;
}

/* Applies the shifts of a side's channel. Returns false if the side was no message after all. */
static bool renumber(struct matching *matching, int64_t handle, int64_t peer, struct side *side)
{
	int64_t amount = 0;

	if (matching->shifts.count &&
	    !shift_index_find(
		    &matching->shifts,
		    (struct channel_key){handle, side->tag, (int32_t)peer, side->is_receive},
		    side->sequence, &amount))
		return false;
	/* The bits above the count tell the generations of a channel's counter apart. */
	side->sequence = (int64_t)(((uint64_t)side->sequence + (uint64_t)amount) &
				   ((UINT64_C(1) << SEQUENCE_BITS) - 1));
	return true;
}

static int64_t process_of(struct matching *matching, int64_t thread)
{
	struct scanner *threads = &matching->threads;
	int found = threads->cells->integer == thread ? 1 : scanner_find(threads, thread);

	matching->failed |= found < 0;
	return found > 0 ? threads->cells[THREAD_PROCESS].integer : RECORD_NULL;
}

static void add_side(struct matching *matching, const struct own_side *own)
{
	int64_t process = process_of(matching, own->thread);

	if (process < 0 || own->comm < 0 || own->peer < 0)
		return;

	int64_t handle = (int64_t)((uint64_t)process << 32 | (uint64_t)own->comm);
	const int64_t *comm = look_up(&matching->failed, &matching->handles,
				      handle + (matching->process_base << 32));
	int64_t own_slot = comm[0];
	int64_t peer_slot = comm[1] | own->peer;
	struct side side = {.src_slot = own->is_receive ? peer_slot : own_slot,
			    .dst_slot = own->is_receive ? own_slot : peer_slot,
			    .tag = own->tag,
			    .sequence = own->sequence,
			    .event = own->event,
			    .other_event = own->other_event,
			    .bytes = own->bytes,
			    .time = own->time,
			    .is_receive = own->is_receive};

	if (own_slot == RECORD_NULL)
		return;
	if (side.sequence < 0 && side.sequence != RECORD_NULL) {
		int64_t redeemed[LOOKUP_VALUES] = {RECORD_NULL};

		if (matching->ticket)
			ask(&matching->failed, matching->ticket,
			    (int64_t[MAX_PARAMETERS]){process, side.sequence}, redeemed);
		side.sequence = redeemed[0];
	}
	if (side.sequence == RECORD_NULL || renumber(matching, handle, own->peer, &side))
		matching->visit(matching->context, &side);
}

static int take_side(void *context, const struct own_side *side)
{
	struct matching *matching = context;

	add_side(matching, side);
	return -matching->failed;
}

/* Most reports need none of this, and then SQLite need not parse their schema. */
static int prepare_tickets(struct matching *matching, sqlite3 *db, const struct table_file *tables)
{
	int is_needed = 0;

	for (size_t index = 0; !is_needed && index < COUNT_OF(ticket_tables); index++)
		is_needed = table_file_has_rows(tables, catalog_table(ticket_tables[index]));
	if (is_needed <= 0)
		return is_needed;
	if (sides_prepare_sql(db, tables) < 0 || database_run(db, "%s", tickets_sql) < 0)
		return -1;
	matching->ticket = database_prepare(
		db, "SELECT sequence FROM tickets WHERE process_id = ? AND ticket = ?");
	return matching->ticket ? 0 : -1;
}

int messages_visit_sides(sqlite3 *db, sqlite3 *comms, int64_t process_base, side_visitor *visit,
			 void *context)
{
	AUTO_CLOSE_TABLES struct table_file tables;
	AUTO_FREE struct matching *matching = allocate(1, sizeof(*matching));
	AUTO_FINALIZE sqlite3_stmt *handle = database_prepare(
		comms, "SELECT own_slot, peer_slots FROM _mpi_handles WHERE slot = ?");

	if (table_file_open(&tables, db) < 0 || !handle)
		return -1;
	matching->threads =
		scanner_open(&tables, catalog_table_with("_threads", "thread_id, process_id"));
	matching->handles.query = handle;
	matching->process_base = process_base;
	matching->visit = visit;
	matching->context = context;

	int result = shift_index_read(&matching->shifts, &tables) ?: prepare_tickets(matching, db, &tables) ?: sides_list(db, &tables, take_side, matching);

	scanner_close(&matching->threads);
	shift_index_free(&matching->shifts);
	free(matching->handles.answers);
	sqlite3_finalize(matching->ticket);
	return result;
}

int messages_diagnose_lone_sides(sqlite3 *db, const int64_t lone[2])
{
	if (!lone[0] && !lone[1])
		return 0;
	return diagnose_merge(db, DIAGNOSTIC(SEVERITY_INFO, "one-sided-messages"),
			      "messages with one side on record: %lld sent and %lld received; the "
			      "other side was not traced, not kept or never completed",
			      (long long)lone[0], (long long)lone[1]);
}

static void add_to_pairing(void *pairing, struct side *side)
{
	pairing_add(pairing, side);
}

static int match_sides(sqlite3 *db, int64_t most_sides)
{
	struct message_store *store = messages_store_new(db, db);
	struct pairing *pairing = pairing_new(db, most_sides, messages_store, store);
	int64_t lone[2] = {0};
	int result = messages_visit_sides(db, db, 0, add_to_pairing, pairing);

	result |= pairing_finish(pairing);
	result |= messages_store_finish(store, lone);
	return result < 0 ? -1 : messages_diagnose_lone_sides(db, lone);
}

/* Returns 1 if the report has any MPI to speak of, 0 if not, or -1. */
static int identify_comms(sqlite3 *db)
{
	int64_t has_mpi;

	if (database_integer(db, &has_mpi, "SELECT 1 FROM _mpi_comm") < 0 ||
	    (has_mpi && comms_identify(db) < 0))
		return -1;
	return (int)has_mpi;
}

int messages_match(sqlite3 *db)
{
	int has_mpi = identify_comms(db);
	int64_t most_sides;

	if (has_mpi <= 0)
		return has_mpi;
	if (database_integer(
		    db, &most_sides,
		    "SELECT (SELECT count(*) FROM _mpi_send) + (SELECT count(*) FROM _mpi_isend)"
		    " + (SELECT count(*) FROM _mpi_started)"
		    " + (SELECT count(*) FROM _mpi_receive)"
		    " + (SELECT count(*) FROM _mpi_received)") < 0)
		return -1;
	return match_sides(db, most_sides);
}

int messages_list_sides(sqlite3 *db)
{
	int has_mpi = identify_comms(db);

	if (has_mpi <= 0)
		return has_mpi;
	return database_run(db, "CREATE VIEW _mpi_pairs AS SELECT * FROM _mpi_unpaired");
}
