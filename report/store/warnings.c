#include "report/store/warnings.h"

#include "base/failure.h"
#include "base/memory.h"
#include "base/source_table.h"
#include "common/record.h"
#include "report/store/database.h"

enum {
	MAX_MERGE_LINES = 20,
};

static void say_tasks_warnings(sqlite3 *db)
{
	/* With min(), SQLite takes the other columns from the row that has the minimum. */
	AUTO_FINALIZE sqlite3_stmt *row =
		database_prepare(db,
				 "SELECT min(rowid), message, rank, count(*) - 1, sum(lost), "
				 "       (SELECT count(*) > 1 FROM _tasks) "
				 "FROM _diagnostics WHERE severity != 'info' AND code NOT IN "
				 "       (SELECT DISTINCT %Q || source FROM _names) "
				 "GROUP BY code ORDER BY 1",
				 EMPTY_SOURCE_CODE);

	while (database_step(row) > 0) {
		int64_t rank = database_nullable(row, 2);
		long long others = sqlite3_column_int64(row, 3);
		long long lost = sqlite3_column_int64(row, 4);
		AUTO_FREE char *who = rank != RECORD_NULL && sqlite3_column_int(row, 5)
					      ? format_text("rank %lld: ", (long long)rank)
					      : copy_text("");

		if (!others)
			say("warning: %s%s", who, database_text(row, 1));
		else if (!lost)
			say("warning: %s%s (and %lld more like it in `diagnostics`)", who,
			    database_text(row, 1), others);
		else
			say("warning: %s%s (and %lld more like it in `diagnostics`; %lld lost in all)",
			    who, database_text(row, 1), others, lost);
	}
}

void report_say_warnings(sqlite3 *db, bool with_absences)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		db,
		"SELECT CASE severity WHEN 'info' THEN 'note' ELSE 'warning' END, message "
		"FROM _merge_diagnostics "
		"WHERE severity != 'info' OR (%d AND code = 'missing-ranks')",
		with_absences);

	say_tasks_warnings(db);
	for (int lines = 0; database_step(row) > 0; lines++) {
		if (lines == MAX_MERGE_LINES) {
			say("warning: there are more in `diagnostics`");
			break;
		}
		say("%s: %s", database_text(row, 0), database_text(row, 1));
	}
}
