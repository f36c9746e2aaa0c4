#include "tracer/sampler/space.h"

#include <string.h>

#include "common/ticks.h"
#include "tracer/sampler/unwind.h"

/* The index of the first mapping that ends after an address. */
static size_t first_after(const struct space *space, uint64_t address)
{
	size_t low = 0;

	for (size_t high = space->mappings.count; low < high;) {
		size_t middle = (low + high) / 2;

		if (space->mappings.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void space_map(struct space *space, struct mapping mapping)
{
	vector_reserve(&space->mappings, space->mappings.count + 2);

	struct mapping *first = space->mappings.items + first_after(space, mapping.start);
	struct mapping *end = space->mappings.items + space->mappings.count;
	struct mapping *past = first;
	struct mapping pieces[3];
	size_t count = 0;

	while (past < end && past->start < mapping.end)
		past++;
	if (past > first && first->start < mapping.start)
		pieces[count++] =
			(struct mapping){first->start, mapping.start, first->offset, first->object};
	pieces[count++] = mapping;
	if (past > first && past[-1].end > mapping.end)
		pieces[count++] = (struct mapping){mapping.end, past[-1].end,
						   past[-1].offset + mapping.end - past[-1].start,
						   past[-1].object};
	if (past > first)
		unwinder_drop(space);
	memmove(first + count, past, (size_t)(end - past) * sizeof(*past));
	memcpy(first, pieces, count * sizeof(*pieces));
	space->mappings.count += count - (size_t)(past - first);
}

void space_map_file(struct space *space, struct mapped_file file, int64_t wall_ns)
{
	struct sighted_file sighted = {file, space->pid, wall_ns};

	space_map(space, (struct mapping){file.start, file.end, file.offset, object_of(&sighted)});
}

static bool add_code(const struct mapped_file *found, void *space)
{
	struct mapped_file file = *found;

	file.path = *file.path ? file.path : "//anon"; /* as perf has it */
	if (file.is_code)
		space_map_file(space, file, clock_ns(CLOCK_REALTIME));
	return false;
}

bool space_read(struct space *space)
{
	AUTO_FREE char *path = format_text("/proc/%d/maps", space->pid);
	int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct space fresh = {.pid = space->pid};

	mapped_files_visit(path, add_code, &fresh);

	size_t count = fresh.mappings.count;

	if (count &&
	    (count != space->mappings.count || memcmp(fresh.mappings.items, space->mappings.items,
						      count * sizeof(struct mapping)) != 0)) {
		space_clear(space);
		*space = fresh;
	} else {
		space_clear(&fresh);
	}
	space->read_ns = host_ns();
	space->read_cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	return count;
}

bool space_may_read(const struct space *space)
{
	return host_ns() - space->read_ns > 100 * space->read_cost_ns;
}

struct place space_find(const struct space *space, uint64_t address)
{
	size_t index = first_after(space, address);

	if (index == space->mappings.count || space->mappings.items[index].start > address)
		return (struct place){0};

	const struct mapping *mapping = &space->mappings.items[index];

	if (!mapping->object->bytes)
		return (struct place){mapping->object, 0};
	return (struct place){
		mapping->object,
		object_address(mapping->object, address - mapping->start + mapping->offset)};
}

struct place space_find_below(const struct space *space, uint64_t address)
{
	size_t index = first_after(space, address);

	if (index < space->mappings.count && space->mappings.items[index].start <= address)
		return space_find(space, address);
	if (!index)
		return (struct place){0};

	const struct mapping *code = &space->mappings.items[index - 1];
	uint64_t middle = code->start + (code->end - code->start) / 2;
	struct place place = space_find(space, middle);

	place.address += address - middle;
	return place;
}

void space_clear(struct space *space)
{
	unwinder_drop(space);
	free(space->mappings.items);
	*space = (struct space){.pid = space->pid};
}
