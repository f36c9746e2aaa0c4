#include "tracer/merge/digest.h"

#include "tracer/base/files.h"
#include "tracer/merge/messages_comms.h"

enum {
	/* Calls of collectives. The clocks' fit would let more go. */
	SAMPLE_IN_ALL = 1 << 19,
	LEAST_SAMPLE_AN_INPUT = 16,
	TYPICAL_TASK_BYTES = 4096,
};

struct digesting {
	sqlite3 *db;
	const struct excerpt *excerpts;
};

static int take_excerpts(void *context, struct placed_input *input)
{
	const struct digesting *digesting = context;

	return copy_input(digesting->db, input, digesting->excerpts);
}

/* The instance alone decides, so that all members keep the same ones. Multiples of the golden
 * ratio spread those evenly over time, and over a program's repeating calls. */
static char *sample_condition(const struct round *round)
{
	if (!round->has_several_clocks)
		return copy_text("0");
	return format_text("event_id IN (SELECT event_id FROM input._mpi_collective "
			   "WHERE (instance & 0x7fffffff) * 0x9e3779b9 & 0xffffffff < "
			   "(%d << 32) / (SELECT count(*) FROM input._mpi_collective))",
			   MAX(SAMPLE_IN_ALL / round->input_count, LEAST_SAMPLE_AN_INPUT));
}

int digest_make(struct piece *piece, const char *path)
{
	AUTO_FREE char *sampled = sample_condition(piece->round);
	const struct excerpt excerpts[] = {
		{"_tasks", NULL},	 {"_processes", NULL},
		{"_threads", NULL},	 {"_mpi_comm", NULL},
		{"_mpi_group", NULL},	 {"_mpi_name", NULL},
		{"_events", sampled},	 {"_mpi_collective", sampled},
		{"_mpi_error", sampled}, {0},
	};
	struct report_draft draft;

	if (report_begin_part(&draft, path) < 0)
		return -1;
	return report_finish(
		&draft, path,
		roster_visit(piece, take_excerpts, &(struct digesting){draft.db, excerpts}));
}

int digest_join(const struct piece *lead, const char *path)
{
	AUTO_FREE char *roster = work_path(lead, WORK_ROSTER, 0);
	struct report_draft draft;
	int result =
		report_begin(&draft, path, (int64_t)lead->round->input_count * TYPICAL_TASK_BYTES);

	if (result == 0 && lead->round->has_several_clocks)
		result = copy_part(draft.db, roster, NULL);
	for (int share = 0; result == 0 && share < lead->round->share_count; share++) {
		AUTO_FREE char *part = work_path(lead, WORK_DIGEST, share);

		result = copy_part(draft.db, part, NULL);
	}
	return report_finish(&draft, path, result ?: comms_identify(draft.db));
}

static bool is_made_by_identifying(const struct table *table)
{
	return !table->copied_by_merge && has_prefix(table->name, "_mpi_");
}

int digest_copy_comms(const struct piece *lead, sqlite3 *merged)
{
	AUTO_FREE char *path = work_path(lead, WORK_COMMS, 0);

	return copy_part(merged, path, is_made_by_identifying);
}
