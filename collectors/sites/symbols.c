/* Files and lines come from libdw, if the machine has it. It is opened with local scope, so the
 * program meets none of its symbols, and the build needs no headers for it. */
#include "collectors/sites/symbols.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#include "collectors/core/collector.h"

/* Dwfl_Callbacks of <elfutils/libdwfl.h>. */
struct callbacks {
	void *find_elf;
	void *find_debuginfo;
	void *section_address;
	char **debuginfo_path;
};

/* Room for a Dwarf_Die or a Dwarf_Attribute of <elfutils/libdw.h>. */
struct dwarf_item {
	void *words[4];
};

enum {
	DW_AT_NAME = 0x03,
	DW_TAG_INLINED_SUBROUTINE = 0x1d,
	DW_AT_CALL_FILE = 0x58,
	DW_AT_CALL_LINE = 0x59,
	DW_AT_LINKAGE_NAME = 0x6e,
};

static struct {
	struct callbacks callbacks;
	void *(*dwfl_begin)(const struct callbacks *);
	void *(*dwfl_report_elf)(void *, const char *, const char *, int, uint64_t, bool);
	int (*dwfl_report_end)(void *, void *, void *);
	const char *(*dwfl_module_addrname)(void *, uint64_t);
	void *(*dwfl_module_addrdie)(void *, uint64_t, uint64_t *);
	void *(*dwfl_module_nextcu)(void *, void *, uint64_t *);
	int (*dwarf_haspc)(void *, uint64_t);
	void *(*dwarf_getsrc_die)(void *, uint64_t);
	const char *(*dwarf_linesrc)(void *, uint64_t *, uint64_t *);
	int (*dwarf_lineno)(void *, int *);
	int (*dwarf_getscopes)(void *, uint64_t, struct dwarf_item **);
	int (*dwarf_getscopes_die)(struct dwarf_item *, struct dwarf_item **);
	int (*dwarf_tag)(struct dwarf_item *);
	void *(*dwarf_attr_integrate)(struct dwarf_item *, unsigned, struct dwarf_item *);
	const char *(*dwarf_formstring)(void *);
	int (*dwarf_formudata)(void *, uint64_t *);
	int (*dwarf_getsrcfiles)(void *, void **, size_t *);
	const char *(*dwarf_filesrc)(void *, size_t, uint64_t *, uint64_t *);
} libdw;

static char *(*demangle)(const char *, char *, size_t *, int *);

/* An object file, open for the life of the process. */
struct module {
	struct module *next;
	void *dwfl_module; /* NULL if it cannot be read */
	char path[];
};

static struct module *modules;

void symbols_load(void)
{
	void *library = dlopen("libdw.so.1", RTLD_LAZY | RTLD_LOCAL);

	*(void **)&demangle = dlsym(RTLD_DEFAULT, "__cxa_demangle");
	if (!library) {
		trace_core_note(SEVERITY_WARNING, "no-libdw", RECORD_NULL,
				"call sites lack files and lines: %s; install elfutils' libdw",
				dlerror());
		return;
	}
	/* The standard search would also ask a debuginfod server, from within the program. */
	libdw.callbacks.find_debuginfo = dlsym(library, "dwfl_build_id_find_debuginfo");
#define FIND(name) *(void **)&libdw.name = dlsym(library, #name)
	FIND(dwfl_begin);
	FIND(dwfl_report_elf);
	FIND(dwfl_report_end);
	FIND(dwfl_module_addrname);
	FIND(dwfl_module_addrdie);
	FIND(dwfl_module_nextcu);
	FIND(dwarf_haspc);
	FIND(dwarf_getsrc_die);
	FIND(dwarf_linesrc);
	FIND(dwarf_lineno);
	FIND(dwarf_getscopes);
	FIND(dwarf_getscopes_die);
	FIND(dwarf_tag);
	FIND(dwarf_attr_integrate);
	FIND(dwarf_formstring);
	FIND(dwarf_formudata);
	FIND(dwarf_getsrcfiles);
	FIND(dwarf_filesrc);
}

static void *open_module(const char *path)
{
	int file = libdw.dwfl_begin ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	void *session = file >= 0 ? libdw.dwfl_begin(&libdw.callbacks) : NULL;
	/* With no bias, addresses are those of the file. On success libdw owns the descriptor. */
	void *module = session ? libdw.dwfl_report_elf(session, path, path, file, 0, true) : NULL;

	if (session)
		libdw.dwfl_report_end(session, NULL, NULL);
	if (!module && file >= 0)
		close(file);
	return module;
}

static void *find_module(const char *path)
{
	struct module *module = modules;

	while (module && strcmp(module->path, path) != 0)
		module = module->next;
	if (!module && (module = malloc(sizeof(*module) + strlen(path) + 1))) {
		*module = (struct module){modules, open_module(path)};
		memcpy(module->path, path, strlen(path) + 1);
		modules = module;
	}
	return module ? module->dwfl_module : NULL;
}

static int find_object(struct dl_phdr_info *info, size_t size, void *argument)
{
	struct record_site *site = argument;
	uint64_t position = (uint64_t)site->address - info->dlpi_addr;

	(void)size;
	for (int index = 0; index < info->dlpi_phnum; index++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[index];

		if (segment->p_type == PT_LOAD && position - segment->p_vaddr < segment->p_memsz) {
			site->object = info->dlpi_name;
			site->position = (int64_t)position;
			return 1;
		}
	}
	return 0;
}

static const char *text_of(struct dwarf_item *entry, unsigned name)
{
	struct dwarf_item attribute;

	return libdw.dwarf_formstring(libdw.dwarf_attr_integrate(entry, name, &attribute));
}

static uint64_t number_of(struct dwarf_item *entry, unsigned name)
{
	struct dwarf_item attribute;
	uint64_t number = 0;

	libdw.dwarf_formudata(libdw.dwarf_attr_integrate(entry, name, &attribute), &number);
	return number;
}

/* libdw's index by address lacks the units that clang made, and may give a neighbour for one. */
static void *unit_at(void *module, uint64_t address, uint64_t *bias)
{
	void *unit = libdw.dwfl_module_addrdie(module, address, bias);

	if (unit && libdw.dwarf_haspc(unit, address - *bias) > 0)
		return unit;
	for (unit = NULL; (unit = libdw.dwfl_module_nextcu(module, unit, bias));)
		if (libdw.dwarf_haspc(unit, address - *bias) > 0)
			break;
	return unit;
}

/* Visits each inlined function, and leaves in `site` the place of the outermost one's call. */
static void visit_inlines(void *unit, uint64_t call, struct record_site *site,
			  void (*visit)(const struct record_site *, void *), void *argument)
{
	struct dwarf_item *innermost = NULL, *scopes = NULL;
	void *files = NULL;
	int count = 0;

	if (libdw.dwarf_getsrcfiles(unit, &files, NULL) == 0 &&
	    libdw.dwarf_getscopes(unit, call, &innermost) > 0)
		count = libdw.dwarf_getscopes_die(innermost, &scopes);
	for (int index = 0; index < count; index++) {
		struct dwarf_item *scope = &scopes[index];
		struct record_site inlined = *site;

		if (libdw.dwarf_tag(scope) != DW_TAG_INLINED_SUBROUTINE)
			continue;
		inlined.function = text_of(scope, DW_AT_LINKAGE_NAME);
		if (!inlined.function)
			inlined.function = text_of(scope, DW_AT_NAME);
		visit(&inlined, argument);
		site->file =
			libdw.dwarf_filesrc(files, number_of(scope, DW_AT_CALL_FILE), NULL, NULL);
		site->line = (int64_t)number_of(scope, DW_AT_CALL_LINE);
	}
	free(innermost);
	free(scopes);
}

void symbols_visit(const void *address, bool inlines,
		   void (*visit)(const struct record_site *, void *), void *argument)
{
	struct record_site site = {.address = (int64_t)(uintptr_t)address,
				   .line = RECORD_NULL,
				   .position = RECORD_NULL};
	char *executable = NULL;

	if (dl_iterate_phdr(find_object, &site) && !*site.object)
		site.object = executable = realpath("/proc/self/exe", NULL);

	void *module = site.object ? find_module(site.object) : NULL;

	if (module) {
		/* The return address may already belong to the next line. */
		uint64_t call = (uint64_t)site.position - 1;
		uint64_t bias = 0;
		void *unit = unit_at(module, call, &bias);
		void *source = unit ? libdw.dwarf_getsrc_die(unit, call - bias) : NULL;
		int line = 0;

		site.function = libdw.dwfl_module_addrname(module, call);
		if (source && libdw.dwarf_lineno(source, &line) == 0)
			site.file = libdw.dwarf_linesrc(source, NULL, NULL);
		site.line = line ? line : RECORD_NULL;
		if (inlines && site.file)
			visit_inlines(unit, call - bias, &site, visit, argument);
	}
	visit(&site, argument);
	free(executable);
}

/* The innermost function is the one whose source has the call. */
static void record_first(const struct record_site *found, void *argument)
{
	struct record_site site = *found;
	bool *is_recorded = argument;
	char *readable = NULL;

	if (*is_recorded)
		return;
	*is_recorded = true;
	if (demangle && site.function && strncmp(site.function, "_Z", 2) == 0)
		readable = demangle(site.function, NULL, NULL, NULL);
	if (readable)
		site.function = readable;
	trace_core_record(FACT_AT_SITE(&site));
	free(readable);
}

void symbols_record_site(const void *address)
{
	symbols_visit(address, true, record_first, &(bool){false});
}
