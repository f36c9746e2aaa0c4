/* Says so when a rank's MPI is part of its executable, where no call can be redirected. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "mpi/route.h"

struct image {
	const char *bytes;
	size_t size;
};

/* NULL unless all of it is in the file. */
static const void *part_of(struct image image, uint64_t offset, uint64_t size)
{
	return offset <= image.size && size <= image.size - offset ? image.bytes + offset : NULL;
}

/* A tool may define PMPI_Init too, but only MPICH and Open MPI have these. */
static bool is_mark(const char *name)
{
	return strcmp(name, "MPIR_Err_create_code") == 0 || strcmp(name, "ompi_mpi_init") == 0;
}

static bool table_has_mark(struct image image, const Elf64_Shdr *table, const Elf64_Shdr *texts)
{
	const Elf64_Sym *symbols = part_of(image, table->sh_offset, table->sh_size);
	const char *names = part_of(image, texts->sh_offset, texts->sh_size);

	if (!symbols || !names || !texts->sh_size || names[texts->sh_size - 1])
		return false;
	for (size_t index = 0; index < table->sh_size / sizeof(*symbols); index++)
		if (symbols[index].st_shndx != SHN_UNDEF &&
		    symbols[index].st_name < texts->sh_size &&
		    is_mark(names + symbols[index].st_name))
			return true;
	return false;
}

static bool has_mark(struct image image)
{
	const Elf64_Ehdr *header = part_of(image, 0, sizeof(*header));
	const Elf64_Shdr *sections =
		header ? part_of(image, header->e_shoff, header->e_shnum * sizeof(*sections))
		       : NULL;

	for (int index = 0; sections && index < header->e_shnum; index++)
		if (sections[index].sh_type == SHT_SYMTAB &&
		    sections[index].sh_link < header->e_shnum)
			return table_has_mark(image, &sections[index],
					      &sections[sections[index].sh_link]);
	return false;
}

/* By system calls, since -t osrt would take the C library's functions for the program's calls. */
static bool executable_has_mpi(void)
{
	long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC);

	if (file < 0)
		return false;

	long size = syscall(SYS_lseek, file, 0L, SEEK_END);
	long start = syscall(SYS_mmap, NULL, size, PROT_READ, MAP_PRIVATE, file, 0L);
	bool has_mpi = start != -1 &&
		       has_mark((struct image){address_pointer((uintptr_t)start), (size_t)size});

	if (start != -1)
		syscall(SYS_munmap, start, size);
	syscall(SYS_close, file);
	return has_mpi;
}

/* Only a rank without an MPI library pays for the search. */
__attribute__((constructor)) static void check_executable(void)
{
	int saved_errno = errno;

	if ((getenv("PMI_RANK") || getenv("PMIX_RANK")) &&
	    !route_target(CALL_Init, ROUTE(0, true)) && trace_core_wants(SOURCE_MPI) &&
	    executable_has_mpi())
		trace_core_give_up(SOURCE_MPI, "mpi-static",
				   "MPI is linked statically into %s, so its calls ran untraced; "
				   "link it with MPI's shared library",
				   program_invocation_short_name);
	errno = saved_errno;
}
