/* trace doctor: checks a --multi-prog file, or else whether this host can trace. It starts no
 * launcher, since one may wait long for its cluster. */
#include "cli/doctor.h"

#include <dlfcn.h>
#include <linux/magic.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/source_table.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "common/choice.h"
#include "common/executable.h"
#include "tracer/launchers/launcher.h"
#include "tracer/session/installation.h"

enum {
	MIB = 1 << 20,
	ENOUGH_OUTPUT_MIB = 1024,
	ENOUGH_SHARED_MEMORY_MIB = 256,
	/* MPICH's MPI_MAX_LIBRARY_VERSION_STRING; Open MPI's is less. */
	MPI_VERSION_BYTES = 8192,
};

static const struct command_syntax syntax = {
	.usage = "trace doctor [CONF]\n\n"
		 "With CONF, a file for `srun --multi-prog`: explains its faults, and prints\n"
		 "corrected lines. Without: checks whether this host can trace.",
	.examples = "  trace doctor file.conf\n"
		    "  srun trace doctor",
};

enum doctor_verdict doctor_report(enum doctor_verdict verdict, const char *topic,
				  const char *format, ...)
{
	static const char *const words[] = {"ok", "warning", "fault"};
	char text[2 * PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	printf("%-8s %-10s %s\n", words[verdict], topic, text);
	return verdict;
}

static bool find_real(const char *name, char real[PATH_MAX])
{
	char found[PATH_MAX];

	return executable_find(name, found) == 0 && realpath(found, real);
}

static enum doctor_verdict check_path(void)
{
	const char *self = installation_trace_path();
	char first[PATH_MAX];

	if (!find_real("trace", first))
		return doctor_report(DOCTOR_WARNING, "trace",
				     "not on the PATH, so scripts and CONF files must name %s",
				     self);
	if (strcmp(first, self) != 0)
		return doctor_report(DOCTOR_WARNING, "trace",
				     "the first on the PATH is %s, and not this one, %s", first,
				     self);
	return doctor_report(DOCTOR_OK, "trace", "%s is the first on the PATH", self);
}

static enum doctor_verdict check_collectors(void)
{
	uint32_t present = 0;
	uint32_t missing = 0;

	if (installation_check() < 0)
		return doctor_report(DOCTOR_FAULT, "sources", "%s", failure_message());
	for (int source = 0; source < SOURCE_COUNT; source++)
		if (source_table[source].library)
			*(installation_has_collector(source) ? &present : &missing) |=
				SOURCE_BIT(source);

	AUTO_FREE char *have = sources_format(present);
	AUTO_FREE char *lack = sources_format(missing);

	if (missing)
		return doctor_report(DOCTOR_WARNING, "sources", "%s; built without %s", have, lack);
	return doctor_report(DOCTOR_OK, "sources", "%s", have);
}

/* NULL unless the command is a launcher whose tasks can be wrapped. */
static const char *maker_of(const char *command, char executable[PATH_MAX])
{
	const struct launcher *launcher =
		launcher_find((char *[]){(char *)command, NULL}, executable).launcher;

	return launcher ? launcher_maker(launcher) : NULL;
}

static enum doctor_verdict check_launchers(void)
{
	static const char *const commands[] = {"srun", "mpirun", "mpiexec", "prun", "aprun"};
	bool any = false;

	for (size_t index = 0; index < COUNT_OF(commands); index++) {
		char executable[PATH_MAX];
		const char *maker = maker_of(commands[index], executable);

		if (maker)
			doctor_report(DOCTOR_OK, "launcher", "%s is %s: %s", commands[index], maker,
				      executable);
		else if (*executable)
			doctor_report(DOCTOR_WARNING, "launcher",
				      "%s is %s, which is unknown here; unless it runs a known "
				      "launcher, put `trace` between it and the program",
				      commands[index], executable);
		any |= *executable != '\0';
	}
	if (!any)
		doctor_report(DOCTOR_WARNING, "launcher",
			      "no srun, mpirun or mpiexec is on the PATH");
	return DOCTOR_OK;
}

/* The library stays loaded, since not every MPI survives dlclose. */
static bool report_mpi_library(const char *name)
{
	void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
	int (*get_version)(char *, int *) =
		library ? dlsym(library, "MPI_Get_library_version") : NULL;
	char version[MPI_VERSION_BYTES] = "";
	int length;

	if (!get_version || get_version(version, &length) != 0)
		return false;
	version[strcspn(version, ",\n")] = '\0';
	for (char *tab; (tab = strchr(version, '\t'));)
		*tab = ' ';
	doctor_report(DOCTOR_OK, "MPI", "%s is %s", name, version);
	return true;
}

static enum doctor_verdict check_mpi(void)
{
	static const char *const libraries[] = {"libmpi.so.40", "libmpi.so.12", "libmpich.so.12",
						"libmpi_cray.so.12"};
	char compiler[PATH_MAX];
	char executable[PATH_MAX];
	const char *maker = maker_of("mpirun", executable);
	bool any = false;

	for (size_t index = 0; index < COUNT_OF(libraries); index++)
		any |= report_mpi_library(libraries[index]);
	if (!any)
		doctor_report(DOCTOR_WARNING, "MPI",
			      "no library is on the loader's path; a program that finds its own is "
			      "still traced");
	/* Under another MPI's launcher every task takes itself for rank 0 of 1. */
	if (maker && find_real("mpicc", compiler) &&
	    (strcmp(base_name(compiler), "opal_wrapper") == 0) != has_prefix(maker, "Open MPI"))
		doctor_report(DOCTOR_WARNING, "MPI",
			      "mpicc (%s) and mpirun (%s) seem to belong to different MPIs",
			      compiler, executable);
	return DOCTOR_OK;
}

static enum doctor_verdict check_space(const char *topic, const char *folder, long enough_mib,
				       const char *cure)
{
	AUTO_FREE char *probe = format_text("%s/.trace-doctor-XXXXXX", folder);
	int file = mkstemp(probe);
	struct statfs status;

	if (file >= 0) {
		close(file);
		unlink(probe);
	}
	if (file < 0 || statfs(folder, &status) < 0)
		return doctor_report(DOCTOR_FAULT, topic, "cannot write in %s: %m; %s", folder,
				     cure);

	long free_mib = (long)(status.f_bavail * (uint64_t)status.f_bsize / MIB);

	if (free_mib < enough_mib)
		return doctor_report(free_mib ? DOCTOR_WARNING : DOCTOR_FAULT, topic,
				     "%s has only %ld MiB free; %s", folder, free_mib, cure);
	return doctor_report(DOCTOR_OK, topic, "%s has %ld MiB free", folder, free_mib);
}

static enum doctor_verdict check_output(void)
{
	AUTO_FREE char *folder = getcwd(NULL, 0);
	struct statfs status;

	if (statfs(".", &status) == 0 && status.f_type == TMPFS_MAGIC)
		doctor_report(DOCTOR_WARNING, "output",
			      "this folder is in the host's memory, which other nodes do not see");
	return check_space("output", folder ?: ".", ENOUGH_OUTPUT_MIB,
			   "name another folder with -o");
}

static enum doctor_verdict check_shared_memory(void)
{
	return check_space("memory", "/dev/shm", ENOUGH_SHARED_MEMORY_MIB,
			   "buffers beyond a quarter of that go to $TMPDIR");
}

/* Asks the kernel, since a container's filter may refuse what the setting allows. */
static enum doctor_verdict check_sampling(void)
{
	struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
					.size = sizeof(clock),
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.disabled = true,
					.exclude_kernel = true};
	int own = (int)syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0);

	if (own < 0)
		return doctor_report(
			DOCTOR_WARNING, "sampling",
			"perf_event_open: %m; --sample needs kernel.perf_event_paranoid "
			"at 2 or less, and a container that allows the call");
	close(own);

	int all = (int)syscall(SYS_perf_event_open, &clock, -1, sched_getcpu(), -1, 0);

	if (all < 0)
		return doctor_report(DOCTOR_OK, "sampling",
				     "--sample cpu is allowed; system-wide needs "
				     "kernel.perf_event_paranoid at 0 or less");
	close(all);
	return doctor_report(DOCTOR_OK, "sampling", "--sample cpu and system-wide are allowed");
}

static int check_host(void)
{
	static enum doctor_verdict (*const checks[])(void) = {
		check_path,   check_collectors,	   check_launchers,  check_mpi,
		check_output, check_shared_memory, doctor_check_gpu, check_sampling,
	};
	bool has_fault = false;

	for (size_t index = 0; index < COUNT_OF(checks); index++)
		has_fault |= checks[index]() == DOCTOR_FAULT;
	return has_fault;
}

int doctor_main(int argc, char *argv[])
{
	int first = arguments_read(&syntax, argc, argv, NULL);

	if (first < 0)
		return command_failed();
	if (first == argc)
		return check_host();
	if (argc - first > 1) {
		fail("doctor takes one file at most; see `trace doctor --help`");
		return command_failed();
	}

	int faults = launcher_check_multi_prog(stdout, argv[first]);

	return faults < 0 ? command_failed() : faults > 0;
}
