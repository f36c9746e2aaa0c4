#include "analysis/summary.h"

#include <ctype.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

#include "analysis/gpu_totals.h"
#include "base/words.h"
#include "common/record.h"
#include "model/totals.h"

enum {
	TEXT_FINDINGS = 10,
	TEXT_PATH_ROWS = 5,
};

/* Whether the ranks that recorded anything are of several steps. */
static bool has_several_steps(const struct model *model)
{
	const struct rank *ranks = model->ranks.items;
	const struct thread *threads = model->threads.items;

	return model->threads.count > 1 &&
	       ranks[threads[1].rank].step != ranks[threads[model->threads.count - 1].rank].step;
}

/* Text. */

static void print_shell_word(FILE *file, const char *word)
{
	const char *quote = "";

	for (const char *letter = word; *letter; letter++)
		if (!isalnum((unsigned char)*letter) && !strchr("_-./", *letter))
			quote = "'";
	fputs(quote, file);
	for (; *word; word++)
		fprintf(file, *word == '\'' ? "'\\''" : "%c", *word);
	fputs(quote, file);
}

static const char *remedy_words(const struct finding *finding)
{
	if (finding->is_imbalance)
		return "with that work spread evenly";
	return finding->cause && strcmp(finding->cause, doing_names[DOING_WORK]) == 0
		       ? "without that extra work"
		       : "without it";
}

char *summary_gain_words(const struct finding *finding)
{
	if (!finding->has_gain)
		return NULL;
	return format_text("Gain: %s, the run would be %s shorter.", remedy_words(finding),
			   words_duration(finding->gain_ns).text);
}

void summary_print_findings(FILE *file, const struct analysis *analysis, const char *report)
{
	const struct findings *findings = &analysis->findings;
	const struct model *model = &analysis->model;
	size_t count = findings->list.count;

	for (size_t index = 0; index < count && index < TEXT_FINDINGS; index++) {
		const struct finding *finding = &findings->list.items[index];
		AUTO_FREE char *gain = summary_gain_words(finding);

		fprintf(file, "%s%zu. %s", index ? "\n" : "", index + 1, finding->kind);
		if (finding->cost_ns)
			fprintf(file, ", %s", words_duration(finding->cost_ns).text);
		if (has_several_steps(model))
			fprintf(file, ", in step %lld", (long long)finding->step);
		putc('\n', file);
		words_print_wrapped(file, "   ", finding->text);
		if (gain)
			fprintf(file, "   %s\n", gain);
		words_print_wrapped(file, "   Try: ", finding->advice);
		if (!report)
			continue;
		fputs("   See: trace sql ", file);
		print_shell_word(file, report);
		/* No query holds a text from the report, so double quotes are safe. */
		fprintf(file, " \"%s\"\n", finding->query);
	}
	if (count > TEXT_FINDINGS)
		fprintf(file, "\n... and %zu more; --format json has all\n", count - TEXT_FINDINGS);
}

char *summary_loop_words(const struct analysis *analysis, uint32_t rank)
{
	const struct main_loop *loop = &analysis->scope.loops[rank];
	AUTO_FREE char *step =
		format_text(" of step %lld", (long long)analysis->model.ranks.items[rank].step);

	if (!loop->iterations)
		return NULL;
	return format_text("Main loop%s: %lld iterations, from %s to %s",
			   has_several_steps(&analysis->model) ? step : "",
			   (long long)loop->iterations, words_duration(loop->span.start).text,
			   words_duration(loop->span.end).text);
}

static void print_phases(FILE *file, const struct analysis *analysis)
{
	const struct model *model = &analysis->model;
	const char *gap = "\n";

	for (uint32_t rank = 1; rank < model->ranks.count; rank = model_step_end(model, rank)) {
		AUTO_FREE char *words = summary_loop_words(analysis, rank);

		if (!words)
			continue;
		fprintf(file, "%s%s\n", gap, words);
		gap = "";
	}
}

static struct short_text percent_words(double part)
{
	struct short_text words = {"?"};

	if (!isnan(part))
		snprintf(words.text, sizeof(words.text), "%.0f%%", 100 * part);
	return words;
}

static void print_efficiency(FILE *file, const struct analysis *analysis)
{
	if (analysis->efficiency.count)
		fputs("\nEfficiency\n  step  ranks  runtime  parallel = load balance x communication "
		      "(serialisation x transfer)  program\n",
		      file);
	vector_for_each(row, &analysis->efficiency) {
		AUTO_FREE char *program = words_printable(row->program ?: "(all)");

		fprintf(file, "  %4lld %6lld %8s %8.0f%% %13.0f%% %14.0f%% %14s %10s   %s\n",
			(long long)row->step, (long long)row->ranks,
			words_duration(row->runtime_ns).text, 100 * row->parallel,
			100 * row->load_balance, 100 * row->communication,
			percent_words(row->serialisation).text, percent_words(row->transfer).text,
			program);
	}
	if (analysis->couplings.count)
		fputs("\nWaits between programs, summed over ranks\n", file);
	vector_for_each(coupling, &analysis->couplings) {
		AUTO_FREE char *line =
			format_text("%8s  %s for %s", words_duration(coupling->wait_ns).text,
				    coupling->program, coupling->cause_program);

		words_print_wrapped(file, "  ", line);
	}
}

static bool is_shown(const struct path_shares *path, int64_t ns, size_t row)
{
	return row < TEXT_PATH_ROWS && path_share_matters(path, ns);
}

static void print_path_row(FILE *file, const struct path_shares *path, int64_t ns,
			   const char *source, const char *name)
{
	AUTO_FREE char *line =
		format_text("%8s %4.0f%%  %-7s %.75s", words_duration(ns).text,
			    100.0 * (double)ns / (double)path->total_ns, source, name);

	words_print_wrapped(file, "  ", line);
}

static void print_path_functions(FILE *file, const struct path_shares *path)
{
	size_t row = 0;

	vector_for_each(place, &path->functions.places) {
		if (!is_shown(path, place->ns, row) || !place_is_seen(place))
			return;

		AUTO_FREE char *words = frame_words(place->frame);

		if (!row++)
			fputs("  Its functions, by samples\n", file);
		print_path_row(file, path, least(place->ns, path->total_ns),
			       doing_names[place->doing], words);
	}
}

char *summary_path_words(const struct model *model, const struct path_shares *path)
{
	char *words = format_text("Critical path, %s", words_duration(path->total_ns).text);

	for (size_t row = 0; model->ranks.count > 2 && is_shown(path, path->ranks[row].ns, row);
	     row++) {
		AUTO_FREE char *before = words;

		words = format_text("%s%s %.0f%% on rank %lld", before, row ? "," : ":",
				    100.0 * (double)path->ranks[row].ns / (double)path->total_ns,
				    (long long)model->ranks.items[path->ranks[row].index].number);
	}
	return words;
}

static void print_path(FILE *file, struct analysis *analysis)
{
	const struct model *model = &analysis->model;
	struct path_shares path = path_shares_find(analysis);
	AUTO_FREE char *title = summary_path_words(model, &path);

	if (path.total_ns)
		fprintf(file, "\n%s\n", title);
	for (size_t row = 0; is_shown(&path, path.names[row].ns, row); row++) {
		AUTO_FREE char *text = path_share_words(model, &path.names[row]);

		print_path_row(file, &path, path.names[row].ns,
			       path_share_name(model, &path.names[row]).source, text);
	}
	print_path_functions(file, &path);
	profile_free(&path.functions);
}

void summary_print_text(FILE *file, struct analysis *analysis, const char *report)
{
	const struct findings *findings = &analysis->findings;

	if (model_has_only_totals(&analysis->model))
		fputs("The report has only totals, so no waits were looked for. `trace stats` shows them.\n",
		      file);
	else if (analysis->model.event_count <= 1)
		fputs("The report has no events; its view `diagnostics` says why.\n", file);
	else if (!findings->list.count)
		fprintf(file,
			"No findings: no hang, no error, and no cause that costs its ranks %g%% of "
			"their recorded time.\n",
			findings->threshold_percent);
	summary_print_findings(file, analysis, report);
	print_phases(file, analysis);
	print_efficiency(file, analysis);
	print_path(file, analysis);
	gpu_totals_print(file, analysis->model.db);
	if (findings->limits.count)
		fputs("\nLimits of this analysis\n", file);
	vector_for_each(limit, &findings->limits)
		words_print_wrapped(file, "  - ", *limit);
}

/* JSON. */

static json_t *text_json(const char *text)
{
	AUTO_FREE char *valid = text ? words_valid(text) : NULL;

	return valid ? json_string(valid) : json_null();
}

static json_t *number_json(int64_t number)
{
	return number == RECORD_NULL ? json_null() : json_integer(number);
}

static json_t *ranks_json(const rank_set *ranks)
{
	json_t *array = json_array();

	vector_for_each(rank, ranks)
		json_array_append_new(array, json_integer(*rank));
	return array;
}

static json_t *finding_json(const struct finding *finding)
{
	json_t *object = json_object();

	json_object_set_new(object, "kind", text_json(finding->kind));
	json_object_set_new(object, "step", number_json(finding->step));
	json_object_set_new(object, "ranks", ranks_json(&finding->ranks));
	json_object_set_new(object, "cause_ranks", ranks_json(&finding->cause_ranks));
	json_object_set_new(object, "cost_ns", number_json(finding->cost_ns));
	json_object_set_new(object, "start", number_json(finding->worst.start));
	json_object_set_new(object, "end", number_json(finding->worst.end));
	json_object_set_new(object, "event_id", number_json(finding->event_id));
	json_object_set_new(object, "text", text_json(finding->text));
	json_object_set_new(object, "advice", text_json(finding->advice));
	json_object_set_new(object, "query", text_json(finding->query));
	json_object_set_new(object, "cause", text_json(finding->cause));
	json_object_set_new(object, "cause_function", text_json(finding->cause_function));
	json_object_set_new(object, "cause_file", text_json(finding->cause_file));
	json_object_set_new(object, "cause_line", number_json(finding->cause_line ?: RECORD_NULL));
	json_object_set_new(object, "cause_from_stack", text_json(finding->cause_from_stack));
	json_object_set_new(object, "cause_to_stack", text_json(finding->cause_to_stack));
	json_object_set_new(object, "wait_stack", text_json(finding->wait_stack));
	json_object_set_new(object, "gain_ns",
			    number_json(finding->has_gain ? finding->gain_ns : RECORD_NULL));
	json_object_set_new(object, "phase", text_json(phase_name(finding->phase)));
	return object;
}

static json_t *efficiency_json(const struct efficiency *row)
{
	return json_pack("{so so so so sf sf sf so so}", "step", number_json(row->step), "program",
			 text_json(row->program), "ranks", number_json(row->ranks), "runtime_ns",
			 number_json(row->runtime_ns), "parallel", row->parallel, "load_balance",
			 row->load_balance, "communication", row->communication, "serialisation",
			 json_real(row->serialisation) ?: json_null(), "transfer",
			 json_real(row->transfer) ?: json_null());
}

static json_t *place_json(const struct place *place)
{
	return json_pack("{so so so so so}", "function", text_json(place->frame->function), "file",
			 text_json(place->frame->file), "line",
			 number_json(place->frame->line ?: RECORD_NULL), "activity",
			 text_json(doing_names[place->doing]), "total_ns", number_json(place->ns));
}

static json_t *path_json(struct analysis *analysis)
{
	const struct model *model = &analysis->model;
	struct path_shares path = path_shares_find(analysis);
	json_t *names = json_array();
	json_t *ranks = json_array();
	json_t *functions = json_array();

	for (int row = 0; row < MAX_PATH_SHARES && path.names[row].ns; row++) {
		struct name name = path_share_name(model, &path.names[row]);

		json_array_append_new(names,
				      json_pack("{so so so}", "source", text_json(name.source),
						"name", text_json(name.text), "total_ns",
						number_json(path.names[row].ns)));
	}
	for (int row = 0; row < MAX_PATH_SHARES && path.ranks[row].ns; row++) {
		const struct rank *rank = &model->ranks.items[path.ranks[row].index];

		json_array_append_new(ranks,
				      json_pack("{so so so}", "step", number_json(rank->step),
						"rank", number_json(rank->number), "total_ns",
						number_json(path.ranks[row].ns)));
	}
	vector_for_each(place, &path.functions.places)
		if (json_array_size(functions) < MAX_PATH_SHARES)
			json_array_append_new(functions, place_json(place));
	profile_free(&path.functions);
	return json_pack("{so so so so}", "total_ns", number_json(path.total_ns), "names", names,
			 "ranks", ranks, "functions", functions);
}

void summary_print_json(FILE *file, struct analysis *analysis)
{
	json_t *all =
		must_have(json_pack("{s[] s[] s[] so s[]}", "findings", "efficiency", "coupling",
				    "critical_path", path_json(analysis), "limits"));

	vector_for_each(finding, &analysis->findings.list)
		json_array_append_new(json_object_get(all, "findings"), finding_json(finding));
	vector_for_each(row, &analysis->efficiency)
		json_array_append_new(json_object_get(all, "efficiency"), efficiency_json(row));
	vector_for_each(row, &analysis->couplings)
		json_array_append_new(json_object_get(all, "coupling"),
				      json_pack("{so so so}", "program", text_json(row->program),
						"cause_program", text_json(row->cause_program),
						"wait_ns", number_json(row->wait_ns)));
	vector_for_each(limit, &analysis->findings.limits)
		json_array_append_new(json_object_get(all, "limits"), text_json(*limit));
	json_object_set_new(all, "gpus", gpu_totals_json(analysis->model.db));
	json_dumpf(all, file, JSON_INDENT(1) | JSON_REAL_PRECISION(6));
	putc('\n', file);
	json_decref(all);
}
