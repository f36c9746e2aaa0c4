#include "base/short_name.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"

#define ANONYMOUS "(anonymous namespace)::"
#define OPERATOR "operator"

/* How much of the text is `operator` with its sign, which holds no brackets that pair. */
static size_t operator_length(const char *text)
{
	const char *sign = text + strlen(OPERATOR);

	if (!has_prefix(text, OPERATOR))
		return 0;
	if (has_prefix(sign, "()") || has_prefix(sign, "[]"))
		return strlen(OPERATOR) + 2;
	return strlen(OPERATOR) + strspn(sign, *sign == ' ' ? " " : "<>=-+*/%!&|^~,");
}

/* In place. What stands before the last blank outside brackets is the return type. */
static void shorten_cpp(char *name)
{
	char *out = name;
	int depth = 0;
	bool has_parameters = false;

	for (const char *in = name; *in;) {
		size_t kept = depth ? 0 : operator_length(in);

		if (kept) {
			out = (char *)memmove(out, in, kept) + kept;
			in += kept + (in[kept] == ' ');
			continue;
		}
		if (has_prefix(in, ANONYMOUS)) {
			in += strlen(ANONYMOUS);
			continue;
		}

		char letter = *in++;

		has_parameters |= !depth && letter == '(';
		if (strchr("<([", letter))
			depth++;
		else if (strchr(">)]", letter))
			depth -= depth > 0;
		else if (!depth && letter == ' ' && has_parameters)
			in += strcspn(in, ":");
		else if (!depth && letter == ' ')
			out = name;
		else if (!depth)
			*out++ = letter;
	}
	*out = '\0';
}

/* What a compiler adds to the name of a copy, of a part, or of a contained procedure. */
static void cut_suffixes(char *name)
{
	static const char *const marks[] = {".part.",	  ".isra.",    ".constprop.", ".cold",
					    ".lto_priv.", "._omp_fn.", ".localalias"};

	for (size_t index = 0; index < COUNT_OF(marks); index++)
		*(strstr(name, marks[index]) ?: strchr(name, '\0')) = '\0';

	char *dot = strchr(name, '.');

	if (dot && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")])
		*dot = '\0';
}

/* Without a file to go by, a name that looks like Fortran's is taken for it. */
static bool may_be_fortran(const char *file)
{
	return !file || fnmatch("*.[fF]?(90|95|03|08|77|or|pp|tn)", file, FNM_EXTMATCH) == 0;
}

static char *in_module(const char *module, const char *module_end, const char *name)
{
	return format_text("%.*s::%s", (int)(module_end - module), module, name);
}

/* NULL if it is no symbol of a Fortran compiler's. Changes `name`. */
static char *fortran_name(char *name, const char *file)
{
	const char *gnu = has_prefix(name, "__") ? strstr(name, "_MOD_") : NULL;
	const char *flang = has_prefix(name, "_Q") ? strrchr(name, 'P') : NULL;

	if (gnu)
		return in_module(name + strlen("__"), gnu, gnu + strlen("_MOD_"));
	if (flang && name[2] == 'M')
		return in_module(name + strlen("_QM"), strpbrk(name + strlen("_QM"), "FPS"),
				 flang + 1);
	if (!may_be_fortran(file) || !islower((unsigned char)*name) || !has_suffix(name, "_") ||
	    name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")])
		return NULL;
	name[strlen(name) - 1] = '\0';

	const char *intel = strstr(name, "_mp_");

	return intel ? in_module(name, intel, intel + strlen("_mp_")) : copy_text(name);
}

char *short_name(const char *function, const char *file)
{
	AUTO_FREE char *name = copy_text(function);

	if (strstr(name, "::") || (strchr(name, '(') && *name != '('))
		shorten_cpp(name);
	cut_suffixes(name);
	return fortran_name(name, file) ?: copy_text(*name ? name : function);
}
