#include "collectors/core/redirect.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

/* Pages that the loader has made read-only. */
struct pages {
	uintptr_t start;
	uintptr_t end;
	int protection;
};

static uintptr_t page_of(uintptr_t address)
{
	return address & -getauxval(AT_PAGESZ);
}

static bool protect(struct pages pages, int added)
{
	return pages.start >= pages.end ||
	       mprotect(address_pointer(pages.start), pages.end - pages.start,
			pages.protection | added) == 0;
}

static size_t place(const struct interception *interception, int copy, size_t name)
{
	return (size_t)copy * interception->name_count + name;
}

static void *address_of(const struct object *library, const Elf64_Sym *symbol)
{
	return address_pointer(library->base + symbol->st_value);
}

/* The library's symbol for a name, if that is a plain function and still leads there. */
static Elf64_Sym *untouched(const struct interception *interception, const struct object *library,
			    size_t name)
{
	Elf64_Sym *symbol =
		object_symbol(library, interception->names[name], interception->hashes[name], 0);

	if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
		return NULL;
	for (int copy = 0; copy < interception->copy_count; copy++)
		if (address_of(library, symbol) ==
		    interception->wrappers[place(interception, copy, name)])
			return NULL;
	return symbol;
}

static int first_copy(const struct interception *interception, const struct object *library)
{
	return interception->first_copy ? interception->first_copy(library) : 0;
}

bool redirect_is_wanted(const struct interception *interception, const struct object *library)
{
	for (size_t name = 0; name < interception->name_count; name++)
		if (untouched(interception, library, name) && interception->wrappers[name])
			return first_copy(interception, library) != COPY_NONE;
	return false;
}

static bool is_free(const struct interception *interception, int copy, const struct object *library)
{
	for (size_t name = 0; name < interception->name_count; name++)
		if (interception->wrappers[name] &&
		    interception->targets[place(interception, copy, name)] &&
		    untouched(interception, library, name))
			return false;
	return true;
}

/* What the loader protects after relocating: only the whole pages of that segment. */
static struct pages relro_pages(const struct object *user)
{
	const Elf64_Phdr *segment = object_segment(user, PT_GNU_RELRO, 0);
	uintptr_t start = segment ? user->base + segment->p_vaddr : 0;

	return (struct pages){page_of(start), page_of(segment ? start + segment->p_memsz : 0),
			      PROT_READ};
}

/* The symbols' number is not stated, but their names usually follow them. Some linkers put both
 * among the code, and then the pages must stay executable. */
static struct pages pages_of_symbols(const struct object *library)
{
	uintptr_t start = (uintptr_t)library->symbols;
	uintptr_t names = (uintptr_t)library->names;
	const Elf64_Phdr *segment = object_segment(library, PT_LOAD, start);

	if (!segment || segment->p_flags & PF_W)
		return relro_pages(library);

	uintptr_t end = library->base + segment->p_vaddr + segment->p_memsz;

	return (struct pages){page_of(start),
			      page_of((names > start && names < end ? names : end) - 1) +
				      getauxval(AT_PAGESZ),
			      PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0)};
}

/* Changes each version of the name that is the same function. */
static void point_at(const struct interception *interception, const struct object *library,
		     size_t name, const void *wrapper)
{
	Elf64_Sym *symbol = untouched(interception, library, name);
	Elf64_Addr value = symbol ? symbol->st_value : 0;

	while (value && symbol) {
		/* The loader adds the base again, modulo 2^64. */
		__atomic_store_n(&symbol->st_value, (uintptr_t)wrapper - library->base,
				 __ATOMIC_RELEASE);
		symbol = object_symbol(library, interception->names[name],
				       interception->hashes[name], value);
	}
}

int redirect_symbols(const struct interception *interception, const struct object *library)
{
	if (!redirect_is_wanted(interception, library))
		return REDIRECT_UNWANTED;

	struct pages pages = pages_of_symbols(library);
	int copy = first_copy(interception, library);

	while (copy < interception->copy_count && !is_free(interception, copy, library))
		copy++;
	if (copy == interception->copy_count)
		return REDIRECT_NO_COPY;
	if (!protect(pages, PROT_WRITE))
		return REDIRECT_REFUSED;
	/* A wrapper may use any of its library's targets, so all are set first. */
	for (size_t name = 0; name < interception->name_count; name++) {
		const Elf64_Sym *symbol = untouched(interception, library, name);

		if (symbol)
			interception->targets[place(interception, copy, name)] =
				address_of(library, symbol);
	}
	for (size_t name = 0; name < interception->name_count; name++)
		if (interception->wrappers[name])
			point_at(interception, library, name,
				 interception->wrappers[place(interception, copy, name)]);
	protect(pages, 0);
	return copy;
}

/* The wrapper for a reference that is bound to `value`, or NULL. The value alone does not tell,
 * since a function may have several names; nor does the name, which may be bound elsewhere. */
static void *wrapper_for(const struct interception *interception, int copy,
			 const struct object *library, const char *name, const void *value)
{
	void *wrapper = object_address(library, name);

	if (!wrapper || object_holds(library, wrapper))
		return NULL;
	for (size_t at = place(interception, copy, 0); at < place(interception, copy + 1, 0); at++)
		if (interception->wrappers[at] == wrapper)
			return interception->targets[at] == value ? wrapper : NULL;
	return NULL;
}

/* From its base to its end. That rules out most of a large program's references at once. */
static uintptr_t extent_of(const struct object *object)
{
	uintptr_t extent = 0;

	for (int index = 0; index < object->segment_count; index++)
		if (object->segments[index].p_type == PT_LOAD)
			extent = object->segments[index].p_vaddr + object->segments[index].p_memsz;
	return extent;
}

bool redirect_references(const struct interception *interception, int copy,
			 const struct object *library, const struct object *user)
{
	const struct references kinds[] = {object_references(user, DT_RELA),
					   object_references(user, DT_JMPREL)};
	struct pages pages = relro_pages(user);
	const Elf64_Phdr *segment = NULL;
	uintptr_t extent = extent_of(library);
	bool is_open = false;

	for (size_t kind = 0; kind < sizeof(kinds) / sizeof(*kinds); kind++) {
		for (size_t index = 0; index < kinds[kind].count; index++) {
			const Elf64_Rela *reference = &kinds[kind].items[index];
			uintptr_t address = user->base + reference->r_offset;
			void **slot = address_pointer(address);

			if (!segment || address - user->base - segment->p_vaddr >= segment->p_memsz)
				segment = object_segment(user, PT_LOAD, address);
			if (!ELF64_R_SYM(reference->r_info) || address % sizeof(*slot) ||
			    !segment || !(segment->p_flags & PF_W) ||
			    (uintptr_t)*slot - library->base >= extent ||
			    !object_holds(library, *slot))
				continue;

			void *wrapper = wrapper_for(interception, copy, library,
						    reference_name(user, reference), *slot);

			if (!wrapper)
				continue;
			if (!is_open && !protect(pages, PROT_WRITE))
				return false;
			is_open = true;
			__atomic_store_n(slot, wrapper, __ATOMIC_RELEASE);
		}
	}
	if (is_open)
		protect(pages, 0);
	return true;
}

/* The same library may be back at the same address, but then its symbols are fresh. */
void redirect_forget_unloaded(const struct interception *interception)
{
	struct object library = {0};
	bool has_forgotten = false;

	for (size_t at = 0; at < place(interception, interception->copy_count, 0); at++) {
		void *target = interception->targets[at];
		void *wrapper = interception->wrappers[at];

		if (!target)
			continue;
		if (!object_holds(&library, target))
			library = object_at(target);
		if (object_address(&library, interception->names[at % interception->name_count]) ==
		    (wrapper ? wrapper : target))
			continue;
		interception->targets[at] = NULL;
		has_forgotten = true;
	}
	if (has_forgotten && interception->unloaded)
		interception->unloaded();
}
