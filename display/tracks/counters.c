#include "display/tracks/counters.h"

/* A host's counters go with its first process. */
#define FIRST_PROCESSES "(SELECT host, min(process_id) AS process_id FROM processes GROUP BY host)"
#define NODE_COUNTERS                                                                              \
	"(SELECT c.*, process_id, c.start AS time,"                                                \
	"  replace(name, '-', ' ') || coalesce(', ' || device, '') AS label"                       \
	" FROM node_counters c JOIN " FIRST_PROCESSES " USING (host))"

/* So do those of its GPUs. */
#define GPU_COUNTERS                                                                               \
	"(SELECT c.*, process_id, c.start AS time, 'node GPU ' || smi_index || ', ' AS gpu,"       \
	"  1e9 / duration AS hz"                                                                   \
	" FROM gpu_counters c JOIN " FIRST_PROCESSES " USING (host))"

/* A family of counters. `label` and `value` are SQL over the columns of `source`, which include
 * `process_id` and `time`. A row whose value is NULL is not of the family. */
static const struct counter_family {
	const char *source;
	const char *label;
	const char *value;
	const char *unit;
	bool is_of_host;
} families[] = {
	{"gpu_memory_use", "'GPU ' || device || ', allocated'", "bytes", "B", false},
	{"gpu_metrics", "'GPU ' || device || ', busy'", "busy_percent", "%", false},
	{"gpu_metrics", "'GPU ' || device || ', memory used'", "used_bytes", "B", false},
	{"gpu_metrics", "'GPU ' || device || ', power'", "power_mw / 1e3", "W", false},
	{"gpu_metrics", "'GPU ' || device || ', clock'", "sm_mhz * 1e6", "Hz", false},
	{"resident_memory", "'resident memory'", "bytes", "B", false},
	{NODE_COUNTERS, "'node ' || label", "CASE unit WHEN 'ns' THEN per_second / 1e9 END",
	 "cores", true},
	{NODE_COUNTERS, "'node ' || label", "CASE unit WHEN 'bytes' THEN per_second END", "B/s",
	 true},
	{NODE_COUNTERS, "'node ' || label", "CASE start WHEN end THEN value END", "B", true},
	{GPU_COUNTERS, "gpu || 'SM active'", "sm_percent", "%", true},
	{GPU_COUNTERS, "gpu || 'occupancy'", "occupancy_percent", "%", true},
	{GPU_COUNTERS, "gpu || 'tensor active'", "tensor_percent", "%", true},
	{GPU_COUNTERS, "gpu || 'DRAM bandwidth'", "dram_percent", "%", true},
	{GPU_COUNTERS, "gpu || 'PCIe sent'", "pcie_sent_bytes * hz", "B/s", true},
	{GPU_COUNTERS, "gpu || 'PCIe received'", "pcie_received_bytes * hz", "B/s", true},
	{GPU_COUNTERS, "gpu || 'NVLink sent'", "nvlink_sent_bytes * hz", "B/s", true},
	{GPU_COUNTERS, "gpu || 'NVLink received'", "nvlink_received_bytes * hz", "B/s", true},
	{GPU_COUNTERS, "gpu || 'power'", "energy_mj * hz / 1e3", "W", true},
	{GPU_COUNTERS, "gpu || 'clock lost to throttling'", "lost_clock_percent", "%", true},
};

int counters_begin(sqlite3 *db)
{
	if (database_run(db, "CREATE TEMP TABLE track_counters (process_id, family, label, time,"
			     " value)") < 0)
		return -1;
	for (int index = 0; index < (int)COUNT_OF(families); index++) {
		const struct counter_family *family = &families[index];

		if (database_run(
			    db,
			    "INSERT INTO track_counters SELECT process_id, %d, %s, time, %s AS v "
			    "FROM %s WHERE v IS NOT NULL AND time IS NOT NULL",
			    index, family->label, family->value, family->source) < 0)
			return -1;
	}
	return database_run(db, "CREATE INDEX temp.track_counter_order "
				"ON track_counters (process_id, family, label, time)");
}

int counters_add(struct tracks *tracks, struct track place)
{
	AUTO_FINALIZE sqlite3_stmt *counter =
		database_prepare(tracks->db,
				 "SELECT family, label, count(*) FROM track_counters "
				 "WHERE process_id = %lld GROUP BY family, label",
				 (long long)place.process->id);
	int result;

	while ((result = database_step(counter)) > 0) {
		int family = sqlite3_column_int(counter, 0);

		*vector_push(&tracks->list) =
			(struct track){.kind = TRACK_COUNTER,
				       .process = place.process,
				       .rank_id = place.rank_id,
				       .name = copy_text(database_text(counter, 1)),
				       .unit = families[family].unit,
				       .is_of_host = families[family].is_of_host,
				       .length = sqlite3_column_int64(counter, 2),
				       .counter_family = family};
	}
	return result;
}

static sqlite3_stmt *prepare_values(const struct tracks *tracks, const struct track *track)
{
	char *own = must_have(sqlite3_mprintf(
		"FROM track_counters WHERE process_id = %lld AND family = %lld AND label = %Q",
		(long long)track->process->id, (long long)track->counter_family, track->name));
	long long from = tracks->excerpt.from;
	sqlite3_stmt *values = database_prepare(
		tracks->db,
		"SELECT time, value %s AND time BETWEEN"
		" coalesce((SELECT max(time) %s AND time <= %lld), %lld) AND %lld ORDER BY time",
		own, own, from, from, (long long)tracks->excerpt.to);

	sqlite3_free(own);
	return values;
}

int counter_walk(const struct tracks *tracks, const struct track *track,
		 int (*take)(void *context, int64_t time, double value), void *context)
{
	AUTO_FINALIZE sqlite3_stmt *row = prepare_values(tracks, track);
	int result;

	while ((result = database_step(row)) > 0) {
		int64_t time = sqlite3_column_int64(row, 0);

		if (take(context, time > tracks->start ? time : tracks->start,
			 sqlite3_column_double(row, 1)) < 0)
			return -1;
	}
	return result;
}
