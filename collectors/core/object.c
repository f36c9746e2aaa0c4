#include "collectors/core/object.h"

#include <string.h>

enum {
	VERSION_HIDDEN = 0x8000, /* any but the default version */
};

const Elf64_Phdr *object_segment(const struct object *object, uint32_t type, uintptr_t address)
{
	for (int index = 0; index < object->segment_count; index++) {
		const Elf64_Phdr *segment = &object->segments[index];

		if (segment->p_type == type &&
		    (!address || address - object->base - segment->p_vaddr < segment->p_memsz))
			return segment;
	}
	return NULL;
}

uintptr_t object_dynamic_value(const struct object *object, int64_t tag)
{
	for (const Elf64_Dyn *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/* The loader makes these absolute in most objects, but not in the vDSO, nor since glibc 2.35 where
 * the dynamic section is read-only. A relative one can be large: some vDSOs are linked at the top
 * of memory. */
static void *dynamic_pointer(const struct object *object, int64_t tag)
{
	uintptr_t value = object_dynamic_value(object, tag);
	bool is_relative =
		object->segments ? !object_segment(object, PT_LOAD, value) : value < object->base;

	return address_pointer(value && is_relative ? value + object->base : value);
}

static struct object with_tables(struct object object)
{
	object.symbols = dynamic_pointer(&object, DT_SYMTAB);
	object.names = dynamic_pointer(&object, DT_STRTAB);
	object.gnu_hashes = dynamic_pointer(&object, DT_GNU_HASH);
	object.old_hashes = dynamic_pointer(&object, DT_HASH);
	object.versions = dynamic_pointer(&object, DT_VERSYM);
	return object;
}

static struct object outline(const struct dl_phdr_info *info)
{
	return (struct object){.base = info->dlpi_addr,
			       .path = info->dlpi_name,
			       .segments = info->dlpi_phdr,
			       .segment_count = info->dlpi_phnum};
}

struct object object_from_headers(const struct dl_phdr_info *info)
{
	struct object object = outline(info);
	const Elf64_Phdr *dynamic = object_segment(&object, PT_DYNAMIC, 0);

	object.dynamic = dynamic ? address_pointer(object.base + dynamic->p_vaddr) : NULL;
	return with_tables(object);
}

struct object object_from_map(const struct link_map *map)
{
	return with_tables(
		(struct object){.base = map->l_addr, .path = map->l_name, .dynamic = map->l_ld});
}

struct search {
	const void *address; /* NULL for the first object */
	struct object found;
};

static int match(struct dl_phdr_info *info, size_t size, void *context)
{
	struct search *search = context;
	struct object object = outline(info);

	(void)size;
	if (search->address && !object_holds(&object, search->address))
		return 0;
	search->found = object_from_headers(info);
	return 1;
}

struct object object_at(const void *address)
{
	struct search search = {address, {.path = ""}};

	if (address)
		dl_iterate_phdr(match, &search);
	return search.found;
}

struct object object_of_executable(void)
{
	struct search search = {NULL, {.path = ""}};

	dl_iterate_phdr(match, &search);
	return search.found;
}

uint32_t symbol_hash(const char *name)
{
	uint32_t hash = 5381;

	for (; *name; name++)
		hash = hash * 33 + (unsigned char)*name;
	return hash;
}

struct query {
	const char *name;
	Elf64_Addr value; /* 0 for the default version */
	Elf64_Sym *found;
};

/* Takes a symbol if it fits, and says whether no better one can follow. */
static bool consider(const struct object *object, uint32_t index, struct query *query)
{
	Elf64_Sym *symbol = &object->symbols[index];

	if (symbol->st_shndx == SHN_UNDEF || (query->value && symbol->st_value != query->value) ||
	    strcmp(object->names + symbol->st_name, query->name) != 0)
		return false;
	query->found = symbol;
	return !object->versions || !(object->versions[index] & VERSION_HIDDEN);
}

/* DT_GNU_HASH: four sizes, a Bloom filter, the buckets, and a hash for each symbol. */
static void find_by_gnu_hash(const struct object *object, struct query *query, uint32_t hash)
{
	const uint32_t *table = object->gnu_hashes;
	uint32_t bucket_count = table[0];
	uint32_t first_hashed = table[1];
	uint32_t filter_words = table[2];
	const uint64_t *filter = (const void *)(table + 4);
	const uint32_t *buckets = (const void *)(filter + filter_words);
	uint64_t bits = UINT64_C(1) << hash % 64 | UINT64_C(1) << (hash >> table[3]) % 64;

	if (!bucket_count || (filter[hash / 64 & (filter_words - 1)] & bits) != bits)
		return;
	for (uint32_t index = buckets[hash % bucket_count]; index; index++) {
		uint32_t listed = buckets[bucket_count + index - first_hashed];

		if (((listed | 1) == (hash | 1) && consider(object, index, query)) || listed & 1)
			break;
	}
}

/* DT_HASH: two sizes, the buckets, and a link for each symbol. */
static void find_by_old_hash(const struct object *object, struct query *query)
{
	uint32_t bucket_count = object->old_hashes[0];
	const uint32_t *buckets = object->old_hashes + 2;
	uint32_t hash = 0;

	for (const char *letter = query->name; *letter; letter++) {
		hash = (hash << 4) + (unsigned char)*letter;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
	}
	for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
	     index && !consider(object, index, query);)
		index = buckets[bucket_count + index];
}

Elf64_Sym *object_symbol(const struct object *object, const char *name, uint32_t hash,
			 Elf64_Addr value)
{
	struct query query = {name, value, NULL};

	if (!object->symbols || !object->names)
		return NULL;
	if (object->gnu_hashes)
		find_by_gnu_hash(object, &query, hash);
	else if (object->old_hashes)
		find_by_old_hash(object, &query);
	return query.found;
}

void *object_address(const struct object *object, const char *name)
{
	const Elf64_Sym *symbol = object_symbol(object, name, symbol_hash(name), 0);

	return symbol ? address_pointer(object->base + symbol->st_value) : NULL;
}

struct references object_references(const struct object *object, int64_t tag)
{
	const Elf64_Rela *items = dynamic_pointer(object, tag);
	size_t bytes = object_dynamic_value(object, tag == DT_RELA ? DT_RELASZ : DT_PLTRELSZ);
	size_t count = items ? bytes / sizeof(*items) : 0;
	/* Most relocations of a large library come first, and name no symbol. */
	size_t unnamed = tag == DT_RELA ? object_dynamic_value(object, DT_RELACOUNT) : 0;

	if (unnamed >= count || !object->symbols || !object->names)
		return (struct references){0};
	return (struct references){items + unnamed, count - unnamed};
}

static bool refers_to(const struct object *object, int64_t tag, const char *name)
{
	struct references references = object_references(object, tag);

	for (size_t index = 0; index < references.count; index++)
		if (strcmp(reference_name(object, &references.items[index]), name) == 0)
			return true;
	return false;
}

bool object_imports(const struct object *object, const char *name)
{
	return refers_to(object, DT_JMPREL, name) || refers_to(object, DT_RELA, name);
}

struct name_search {
	const char *name;
	void *address;
};

static int find_name(struct dl_phdr_info *info, size_t size, void *context)
{
	struct name_search *search = context;
	struct object object = object_from_headers(info);

	(void)size;
	search->address = object_address(&object, search->name);
	return search->address != NULL;
}

void *object_find(const char *name)
{
	struct name_search search = {.name = name};

	dl_iterate_phdr(find_name, &search);
	return search.address;
}
