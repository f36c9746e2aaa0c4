#include "base/sql_module.h"

#include <string.h>

const struct sql_module *module_named(const struct sql_module *modules, const char *name)
{
	for (; modules->name; modules++)
		if (strcmp(modules->name, name) == 0)
			return modules;
	return NULL;
}
