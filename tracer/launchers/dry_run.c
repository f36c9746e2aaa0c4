/* Says what a command would trace, without starting anything.
 *
 * The choice goes by the executable that finally runs, which only running can tell. Where a later
 * word of a command fits a pattern, the first word is taken for a wrapper, and the row says so.
 */
#include <fnmatch.h>

#include "base/failure.h"
#include "base/rank_list.h"
#include "base/source_table.h"
#include "common/choice.h"
#include "common/executable.h"
#include "common/script.h"
#include "tracer/launchers/multi_prog.h"
#include "tracer/launchers/parsed_line.h"
#include "tracer/launchers/script_lines.h"

enum {
	RANKS_COLUMN = 24,
	PROGRAM_COLUMN = 16,
	UNKNOWN = -1,
};

struct preview {
	FILE *out;
	const struct settings *settings;
	text_list names; /* of every program seen */
	text_list words; /* base names of the arguments, any of which a wrapper might run */
	long next_rank;	 /* of the next section, or UNKNOWN */
};

/* What one command would trace. */
struct verdict {
	const char *program;
	const char *wrapper; /* NULL if `program` is certain to run */
	uint32_t sources;
	bool chosen;
};

static void note_name(text_list *names, const char *name)
{
	vector_for_each(known, names)
		if (strcmp(*known, name) == 0)
			return;
	text_list_add(names, copy_text(name));
}

static bool looks_like_program(const char *word)
{
	char path[PATH_MAX];

	return strchr(word, '/') && executable_find(word, path) == 0;
}

static struct verdict judge(struct preview *preview, char *const command[])
{
	const char *choice = preview->settings->choice;
	const char *first = base_name(command[0]);
	const char *script = script_name(first, command);
	struct verdict verdict = {.program = script ?: first};

	note_name(&preview->names, first);
	verdict.chosen = choice_match(choice, first, &verdict.sources);
	if (script) {
		note_name(&preview->names, script);
		verdict.chosen |= choice_match(choice, script, &verdict.sources);
	}
	for (char *const *word = command + 1; *word; word++) {
		const char *name = base_name(*word);
		bool is_program = looks_like_program(*word);

		note_name(is_program ? &preview->names : &preview->words, name);
		if (verdict.chosen || **word == '-')
			continue;
		verdict.chosen = choice_match(choice, name, &verdict.sources);
		if (verdict.chosen || is_program)
			verdict.program = name;
		if (verdict.chosen)
			verdict.wrapper = first;
	}
	return verdict;
}

static void print_heading(const struct preview *preview)
{
	fprintf(preview->out, "%-*s %-*s %s\n", RANKS_COLUMN, "RANKS", PROGRAM_COLUMN, "PROGRAM",
		"SOURCES");
}

static void print_row(const struct preview *preview, const char *ranks,
		      const struct verdict *verdict, const char *left_out_by)
{
	AUTO_FREE char *sources = sources_format(verdict->sources);

	fprintf(preview->out, "%-*s %-*s ", RANKS_COLUMN, ranks, PROGRAM_COLUMN, verdict->program);
	if (!verdict->chosen || left_out_by)
		fprintf(preview->out, "not traced (%s)\n",
			verdict->chosen ? left_out_by : "--select");
	else if (verdict->wrapper)
		fprintf(preview->out, "%s (if %s runs it)\n", sources, verdict->wrapper);
	else
		fprintf(preview->out, "%s\n", sources);
}

/* A row for the ranks that --ranks keeps, and one for the others. */
static void print_ranks(const struct preview *preview, const bool *member, size_t count,
			const struct verdict *verdict)
{
	AUTO_FREE bool *shown = allocate(count, sizeof(*shown));

	for (int kept = 1; kept >= 0; kept--) {
		for (size_t rank = 0; rank < count; rank++)
			shown[rank] = member[rank] &&
				      (!verdict->chosen ||
				       rank_list_has(preview->settings->ranks, (long)rank)) == kept;

		AUTO_FREE char *list = rank_list_format(shown, count);

		if (*list)
			print_row(preview, list, verdict, kept ? NULL : "--ranks");
	}
}

/* For ranks that only the launcher can count. */
static void print_uncounted(const struct preview *preview, const char *description,
			    const struct verdict *verdict)
{
	const char *wanted = preview->settings->ranks;
	AUTO_FREE char *ranks = *wanted && verdict->chosen
					? format_text("%s, if in %s", description, wanted)
					: copy_text(description);

	print_row(preview, ranks, verdict, NULL);
}

static void preview_entry(struct preview *preview, const struct multi_prog *file,
			  const struct multi_prog_entry *entry, long task_count, bool counted)
{
	AUTO_FREE bool *member = allocate((size_t)task_count, sizeof(*member));
	bool is_rest = multi_prog_is_rest(entry->ranks);
	range_list ranges = {0};
	text_list words = {0};

	vector_for_each(other, &file->entries)
		if (is_rest || other == entry)
			multi_prog_ranges(other->ranks, &ranges);
	memset(member, is_rest, (size_t)task_count);
	vector_for_each(range, &ranges)
		memset(member + range->first, !is_rest, (size_t)(range->last - range->first + 1));
	multi_prog_words(entry->command, !is_rest && ranges.count ? ranges.items->first : 0, 0,
			 &words);

	struct verdict verdict = judge(preview, words.items);

	if (is_rest && !counted)
		print_uncounted(preview, "the rest", &verdict);
	else
		print_ranks(preview, member, (size_t)task_count, &verdict);
	free(ranges.items);
	text_list_free(&words);
}

static int preview_multi_prog(struct preview *preview, const char *path, long task_count)
{
	struct multi_prog file;

	if (multi_prog_read(path, &file) < 0)
		return -1;

	long named = multi_prog_validate(&file);
	int result = 0;

	if (named < 0)
		result = fail("srun will refuse %s, since %s; try `trace doctor %s`", path,
			      failure_message(), path);
	else if (task_count != UNKNOWN && named > task_count)
		result = fail("%s names rank %ld, but srun is to start %ld tasks", path, named - 1,
			      task_count);
	vector_for_each(entry, &file.entries)
		if (result == 0)
			preview_entry(preview, &file, entry,
				      task_count == UNKNOWN ? named : task_count,
				      task_count != UNKNOWN);
	multi_prog_free(&file);
	return result;
}

static void preview_program(struct preview *preview, const struct section *section, long count)
{
	size_t length = section->end - section->program;
	AUTO_FREE char **command = allocate(length + 1, sizeof(*command));

	memcpy(command, section->words + section->program, length * sizeof(*command));

	struct verdict verdict = judge(preview, command);
	long first = preview->next_rank;

	preview->next_rank = first == UNKNOWN || count == UNKNOWN ? UNKNOWN : first + count;
	if (preview->next_rank == UNKNOWN) {
		AUTO_FREE char *from = format_text("from %ld", first);

		print_uncounted(preview,
				first == UNKNOWN ? "the next"
				: first		 ? from
						 : "all",
				&verdict);
		return;
	}

	AUTO_FREE bool *member = allocate((size_t)preview->next_rank, sizeof(*member));

	memset(member + first, true, (size_t)count);
	print_ranks(preview, member, (size_t)preview->next_rank, &verdict);
}

/* A section without a program runs that of the next one. */
static const struct section *program_for(const section_list *sections,
					 const struct section *section)
{
	while (!section_has_program(section) && section + 1 < sections->items + sections->count)
		section++;
	return section;
}

static int preview_sections(struct preview *preview, const struct parsed_line *parsed)
{
	const section_list *sections = parsed_line_task_sections(parsed);

	print_heading(preview);
	preview->next_rank = 0;
	vector_for_each(section, sections) {
		bool inherits = parsed->launcher->sections_share_program;
		const struct section *owner = inherits ? program_for(sections, section) : section;
		long count = parsed_line_task_count(parsed, section) ?: UNKNOWN;

		if (!section_has_program(owner))
			continue;
		if (!parsed_line_is_multi_prog(parsed, owner))
			preview_program(preview, owner, count);
		else if (preview_multi_prog(preview, owner->words[owner->program], count) < 0)
			return -1;
	}
	return 0;
}

static int preview_launcher(struct preview *preview, const struct launcher_line *line)
{
	struct parsed_line parsed;
	int result = 0;

	if (!launcher_starts_tasks(line)) {
		fprintf(preview->out, "This line starts no tasks.\n");
		return 0;
	}
	if (parsed_line_read(line, &parsed) < 0 || parsed_line_check_wrappable(&parsed) < 0)
		result = fail("the tasks would run untraced: %s", failure_message());
	else
		result = preview_sections(preview, &parsed);
	parsed_line_free(&parsed);
	return result;
}

static void preview_lone_command(struct preview *preview, char *const command[])
{
	struct task_identity identity;
	struct verdict verdict = judge(preview, command);

	launcher_identify_task(NULL, &identity);

	AUTO_FREE char *rank = format_text("%d", identity.rank);

	print_heading(preview);
	print_row(preview, rank, &verdict,
		  rank_list_has(preview->settings->ranks, identity.rank) ? NULL : "--ranks");
}

static void preview_script_line(struct preview *preview, const struct script_line *found)
{
	char executable[PATH_MAX];

	fprintf(preview->out, "\nThe launcher at %s:\n", found->place);
	if (!found->words.count) {
		fprintf(preview->out, "Its words are known only when the script runs.\n");
		return;
	}

	struct launcher_line line = launcher_find(found->words.items, executable);

	/* The script may yet write the file, or change its folder. */
	if (preview_launcher(preview, &line) < 0)
		fprintf(preview->out, "As things are now, %s\n", failure_message());
}

static void preview_script(struct preview *preview, char *const command[])
{
	bool names_shell = names_include("sh bash", base_name(command[0])) && command[1];
	script_line_list lines = {0};
	char path[PATH_MAX];

	if (names_shell || executable_find(command[0], path) == 0)
		script_lines_find(names_shell ? command[1] : path, &lines);
	vector_for_each(line, &lines)
		preview_script_line(preview, line);
	if (!lines.count)
		fprintf(preview->out,
			"The same choice holds for whatever %s starts, which only a run can show. "
			"To see a launcher's ranks, put its line after --dry-run.\n",
			base_name(command[0]));
	script_lines_free(&lines);
}

static bool fits_any(const char *glob, const text_list *names)
{
	vector_for_each(name, names)
		if (fnmatch(glob, *name, 0) == 0)
			return true;
	return false;
}

static void report_idle_patterns(const struct preview *preview)
{
	const char *cursor = preview->settings->choice;
	struct choice_rule rule;

	while (preview->names.count && choice_next_rule(&cursor, &rule)) {
		if (!rule.glob[0] || fits_any(rule.glob, &preview->names) ||
		    fits_any(rule.glob, &preview->words))
			continue;
		fprintf(preview->out, "--select %s matches none of the names seen:", rule.glob);
		vector_for_each(name, &preview->names)
			fprintf(preview->out, "%s %s", name == preview->names.items ? "" : ",",
				*name);
		fputc('\n', preview->out);
	}
}

int launcher_dry_run(FILE *out, char *const command[], const struct settings *settings)
{
	struct preview preview = {.out = out, .settings = settings};
	char executable[PATH_MAX];
	struct launcher_line line = launcher_find(command, executable);
	int result = 0;

	if (!*executable)
		return fail("cannot find the program %s", command[0]);
	if (!line.launcher) {
		preview_lone_command(&preview, command);
		preview_script(&preview, command);
	} else {
		result = preview_launcher(&preview, &line);
	}
	if (result == 0)
		report_idle_patterns(&preview);
	text_list_free(&preview.names);
	text_list_free(&preview.words);
	return result;
}
