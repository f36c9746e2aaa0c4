/* Queries that are kept in SQL files and built into the command. In such a file, each begins with
 *
 *     -- module NAME [FLAG]...: what it answers
 *
 * and tools/generate/sql_modules.py makes an array of them, which ends with a NULL name.
 */
#pragma once

enum module_flag {
	MODULE_DEFAULT = 1,  /* a report that `trace stats` prints unasked, if it has rows */
	MODULE_NSYS = 2,     /* a report that has nsys's name, and follows its rules */
	MODULE_FAULT = 4,    /* a check whose findings come before all mere costs */
	MODULE_PLAIN = 8,    /* for other programs to read: as a table, it is only its values */
	MODULE_KERNELS = 16, /* a report that takes :base, :mangled and :nvtx-name */
	MODULE_FATAL = 32,   /* a check whose findings come before the hangs that they cause */
	MODULE_SUMMED = 64,  /* a report or table that the totals of --summary can give */
	MODULE_STACKS = 128, /* the same, but only for the whole run */
};

struct sql_module {
	const char *name;
	const char *summary;
	unsigned flags;
	const char *sql;
};

/* NULL if there is none of that name. */
const struct sql_module *module_named(const struct sql_module *modules, const char *name);
