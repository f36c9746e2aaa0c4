#include "collectors/sites/code.h"

#include <stddef.h>

#include "collectors/core/object.h"

/* glibc's struct dl_find_object, which older headers lack. */
struct found_object {
	uint64_t flags;
	void *map_start;
	void *map_end;
	const struct link_map *map;
	const uint8_t *unwind_header;
	uint64_t reserved[8];
};

static int (*find_object)(void *address, struct found_object *found);

static int search_for_finder(struct dl_phdr_info *info, size_t size, void *unused)
{
	struct object object = object_from_headers(info);

	(void)size;
	(void)unused;
	*(void **)&find_object = object_address(&object, "_dl_find_object");
	return find_object != NULL;
}

/* A reference to it would keep the collector from loading with an older glibc. */
__attribute__((constructor)) static void look_for_finder(void)
{
	dl_iterate_phdr(search_for_finder, NULL);
}

/* This holds the loader's lock, which a thread that waits for ours may have. */
static bool search_objects(uintptr_t address, struct code *code)
{
	struct object object = object_at(address_pointer(address));
	const Elf64_Phdr *unwind = object_segment(&object, PT_GNU_EH_FRAME, 0);

	*code = (struct code){object.segments, object.base, object.path,
			      unwind ? address_pointer(object.base + unwind->p_vaddr) : NULL};
	return object.segments;
}

bool code_at(uintptr_t address, struct code *code)
{
	struct found_object found;

	if (!find_object)
		return search_objects(address, code);
	if (find_object(address_pointer(address), &found) != 0)
		return false;
	*code = (struct code){found.map, found.map->l_addr, found.map->l_name, found.unwind_header};
	return true;
}
