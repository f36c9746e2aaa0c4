#include "tracer/sampler/objects.h"

#include <dwarf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/map.h"
#include "tracer/sampler/outlet.h"

/* The start of .eh_frame_hdr, with the encodings that every linker uses. */
struct unwind_header {
	uint8_t version;
	uint8_t pointer_encoding;
	uint8_t count_encoding;
	uint8_t table_encoding;
	int32_t frames;
	uint32_t count;
};

static struct map numbers;
static VECTOR(struct object *) objects;
static time_t first_sight;

struct object *object_at(const char *path, uint64_t inode)
{
	AUTO_FREE char *key = format_text("%llu:%s", (unsigned long long)inode, path);
	int64_t *number = map_at(&numbers, key, strlen(key));

	if (!first_sight)
		first_sight = time(NULL);
	if (!*number) {
		struct object *object = allocate(1, sizeof(*object));

		*object = (struct object){.path = copy_text(path), .inode = inode};
		*vector_push(&objects) = object;
		*number = (int64_t)objects.count;
	}
	return objects.items[*number - 1];
}

/* The kernel gives every process the same one, so ours serves. Its section headers are last. */
static int open_vdso(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	int file = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (file >= 0)
		write_at(file, header,
			 header->e_shoff + (size_t)header->e_shnum * header->e_shentsize, 0);
	return file;
}

/* A file that was rebuilt during the run would give wrong names. Some file systems show another
 * inode than the mapping has, so an old file is believed too. */
static int open_same(const char *path, uint64_t inode)
{
	struct stat status;

	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    (status.st_ino != inode && status.st_ctime >= first_sight))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC);
}

static int open_file(const struct object *object, pid_t pid)
{
	AUTO_FREE char *within = format_text("/proc/%d/root%s", pid, object->path);

	if (strcmp(object->path, "[vdso]") == 0)
		return open_vdso();

	int file = open_same(within, object->inode);

	return file >= 0 ? file : open_same(object->path, object->inode);
}

static void find_unwind_table(struct object *object, uint64_t address)
{
	const struct unwind_header *header = object_bytes(object, address, sizeof(*header));

	if (!header || header->version != 1 ||
	    (header->pointer_encoding & 0x7) != DW_EH_PE_udata4 ||
	    header->count_encoding != DW_EH_PE_udata4 ||
	    header->table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return;
	object->unwind_header = address;
	object->unwind_table = address + sizeof(*header);
	object->unwind_entries = object_bytes(object, object->unwind_table,
					      header->count * sizeof(struct unwind_entry));
	object->unwind_count = object->unwind_entries ? header->count : 0;
}

static bool map_file(struct object *object)
{
	struct stat status;

	if (object->descriptor < 0 || fstat(object->descriptor, &status) != 0 ||
	    (size_t)status.st_size < sizeof(Elf64_Ehdr))
		return false;

	size_t size = (size_t)status.st_size;
	const Elf64_Ehdr *header = mmap(NULL, size, PROT_READ, MAP_PRIVATE, object->descriptor, 0);

	if (header == MAP_FAILED || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_phoff > size ||
	    header->e_phnum * sizeof(Elf64_Phdr) > size - header->e_phoff)
		return false;
	object->bytes = (const char *)header;
	object->size = size;
	object->segments = (const Elf64_Phdr *)(object->bytes + header->e_phoff);
	object->segment_count = header->e_phnum;
	for (int index = 0; index < object->segment_count; index++)
		if (object->segments[index].p_type == PT_GNU_EH_FRAME)
			find_unwind_table(object, object->segments[index].p_vaddr);
	return true;
}

bool object_open(struct object *object, pid_t pid)
{
	if (object->was_tried)
		return object->bytes;
	object->was_tried = true;
	object->descriptor = open_file(object, pid);
	if (!map_file(object) && object->inode)
		outlet_note(
			SEVERITY_WARNING, "no-symbols", RECORD_NULL,
			"stacks end, without a name, in %s: it was removed or replaced during the run, or is no readable 64-bit ELF file",
			object->path);
	return object->bytes;
}

uint64_t object_address(const struct object *object, uint64_t offset)
{
	for (int index = 0; index < object->segment_count; index++) {
		const Elf64_Phdr *segment = &object->segments[index];

		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
			return segment->p_vaddr + offset - segment->p_offset;
	}
	return offset;
}

const void *object_bytes(const struct object *object, uint64_t address, size_t size)
{
	for (int index = 0; index < object->segment_count; index++) {
		const Elf64_Phdr *segment = &object->segments[index];
		uint64_t offset = segment->p_offset + address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz &&
		    offset < object->size && size <= object->size - offset)
			return object->bytes + offset;
	}
	return NULL;
}

uint64_t object_function_start(const struct object *object, uint64_t address)
{
	size_t low = 0;

	for (size_t high = object->unwind_count; low < high;) {
		size_t middle = (low + high) / 2;

		if (object->unwind_header + (uint64_t)object->unwind_entries[middle].code <=
		    address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? object->unwind_header + (uint64_t)object->unwind_entries[low - 1].code : 0;
}
