/* Lists of ranks, such as 0,8-15. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool rank_list_is_valid(const char *list);

/* An empty list has every rank. */
bool rank_list_has(const char *list, long rank);

/* The list of the indexes at which `member` is true. The caller frees it. */
char *rank_list_format(const bool *member, size_t count);
