/* Reads the ELF objects that are loaded in this process. It does not ask dlopen() or dlsym(), which
 * would run constructors out of their order and replace the program's dlerror(). */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct object {
	uintptr_t base;
	const char *path; /* empty for the executable */
	const Elf64_Phdr *segments;
	int segment_count;

	/* From the dynamic section. Each may be NULL. */
	const Elf64_Dyn *dynamic;
	Elf64_Sym *symbols;
	const char *names;
	const uint32_t *gnu_hashes;
	const uint32_t *old_hashes;
	const uint16_t *versions;
};

/* The relocations that name a symbol. */
struct references {
	const Elf64_Rela *items;
	size_t count;
};

static inline void *address_pointer(uintptr_t address)
{
	return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

struct object object_from_headers(const struct dl_phdr_info *info);
/* It has no segments. */
struct object object_from_map(const struct link_map *map);

/* The object that holds `address`. If there is none, it is one that holds and defines nothing. */
struct object object_at(const void *address);
struct object object_of_executable(void);

/* The segment of this type that holds `address`, or with 0 the first of the type; or NULL. */
const Elf64_Phdr *object_segment(const struct object *object, uint32_t type, uintptr_t address);

static inline bool object_holds(const struct object *object, const void *address)
{
	return address && object_segment(object, PT_LOAD, (uintptr_t)address);
}

/* An entry of the dynamic section, or 0. */
uintptr_t object_dynamic_value(const struct object *object, int64_t tag);

uint32_t symbol_hash(const char *name);

/* The object's own definition of a name, or NULL. `hash` is the name's symbol_hash(). Of several
 * versions it is one with this `value`, or for 0 the default one. */
Elf64_Sym *object_symbol(const struct object *object, const char *name, uint32_t hash,
			 Elf64_Addr value);

/* The address that the loader gives out for the object's own definition, or NULL. */
void *object_address(const struct object *object, const char *name);

/* The same for the first object that defines the name, in whatever scope it was loaded. */
void *object_find(const char *name);

static inline bool object_defines(const struct object *object, const char *name)
{
	return object_address(object, name);
}

/* `tag` is DT_RELA for addresses, or DT_JMPREL for calls. */
struct references object_references(const struct object *object, int64_t tag);

static inline const char *reference_name(const struct object *object, const Elf64_Rela *reference)
{
	return object->names + object->symbols[ELF64_R_SYM(reference->r_info)].st_name;
}

/* Whether the object refers to a name through the loader. */
bool object_imports(const struct object *object, const char *name);
