#include "report/clock/ordering.h"

#include <sys/param.h>

#include "common/hash.h"
#include "common/record.h"
#include "report/clock/domain.h"
#include "report/store/database.h"

enum {
	NO_DOMAIN = -1,
	MAX_PARTS = 1 << 19,
	/* With more domains than this in a collective, each is paired with one of them only. */
	MAX_FULLY_PAIRED = 16,
};

#define NO_START INT64_MIN
#define NO_END INT64_MAX

typedef VECTOR(int) domain_by_thread;

/* One rank's, and then one domain's, part in a collective. */
struct part {
	uint64_t instance; /* a hash of what identifies the collective */
	int domain;
	bool is_root;
	int64_t start_ns; /* if others wait for it */
	int64_t end_ns;	  /* if it waits for others */
};

typedef VECTOR(struct part) part_list;

static int read_threads(const struct ordering *ordering, domain_by_thread *domains)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		ordering->report,
		"SELECT thread_id, clock_domain FROM _threads "
		"JOIN _processes USING (process_id) JOIN _tasks USING (task_id) "
		"WHERE thread_id BETWEEN 0 AND 2 * (SELECT count(*) FROM _threads) "
		"ORDER BY thread_id");
	int found;

	while ((found = database_step(row)) > 0) {
		uint64_t id = clock_domain_id(database_text(row, 1));

		while (domains->count < (size_t)sqlite3_column_int64(row, 0))
			*vector_push(domains) = NO_DOMAIN;
		*vector_push(domains) = graph_find_domain(ordering->graph, id);
	}
	return found;
}

static int domain_in(const domain_by_thread *domains, sqlite3_stmt *row, int column)
{
	size_t thread = (size_t)sqlite3_column_int64(row, column);

	return thread < domains->count ? domains->items[thread] : NO_DOMAIN;
}

/* A collective orders its ranks only through the data that it must carry; a barrier always does.
 * Between two groups it orders fewer of them, and between two steps `root` names two ranks, so
 * those are left out. The last two columns: others wait for this rank; it waits for others. */
static const char parts_query[] =
	"WITH flows(name, from_all, to_all) AS (VALUES "
	"  ('MPI_Barrier', 1, 1), ('MPI_Allreduce', 1, 1), ('MPI_Allgather', 1, 1), "
	"  ('MPI_Alltoall', 1, 1), ('MPI_Reduce_scatter_block', 1, 1), ('MPI_Bcast', 0, 1), "
	"  ('MPI_Scatter', 0, 1), ('MPI_Reduce', 1, 0), ('MPI_Gather', 1, 0)) "
	"SELECT c.step, c.comm_id, c.instance, e.thread_id, c.start, c.end, c.rank IS c.root, "
	"  f.from_all OR c.rank IS c.root, f.to_all OR c.rank IS c.root "
	"FROM collectives c CROSS JOIN flows f ON f.name = c.name "
	"CROSS JOIN _events e ON e.event_id = c.event_id "
	"WHERE (c.name = 'MPI_Barrier' OR c.send_bytes > 0 OR c.recv_bytes > 0) "
	"  AND c.instance IS NOT NULL AND c.event_id NOT IN (SELECT event_id FROM mpi_errors) "
	"  AND c.comm_id IN (SELECT comm_id FROM communicator_members GROUP BY comm_id "
	"                    HAVING max(side) = 0 AND min(step) = max(step))";

static struct part part_in(const domain_by_thread *domains, sqlite3_stmt *row)
{
	struct part part = {.domain = domain_in(domains, row, 3),
			    .is_root = sqlite3_column_int(row, 6),
			    .start_ns = sqlite3_column_int(row, 7) ? database_nullable(row, 4)
								   : NO_START,
			    .end_ns = database_nullable(row, 5)};

	if (part.end_ns == RECORD_NULL || !sqlite3_column_int(row, 8))
		part.end_ns = NO_END;
	for (int column = 0; column < 3; column++)
		part.instance =
			hash_word(part.instance, (uint64_t)sqlite3_column_int64(row, column));
	return part;
}

static void drop_unsampled(part_list *parts, uint64_t mask)
{
	size_t kept = 0;

	vector_for_each(part, parts)
		if (!(part->instance & mask))
			parts->items[kept++] = *part;
	parts->count = kept;
}

/* Whenever the list is full, half of the collectives are let go, each with all its parts. */
static int read_parts(const struct ordering *ordering, const domain_by_thread *domains,
		      part_list *parts)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(ordering->report, "%s", parts_query);
	uint64_t mask = 0;
	int found;

	while ((found = database_step(row)) > 0) {
		struct part part = part_in(domains, row);

		if (part.domain == NO_DOMAIN || part.instance & mask)
			continue;
		*vector_push(parts) = part;
		if (parts->count >= MAX_PARTS) {
			mask = mask << 1 | 1;
			drop_unsampled(parts, mask);
		}
	}
	return found;
}

static int by_instance_and_domain(const void *left, const void *right)
{
	const struct part *first = left;
	const struct part *second = right;

	if (first->instance != second->instance)
		return first->instance < second->instance ? -1 : 1;
	return first->domain - second->domain;
}

/* Leaves a part for each domain in each collective, with the last start and the first end. */
static void combine_ranks(part_list *parts)
{
	struct part *last = parts->items;

	if (!parts->count)
		return;
	qsort(parts->items, parts->count, sizeof(struct part), by_instance_and_domain);
	vector_for_each(part, parts) {
		if (by_instance_and_domain(last, part) != 0)
			*++last = *part;
		last->is_root |= part->is_root;
		last->start_ns = MAX(last->start_ns, part->start_ns);
		last->end_ns = MIN(last->end_ns, part->end_ns);
	}
	parts->count = (size_t)(last - parts->items) + 1;
}

static void visit_pair(const struct ordering *ordering, const struct part *first,
		       const struct part *second)
{
	if (first != second && first->start_ns != NO_START && second->end_ns != NO_END)
		ordering->visit(ordering->context, (struct moment){first->domain, first->start_ns},
				(struct moment){second->domain, second->end_ns});
}

static void visit_instance(const struct ordering *ordering, const struct part *parts, size_t count)
{
	const struct part *hub = parts;

	for (const struct part *part = parts; part < parts + count; part++)
		if (part->is_root)
			hub = part;
	for (const struct part *part = parts; part < parts + count; part++) {
		if (count > MAX_FULLY_PAIRED) {
			visit_pair(ordering, hub, part);
			visit_pair(ordering, part, hub);
			continue;
		}
		for (const struct part *other = parts; other < parts + count; other++)
			visit_pair(ordering, part, other);
	}
}

static int visit_collectives(const struct ordering *ordering, const domain_by_thread *domains)
{
	part_list parts = {0};
	int result = read_parts(ordering, domains, &parts);

	combine_ranks(&parts);
	for (size_t first = 0, next = 0; first < parts.count; first = next) {
		while (next < parts.count &&
		       parts.items[next].instance == parts.items[first].instance)
			next++;
		visit_instance(ordering, parts.items + first, next - first);
	}
	free(parts.items);
	return result;
}

int ordering_visit_collectives(const struct ordering *ordering)
{
	domain_by_thread domains = {0};
	int result = read_threads(ordering, &domains) ?: visit_collectives(ordering, &domains);

	free(domains.items);
	return result;
}
