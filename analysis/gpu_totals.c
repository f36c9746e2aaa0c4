#include "analysis/gpu_totals.h"

#include "base/memory.h"
#include "base/words.h"

enum {
	TEXT_ROWS = 8,
};

enum column {
	HOST,
	INDEX,
	JOULES,
	WATTS,
	SM_PERCENT,
	TENSOR_PERCENT,
	DRAM_PERCENT,
	THROTTLED_PERCENT,
	COLUMNS,
};

static sqlite3_stmt *prepare(sqlite3 *db)
{
	return database_prepare(db, "SELECT host, smi_index, joules, watts, sm_percent, "
				    "tensor_percent, dram_percent, throttled_percent "
				    "FROM gpu_totals ORDER BY joules DESC, host, smi_index");
}

static void print_row(FILE *file, sqlite3_stmt *row)
{
	AUTO_FREE char *host = words_printable(database_text(row, HOST));

	for (enum column column = JOULES; column < COLUMNS; column++) {
		const char *unit = column == JOULES ? " J" : column == WATTS ? " W" : "%";
		AUTO_FREE char *cell =
			sqlite3_column_type(row, column) == SQLITE_NULL
				? copy_text("?")
				: format_text("%.0f%s", sqlite3_column_double(row, column), unit);

		fprintf(file, " %10s", cell);
	}
	fprintf(file, "  %d of %s\n", sqlite3_column_int(row, INDEX), host);
}

void gpu_totals_print(FILE *file, sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *row = prepare(db);
	double joules = 0;
	int count = 0, measured = 0;

	for (; database_step(row) > 0; count++) {
		if (!count)
			fputs("\nGPUs, over the whole run\n"
			      "     energy      power  SM active     tensor       DRAM  throttled  GPU\n",
			      file);
		if (count < TEXT_ROWS)
			print_row(file, row);
		joules += sqlite3_column_double(row, JOULES);
		measured += sqlite3_column_type(row, JOULES) != SQLITE_NULL;
	}
	if (measured > 1)
		fprintf(file, " %8.0f J in all, or %.3g kWh, on %d GPUs\n", joules, joules / 3.6e6,
			measured);
}

json_t *gpu_totals_json(sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *row = prepare(db);
	json_t *gpus = json_array();

	while (database_step(row) > 0) {
		AUTO_FREE char *host = words_valid(database_text(row, HOST));
		json_t *gpu = json_pack("{ss si}", "host", host, "smi_index",
					sqlite3_column_int(row, INDEX));

		for (enum column column = JOULES; column < COLUMNS; column++)
			json_object_set_new(
				gpu, sqlite3_column_name(row, column),
				sqlite3_column_type(row, column) == SQLITE_NULL
					? json_null()
					: json_real(sqlite3_column_double(row, column)));
		json_array_append_new(gpus, gpu);
	}
	return gpus;
}
