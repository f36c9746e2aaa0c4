#include "analysis/status/status.h"

#include "analysis/status/stacks.h"
#include "analysis/summary.h"
#include "model/connection.h"
#include "model/totals.h"

extern const struct sql_module status_modules[];

/* is_standby(thread_id, name_id) */
static void is_standby(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct model *model = sqlite3_user_data(context);
	uint32_t thread = model_thread_index(model, sqlite3_value_int64(values[0]));
	uint32_t name = names_index(model->names, sqlite3_value_int64(values[count - 1]));

	sqlite3_result_int(context, model_is_standby(model, thread, model->names->roles[name]));
}

/* has_lost_end(event_id, thread_id, name_id, start), of an event without an end */
static void has_lost_end(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct model *model = sqlite3_user_data(context);
	uint32_t thread = model_thread_index(model, sqlite3_value_int64(values[1]));
	int64_t end = model_event_end(model, sqlite3_value_int64(values[0]), thread,
				      names_index(model->names, sqlite3_value_int64(values[2])),
				      sqlite3_value_int64(values[count - 1]));

	sqlite3_result_int(context, end < model_process_of(model, thread)->life.end);
}

/* is_main_process(process_id) */
static void is_main_process(sqlite3_context *context, int count, sqlite3_value **values)
{
	const struct model *model = sqlite3_user_data(context);
	uint32_t process = model_process_index(model, sqlite3_value_int64(values[count - 1]));

	sqlite3_result_int(context,
			   model->ranks.items[model->processes.items[process].rank].main_process ==
				   process);
}

int status_print(sqlite3 *db, struct printer *printer, bool by_stack)
{
	struct analysis analysis = {0};
	struct model *model = &analysis.model;
	bool wants_hangs = printer->format == PRINT_TABLE && !by_stack;
	int result = wants_hangs ? analysis_begin(&analysis, &(struct reading){.db = db}, NULL)
				 : model_load(model, db) ?: model_scan(model, NULL, NULL, NULL);

	sqlite3_create_function(db, "is_standby", 2, SQLITE_UTF8, model, is_standby, NULL, NULL);
	sqlite3_create_function(db, "is_main_process", 1, SQLITE_UTF8, model, is_main_process, NULL,
				NULL);
	sqlite3_create_function(db, "has_lost_end", 4, SQLITE_UTF8, model, has_lost_end, NULL,
				NULL);
	result = result ?: database_run(db, "%s", module_named(status_modules, "states")->sql);
	result = result
			 ?: by_stack ? status_print_stacks(db, printer)
				     : query_print(db, status_modules->sql, printer);
	if (result == 0 && wants_hangs) {
		result = analysis_find_hangs(&analysis);
		if (analysis.findings.list.count)
			putc('\n', printer->file);
		summary_print_findings(printer->file, &analysis, NULL);
		if (model_ends_without_events(model))
			fputs("\nNo deadlock was looked for: that would need events, and --summary has only the\n"
			      "pending calls. Add --keep-last to it next time.\n",
			      printer->file);
	}
	analysis_end(&analysis);
	return result;
}
