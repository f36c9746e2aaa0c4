#include "report/merge/messages_sides.h"

#include "base/files.h"
#include "base/id_set.h"
#include "common/mpi_codes.h"
#include "report/store/columns.h"
#include "report/store/report.h"

#define EVENT_COLUMNS "event_id, thread_id, name_id, start, duration"
#define MESSAGE_COLUMNS "event_id, comm, peer, tag, bytes, sequence"
#define RECEIVE_COLUMNS MESSAGE_COLUMNS ", mode"

/* Places in rows. Whoever opens a table names its columns, which holds these to the catalog. */
enum {
	/* Every table here starts with it. */
	EVENT_ID,
	/* _events */
	EVENT_THREAD = 1,
	EVENT_START = 3,
	EVENT_DURATION,
	/* _mpi_send, _mpi_isend, _mpi_receive and _mpi_received */
	MESSAGE_COMM = 1,
	MESSAGE_PEER,
	MESSAGE_TAG,
	MESSAGE_BYTES,
	MESSAGE_SEQUENCE,
	RECEIVE_MODE,
	RECEIVED_POST = RECEIVE_MODE,
	/* _mpi_wait and _mpi_completed */
	TAKEN_REQUEST = 1,
	TAKEN_PART,
	/* _mpi_doubt */
	DOUBTED_EVENT = 2,
};

struct call {
	int64_t event;
	int64_t thread;
	int64_t start;
	int64_t end;
};

/* Finds calls, and remembers the latest. */
struct call_finder {
	struct scanner events;
	struct call call;
};

struct listing {
	own_side_visitor *visit;
	void *context;
	struct call_finder calls;
	struct call_finder posts; /* of the requests that `calls` end */
	struct scanner isends;
	struct scanner receives;
	struct id_set unsure;
	/* Receives that a row of _mpi_received stands for: of their own call, and of a later one.
	 */
	struct id_set corrected_at_once;
	struct id_set corrected_later;
	struct id_set ended_sends;
};

typedef int row_taker(struct listing *listing, const union cell *row);

static int find_call(struct call_finder *finder, int64_t event)
{
	if (event == finder->call.event)
		return event != RECORD_NULL;

	const union cell *row = finder->events.cells;
	int found = scanner_find(&finder->events, event);
	int64_t start = row[EVENT_START].integer;
	int64_t duration = row[EVENT_DURATION].integer;

	if (found > 0)
		finder->call = (struct call){event, row[EVENT_THREAD].integer, start,
					     duration == RECORD_NULL ? duration : start + duration};
	return found;
}

static int emit(const struct listing *listing, bool is_receive, const struct call *call,
		int64_t other_event, const union cell *message)
{
	return listing->visit(
		listing->context,
		&(struct own_side){is_receive, call->thread, call->event, other_event,
				   message[MESSAGE_COMM].integer, message[MESSAGE_PEER].integer,
				   message[MESSAGE_TAG].integer, message[MESSAGE_BYTES].integer,
				   message[MESSAGE_SEQUENCE].integer,
				   is_receive ? call->end : call->start});
}

static int take_error(struct listing *listing, const union cell *row)
{
	id_set_add(&listing->unsure, row[EVENT_ID].integer);
	return 0;
}

static int take_doubt(struct listing *listing, const union cell *row)
{
	return take_error(listing, row + DOUBTED_EVENT);
}

static int take_send(struct listing *listing, const union cell *row)
{
	const struct call *call = &listing->calls.call;
	int found = find_call(&listing->calls, row[EVENT_ID].integer);

	return found <= 0 ? found
			  : emit(listing, false, call,
				 call->end == RECORD_NULL ? RECORD_NULL : call->event, row);
}

static int take_received(struct listing *listing, const union cell *row)
{
	int64_t event = row[EVENT_ID].integer;
	int64_t post = row[RECEIVED_POST].integer;
	int found =
		row[MESSAGE_PEER].integer == RECORD_NULL ? 0 : find_call(&listing->calls, event);

	id_set_add(post == event ? &listing->corrected_at_once : &listing->corrected_later, post);
	return found <= 0 ? found : emit(listing, true, &listing->calls.call, post, row);
}

/* Finds a call that has returned, and of which more than the rows may be believed. */
static int find_sure_call(struct listing *listing, int64_t event)
{
	int found = id_set_has(&listing->unsure, event) ? 0 : find_call(&listing->calls, event);

	return found <= 0 ? found : listing->calls.call.end != RECORD_NULL;
}

static int take_blocking_receive(struct listing *listing, const union cell *row)
{
	int64_t event = row[EVENT_ID].integer;

	if (row[RECEIVE_MODE].integer != RECEIVE_BLOCKING ||
	    row[MESSAGE_SEQUENCE].integer == RECORD_NULL ||
	    id_set_has(&listing->corrected_at_once, event))
		return 0;

	int found = find_sure_call(listing, event);

	return found <= 0 ? found : emit(listing, true, &listing->calls.call, event, row);
}

static int end_send(struct listing *listing, int64_t request)
{
	int found = scanner_find(&listing->isends, request);

	if (found <= 0 || (found = find_call(&listing->posts, request)) <= 0)
		return found;
	id_set_add(&listing->ended_sends, request);
	return emit(listing, false, &listing->posts.call, listing->calls.call.event,
		    listing->isends.cells);
}

static int end_receive(struct listing *listing, int64_t request)
{
	const union cell *row = listing->receives.cells;
	int found = id_set_has(&listing->corrected_later, request)
			    ? 0
			    : scanner_find(&listing->receives, request);

	if (found <= 0 || row[MESSAGE_SEQUENCE].integer == RECORD_NULL)
		return found < 0 ? -1 : 0;
	return emit(listing, true, &listing->calls.call, request, row);
}

/* The request of MPI_Isendrecv is both. */
static int end_request(struct listing *listing, const union cell *row, int64_t part)
{
	int64_t request = row[TAKEN_REQUEST].integer;
	int found = request == RECORD_NULL ? 0 : find_sure_call(listing, row[EVENT_ID].integer);

	if (found <= 0)
		return found;
	return (part ? 0 : end_send(listing, request)) ?: end_receive(listing, request);
}

static int take_wait(struct listing *listing, const union cell *row)
{
	return end_request(listing, row, 0);
}

static int take_completed(struct listing *listing, const union cell *row)
{
	return end_request(listing, row, row[TAKEN_PART].integer);
}

static int take_open_send(struct listing *listing, const union cell *row)
{
	int64_t event = row[EVENT_ID].integer;
	int found =
		id_set_has(&listing->ended_sends, event) ? 0 : find_call(&listing->calls, event);

	return found <= 0 ? found : emit(listing, false, &listing->calls.call, RECORD_NULL, row);
}

/* Each pass may rest on the sets that earlier ones fill. */
static const struct {
	const char *table;
	const char *columns;
	row_taker *take;
} passes[] = {
	{"_mpi_error", "event_id", take_error},
	{"_mpi_doubt", "process_id, time, event", take_doubt},
	{"_mpi_send", MESSAGE_COLUMNS, take_send},
	{"_mpi_received", MESSAGE_COLUMNS ", post", take_received},
	{"_mpi_receive", RECEIVE_COLUMNS, take_blocking_receive},
	{"_mpi_wait", "event_id, request", take_wait},
	{"_mpi_completed", "event_id, request, part", take_completed},
	{"_mpi_isend", MESSAGE_COLUMNS, take_open_send},
};

int sides_prepare_sql(sqlite3 *db, const struct table_file *tables)
{
	static const char *const views[] = {"_mpi_calls", "_mpi_taken", "_mpi_unsure",
					    "_mpi_ended"};
	int result = 0;

	for (const struct table *table = catalog_tables;
	     table < catalog_tables + catalog_table_count; table++)
		if (result == 0 && has_prefix(table->name, "_mpi_") &&
		    !table_file_root(tables, table))
			result = database_run(db, "CREATE TEMP TABLE IF NOT EXISTS %s (%z)",
					      table->name, report_table_columns(table));
	for (size_t index = 0; result == 0 && index < COUNT_OF(views); index++)
		result = database_run(db, "CREATE TEMP VIEW IF NOT EXISTS %s",
				      report_view_sql(views[index]));
	return result;
}

/* These have no key to be found by, so SQLite joins them. */
static int list_persistent_sends(const struct listing *listing, sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		db, "SELECT 0, e.thread_id, s.event_id, d.event_id, s.comm, s.peer, s.tag, s.bytes,"
		    "  s.sequence, e.start "
		    "FROM _mpi_started s CROSS JOIN _events e ON e.event_id = s.event_id "
		    "LEFT JOIN (SELECT event_id, request, part FROM _mpi_ended LIMIT -1) d"
		    "  ON d.request = s.event_id AND d.part = s.part WHERE NOT s.is_receive");
	int result = 0;

	while (result == 0 && (result = database_step(row)) > 0) {
		int64_t values[sizeof(struct own_side) / sizeof(int64_t)];
		struct own_side side;

		for (int column = 0; column < (int)COUNT_OF(values); column++)
			values[column] = database_nullable(row, column);
		result = listing->visit(listing->context, memcpy(&side, values, sizeof(side)));
	}
	return result;
}

static int make_passes(struct listing *listing, sqlite3 *db, const struct table_file *tables)
{
	int result = 0;

	for (size_t index = 0; result == 0 && index < COUNT_OF(passes); index++) {
		AUTO_CLOSE_SCANNER struct scanner rows = scanner_open(
			tables, catalog_table_with(passes[index].table, passes[index].columns));

		while (result == 0 && (result = scanner_next(&rows)) > 0)
			result = passes[index].take(listing, rows.cells);
	}
	result = result ?: table_file_has_rows(tables, catalog_table("_mpi_started"));
	return result > 0 ? sides_prepare_sql(db, tables) ?: list_persistent_sends(listing, db)
			  : result;
}

int sides_list(sqlite3 *db, const struct table_file *tables, own_side_visitor *visit, void *context)
{
	const struct table *events = catalog_table_with("_events", EVENT_COLUMNS);
	struct listing listing = {
		.visit = visit,
		.context = context,
		.calls = {scanner_open(tables, events), {.event = RECORD_NULL}},
		.posts = {scanner_open(tables, events), {.event = RECORD_NULL}},
		.isends = scanner_open(tables, catalog_table_with("_mpi_isend", MESSAGE_COLUMNS)),
		.receives =
			scanner_open(tables, catalog_table_with("_mpi_receive", RECEIVE_COLUMNS)),
	};
	int result = make_passes(&listing, db, tables);

	scanner_close(&listing.calls.events);
	scanner_close(&listing.posts.events);
	scanner_close(&listing.isends);
	scanner_close(&listing.receives);
	id_set_clear(&listing.unsure);
	id_set_clear(&listing.corrected_at_once);
	id_set_clear(&listing.corrected_later);
	id_set_clear(&listing.ended_sends);
	return result;
}
