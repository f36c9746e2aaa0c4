/* Which programs are traced, and with which sources.
 *
 * A choice is text, because it travels in the environment: rules of the form MASK:GLOB, joined
 * by '/', which no base name holds. MASK is a decimal set of SOURCE_BIT()s. Without --select the
 * one rule's glob is empty, and fits everything.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct choice_rule {
	uint32_t sources;
	char glob[NAME_MAX + 1];
};

/* Reads the rule at `*cursor` and moves past it. Returns false at the end. */
bool choice_next_rule(const char **cursor, struct choice_rule *rule);

/* Whether any rule fits this base name. Adds the sources of each one that does. */
bool choice_match(const char *choice, const char *name, uint32_t *sources);

/* Whether --select was left out. */
bool choice_selects_all(const char *choice);

/* Every source that some program could get. */
uint32_t choice_all_sources(const char *choice);

const char *base_name(const char *path);
