#include "tracer/symbols/symbols.h"

#include <dlfcn.h>
#include <string.h>

#include "base/demangle.h"
#include "base/files.h"
#include "base/frame_owner.h"
#include "tracer/symbols/debug_info.h"
#include "tracer/symbols/ranges.h"

enum {
	/* Sorting a library's names takes as long as so many passes through them. */
	MAX_SCANS = 150,
};

struct symbols {
	range_list names;
	range_list found;	       /* by the scans */
	int scans;		       /* of the names, which are sorted after MAX_SCANS */
	struct debug_info *debug_info; /* or NULL */
	bool is_lost;
	bool was_complained_of;
};

static const struct debug_reader *reader;
static char *why_no_reader;
static bool wants_all_lines;

static void load_reader(void)
{
	static bool was_tried;

	if (was_tried)
		return;
	was_tried = true;

	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	AUTO_FREE char *folder = folder_of(self ?: "");
	AUTO_FREE char *path = format_text("%s/" DEBUG_INFO_MODULE, folder);
	void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);

	reader = module ? dlsym(module, "debug_reader") : NULL;
	if (!reader)
		why_no_reader = path_exists(path)
					? format_text("%s; install elfutils' libdw", dlerror())
					: copy_text("`trace` was built without elfutils' libdw");
}

/* Of aliases, the one that a program would call: exported, without leading underscores, short. */
static int merit_of(const char *name, const Elf64_Sym *symbol)
{
	return (ELF64_ST_BIND(symbol->st_info) != STB_LOCAL) * 10000 -
	       (int)strspn(name, "_") * 1000 - (int)strcspn(name, "@");
}

static void add_name(const char *name, const Elf64_Sym *symbol, void *argument)
{
	range_list *names = argument;

	if (*name && symbol->st_size && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
	    symbol->st_shndx != SHN_UNDEF)
		*vector_push(names) =
			(struct range){symbol->st_value, symbol->st_value + symbol->st_size,
				       merit_of(name, symbol), (void *)name};
}

void symbols_visit(const struct object *object, uint32_t type, symbol_taker *take, void *argument)
{
	const Elf64_Shdr *table;

	for (int section = 0; (table = object_section(object, section)); section++) {
		const Elf64_Shdr *strings = object_section(object, (int)table->sh_link);

		if (table->sh_type != type || !strings)
			continue;

		const Elf64_Sym *symbols = object_part(object, table->sh_offset, table->sh_size);
		const char *texts = object_part(object, strings->sh_offset, strings->sh_size);

		if (!symbols || !texts || !strings->sh_size || texts[strings->sh_size - 1])
			continue;
		for (size_t index = 0; index < table->sh_size / sizeof(*symbols); index++)
			if (symbols[index].st_name < strings->sh_size)
				take(texts + symbols[index].st_name, &symbols[index], argument);
	}
}

static const char *name_at(struct symbols *symbols, uint64_t address)
{
	if (symbols->scans == MAX_SCANS)
		return ranges_find(&symbols->names, address);

	const struct range *found = ranges_scan(&symbols->found, address);

	if (!found) {
		found = ranges_scan(&symbols->names, address);
		symbols->scans++;
		if (found)
			*vector_push(&symbols->found) = *found;
	}

	const char *name = found ? found->what : NULL;

	if (symbols->scans == MAX_SCANS)
		ranges_sort(&symbols->names);
	return name;
}

void symbols_want_all_lines(void)
{
	wants_all_lines = true;
}

static void read_symbols(const struct object *object, struct symbols *symbols)
{
	enum frame_owner owner = frame_owner(NULL, NULL, object->path);
	bool wants_lines = wants_all_lines || owner == OWNER_PROGRAM || owner == OWNER_PACKAGE;

	load_reader();
	if (reader)
		symbols->debug_info = reader->open(object, wants_lines, add_name, &symbols->names);
	if (!symbols->debug_info) {
		symbols_visit(object, SHT_DYNSYM, add_name, &symbols->names);
		symbols_visit(object, SHT_SYMTAB, add_name, &symbols->names);
	}
}

bool symbols_describe(struct place place, frame_taker *take, void *argument)
{
	struct object *object = place.object;
	bool is_new = !object->symbols;

	if (is_new)
		object->symbols = allocate(1, sizeof(*object->symbols));

	struct symbols *symbols = object->symbols;

	symbols->is_lost = symbols->is_lost || !object_is_intact(object);
	if (symbols->is_lost)
		return false;
	if (is_new)
		read_symbols(object, symbols);

	const char *symbol = name_at(symbols, place.address);

	if (symbols->debug_info)
		reader->describe(symbols->debug_info, place.address, symbol, take, argument);
	else
		take(&(struct source_frame){.symbol = symbol}, argument);
	return true;
}

char *symbol_readable(const char *symbol)
{
	static const char *const suffixes[] = {"@",	 ".cold",      ".constprop.", ".isra.",
					       ".llvm.", ".lto_priv.", ".part."};
	char *name = copy_text(symbol);

	for (size_t index = 0; index < COUNT_OF(suffixes); index++) {
		char *suffix = strstr(name, suffixes[index]);

		if (suffix)
			*suffix = '\0';
	}

	char *plain = demangle(name);

	if (!plain)
		return name;
	free(name);
	return plain;
}

const char *symbols_complaint(struct object *object, char **message)
{
	struct symbols *symbols = object->symbols;

	if (why_no_reader) {
		*message = format_text("call sites and stacks lack files and lines: %s",
				       why_no_reader);
		free(why_no_reader);
		why_no_reader = NULL;
		return "no-libdw";
	}
	if (!symbols->is_lost || symbols->was_complained_of || !object->is_file)
		return NULL;
	symbols->was_complained_of = true;
	*message = format_text(
		"code in %s has no names: the file was removed or changed during the "
		"run, was out of sight in a container, or is no readable 64-bit ELF file",
		object->path);
	return "no-symbols";
}
