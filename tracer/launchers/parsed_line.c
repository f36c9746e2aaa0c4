#include "tracer/launchers/parsed_line.h"

#include <unistd.h>

#include "base/failure.h"
#include "common/choice.h"
#include "common/executable.h"
#include "tracer/launchers/section_file.h"

/* The mpirun of Open MPI 5 and that of Intel MPI only start the real launcher. */
static void follow_front_end(char executable[PATH_MAX])
{
	static const char *const launchers[] = {"prterun", "mpiexec.hydra"};
	int folder_length = (int)(base_name(executable) - executable);

	if (!names_include("mpirun mpiexec mpirun.openmpi", base_name(executable)))
		return;
	for (size_t index = 0; index < COUNT_OF(launchers); index++) {
		AUTO_FREE char *path =
			format_text("%.*s%s", folder_length, executable, launchers[index]);

		if (access(path, X_OK) == 0) {
			snprintf(executable, PATH_MAX, "%s", path);
			return;
		}
	}
}

enum launcher launcher_find(const char *name, char executable[PATH_MAX])
{
	char found[PATH_MAX];

	if (executable_find(name, found) < 0 || !realpath(found, executable))
		*executable = '\0';
	follow_front_end(executable);
	return launcher_by_name(base_name(executable));
}

static bool is_srun(const struct launch *launch)
{
	return launch->dialect->syntax == SYNTAX_GETOPT;
}

static const char *first_program(const section_list *sections)
{
	vector_for_each(section, sections)
		if (section_has_program(section))
			return section->words[section->program];
	return NULL;
}

bool launcher_starts_tasks(const struct launcher_line *line)
{
	const struct dialect *dialect = dialect_of(line);
	section_list sections = {0};

	if (!dialect)
		return line->launcher == LAUNCHER_UNSUPPORTED;

	bool understood = sections_parse(dialect, line->argv + 1, &sections) == 0;
	const char *program = first_program(&sections);
	bool starts = !understood || sections_option(&sections, dialect->section_file) ||
		      (program && launcher_by_name(base_name(program)) != LAUNCHER_DAEMON) ||
		      (!program && line->launcher == LAUNCHER_HYDRA && getenv("HYDRA_CONFIG_FILE"));

	/* prte by that name starts a machine of daemons. */
	if (sections_option(&sections, dialect->no_tasks) ||
	    strcmp(base_name(line->argv[0]), "prte") == 0)
		starts = false;
	sections_free(&sections);
	return starts;
}

static size_t find_first_multi_prog(const struct launch *launch)
{
	size_t index = 0;

	if (is_srun(launch) && getenv("SLURM_SRUN_MULTI"))
		return 0;
	while (index < launch->sections.count &&
	       !(is_srun(launch) && section_option(&launch->sections.items[index], "multi-prog")))
		index++;
	return index;
}

int launch_read(const struct launcher_line *line, struct launch *launch)
{
	const struct dialect *dialect = dialect_of(line);
	const char *name = base_name(line->executable);

	*launch = (struct launch){.dialect = dialect};
	if (!dialect && strcmp(name, "sbatch") == 0)
		return fail("sbatch runs its script later; put `trace` inside the script");
	if (!dialect)
		return fail(
			"the options of %s are unknown here; put `trace` just before the program",
			name);
	if (sections_parse(dialect, line->argv + 1, &launch->sections) < 0)
		return -1;
	launch->first_multi_prog = find_first_multi_prog(launch);
	launch->file_option = sections_option(&launch->sections, dialect->section_file);

	const char *path = launch->file_option ? launch->file_option->value : NULL;
	bool has_program = first_program(&launch->sections);

	if (!path)
		return has_program ? 0 : fail("%s's command line names no program", dialect->name);
	if (has_program)
		return fail(
			"%s has programs both on its command line and in %s; keep to one of them",
			dialect->name, path);
	if (section_file_read(dialect, path, &launch->file_words) < 0)
		return -1;
	return sections_parse(dialect, launch->file_words.items, &launch->file_sections);
}

void launch_free(struct launch *launch)
{
	sections_free(&launch->sections);
	sections_free(&launch->file_sections);
	text_list_free(&launch->file_words);
}

static int check_options(const struct dialect *dialect, const section_list *sections)
{
	const struct option_use *use;

	if ((use = sections_option(sections, dialect->ships_program)))
		return fail("%s's option '%s' would copy `trace` to the nodes instead of the "
			    "program; leave it out, and run the program from a shared folder",
			    dialect->name, use->name);
	if ((use = sections_option(sections, dialect->renames_program)))
		return fail("%s's option '%s' would apply to `trace` instead of the program; leave "
			    "it out",
			    dialect->name, use->name);
	if ((use = sections_option(sections, dialect->container)))
		return fail("with %s's option '%s' the tasks may not see `trace`; mount it in the "
			    "container, and put it just before the program",
			    dialect->name, use->name);
	vector_for_each(section, sections)
		if ((dialect->syntax == SYNTAX_ORTE || dialect->syntax == SYNTAX_PRRTE) &&
		    section_has_program(section) &&
		    strcmp(base_name(section->words[section->program]), "java") == 0)
			return fail(
				"mpirun adds MPI's class path only if java is the program; give "
				"the paths yourself, and put `trace` just before java");
	return 0;
}

int launch_check_wrappable(const struct launch *launch)
{
	static const char *const srun_variables[] = {"SLURM_BCAST", "SRUN_CONTAINER",
						     "SRUN_CONTAINER_ID", "PYXIS_CONTAINER_IMAGE"};

	for (size_t index = 0; is_srun(launch) && index < COUNT_OF(srun_variables); index++)
		if (getenv(srun_variables[index]))
			return fail("with %s set, srun would not start `trace` where it is "
				    "installed; unset it",
				    srun_variables[index]);
	if (check_options(launch->dialect, &launch->sections) < 0)
		return -1;
	return check_options(launch->dialect, &launch->file_sections);
}
