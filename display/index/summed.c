#include "display/index/summed.h"

#include "model/totals.h"

struct summed_rank {
	bool is_shown;
	struct span time; /* the excerpt's, widened to whole intervals */
	int64_t ns[BUSY_KINDS + 1];
};

struct summing {
	const struct model *model;
	struct span time;
	struct summed_rank *ranks; /* as the model's */
	struct name_totals names;
};

/* NULL if the interval is not shown. */
static struct summed_rank *take_interval(const struct summing *summing, uint32_t rank,
					 struct span interval)
{
	struct summed_rank *own = &summing->ranks[rank];

	if (!own->is_shown || interval.start >= summing->time.end ||
	    interval.end <= summing->time.start)
		return NULL;
	own->time = (struct span){least(own->time.start, interval.start),
				  most(own->time.end, interval.end)};
	return own;
}

static void add_total(void *state, const struct scanned_total *total)
{
	struct summing *summing = state;
	const struct model *model = summing->model;
	int64_t name = model->names->shown[total->name];

	if (take_interval(summing, model->threads.items[total->thread].rank, total->interval))
		name_totals_add(
			&summing->names,
			&(struct name_total){
				.name_id = model_is_standby(model, total->thread, total->role)
						   ? -name
						   : name,
				.calls = total->calls,
				.total_ns = total->total_ns});
}

static void add_time(void *state, const struct scanned_time *time)
{
	const struct summing *summing = state;
	struct summed_rank *rank = take_interval(
		summing, summing->model->processes.items[time->process].rank, time->interval);

	if (rank)
		rank->ns[time->kind] += time->ns;
}

static int store_ranks(const struct tracks *tracks, const struct summing *summing)
{
	const struct model *model = &tracks->model;
	AUTO_FINALIZE sqlite3_stmt *insert = database_prepare(
		tracks->db, "INSERT INTO view_summed_ranks VALUES (?, ?, ?, ?, ?, ?, ?)");
	int result = insert ? 0 : -1;

	for (size_t rank_id = 0; result == 0 && rank_id < tracks->ranks.count; rank_id++) {
		const struct rank *rank = tracks->ranks.items[rank_id];
		const struct summed_rank *own = &summing->ranks[rank - model->ranks.items];
		int64_t base_ns = span_set_ns(&rank->summed, own->time);
		const int64_t values[] = {(int64_t)rank_id,
					  span_overlap(rank->life, own->time),
					  base_ns,
					  least(base_ns, own->ns[BUSY_MPI]),
					  least(base_ns, own->ns[BUSY_CUDA]),
					  least(base_ns, own->ns[BUSY_GPU]),
					  least(base_ns, own->ns[BUSY_KINDS])};

		if (own->is_shown)
			result = database_insert(insert, 1, values, COUNT_OF(values));
	}
	return result;
}

int summed_build(const struct tracks *tracks, const char *schema)
{
	const struct model *model = &tracks->model;

	if (!model->has_totals)
		return 0;

	AUTO_FREE struct summed_rank *ranks = allocate(model->ranks.count, sizeof(*ranks));
	struct summing summing = {.model = model,
				  .time = span_common(ALL_TIME, (struct span){tracks->excerpt.from,
									      tracks->excerpt.to}),
				  .ranks = ranks};

	vector_for_each(rank, &tracks->ranks)
		ranks[*rank - model->ranks.items] = (struct summed_rank){
			.is_shown = (*rank)->summed.count, .time = summing.time};

	int result =
		database_run(tracks->db,
			     "CREATE TABLE %s.view_summed_ranks (rank_id INTEGER PRIMARY KEY, alive_ns,"
			     " recorded_ns, mpi_ns, cuda_ns, gpu_ns, both_ns);"
			     "CREATE TABLE %s.view_summed_names (name_id, calls, total_ns);"
			     "CREATE TABLE %s.view_summed AS SELECT %d AS has_only_totals",
			     schema, schema, schema, model_has_only_totals(model))
			?: model_scan_totals(model, add_total, &summing)
			?: model_scan_times(model, add_time, &summing) ?: store_ranks(tracks, &summing);

	vector_for_each(name, &summing.names.names)
		result =
			result
				?: database_run(
					   tracks->db,
					   "INSERT INTO view_summed_names VALUES (%lld, %lld, %lld)",
					   (long long)name->name_id, (long long)name->calls,
					   (long long)name->total_ns);
	name_totals_clear(&summing.names);
	return result;
}

int summed_read_notice(struct layout *layout, sqlite3 *db)
{
	int64_t has_only_totals;

	if (sqlite3_table_column_metadata(db, NULL, "view_summed", NULL, NULL, NULL, NULL, NULL,
					  NULL) != SQLITE_OK)
		return 0;
	if (database_integer(db, &has_only_totals, "SELECT has_only_totals FROM view_summed") < 0)
		return -1;
	layout->totals_notice =
		has_only_totals
			? "This report has only the totals of --summary. Waits, the timeline and the "
			  "flame graph need events: " EVENTS_ADVICE "."
			: "The overview's figures are the totals of --summary. Waits, the timeline and "
			  "the flame graph need events, and cover only the time in which those were kept.";
	return 0;
}

int summed_splits(const struct layout *layout, sqlite3 *db, struct time_split *splits)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		db, "SELECT * FROM view_summed_ranks WHERE rank_id BETWEEN 0 AND %lld",
		(long long)layout->ranks.count - 1);
	int result;

	while ((result = database_step(row)) > 0)
		splits[sqlite3_column_int64(row, 0)] = (struct time_split){
			.alive_ns = sqlite3_column_int64(row, 1),
			.recorded_ns = sqlite3_column_int64(row, 2),
			.lane_ns = {[RANK_IN_MPI] = sqlite3_column_int64(row, 3),
				    [RANK_IN_CUDA] = sqlite3_column_int64(row, 4),
				    [RANK_GPU_BUSY] = sqlite3_column_int64(row, 5),
				    [RANK_IN_BOTH] = sqlite3_column_int64(row, 6)}};
	return result;
}

int summed_by_name(const struct layout *layout, struct lane_reader *reader,
		   struct sums_question question, struct name_totals *totals)
{
	AUTO_FINALIZE sqlite3_stmt *name =
		database_prepare(reader->db, "SELECT * FROM view_summed_names");
	/* An empty list would mean all ranks, so it begins with one that is not there. */
	AUTO_FINALIZE sqlite3_stmt *others = database_prepare(
		reader->db,
		"SELECT %lld || ifnull(',' || group_concat(rank_id), '') FROM view_ranks"
		" WHERE rank_id NOT IN (SELECT rank_id FROM view_summed_ranks)",
		(long long)layout->ranks.count);
	int result;

	while ((result = database_step(name)) > 0)
		name_totals_add(totals,
				&(struct name_total){.name_id = sqlite3_column_int64(name, 0),
						     .calls = sqlite3_column_int64(name, 1),
						     .total_ns = sqlite3_column_int64(name, 2)});
	if (result < 0 || database_step(others) < 0)
		return -1;
	question.rank_ids = database_text(others, 0);
	return sums_by_name(layout, reader, &question, totals);
}
