/* A prediction as text, and as JSON. */
#include <jansson.h>
#include <string.h>

#include "analysis/predict/prediction.h"
#include "base/words.h"

static double change_percent(int64_t ns, int64_t base_ns)
{
	return 100 * (double)(ns - base_ns) / (double)base_ns;
}

static bool is_shown(const struct components *components, size_t index)
{
	return components->list.items[index].launch == components->launch;
}

/* A line for each program, with its ranks and its command as it was traced. */
static text_list multi_prog_lines(const struct split *split)
{
	const struct components *components = &split->subject->components;
	const struct model *model = split->subject->model;
	AUTO_FREE bool *is_told = allocate(components->list.count, sizeof(*is_told));
	AUTO_FINALIZE sqlite3_stmt *command =
		database_prepare(model->db, "SELECT command FROM processes WHERE process_id = ?");
	text_list lines = {0};
	long long first = 0;

	for (size_t rank = 1; rank < model->ranks.count; rank++) {
		uint32_t own = components->of_rank[rank];
		const char *program = components->list.items[own].program;
		int64_t process = model->processes.items[model->ranks.items[rank].main_process].id;
		long long count = 0;

		if (!own || !is_shown(components, own) || is_told[own])
			continue;
		for (size_t index = 1; index < components->list.count; index++) {
			if (is_shown(components, index) &&
			    strcmp(components->list.items[index].program, program) == 0) {
				count += split->ranks[index];
				is_told[index] = true;
			}
		}

		const char *words =
			database_look_up(command, process) > 0 ? database_text(command, 0) : "";

		text_list_add(&lines,
			      count == 1 ? format_text("%lld %s", first, *words ? words : program)
					 : format_text("%lld-%lld %s", first, first + count - 1,
						       *words ? words : program));
		first += count;
	}
	return lines;
}

static void print_split(FILE *file, const struct prediction *prediction)
{
	const struct split *split = &prediction->split;
	const struct components *components = &split->subject->components;
	text_list lines = multi_prog_lines(split);
	bool has_groups = false;

	fprintf(file, "\n%s\n  ranks    now  component\n",
		!prediction->is_best_split  ? "Split"
		: split_is_unchanged(split) ? "Keep the split that the run has: no other gains 2%"
					    : "Best split");
	for (size_t index = 1; index < components->list.count; index++) {
		const struct component *component = &components->list.items[index];
		AUTO_FREE char *name = words_printable(component->name);

		if (!is_shown(components, index))
			continue;
		has_groups |= component->is_group;
		fprintf(file, "%7lld %6lld  %s\n", (long long)split->ranks[index],
			(long long)component->size, name);
	}
	if (has_groups)
		fputs("PROGRAM:FUNCTION is a group of one program's ranks. That program's own options "
		      "set its size.\n",
		      file);
	if (lines.count > 1)
		fputs("\nFor srun --multi-prog\n", file);
	for (size_t index = 0; lines.count > 1 && index < lines.count; index++) {
		AUTO_FREE char *line = words_printable(lines.items[index]);

		fprintf(file, "  %s\n", line);
	}
	text_list_free(&lines);
}

void prediction_print_text(FILE *file, const struct prediction *prediction)
{
	const struct replay *replay = &prediction->run.subject.replay;

	fprintf(file, "Measured   %8s\n", words_duration(replay->measured_ns).text);
	fprintf(file, "Replayed   %8s  %+.1f%%, with nothing changed\n",
		words_duration(replay->replayed_ns).text,
		change_percent(replay->replayed_ns, replay->measured_ns));
	fprintf(file, "Predicted  %8s  %+.1f%%, between %s and %s\n",
		words_duration(prediction->predicted_ns).text,
		change_percent(prediction->predicted_ns, replay->measured_ns),
		words_duration(prediction->low_ns).text, words_duration(prediction->high_ns).text);
	if (prediction->split.subject)
		print_split(file, prediction);
	fputs("\nAssumptions\n", file);
	vector_for_each(assumption, &prediction->assumptions)
		words_print_wrapped(file, "  - ", *assumption);
}

static json_t *texts_json(const text_list *texts)
{
	json_t *array = json_array();

	vector_for_each(text, texts) {
		AUTO_FREE char *valid = words_valid(*text);

		json_array_append_new(array, json_string(valid));
	}
	return array;
}

static void add_split(json_t *all, const struct split *split)
{
	const struct components *components = &split->subject->components;
	text_list lines = multi_prog_lines(split);
	json_t *ranks = json_object();

	for (size_t index = 1; index < components->list.count; index++) {
		AUTO_FREE char *name = words_valid(components->list.items[index].name);

		if (is_shown(components, index))
			json_object_set_new(ranks, name, json_integer(split->ranks[index]));
	}
	json_object_set_new(all, "split", ranks);
	json_object_set_new(all, "multi_prog", lines.count > 1 ? texts_json(&lines) : json_array());
	text_list_free(&lines);
}

void prediction_print_json(FILE *file, const struct prediction *prediction)
{
	const struct replay *replay = &prediction->run.subject.replay;
	json_t *all = must_have(json_pack(
		"{sI sI sI sI sI so}", "measured_ns", (json_int_t)replay->measured_ns,
		"replayed_ns", (json_int_t)replay->replayed_ns, "predicted_ns",
		(json_int_t)prediction->predicted_ns, "low_ns", (json_int_t)prediction->low_ns,
		"high_ns", (json_int_t)prediction->high_ns, "assumptions",
		texts_json(&prediction->assumptions)));

	if (prediction->split.subject)
		add_split(all, &prediction->split);
	json_dumpf(all, file, JSON_INDENT(1));
	putc('\n', file);
	json_decref(all);
}
