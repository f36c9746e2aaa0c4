/* Looks into the loaded objects. */
#include "mpi/objects.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mpi/types.h"

struct object {
	word base;
	const char *path;
	const Elf64_Phdr *segments;
	int segment_count;
};

/* Names an object by an address in it, or else by its place in the loader's list. */
struct search {
	word address;
	int place;
	struct object found;
};

static const Elf64_Phdr *segment_at(const struct object *object, uint32_t type, word address)
{
	for (int index = 0; index < object->segment_count; index++) {
		const Elf64_Phdr *segment = &object->segments[index];

		if (segment->p_type == type &&
		    (!address || address - object->base - segment->p_vaddr < segment->p_memsz))
			return segment;
	}
	return NULL;
}

static int visit(struct dl_phdr_info *info, size_t size, void *argument)
{
	struct search *search = argument;

	(void)size;
	search->found = (struct object){info->dlpi_addr, info->dlpi_name, info->dlpi_phdr,
					info->dlpi_phnum};
	if (search->address)
		return segment_at(&search->found, PT_LOAD, search->address) != NULL;
	return search->place-- == 0;
}

/* dlopen() must not be called from within dl_iterate_phdr(), so objects are fetched singly. */
static bool find_object(struct search search, struct object *object)
{
	bool is_found = dl_iterate_phdr(visit, &search);

	*object = search.found;
	return is_found;
}

static bool object_at(const void *address, struct object *object)
{
	return address && find_object((struct search){.address = (word)address}, object);
}

const char *object_path(const void *address)
{
	struct object object;

	return object_at(address, &object) ? object.path : "";
}

bool object_is_same(const void *address, const void *other)
{
	struct object object;

	return other && object_at(address, &object) && segment_at(&object, PT_LOAD, (word)other);
}

static bool is_ours(const void *address)
{
	return object_is_same((const void *)is_ours, address);
}

void *object_symbol(void *scope, const char *name)
{
	void *address = dlsym(scope, name);

	if (!address)
		dlerror(); /* NOLINT(bugprone-unused-return-value): the failure is not the program's
			    */
	return is_ours(address) ? NULL : address;
}

static void *open_loaded(const char *path)
{
	return *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

static void *symbol_near(const char *path, const char *name)
{
	void *handle = open_loaded(path);
	void *address = handle ? object_symbol(handle, name) : NULL;

	if (handle)
		dlclose(handle);
	return address;
}

void *object_scope(const char *name, const void *caller)
{
	if (object_symbol(RTLD_NEXT, name))
		return RTLD_NEXT;

	void *address = symbol_near(object_path(caller), name);
	struct object object;

	for (int place = 0; !address && find_object((struct search){.place = place}, &object);
	     place++)
		address = symbol_near(object.path, name);
	/* Only the object with the definition is held, so the caller can still be unloaded. */
	return address ? open_loaded(object_path(address)) : NULL;
}

bool object_defines(const void *address, const char *name)
{
	return object_is_same(address, symbol_near(object_path(address), name));
}

static word dynamic_value(const struct object *object, int64_t tag)
{
	const Elf64_Phdr *segment = segment_at(object, PT_DYNAMIC, 0);
	const Elf64_Dyn *entry = segment ? word_pointer(object->base + segment->p_vaddr) : NULL;

	for (; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/* The loader makes these absolute, unless the dynamic section is read-only. */
static const void *dynamic_pointer(const struct object *object, int64_t tag)
{
	word value = dynamic_value(object, tag);

	return word_pointer(value && value < object->base ? value + object->base : value);
}

struct references {
	const Elf64_Rela *items;
	size_t count;
	const Elf64_Sym *symbols;
	const char *names;
};

/* `tag` is DT_RELA for addresses, or DT_JMPREL for calls. */
static struct references references_of(const struct object *object, int64_t tag)
{
	const Elf64_Rela *items = dynamic_pointer(object, tag);
	word bytes = dynamic_value(object, tag == DT_RELA ? DT_RELASZ : DT_PLTRELSZ);
	word count = items ? bytes / sizeof(*items) : 0;
	/* Most relocations of a large library come first, and name no symbol. */
	word unnamed = tag == DT_RELA ? dynamic_value(object, DT_RELACOUNT) : 0;
	const char *names = dynamic_pointer(object, DT_STRTAB);

	if (unnamed >= count || !names)
		return (struct references){0};
	return (struct references){items + unnamed, count - unnamed,
				   dynamic_pointer(object, DT_SYMTAB), names};
}

static const Elf64_Sym *symbol_of(struct references references, size_t index)
{
	return &references.symbols[ELF64_R_SYM(references.items[index].r_info)];
}

static bool refers_to(struct references references, const char *name)
{
	for (size_t index = 0; index < references.count; index++)
		if (strcmp(references.names + symbol_of(references, index)->st_name, name) == 0)
			return true;
	return false;
}

bool object_imports(const void *address, const char *name)
{
	struct object object;

	return object_at(address, &object) && (refers_to(references_of(&object, DT_JMPREL), name) ||
					       refers_to(references_of(&object, DT_RELA), name));
}

static void clear_slot(const struct object *object, word slot)
{
	word page_bytes = (word)getpagesize();
	word page = slot & -page_bytes;
	const Elf64_Phdr *load = segment_at(object, PT_LOAD, slot);
	const Elf64_Phdr *relro = segment_at(object, PT_GNU_RELRO, slot);
	/* The loader protects only the whole pages of that segment. */
	bool is_protected =
		relro && page + page_bytes <= object->base + relro->p_vaddr + relro->p_memsz;

	if (!load || !(load->p_flags & PF_W) ||
	    (is_protected && mprotect(word_pointer(page), page_bytes, PROT_READ | PROT_WRITE) != 0))
		return;
	*(void **)word_pointer(slot) = NULL;
	if (is_protected)
		mprotect(word_pointer(page), page_bytes, PROT_READ);
}

static void clear_weak_references(const struct object *object)
{
	struct references references = references_of(object, DT_RELA);

	for (size_t index = 0; index < references.count; index++) {
		const Elf64_Sym *symbol = symbol_of(references, index);
		const char *name = references.names + symbol->st_name;
		word slot = object->base + references.items[index].r_offset;

		if (ELF64_ST_BIND(symbol->st_info) != STB_WEAK || symbol->st_shndx != SHN_UNDEF ||
		    strncasecmp(name + (*name == 'P'), "MPI_", strlen("MPI_")) != 0)
			continue;
		if (is_ours(*(void **)word_pointer(slot)) && !object_symbol(RTLD_NEXT, name) &&
		    !symbol_near(object->path, name))
			clear_slot(object, slot);
	}
}

__attribute__((constructor)) void objects_clear_weak_references(void)
{
	struct object object;

	for (int place = 0; find_object((struct search){.place = place}, &object); place++)
		clear_weak_references(&object);
}
