#include "tracer/symbols/mapped.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/files.h"
#include "common/ticks.h"

enum way {
	BY_MAPPING, /* through /proc's link to what the process has mapped now */
	BY_PATH,
};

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

static bool is_like(const struct mapped_file *found, void *argument)
{
	const struct mapped_file *wanted = argument;

	return found->start == wanted->start && found->device == wanted->device &&
	       found->inode == wanted->inode;
}

/* On Btrfs and overlays, stat() gives other numbers than a mapping does. */
static bool maps_alike(int file, struct mapped_file wanted)
{
	void *trial = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file, 0);

	if (trial == MAP_FAILED)
		return false;
	wanted.start = (uintptr_t)trial;

	bool is_alike = mapped_files_visit("/proc/self/maps", is_like, &wanted);

	munmap(trial, 1);
	return is_alike;
}

static bool is_same(int file, const struct stat *status, const struct mapped_file *wanted)
{
	struct statfs system;

	if (!wanted->inode || (status->st_dev == wanted->device && status->st_ino == wanted->inode))
		return true;
	/* Since Linux 6.8, perf alone may tell of the layer below an overlay. That layer is in the
	 * upper half of the overlay's inode numbers, if anywhere. */
	return maps_alike(file, *wanted) ||
	       (fstatfs(file, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC &&
		(uint32_t)status->st_ino == (uint32_t)wanted->inode);
}

/* A file that is written anew often keeps its inode. A time that is still to come is from a file
 * server whose clock is ahead, and says nothing. */
static bool is_unchanged(const struct stat *status, enum way way, int64_t since_ns)
{
	/* Removing a file counts as a change, and one that is still mapped has kept its bytes. */
	struct timespec change = way == BY_MAPPING ? status->st_mtim : status->st_ctim;
	int64_t change_ns = change.tv_sec * NS_PER_S + change.tv_nsec;

	return change_ns <= since_ns || change_ns > clock_ns(CLOCK_REALTIME);
}

/* Takes over `path`. */
static int try_open(char *path, enum way way, const struct sighted_file *sighted)
{
	struct stat status;
	int file = stat(path, &status) == 0 && S_ISREG(status.st_mode)
			   ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
			   : -1;

	free(path);
	if (file < 0 || (fstat(file, &status) == 0 && is_same(file, &status, &sighted->file) &&
			 is_unchanged(&status, way, sighted->wall_ns)))
		return file;
	close(file);
	return -1;
}

int open_mapped(const struct sighted_file *sighted, const char *path)
{
	const struct mapped_file *wanted = &sighted->file;
	pid_t pid = sighted->pid;

	if (strcmp(path, "[vdso]") == 0)
		return open_vdso();
	if (*path != '/' || strcmp(path, "//anon") == 0)
		return -1;

	int file = try_open(format_text("/proc/%d/root%s", pid, path), BY_PATH, sighted);

	if (file < 0)
		file = try_open(copy_text(path), BY_PATH, sighted);
	if (file < 0 && wanted->inode)
		file = try_open(format_text("/proc/%d/exe", pid), BY_MAPPING, sighted);
	/* This one needs privileges. */
	if (file < 0 && wanted->inode)
		file = try_open(format_text("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
					    wanted->start, wanted->end),
				BY_MAPPING, sighted);
	return file;
}
