/* An identity is a hash of the parent's identity and a key that all members worked out alike; the
 * chain starts at a world. An inter-communicator between worlds has an identity in each, and these
 * halves are joined by a key (the column `link`) that one process on each side recorded. */
#include "report/merge/messages_comms.h"

#include "base/map.h"
#include "base/memory.h"
#include "common/hash.h"
#include "common/mpi_codes.h"
#include "common/record.h"
#include "report/store/database.h"

/* Keep the kinds of identity apart. They are far from any number that is hashed into them, which
 * could otherwise cancel one. */
#define SEED_WORLD (UINT64_C(1) << 60)
#define SEED_LONE (UINT64_C(2) << 60)
#define SEED_JOINED (UINT64_C(3) << 60)

enum {
	/* A larger `comm` comes from a damaged file. */
	MAX_COMM = 1 << 28,
};

/* A port or tag may serve many connections, and some peers may be untraced. So two halves are one
 * only if each is the other's nearest in time. A task may run one MPI program after another: the
 * n-th of each rank make a world. */
static const char prepare_sql[] =
	"CREATE TEMP TABLE halves AS SELECT rowid AS fact, * FROM _mpi_comm WHERE link IS NOT NULL;"
	"CREATE TEMP TABLE partners (fact INTEGER PRIMARY KEY, partner);"
	"INSERT INTO partners SELECT fact, partner FROM ("
	"  SELECT a.fact, b.fact AS partner, min(abs(a.time - b.time)) FROM halves a JOIN halves b"
	"  ON a.link = b.link AND a.process_id != b.process_id AND a.size = b.remote_size"
	"  AND a.remote_size = b.size AND (a.made_by != b.made_by"
	"    OR a.made_by NOT IN ('MPI_Comm_accept', 'MPI_Comm_connect')) GROUP BY a.fact);"
	"CREATE TEMP TABLE worlds (process_id INTEGER PRIMARY KEY, step, size, turn);"
	"INSERT INTO worlds SELECT process_id, step, world_size,"
	"  row_number() OVER (PARTITION BY step, rank, world_size ORDER BY start, process_id)"
	"  FROM _processes WHERE world_size IS NOT NULL;"
	"CREATE TEMP TABLE identified (fact INTEGER PRIMARY KEY, identity, parent, side);";

static const char facts_sql[] =
	"SELECT c.rowid, c.process_id, c.comm, c.parent, c.key, c.side, c.remote_size > 0,"
	"  w.step, w.size, w.turn, (SELECT a.partner FROM partners a JOIN partners b"
	"    ON b.fact = a.partner AND b.partner = a.fact WHERE a.fact = c.rowid)"
	"FROM _mpi_comm c JOIN worlds w USING (process_id) ORDER BY c.process_id, c.comm";

enum fact_column {
	FACT_ID,
	FACT_PROCESS,
	FACT_COMM,
	FACT_PARENT,
	FACT_KEY,
	FACT_SIDE,
	FACT_IS_INTER,
	FACT_STEP,
	FACT_WORLD_SIZE,
	FACT_TURN,
	FACT_PARTNER,
};

static const char store_sql[] =
	"CREATE TEMP TABLE numbers (comm_id INTEGER PRIMARY KEY, identity UNIQUE, fact);"
	"INSERT OR IGNORE INTO numbers SELECT NULL, identity, fact FROM identified ORDER BY fact;"
	"CREATE TEMP VIEW known AS SELECT n.comm_id, 2 * n.comm_id + i.side AS own,"
	"  2 * n.comm_id + (i.side != (c.remote_size > 0)) AS peers, w.step, c.*"
	"  FROM identified i CROSS JOIN numbers n USING (identity)"
	"  CROSS JOIN _mpi_comm c ON c.rowid = i.fact CROSS JOIN worlds w USING (process_id);"
	"INSERT OR IGNORE INTO _mpi_handles SELECT (process_id << 32) + comm, comm_id,"
	"  (own << 32) + comm_rank, peers << 32 FROM known;"

	"CREATE TEMP TABLE comm_names (comm_id INTEGER PRIMARY KEY, name);"
	"INSERT OR REPLACE INTO comm_names SELECT h.comm_id, n.name FROM _mpi_name n"
	"  CROSS JOIN _mpi_handles h ON h.slot = (n.process_id << 32) + n.comm"
	"  ORDER BY n.name GLOB 'MPI_COMM_*' DESC, n.process_id DESC, n.time;"
	"INSERT INTO _mpi_comms SELECT n.comm_id,"
	"  (SELECT comm_id FROM numbers WHERE identity = i.parent), w.step, c.object, c.made_by,"
	"  (SELECT name FROM comm_names WHERE comm_id = n.comm_id),"
	"  CASE WHEN i.side THEN c.remote_size ELSE c.size END,"
	"  CASE WHEN i.side THEN c.size ELSE c.remote_size END"
	"  FROM numbers n CROSS JOIN identified i USING (fact)"
	"  CROSS JOIN _mpi_comm c ON c.rowid = n.fact CROSS JOIN worlds w USING (process_id);"

	"CREATE TEMP TABLE ranks (members, position, rank, PRIMARY KEY (members, position))"
	"  WITHOUT ROWID;"
	"WITH RECURSIVE runs(members, position, rank, stride, count) AS ("
	"  SELECT DISTINCT members, position, first, stride, count FROM _mpi_group"
	"  WHERE count <= (SELECT max(size) FROM worlds)"
	"  UNION ALL SELECT members, position + 1, rank + stride, stride, count - 1 FROM runs"
	"  WHERE count > 1)"
	"INSERT OR IGNORE INTO ranks SELECT members, position, rank FROM runs;"
	"INSERT OR IGNORE INTO _mpi_members SELECT (g.own << 32) + r.position, g.step, r.rank"
	"  FROM (SELECT own, step, local_group FROM known"
	"        UNION SELECT peers, step, remote_group FROM known WHERE remote_size > 0) g"
	"  CROSS JOIN ranks r ON r.members = g.local_group;"
	/* For a communicator whose members are unknown. */
	"INSERT OR IGNORE INTO _mpi_members SELECT (own << 32) + comm_rank, k.step, p.rank"
	"  FROM known k CROSS JOIN _processes p USING (process_id);"

	"DROP VIEW known; DROP TABLE ranks; DROP TABLE comm_names; DROP TABLE numbers;"
	"DROP TABLE identified; DROP TABLE worlds; DROP TABLE partners; DROP TABLE halves";

struct identity {
	uint64_t hash; /* 0 for none */
	bool is_inter;
	bool side;
};

struct naming {
	int64_t process_id;
	VECTOR(struct identity) by_comm; /* of that process */
	struct map joined;		 /* from a half to 2 * its pair's number + its side */
	bool has_joined_more;
};

static uint64_t word_in(sqlite3_stmt *fact, enum fact_column column)
{
	return (uint64_t)database_nullable(fact, (int)column);
}

static uint64_t hash_columns(uint64_t hash, sqlite3_stmt *fact, int first, int last)
{
	for (int column = first; column <= last; column++)
		hash = hash_word(hash, word_in(fact, column));
	return hash;
}

static void join_half(struct naming *naming, sqlite3_stmt *fact, struct identity *half)
{
	int64_t own = sqlite3_column_int64(fact, FACT_ID);
	int64_t partner = sqlite3_column_int64(fact, FACT_PARTNER);
	int64_t *pair = map_at(&naming->joined, &half->hash, sizeof(half->hash));

	if (partner && !*pair) {
		*pair = own < partner ? 2 * own : 2 * partner + 1;
		naming->has_joined_more = true;
	}
	if (*pair)
		*half = (struct identity){hash_word(SEED_JOINED, (uint64_t)*pair / 2), true,
					  *pair & 1};
}

static struct identity identify(struct naming *naming, sqlite3_stmt *fact, struct identity parent)
{
	struct identity found = {.is_inter = word_in(fact, FACT_IS_INTER)};

	if (word_in(fact, FACT_COMM) == COMM_WORLD)
		found.hash = hash_columns(SEED_WORLD, fact, FACT_STEP, FACT_TURN);
	else if (parent.hash)
		found.hash = hash_word(parent.hash, word_in(fact, FACT_KEY));
	else
		found.hash = hash_columns(SEED_LONE, fact, FACT_PROCESS, FACT_COMM);
	if (found.is_inter)
		found.side = parent.is_inter ? parent.side : word_in(fact, FACT_SIDE) != 0;
	if (found.is_inter && !parent.is_inter)
		join_half(naming, fact, &found);
	return found;
}

static int name_fact(struct naming *naming, sqlite3_stmt *fact, sqlite3_stmt *insert)
{
	uint64_t comm = word_in(fact, FACT_COMM);
	uint64_t parent_comm = word_in(fact, FACT_PARENT);
	struct identity parent = {0};

	if (comm > MAX_COMM)
		return 0;
	if (sqlite3_column_int64(fact, FACT_PROCESS) != naming->process_id)
		naming->by_comm.count = 0;
	naming->process_id = sqlite3_column_int64(fact, FACT_PROCESS);
	if (parent_comm < naming->by_comm.count)
		parent = naming->by_comm.items[parent_comm];
	while (naming->by_comm.count <= comm)
		*vector_push(&naming->by_comm) = (struct identity){0};

	struct identity found = naming->by_comm.items[comm] = identify(naming, fact, parent);

	sqlite3_reset(insert);
	sqlite3_bind_int64(insert, 1, sqlite3_column_int64(fact, FACT_ID));
	sqlite3_bind_int64(insert, 2, (int64_t)found.hash);
	sqlite3_bind_int64(insert, 3, (int64_t)parent.hash);
	sqlite3_bind_int(insert, 4, found.side);
	return database_step(insert);
}

/* A join changes the identities that descend from it, in processes already seen too. */
static int name_facts(sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *fact = database_prepare(db, "%s", facts_sql);
	AUTO_FINALIZE sqlite3_stmt *insert =
		database_prepare(db, "INSERT OR REPLACE INTO identified VALUES (?, ?, ?, ?)");
	struct naming naming = {.has_joined_more = true};
	int result = insert ? 0 : -1;

	while (result == 0 && naming.has_joined_more) {
		naming.has_joined_more = false;
		naming.by_comm.count = 0;
		while (result == 0 && (result = database_step(fact)) > 0)
			result = name_fact(&naming, fact, insert);
		sqlite3_reset(fact);
	}
	free(naming.by_comm.items);
	map_clear(&naming.joined);
	return result;
}

int comms_identify(sqlite3 *db)
{
	if (database_run(db, "%s", prepare_sql) < 0 || name_facts(db) < 0)
		return -1;
	return database_run(db, "%s", store_sql);
}
