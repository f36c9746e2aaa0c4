#include "analysis/summary.h"

#include <ctype.h>
#include <jansson.h>
#include <string.h>

#include "analysis/path.h"
#include "base/words.h"
#include "common/record.h"

enum {
	TEXT_FINDINGS = 10,
	TEXT_PATH_ROWS = 5,
	JSON_PATH_ROWS = 100,
};

/* The critical path's time in one name or on one rank. */
struct path_share {
	int64_t ns;
	size_t index;
};

/* The largest shares in falling order, and then one of 0. */
typedef struct path_share top_shares[JSON_PATH_ROWS + 1];

struct path_profile {
	int64_t total_ns;
	top_shares names; /* an index past the model's names is a GPU that is about to start */
	top_shares ranks;
};

struct path_sums {
	const struct model *model;
	int64_t *by_name;
	int64_t *by_rank;
};

static void add_segment(void *state, const struct path_segment *segment)
{
	const struct path_sums *sums = state;
	const struct model *model = sums->model;
	size_t name = segment->work && !segment->event ? model->names->count
						       : model->events[segment->event].name;

	sums->by_name[name] += span_ns(segment->span);
	sums->by_rank[model->threads.items[segment->thread].rank] += span_ns(segment->span);
}

/* Returns the sum of all. */
static int64_t keep_largest(top_shares top, const int64_t *ns, size_t count)
{
	int64_t total_ns = 0;

	for (size_t index = 0; index < count; index++) {
		size_t place = JSON_PATH_ROWS;

		for (; place && top[place - 1].ns < ns[index]; place--)
			top[place] = top[place - 1];
		top[place] = (struct path_share){ns[index], index};
		total_ns += ns[index];
	}
	top[JSON_PATH_ROWS].ns = 0;
	return total_ns;
}

static struct path_profile profile_path(const struct analysis *analysis)
{
	const struct model *model = &analysis->model;
	AUTO_FREE int64_t *by_name = allocate(model->names->count + 1, sizeof(*by_name));
	AUTO_FREE int64_t *by_rank = allocate(model->ranks.count, sizeof(*by_rank));
	struct path_profile profile = {0};

	path_visit(model, &analysis->waits, add_segment,
		   &(struct path_sums){model, by_name, by_rank});
	keep_largest(profile.names, by_name, model->names->count + 1);
	profile.total_ns = keep_largest(profile.ranks, by_rank, model->ranks.count);
	return profile;
}

static struct name name_of(const struct model *model, const struct path_share *share)
{
	if (share->index == model->names->count)
		return (struct name){"gpu", "(before work starts)"};
	return share->index ? names_fetch(model->names, (uint32_t)share->index)
			    : (struct name){"host", "(outside any range or call)"};
}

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

void summary_print_findings(FILE *file, const struct analysis *analysis, const char *report)
{
	const struct findings *findings = &analysis->findings;
	const struct model *model = &analysis->model;
	size_t count = findings->list.count;

	for (size_t index = 0; index < count && index < TEXT_FINDINGS; index++) {
		const struct finding *finding = &findings->list.items[index];

		fprintf(file, "%s%zu. %s", index ? "\n" : "", index + 1, finding->kind);
		if (finding->cost_ns)
			fprintf(file, ", %s", words_duration(finding->cost_ns).text);
		if (has_several_steps(model))
			fprintf(file, ", in step %lld", (long long)finding->step);
		putc('\n', file);
		words_print_wrapped(file, "   ", finding->text);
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

static void print_efficiency(FILE *file, const struct analysis *analysis)
{
	if (analysis->efficiency.count)
		fputs("\nEfficiency\n  step  ranks  runtime  parallel = load balance x communication "
		      "(serialisation x transfer)  program\n",
		      file);
	vector_for_each(row, &analysis->efficiency) {
		AUTO_FREE char *program = words_printable(row->program ?: "(all)");

		fprintf(file, "  %4lld %6lld %8s %8.0f%% %13.0f%% %14.0f%% %13.0f%% %9.0f%%   %s\n",
			(long long)row->step, (long long)row->ranks,
			words_duration(row->runtime_ns).text, 100 * row->parallel,
			100 * row->load_balance, 100 * row->communication, 100 * row->serialisation,
			100 * row->transfer, program);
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

static bool is_shown(const struct path_profile *profile, const struct path_share *list, int row)
{
	return row < TEXT_PATH_ROWS && list[row].ns > profile->total_ns / 200;
}

static void print_path(FILE *file, const struct analysis *analysis)
{
	const struct model *model = &analysis->model;
	struct path_profile profile = profile_path(analysis);
	double percent = 100.0 / (double)most(profile.total_ns, 1);

	if (profile.total_ns)
		fprintf(file, "\nCritical path, %s", words_duration(profile.total_ns).text);
	for (int row = 0; model->ranks.count > 2 && is_shown(&profile, profile.ranks, row); row++)
		fprintf(file, "%s %.0f%% on rank %lld", row ? "," : ":",
			percent * (double)profile.ranks[row].ns,
			(long long)model->ranks.items[profile.ranks[row].index].number);
	if (profile.total_ns)
		putc('\n', file);
	for (int row = 0; is_shown(&profile, profile.names, row); row++) {
		struct name name = name_of(model, &profile.names[row]);
		AUTO_FREE char *line = format_text(
			"%8s %4.0f%%  %-7s %.75s", words_duration(profile.names[row].ns).text,
			percent * (double)profile.names[row].ns, name.source, name.text);

		words_print_wrapped(file, "  ", line);
	}
}

void summary_print_text(FILE *file, const struct analysis *analysis, const char *report)
{
	const struct findings *findings = &analysis->findings;

	if (analysis->model.event_count <= 1)
		fputs("The report has no events; its view `diagnostics` says why.\n", file);
	else if (!findings->list.count)
		fprintf(file,
			"No findings: no hang, no error, and no cause that costs its ranks %g%% of "
			"their recorded time.\n",
			findings->threshold_percent);
	summary_print_findings(file, analysis, report);
	print_efficiency(file, analysis);
	print_path(file, analysis);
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
	return object;
}

static json_t *efficiency_json(const struct efficiency *row)
{
	return json_pack("{so so so so sf sf sf sf sf}", "step", number_json(row->step), "program",
			 text_json(row->program), "ranks", number_json(row->ranks), "runtime_ns",
			 number_json(row->runtime_ns), "parallel", row->parallel, "load_balance",
			 row->load_balance, "communication", row->communication, "serialisation",
			 row->serialisation, "transfer", row->transfer);
}

static json_t *path_json(const struct analysis *analysis)
{
	const struct model *model = &analysis->model;
	struct path_profile profile = profile_path(analysis);
	json_t *names = json_array();
	json_t *ranks = json_array();

	for (int row = 0; row < JSON_PATH_ROWS && profile.names[row].ns; row++) {
		struct name name = name_of(model, &profile.names[row]);

		json_array_append_new(names,
				      json_pack("{so so so}", "source", text_json(name.source),
						"name", text_json(name.text), "total_ns",
						number_json(profile.names[row].ns)));
	}
	for (int row = 0; row < JSON_PATH_ROWS && profile.ranks[row].ns; row++) {
		const struct rank *rank = &model->ranks.items[profile.ranks[row].index];

		json_array_append_new(ranks,
				      json_pack("{so so so}", "step", number_json(rank->step),
						"rank", number_json(rank->number), "total_ns",
						number_json(profile.ranks[row].ns)));
	}
	return json_pack("{so so so}", "total_ns", number_json(profile.total_ns), "names", names,
			 "ranks", ranks);
}

void summary_print_json(FILE *file, const struct analysis *analysis)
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
	json_dumpf(all, file, JSON_INDENT(1) | JSON_REAL_PRECISION(6));
	putc('\n', file);
	json_decref(all);
}
