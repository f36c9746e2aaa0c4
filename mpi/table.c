/* Linear probing, at most half full. */
#include "mpi/table.h"

enum {
	FIRST_CAPACITY = 16,
};

static bool grow(struct word_table *table)
{
	uint32_t capacity = table->entries ? 2 * (table->mask + 1) : FIRST_CAPACITY;
	struct word_table grown = {calloc(capacity, sizeof(struct word_entry)), capacity - 1,
				   table->count};

	if (!grown.entries)
		return false;
	for (uint32_t index = 0; table->entries && index <= table->mask; index++)
		if (table->entries[index].value)
			*table_probe(&grown, table->entries[index].key) = table->entries[index];
	free(table->entries);
	*table = grown;
	return true;
}

bool table_set(struct word_table *table, word key, void *value)
{
	struct word_entry *entry = table->entries ? table_probe(table, key) : NULL;

	if (!entry || (!entry->value && table->count > table->mask / 2)) {
		if (!grow(table))
			return false;
		entry = table_probe(table, key);
	}
	table->count += !entry->value;
	*entry = (struct word_entry){key, value};
	return true;
}

void table_remove(struct word_table *table, word key)
{
	if (!table->count)
		return;

	struct word_entry *entries = table->entries;
	uint32_t mask = table->mask;
	uint32_t hole = (uint32_t)(table_probe(table, key) - entries);

	if (!entries[hole].value)
		return;
	/* Moves back each later entry whose search would otherwise stop at the hole. */
	for (uint32_t next = (hole + 1) & mask; entries[next].value; next = (next + 1) & mask) {
		uint32_t home = table_home(table, entries[next].key);

		if (((next - home) & mask) >= ((next - hole) & mask)) {
			entries[hole] = entries[next];
			hole = next;
		}
	}
	entries[hole].value = NULL;
	table->count--;
}

void table_free(struct word_table *table)
{
	free(table->entries);
	*table = (struct word_table){0};
}
