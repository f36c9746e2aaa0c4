#include "common/script.h"

#include <ctype.h>
#include <string.h>

#include "common/choice.h"
#include "common/launcher_names.h"

/* Of its options, those that matter for finding the script. The first four are sets of letters. */
struct interpreter {
	const char *names; /* each may be followed by a version */
	const char *gives_code;
	const char *names_module;
	const char *takes_value; /* the rest of the word, or else the next word */
	const char *takes_rest;	 /* only the rest of the word */
	const char *long_gives_code;
	const char *long_takes_value;
};

static const struct interpreter interpreters[] = {
	{"python pypy platform-python", "c", "m", "WX", "", "", "check-hash-based-pycs"},
	{"sh bash dash ksh zsh csh tcsh", "cs", "", "oO", "", "", "init-file rcfile"},
	{"perl", "eE", "", "I", "0CDFMVdilmx", "", ""},
	{"ruby", "e", "", "CEIr", "0FWix", "", ""},
	{"julia", "eE", "m", "CHJLpt", "Og", "eval print",
	 "cpu-target gcthreads load machine-file procs sysimage threads"},
	{"lua luajit", "", "", "el", "", "", ""},
	{"node", "ep", "", "r", "", "eval print", "import require"},
	{"tclsh", "", "", "", "", "", ""},
};

static const struct interpreter *find_interpreter(const char *name)
{
	for (size_t index = 0; index < sizeof(interpreters) / sizeof(*interpreters); index++) {
		const char *cursor = interpreters[index].names;
		const char *known;
		size_t length;

		while ((length = names_next(&cursor, &known)))
			if (strncmp(name, known, length) == 0 &&
			    (!name[length] || isdigit((unsigned char)name[length])))
				return &interpreters[index];
	}
	return NULL;
}

static const char *name_of_file(const char *path)
{
	bool is_stream = !path || !*path || strcmp(path, "-") == 0 ||
			 strcmp(path, "/dev/stdin") == 0 || strstr(path, "/fd/");

	return is_stream || !*base_name(path) ? NULL : base_name(path);
}

static const char *find_script(const struct interpreter *interpreter, char *const words[]);

/* mpi4py's modules only run the script that follows, with options like Python's own. */
static const char *name_of_module(const struct interpreter *interpreter, const char *module,
				  char *const words[])
{
	if (!module || !names_include("mpi4py mpi4py.futures mpi4py.run", module))
		return module;
	while (words[0] && words[1] && names_include("-rc --rc", words[0]))
		words += 2;
	return find_script(interpreter, words) ?: module;
}

static const char *find_script(const struct interpreter *interpreter, char *const words[])
{
	while (*words && (**words == '-' || **words == '+') && (*words)[1]) {
		const char *letter = *words++ + 1;

		if (strcmp(letter, "-") == 0)
			break;
		if (*letter == '-') {
			if (names_include(interpreter->long_gives_code, letter + 1))
				return NULL;
			words += *words && names_include(interpreter->long_takes_value, letter + 1);
			continue;
		}
		for (; *letter && !strchr(interpreter->takes_rest, *letter); letter++) {
			if (strchr(interpreter->gives_code, *letter))
				return NULL;

			bool is_module = strchr(interpreter->names_module, *letter);

			if (!is_module && !strchr(interpreter->takes_value, *letter))
				continue;

			const char *value = letter[1] ? letter + 1 : *words ? *words++ : NULL;

			if (is_module)
				return name_of_module(interpreter, value, words);
			break;
		}
	}
	return name_of_file(*words);
}

const char *script_name(const char *interpreter, char *const argv[])
{
	const struct interpreter *known = find_interpreter(interpreter);

	return known && argv[0] ? find_script(known, argv + 1) : NULL;
}

/* For a file that begins with #!, the kernel puts the interpreter and one option before it. */
static bool was_run_by_first_line(const char *started_as, char *const argv[])
{
	return argv[0] && argv[1] && strcmp(base_name(argv[0]), started_as) != 0 &&
	       (strcmp(base_name(argv[1]), started_as) == 0 ||
		(argv[2] && strcmp(base_name(argv[2]), started_as) == 0));
}

struct program_names program_names_of(const char *started_as, char *const argv[])
{
	if (was_run_by_first_line(started_as, argv))
		return (struct program_names){started_as, base_name(argv[0])};
	return (struct program_names){script_name(started_as, argv) ?: started_as, started_as};
}
