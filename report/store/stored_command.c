#include "report/store/stored_command.h"

#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "common/script.h"

enum {
	MAX_WORDS = 32,
};

/* Whether `name`, which lies within one of the words, could not go on in the next. */
static bool is_whole(const char *name, char *const words[])
{
	size_t index = 1;

	while (words[index + 1] && words[index + 1] <= name)
		index++;
	return !has_suffix(name, "...") &&
	       (strchr(name, '.') || !words[index + 1] || words[index + 1][0] == '-' ||
		strcmp(words[index - 1], "-m") == 0);
}

bool stored_command_names(const char *program, const char *command, char **script,
			  char **interpreter)
{
	AUTO_FREE char *text = copy_text(command);
	char *words[MAX_WORDS + 1] = {0};
	char *rest;

	if (!program || !text)
		return false;
	words[0] = strtok_r(text, " ", &rest);
	for (size_t count = 1; count < MAX_WORDS && words[count - 1]; count++)
		words[count] = strtok_r(NULL, " ", &rest);

	struct program_names names = program_names_of(program, words);

	if (strcmp(names.program, names.executable) == 0 ||
	    (names.program != program && !is_whole(names.program, words)))
		return false;
	*script = copy_text(names.program);
	*interpreter = copy_text(names.executable);
	return true;
}
