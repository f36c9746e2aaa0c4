/* Linear probing, at most half full. */
#include "mpi/table.h"

enum {
	FIRST_CAPACITY = 16,
};

OUT_OF_LINE bool table_grow(struct word_table *table)
{
	uint32_t capacity = table->entries ? 2 * (table->mask + 1) : FIRST_CAPACITY;
	struct word_table grown = {calloc(capacity, sizeof(struct word_entry)), capacity - 1,
				   table->count, table->spacing_bits};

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
	struct word_entry *entry = table_place(table, key);

	if (entry)
		table_fill(table, entry, key, value);
	return entry;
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
