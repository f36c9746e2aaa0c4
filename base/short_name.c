#include "base/short_name.h"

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

char *short_name(const char *function)
{
	AUTO_FREE char *name = copy_text(function);
	static const char *const copies[] = {".part.", ".isra.", ".constprop.", ".cold",
					     ".lto_priv."};

	if (strstr(name, "::") || (strchr(name, '(') && *name != '('))
		shorten_cpp(name);
	for (size_t index = 0; index < COUNT_OF(copies); index++)
		*(strstr(name, copies[index]) ?: strchr(name, '\0')) = '\0';

	/* gfortran's mark, and Intel's. */
	const char *gnu = has_prefix(name, "__") ? strstr(name, "_MOD_") : NULL;
	const char *intel = has_suffix(name, "_") ? strstr(name, "_mp_") : NULL;

	if (gnu)
		return format_text("%.*s::%s", (int)(gnu - name - 2), name + 2,
				   gnu + strlen("_MOD_"));
	if (intel) {
		const char *own = intel + strlen("_mp_");

		return format_text("%.*s::%.*s", (int)(intel - name), name, (int)strlen(own) - 1,
				   own);
	}
	return copy_text(*name ? name : function);
}
