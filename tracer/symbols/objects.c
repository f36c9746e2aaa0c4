#include "tracer/symbols/objects.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/map.h"
#include "base/memory.h"
#include "common/choice.h"
#include "common/environment.h"

/* DWARF's DW_EH_PE_ codes. */
enum {
	ENCODED_4_BYTES = 0x03,
	ENCODED_SIGNED_4_BYTES_FROM_HEADER = 0x3b,
};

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

static void find_unwind_table(struct object *object, uint64_t address)
{
	const struct unwind_header *header = object_bytes(object, address, sizeof(*header));

	if (!header || header->version != 1 ||
	    (header->pointer_encoding & 0x7) != ENCODED_4_BYTES ||
	    header->count_encoding != ENCODED_4_BYTES ||
	    header->table_encoding != ENCODED_SIGNED_4_BYTES_FROM_HEADER)
		return;
	object->unwind_header = address;
	object->unwind_table = address + sizeof(*header);
	object->unwind_entries = object_bytes(object, object->unwind_table,
					      header->count * sizeof(struct unwind_entry));
	object->unwind_count = object->unwind_entries ? header->count : 0;
}

static bool is_elf(const Elf64_Ehdr *header, size_t size)
{
	return size >= sizeof(*header) && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
	       header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_phoff <= size &&
	       header->e_phnum * sizeof(Elf64_Phdr) <= size - header->e_phoff;
}

/* Takes over the descriptor. */
static void map_file(struct object *object, int descriptor)
{
	struct stat status;
	size_t size = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
	Elf64_Ehdr *header = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);

	if (header == MAP_FAILED || !is_elf(header, size)) {
		if (header != MAP_FAILED)
			munmap(header, size);
		close(descriptor);
		return;
	}
	object->descriptor = descriptor;
	object->bytes = (const char *)header;
	object->size = size;
	object->modified = status.st_mtim;
	object->segments = (const Elf64_Phdr *)(object->bytes + header->e_phoff);
	object->segment_count = header->e_phnum;
	for (int index = 0; index < object->segment_count; index++)
		if (object->segments[index].p_type == PT_GNU_EH_FRAME)
			find_unwind_table(object, object->segments[index].p_vaddr);
}

void objects_start(void)
{
	struct rlimit files;

	/* libdw would ask that server, for which a compute node may wait long. */
	unsetenv("DEBUGINFOD_URLS");
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

bool object_is_intact(const struct object *object)
{
	struct stat status;

	if (!object->bytes || fstat(object->descriptor, &status) != 0)
		return false;
	return (size_t)status.st_size == object->size &&
	       memcmp(&status.st_mtim, &object->modified, sizeof(status.st_mtim)) == 0;
}

struct object *object_of(const struct sighted_file *sighted)
{
	const struct mapped_file *file = &sighted->file;
	AUTO_FREE char *path = format_text("%.*s", mapped_path_length(file->path), file->path);
	AUTO_FREE char *key =
		format_text("%" PRIx64 " %" PRIx64 " %s", file->device, file->inode, path);
	int64_t *number = map_at(&numbers, key, strlen(key));
	struct object *known = *number ? objects.items[*number - 1] : NULL;

	/* While we hold it open, no other file can get its inode. */
	if (known && object_is_intact(known))
		return known;

	struct object opened = {.is_file = file->inode};
	int descriptor = open_mapped(sighted, path);

	if (descriptor >= 0)
		map_file(&opened, descriptor);
	if (known && !known->bytes && !opened.bytes)
		return known;

	struct object *object = allocate(1, sizeof(*object));

	*object = opened;
	object->path = copy_text(path);
	*vector_push(&objects) = object;
	*number = (int64_t)objects.count;
	return object;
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

const void *object_part(const struct object *object, uint64_t offset, uint64_t size)
{
	return offset < object->size && size <= object->size - offset ? object->bytes + offset
								      : NULL;
}

const Elf64_Shdr *object_section(const struct object *object, int index)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)object->bytes;
	const Elf64_Shdr *sections =
		header ? object_part(object, header->e_shoff, header->e_shnum * sizeof(*sections))
		       : NULL;

	return sections && index >= 0 && index < header->e_shnum ? &sections[index] : NULL;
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

struct frame_rule object_frame_rule(const struct object *object, uint64_t address)
{
	for (int index = 0; object->unwind_count && index < object->segment_count; index++) {
		const Elf64_Phdr *segment = &object->segments[index];
		const uint8_t *bytes = object_part(object, segment->p_offset, segment->p_filesz);
		uint64_t offset = object->unwind_header - segment->p_vaddr;
		uintptr_t start = (uintptr_t)bytes;

		if (segment->p_type == PT_LOAD && bytes && offset < segment->p_filesz)
			return frame_rule_at((struct unwind_tables){bytes + offset, start,
								    start + segment->p_filesz},
					     start + address - segment->p_vaddr);
	}
	return (struct frame_rule){.base = BASE_UNKNOWN};
}

bool object_is_tracers(const struct object *object)
{
	return has_prefix(base_name(object->path), COLLECTOR_PREFIX);
}
