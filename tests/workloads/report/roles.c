/* Prints role_of()'s role and family for each three arguments: source, kind and name. */
#include <stdio.h>

#include "report/catalog.h"

int main(int argc, char **argv)
{
	for (int index = 1; index + 2 < argc; index += 3) {
		enum role role = role_of(argv[index], argv[index + 1], argv[index + 2]);

		printf("%s %s\n", role_word(role), role_family_word(role_family(role)));
	}
	return 0;
}
