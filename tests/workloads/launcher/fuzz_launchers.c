/* fuzz_launchers multi-prog|lines|scripts SEED ROUNDS: feeds the launcher parsers, and checks that
 * wrapping adds the wrapper and changes nothing else. Nothing is run. The working folder holds
 * files named as the launchers are, and after a fault the input: `conf`, `apps`, `job.sh`, `line`.
 */
#include <assert.h>

#include "tracer/launchers/definition.h"
#include "tracer/launchers/multi_prog.h"

#define PICK(list) ((list)[draw(COUNT_OF(list))])

static const char *const launchers[] = {"./srun", "./orterun", "./prterun", "./mpiexec.hydra"};
static char *const wrapper[] = {"/a/trace", "step's%t", NULL};
static const struct settings settings = {.choice = "4:prog*", .ranks = "0-2,5"};

static const char *const rank_lists[] = {"0",
					 "1",
					 "2-3",
					 "0,1,2,3",
					 "4-9",
					 "*",
					 "1,,2,",
					 "3-1",
					 "-1",
					 "0 - 2",
					 "1–2",
					 "\ufeff0",
					 "07",
					 "1-",
					 "#",
					 "trace",
					 "",
					 "2147483648",
					 "99999999999999999999"};
static const char *const pieces[] = {
	" ",	  " ",	      " ",    " ",   "\t",    "./prog", "prog%t", "./job.sh", "trace",
	"-o",	  "a",	      "1",    "0-3", "%t",    "%o",	"%",	  "%q{A}",    "\\",
	"\\\n",	  "\\\r\n",   "\r",   "'",   "''",    "'a b'",	"\"",	  "#",	      "//",
	":",	  " : ",      "=",    "$A",  "${A",   "`",	"(",	  ")",	      ";",
	"|",	  "&",	      "<<E",  ">",   "“",     "”",	"‘",	  "’",	      "–",
	"\u00a0", "\xe2\x80", "\xff", "-n",  "-n 2 ", "--"};
static const char *const plain_words[] = {"./prog",
					  "./prog",
					  "2",
					  "0",
					  "-1",
					  ":",
					  ":",
					  "--",
					  "-",
					  "",
					  "conf",
					  "apps",
					  "A=1",
					  "java",
					  "--site",
					  "-Ouln2",
					  "--multi-prog",
					  "--app",
					  "-configfile",
					  "2147483647",
					  "99999999999999999999"};

static const struct launcher *srun;
static FILE *nowhere;
static long accepted;
static long refused;

static size_t draw(size_t limit)
{
	return (size_t)random() % limit;
}

static void add_pieces(FILE *out)
{
	for (size_t count = draw(8); count; count--) {
		const char *piece = PICK(pieces);

		/* Now and then any byte, or enough to pass one of Slurm's limits. */
		if (!draw(100))
			fputc((int)draw(256), out);
		for (size_t times = draw(200) ? 1 : draw(5000); times; times--)
			fputs(piece, out);
	}
}

static void write_lines(const char *path, const char *heading, const char *const starts[],
			size_t start_count)
{
	FILE *out = must_have(fopen(path, "w"));

	fputs(heading, out);
	for (size_t count = draw(5); count; count--) {
		fprintf(out, "%s %s", starts[draw(draw(4) ? start_count / 3 + 1 : start_count)],
			draw(4) ? "./prog " : "");
		add_pieces(out);
		fputs(draw(10) ? "\n" : "", out);
	}
	fclose(out);
}

static bool words_of_rank(const char *path, long rank, text_list *words)
{
	struct multi_prog file;
	long offset;

	assert(multi_prog_read(path, &file) == 0 && multi_prog_validate(&file) >= 0);

	const struct multi_prog_entry *entry = multi_prog_find(&file, rank, &offset);
	bool found = entry && multi_prog_words(entry->command, rank, offset, words) == 0;

	multi_prog_free(&file);
	return found;
}

/* The task must end up with the words that Slurm would have given it. */
static void check_rank(const char *copy, long rank)
{
	text_list plain = {0};
	text_list wrapped = {0};
	struct task_command command = {0};

	if (words_of_rank("conf", rank, &plain) && plain.count) {
		assert(words_of_rank(copy, rank, &wrapped) && wrapped.count > 2);
		assert(strcmp(wrapped.items[1], wrapper[1]) == 0);
		assert(launcher_task_command(srun, wrapped.items + 2, &command) == 0);
		assert(command.words.count == plain.count ||
		       command.words.count == MULTI_PROG_MAX_WORDS);
		for (size_t index = 1; index < command.words.count; index++)
			assert(strcmp(command.words.items[index], plain.items[index]) == 0);
	}
	text_list_free(&plain);
	text_list_free(&wrapped);
	task_command_free(&command);
}

static bool wrap(char *const argv[], text_list *wrapped)
{
	char executable[PATH_MAX];
	struct launcher_line line = launcher_find(argv, executable);

	assert(line.launcher);
	launcher_dry_run(nowhere, argv, &settings);

	bool is_wrapped =
		launcher_starts_tasks(&line) && launcher_wrap(&line, wrapper, "copy", wrapped) == 0;

	++*(is_wrapped ? &accepted : &refused);
	return is_wrapped;
}

static void fuzz_multi_prog(void)
{
	text_list wrapped = {0};

	write_lines("conf", "", rank_lists, COUNT_OF(rank_lists));

	int faults = launcher_check_multi_prog(nowhere, "conf");

	if (wrap((char *[]){"./srun", "--multi-prog", "conf", NULL}, &wrapped))
		for (long rank = 0; rank < 5; rank++)
			check_rank(wrapped.items[wrapped.count - 1], rank);
	else
		assert(faults > 0);
	text_list_free(&wrapped);
}

/* One of the launcher's own options, whole or cut short. */
static char *draw_option(const struct option_lists *options)
{
	const char *lists[] = {options->no_value, options->optional_value, options->one_value,
			       options->two_values, options->task_count};
	const char *cursor = PICK(lists);
	const char *name = "";
	size_t length = 0;

	for (size_t seen = 1, next_length;; seen++) {
		const char *next;

		if (!(next_length = names_next(&cursor, &next)))
			break;
		if (!draw(seen)) {
			name = next;
			length = next_length;
		}
	}
	return format_text("%s%.*s%s", draw(2) ? "-" : "--",
			   (int)(draw(4) ? length : draw(length + 1)), name, draw(4) ? "" : "=2");
}

static char *draw_word(const struct option_lists *options)
{
	char *word;
	size_t size;

	if (draw(10))
		return draw(2) ? draw_option(options) : copy_text(PICK(plain_words));

	FILE *out = must_have(open_memstream(&word, &size));

	fputs(draw(2) ? "-" : "", out);
	add_pieces(out);
	fclose(out);
	return word;
}

static void check_only_wrapper_is_added(const text_list *argv, const text_list *wrapped)
{
	size_t next = 0;
	bool has_wrapper = false;

	vector_for_each(word, wrapped)
		if (strncmp(*word, "copy", strlen("copy")) == 0)
			return;
	vector_for_each(word, argv)
		if (strstr(*word, "apps") || strstr(*word, "conf"))
			return;
	vector_for_each(word, wrapped) {
		if (strcmp(*word, wrapper[0]) == 0) {
			has_wrapper = true;
			word++;
		} else if (next < argv->count && strcmp(*word, argv->items[next]) == 0) {
			next++;
		} else {
			assert(strncmp(*word, "--job-name=", strlen("--job-name=")) == 0);
		}
	}
	assert(has_wrapper && next == argv->count);
}

static void fuzz_line(void)
{
	static const char *const starts[] = {"-n 1", "-np 2 -x A", "",	"#",
					     ":",    "--app apps", "-n"};
	char executable[PATH_MAX];
	const char *launcher = PICK(launchers);
	struct launcher_line line = launcher_find((char *[]){(char *)launcher, NULL}, executable);
	FILE *kept = must_have(fopen("line", "w"));
	text_list argv = {0};
	text_list wrapped = {0};

	text_list_add(&argv, copy_text(launcher));
	if (!draw(3)) {
		write_lines("apps", "", starts, COUNT_OF(starts));
		text_list_add(&argv,
			      format_text("--%s", line.launcher->options->section_file ?: "app"));
		text_list_add(&argv, copy_text("apps"));
	}
	for (size_t count = draw(argv.count > 1 ? 2 : 9); count; count--)
		text_list_add(&argv, draw_word(line.launcher->options));
	vector_for_each(word, &argv)
		fprintf(kept, "[%s]\n", *word);
	fclose(kept);
	if (wrap(argv.items, &wrapped))
		check_only_wrapper_is_added(&argv, &wrapped);
	text_list_free(&argv);
	text_list_free(&wrapped);
}

static void fuzz_script(void)
{
	static const char *const starts[] = {
		"./srun -n2", "./orterun", "A=1 exec ./srun",	   "if",
		"./job.sh",   "#",	   "time ./mpiexec.hydra", ""};

	write_lines("job.sh", "#!/bin/sh\n", starts, COUNT_OF(starts));
	++*(launcher_dry_run(nowhere, (char *[]){"./job.sh", NULL}, &settings) == 0 ? &accepted
										    : &refused);
}

int main(int argc, char *argv[])
{
	if (argc != 4)
		return 2;

	void (*fuzz)(void) = strcmp(argv[1], "multi-prog") == 0 ? fuzz_multi_prog
			     : strcmp(argv[1], "lines") == 0	? fuzz_line
								: fuzz_script;

	nowhere = must_have(fopen("/dev/null", "w"));
	srun = launcher_line_of("/srun", (char *[]){"srun", NULL}).launcher;
	srandom((unsigned)strtoul(argv[2], NULL, 10));
	for (long rounds = strtol(argv[3], NULL, 10); rounds > 0; rounds--)
		fuzz();
	printf("accepted %ld\nrefused %ld\n", accepted, refused);
	return 0;
}
