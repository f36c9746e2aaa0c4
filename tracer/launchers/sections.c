/* Reads options as each launcher does, only to learn where they end. Their values are the
 * launcher's to judge. */
#include "tracer/launchers/sections.h"

#include <ctype.h>

#include "base/failure.h"

enum arity {
	ARITY_NONE,
	ARITY_OPTIONAL,
	ARITY_ONE,
	ARITY_TWO,
	ARITY_UNKNOWN,
};

struct reader {
	const struct launcher *launcher;
	struct section *section;
	size_t option; /* the word that is being read */
	size_t next;   /* the first word that nothing has taken */
};

static const char *names_with(const struct launcher *launcher, enum arity arity)
{
	const char *const lists[] = {launcher->options->no_value, launcher->options->optional_value,
				     launcher->options->one_value, launcher->options->two_values};

	return lists[arity];
}

static enum arity find_whole(const struct launcher *launcher, const char *name)
{
	enum arity arity = ARITY_NONE;

	while (arity < ARITY_UNKNOWN && !names_include(names_with(launcher, arity), name))
		arity++;
	return arity;
}

/* Completes `name`. Of several completions that take the same words any will do: the launcher
 * either knows just one of them, or refuses the line. */
static enum arity find_abbreviated(const struct launcher *launcher, char name[OPTION_NAME_BYTES])
{
	enum arity found = ARITY_UNKNOWN;
	size_t typed = strlen(name);
	const char *completion = name;
	size_t completion_length = typed;

	for (enum arity arity = ARITY_NONE; arity < ARITY_UNKNOWN; arity++) {
		const char *cursor = names_with(launcher, arity);
		const char *known;
		size_t length;

		while ((length = names_next(&cursor, &known))) {
			if (length <= typed || strncmp(known, name, typed) != 0)
				continue;
			if (found != ARITY_UNKNOWN && (found >= ARITY_ONE) != (arity >= ARITY_ONE))
				return ARITY_UNKNOWN;
			found = arity;
			completion = known;
			completion_length = length;
		}
	}
	memmove(name, completion, completion_length);
	name[completion_length] = '\0';
	return found;
}

static const char *take_word(struct reader *reader)
{
	const char *word = reader->section->words[reader->next];

	reader->next += word != NULL;
	return word;
}

/* An unknown option is harmless unless the next word could be either its value or the program. */
static int pass_unknown(struct reader *reader, struct option_use *use)
{
	char *const *words = reader->section->words;
	const char *next = words[reader->next];

	if (use->value || !next || next[0] == '-' || strcmp(next, ":") == 0)
		return 0;
	if (next[0] && !next[strspn(next, "0123456789")]) {
		use->value = take_word(reader);
		return 0;
	}
	return fail("%s's option %s is unknown here, so '%s' may be its value or the program; join "
		    "a value to it with '=', put it before another option, or put `trace` just "
		    "before the program",
		    reader->launcher->name, words[reader->option], next);
}

/* `attached` is a value in the option's own word. */
static int add_option(struct reader *reader, const char *name, enum arity arity,
		      const char *attached)
{
	struct option_use use = {.value = attached, .first = reader->option};

	snprintf(use.name, sizeof(use.name), "%s", name);
	if (arity == ARITY_UNKNOWN && pass_unknown(reader, &use) < 0)
		return -1;
	if (!attached && (arity == ARITY_ONE || arity == ARITY_TWO))
		use.value = take_word(reader);

	/* Hydra takes a variable as NAME VALUE or as NAME=VALUE. */
	bool joined = reader->launcher->syntax.joins_pairs && use.value && strchr(use.value, '=');

	if (arity == ARITY_TWO && !joined)
		take_word(reader);
	use.end = reader->next;
	*vector_push(&reader->section->options) = use;
	return 0;
}

static int read_letters(struct reader *reader, const char *letters)
{
	for (; *letters; letters++) {
		char name[] = {*letters, '\0'};
		enum arity arity = find_whole(reader->launcher, name);
		bool takes_rest = reader->launcher->syntax.single_dash == DASH_LETTERS &&
				  arity != ARITY_NONE && arity != ARITY_UNKNOWN && letters[1];

		if (add_option(reader, name, arity, takes_rest ? letters + 1 : NULL) < 0)
			return -1;
		if (takes_rest || arity == ARITY_UNKNOWN)
			break;
	}
	return 0;
}

static bool are_known_letters(const struct launcher *launcher, const char *letters)
{
	for (; *letters; letters++)
		if (find_whole(launcher, (char[]){*letters, '\0'}) == ARITY_UNKNOWN)
			return false;
	return true;
}

static int read_option(struct reader *reader, const char *word)
{
	const struct launcher *launcher = reader->launcher;
	size_t dashes = strspn(word, "-");
	const char *equals = strchr(word, '=');
	char name[OPTION_NAME_BYTES];

	if (launcher->syntax.single_dash == DASH_LETTERS && dashes == 1)
		return read_letters(reader, word + 1);
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word + dashes, "="), word + dashes);
	if (launcher->syntax.ignores_case)
		for (char *letter = name; *letter; letter++)
			*letter = (char)tolower((unsigned char)*letter);

	/* To getopt --n is the start of a long name, and never the letter. */
	bool is_start = launcher->syntax.single_dash == DASH_LETTERS && strlen(name) == 1;
	enum arity arity = is_start ? ARITY_UNKNOWN : find_whole(launcher, name);

	/* Whatever the syntax, -n4 can mean only one thing. */
	if (arity == ARITY_UNKNOWN && dashes == 1 && word[1] && word[2] &&
	    !word[2 + strspn(word + 2, "0123456789")] &&
	    find_whole(launcher, (char[]){word[1], '\0'}) == ARITY_ONE)
		return add_option(reader, (char[]){word[1], '\0'}, ARITY_ONE, word + 2);
	if (arity == ARITY_UNKNOWN && launcher->syntax.single_dash == DASH_NAME_OR_LETTERS &&
	    dashes == 1 && are_known_letters(launcher, word + 1))
		return read_letters(reader, word + 1);
	if (arity == ARITY_UNKNOWN && launcher->syntax.abbreviates)
		arity = find_abbreviated(launcher, name);
	return add_option(reader, name, arity, equals ? equals + 1 : NULL);
}

static int read_section(const struct launcher *launcher, struct section *section)
{
	struct reader reader = {.launcher = launcher, .section = section, .next = section->first};
	char *const *words = section->words;

	while (words[reader.next] && words[reader.next][0] == '-' && words[reader.next][1]) {
		reader.option = reader.next++;
		if (strcmp(words[reader.option], "--") == 0)
			break;
		if (read_option(&reader, words[reader.option]) < 0)
			return -1;
	}
	section->program = section->end = reader.next;
	while (words[section->end] &&
	       (launcher->syntax.lacks_sections || strcmp(words[section->end], ":") != 0))
		section->end++;
	return 0;
}

int sections_parse(const struct launcher *launcher, char *const words[], section_list *sections)
{
	for (size_t first = 0;;) {
		struct section *section = vector_push(sections);

		*section = (struct section){.words = words, .first = first};
		if (read_section(launcher, section) < 0)
			return -1;
		if (!words[section->end])
			return 0;
		first = section->end + 1;
	}
}

void sections_free(section_list *sections)
{
	vector_for_each(section, sections)
		free(section->options.items);
	free(sections->items);
	*sections = (section_list){0};
}

const struct option_use *section_option(const struct section *section, const char *names)
{
	const struct option_use *last = NULL;

	vector_for_each(use, &section->options)
		if (names_include(names, use->name))
			last = use;
	return last;
}

const struct option_use *sections_option(const section_list *sections, const char *names)
{
	const struct option_use *last = NULL;

	vector_for_each(section, sections)
		last = section_option(section, names) ?: last;
	return last;
}
