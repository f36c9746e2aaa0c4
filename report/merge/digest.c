#include "report/merge/digest.h"

#include "base/files.h"
#include "report/merge/messages_comms.h"
#include "report/store/columns.h"

enum {
	/* Calls of collectives. The clocks' fit would let more go. */
	SAMPLE_IN_ALL = 1 << 19,
	LEAST_SAMPLE_AN_INPUT = 16,
	TYPICAL_TASK_BYTES = 4096,
	COLLECTIVE_INSTANCE = 2, /* its place in a row of _mpi_collective */
};

static const char *const whole_tables[] = {"_tasks",	"_processes", "_threads",
					   "_mpi_comm", "_mpi_group", "_mpi_name"};
/* Each has the rows of the collectives that are in the sample. */
static const char *const sampled_tables[] = {"_mpi_collective", "_events", "_mpi_error"};

struct digesting {
	struct loader *loader;
	uint64_t sample_size; /* for one input */
};

/* The instance alone decides, so that all members keep the same ones. Multiples of the golden
 * ratio spread those evenly over time, and over a program's repeating calls. */
static bool is_in_sample(int64_t instance, uint64_t sample_size, uint64_t calls)
{
	uint32_t place = (uint32_t)instance * UINT32_C(0x9e3779b9);

	return instance != RECORD_NULL && place < (sample_size << 32) / calls;
}

static int copy_if_found(struct loader *loader, struct placed_input *input, struct scanner *rows,
			 int64_t event)
{
	int found = scanner_find(rows, event);

	return found > 0 ? copy_row(loader, input, rows) : found;
}

static int take_sample(const struct digesting *digesting, struct placed_input *input,
		       uint64_t count)
{
	const struct table_file *tables = input->tables;
	AUTO_CLOSE_SCANNER struct scanner calls = scanner_open(
		tables, catalog_table_with("_mpi_collective", "event_id, comm, instance"));
	AUTO_CLOSE_SCANNER struct scanner events = scanner_open(tables, catalog_table("_events"));
	AUTO_CLOSE_SCANNER struct scanner errors =
		scanner_open(tables, catalog_table("_mpi_error"));
	int result = 0;

	while (result == 0 && (result = scanner_next(&calls)) > 0) {
		result = 0;
		if (!is_in_sample(calls.cells[COLLECTIVE_INSTANCE].integer, digesting->sample_size,
				  count))
			continue;
		result = copy_row(digesting->loader, input, &calls)
			?: copy_if_found(digesting->loader, input, &events, calls.cells->integer)
			?: copy_if_found(digesting->loader, input, &errors, calls.cells->integer);
	}
	return result;
}

static int digest_input(void *context, struct placed_input *input)
{
	const struct digesting *digesting = context;
	AUTO_CLOSE_SCANNER struct scanner calls =
		scanner_open(input->tables, catalog_table("_mpi_collective"));
	uint64_t count = 0;
	int result = 0;

	while (digesting->sample_size && (result = scanner_next(&calls)) > 0)
		count++;
	for (size_t index = 0; result == 0 && index < COUNT_OF(whole_tables); index++)
		result = copy_table(digesting->loader, input, catalog_table(whole_tables[index]));
	return result < 0 || !count ? result : take_sample(digesting, input, count);
}

static int add_tables(sqlite3 *db, const char *const names[], size_t count)
{
	for (size_t index = 0; index < count; index++)
		if (report_add_table(db, catalog_table(names[index])) < 0)
			return -1;
	return 0;
}

int digest_make(struct merge_item *item, const char *path)
{
	const struct round *round = item->round;
	struct report_draft draft;
	int result = report_begin_part(&draft, path)
			     ?: add_tables(draft.db, whole_tables, COUNT_OF(whole_tables))
			     ?: add_tables(draft.db, sampled_tables, COUNT_OF(sampled_tables));

	if (result == 0) {
		struct digesting digesting = {loader_begin(draft.db), 0};

		if (round->has_several_clocks)
			digesting.sample_size =
				MAX(SAMPLE_IN_ALL / round->input_count, LEAST_SAMPLE_AN_INPUT);
		result = loader_finish(digesting.loader,
				       manifest_visit(item, digest_input, &digesting));
	}
	return report_finish(&draft, path, result);
}

int digest_join(const struct merge_item *lead, const char *path)
{
	AUTO_FREE char *manifest = work_path(lead, WORK_MANIFEST, 0);
	struct report_draft draft;
	int result = report_begin_tables(&draft, path,
					 (int64_t)lead->round->input_count * TYPICAL_TASK_BYTES);

	if (result == 0 && lead->round->has_several_clocks)
		result = copy_part(draft.db, manifest, NULL);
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

int digest_copy_comms(const struct merge_item *lead, sqlite3 *merged)
{
	AUTO_FREE char *path = work_path(lead, WORK_COMMS, 0);

	return copy_part(merged, path, is_made_by_identifying);
}
