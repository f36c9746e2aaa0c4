/* Finds what is at an address, among ranges that are sorted once. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

struct range {
	uint64_t start;
	uint64_t end;
	int merit; /* the highest wins among ranges that start together */
	void *what;
};

typedef VECTOR(struct range) range_list;

void ranges_sort(range_list *list);

/* NULL if no range holds the address. */
void *ranges_find(const range_list *list, uint64_t address);

/* The range itself, or NULL, in a list that need not be sorted. */
const struct range *ranges_scan(const range_list *list, uint64_t address);
