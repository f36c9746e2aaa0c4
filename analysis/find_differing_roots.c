/* Ranks that disagree on a collective's root all come to it, so no rank is missed, and yet it may
 * never end. */
#include "analysis/finders.h"

enum {
	MAX_ROOTS_TOLD = 4,
};

/* The callers of the step's first such collective, by root. */
static const char roots_sql[] =
	"WITH calls AS (SELECT * FROM collectives WHERE root IS NOT NULL AND (comm_id, instance) IN"
	"  (SELECT comm_id, instance FROM mpi_pending WHERE step = %lld)) "
	"SELECT operation, root, group_concat(rank), comm_id, instance FROM calls "
	"WHERE (comm_id, instance, operation) = (SELECT comm_id, instance, operation FROM calls"
	"  GROUP BY 1, 2, 3 HAVING min(root) != max(root) ORDER BY min(start) LIMIT 1) "
	"GROUP BY root ORDER BY count(*) DESC, min(rank) LIMIT %d";

static void replace(char **text, char *with)
{
	free(*text);
	*text = with;
}

static int add_roots(const struct findings *findings, struct finding *finding)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		findings->model->db, roots_sql, (long long)finding->step, MAX_ROOTS_TOLD);
	AUTO_FREE char *roots = NULL;
	int result;

	while ((result = database_step(row)) > 0) {
		rank_set ranks = {0};

		rank_set_read(&ranks, database_text(row, 2));

		AUTO_FREE char *who = findings_who(findings, finding->step, &ranks);
		AUTO_FREE char *before =
			roots ? format_text("%s;", roots)
			      : format_text("The roots of %s differ:", database_text(row, 0));

		free(ranks.items);
		replace(&roots,
			format_text("%s %s named rank %s", before, who, database_text(row, 1)));
		replace(&finding->query,
			format_text("SELECT step, rank, name, root, start, end FROM collectives "
				    "WHERE comm_id = %s AND instance = %s ORDER BY step, rank",
				    database_text(row, 3), database_text(row, 4)));
	}
	if (roots) {
		replace(&finding->text, format_text("%s. %s", roots, finding->text));
		replace(&finding->advice, copy_text("Give every member's call the same root."));
	}
	return result;
}

int find_differing_roots(struct findings *findings)
{
	vector_for_each(finding, &findings->list)
		if ((finding == findings->list.items || finding[-1].step != finding->step) &&
		    add_roots(findings, finding) < 0)
			return -1;
	return 0;
}
