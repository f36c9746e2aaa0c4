#include "cli/options_nsys.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/failure.h"
#include "base/files.h"

enum {
	MAX_COMMAND_FILE_BYTES = 64 * 1024,
};

#define SWITCH NULL
#define VALUE "VALUE"

static const struct foreign_flag {
	const char *name;
	char letter;
	const char *value;
	const char *met; /* the values that ask for what happens anyway, between commas */
	const char *instead;
} flags[] = {
	{"after-collection-start", 0, VALUE, NULL, NULL},
	{"after-report-ready", 0, VALUE, NULL, "run the command after `trace`"},
	{"backtrace", 'b', VALUE, ",none,dwarf,auto,", "--sample unwinds by the DWARF tables"},
	{"cpu-core-events", 0, VALUE, NULL, NULL},
	{"cpu-core-metrics", 0, VALUE, NULL, NULL},
	{"cpu-socket-events", 0, VALUE, NULL, NULL},
	{"cpu-socket-metrics", 0, VALUE, NULL, NULL},
	{"cuda-event-trace", 0, VALUE, ",false,auto,", "cuda_syncs has the host's side"},
	{"cuda-flush-interval", 0, VALUE, NULL, NULL},
	{"cuda-memory-usage", 0, SWITCH, ",true,false,", NULL},
	{"cuda-trace-scope", 0, VALUE, ",process-tree,", NULL},
	{"cuda-um-cpu-page-faults", 0, SWITCH, ",false,", "gpu_migrations has what was moved"},
	{"cuda-um-gpu-page-faults", 0, SWITCH, ",false,", "gpu_migrations has what was moved"},
	{"cudabacktrace", 0, VALUE, ",none,", "allocations and failed calls have backtraces"},
	{"dask", 0, VALUE, ",none,", NULL},
	{"debug-symbols", 0, VALUE, NULL, NULL},
	{"duration-frames", 0, VALUE, NULL, NULL},
	{"enable", 0, VALUE, NULL, NULL},
	{"event-sample", 0, VALUE, ",none,", NULL},
	{"event-sampling-frequency", 0, VALUE, NULL, NULL},
	{"event-sampling-interval", 0, VALUE, NULL, NULL},
	{"event-sampling-multiplex-interval", 0, VALUE, NULL, NULL},
	{"export", 0, VALUE, ",none,sqlite,",
	 "the report is SQLite, and `trace export` converts it"},
	{"flush-on-cudaprofilerstop", 0, SWITCH, ",true,false,", NULL},
	{"ftrace", 0, VALUE, NULL, NULL},
	{"ftrace-keep-user-config", 0, SWITCH, ",false,", NULL},
	{"gpu-metrics-set", 0, VALUE, NULL, NULL},
	{"gpu-video-devices", 0, VALUE, ",none,", NULL},
	{"gpuctxsw", 0, SWITCH, ",false,", NULL},
	{"hotkey-capture", 0, VALUE, NULL, NULL},
	{"ib-net-info-devices", 0, VALUE, NULL, NULL},
	{"ib-net-info-files", 0, VALUE, NULL, NULL},
	{"ib-net-info-output", 0, VALUE, NULL, NULL},
	{"ib-switch-metrics-devices", 0, VALUE, NULL, NULL},
	{"inherit-environment", 'n', SWITCH, ",true,", "put `env -i` before `trace`"},
	{"mpi-impl", 0, VALUE, ",openmpi,mpich,", "the MPI is recognised as it loads"},
	{"nccl-trace", 0, VALUE, ",none,", "add nccl to --trace"},
	{"nic-metrics", 0, SWITCH, ",false,", "--sample system-wide counts the network's bytes"},
	{"opengl-gpu-workload", 0, SWITCH, ",false,", NULL},
	{"os-events", 0, VALUE, NULL, NULL},
	{"osrt-backtrace-depth", 0, VALUE, NULL, NULL},
	{"osrt-backtrace-stack-size", 0, VALUE, NULL, NULL},
	{"osrt-file-access", 0, SWITCH, ",true,false,", NULL},
	{"python-backtrace", 0, VALUE, ",none,", NULL},
	{"python-functions-trace", 0, VALUE, NULL, NULL},
	{"python-sampling", 0, SWITCH, ",false,", NULL},
	{"python-sampling-frequency", 0, VALUE, NULL, NULL},
	{"resolve-symbols", 0, SWITCH, ",true,", NULL},
	{"run-as", 0, VALUE, NULL, "the program runs as you"},
	{"samples-per-backtrace", 0, VALUE, ",1,", "each sample has a stack"},
	{"sampling-period", 0, VALUE, NULL, "give --sampling-frequency"},
	{"session-new", 0, VALUE, NULL, NULL},
	{"show-output", 'w', SWITCH, ",true,", "redirect the program's output yourself"},
	{"start-frame-index", 0, VALUE, NULL, NULL},
	{"stop-on-exit", 'x', SWITCH, ",true,", "recording ends with the program"},
	{"trace-fork-before-exec", 0, SWITCH, ",true,false,", NULL},
	{"vulkan-gpu-workload", 0, VALUE, ",none,false,", NULL},
};

static int take_foreign(void *context, const char *value)
{
	const struct foreign_flag *flag = flags;
	AUTO_FREE char *listed = format_text(",%s,", value);

	(void)context;
	while (strcmp(flag->name, arguments_current_option()) != 0)
		flag++;
	if (!flag->met || !strstr(flag->met, listed))
		say("warning: --%s=%s is nsys's own, and has no effect%s%s", flag->name, value,
		    flag->instead ? "; " : "", flag->instead ?: "");
	return 0;
}

void add_nsys_options(option_list *options)
{
	for (const struct foreign_flag *flag = flags; flag < flags + COUNT_OF(flags); flag++)
		*vector_push(options) = (struct option_row){flag->name, flag->letter, flag->value,
							    take_foreign, NULL};
}

static size_t name_length(const char *assignment)
{
	size_t length = 0;

	while (isalnum((unsigned char)assignment[length]) || assignment[length] == '_')
		length++;
	return assignment[length] == '=' ? length : 0;
}

/* A comma that no NAME= follows is part of the value, as in CUDA_VISIBLE_DEVICES=0,1. */
int take_environment(void *context, const char *assignments)
{
	AUTO_FREE char *copy = copy_text(assignments);

	(void)context;
	if (!name_length(copy))
		return fail("'%s' sets no variable; write A=B or A=B,C=D", assignments);
	for (char *name = copy, *comma; name; name = comma) {
		char *value = name + name_length(name);

		*value++ = '\0';
		for (comma = strchr(value, ','); comma && !name_length(comma + 1);)
			comma = strchr(comma + 1, ',');
		if (comma)
			*comma++ = '\0';
		setenv(name, value, 1);
	}
	return 0;
}

/* Takes the word at `*text`, without its quotes. NULL if a quote is left open. */
static char *take_word(const char **text)
{
	char *word = allocate(strlen(*text) + 1, 1);
	char *out = word;
	char quote = 0;

	for (; **text && (quote || !isspace((unsigned char)**text)); ++*text) {
		if (quote ? **text == quote : **text == '"' || **text == '\'')
			quote = (char)(quote ? 0 : **text);
		else
			*out++ = **text;
	}
	if (!quote)
		return word;
	free(word);
	return NULL;
}

int read_command_file(const char *path, text_list *words)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	AUTO_FREE char *bytes = allocate(MAX_COMMAND_FILE_BYTES + 1, 1);
	FILE *file = fopen(path, "re");
	size_t size = file ? fread(bytes, 1, MAX_COMMAND_FILE_BYTES, file) : 0;
	int result = !file || ferror(file) ? fail("%m; give a file of options") : 0;

	if (file)
		fclose(file);
	if (size == MAX_COMMAND_FILE_BYTES || strlen(bytes) != size)
		return fail("it is no short UTF-8 text; give a file of options");
	for (const char *text =
		     bytes + (has_prefix(bytes, byte_order_mark) ? strlen(byte_order_mark) : 0);
	     *(text += strspn(text, " \t\r\n\v\f"));) {
		if (*text == '#') {
			text += strcspn(text, "\r\n");
			continue;
		}

		char *word = take_word(&text);

		if (!word)
			return fail("a quote is not closed; close it");
		text_list_add(words, word);
	}
	return result;
}
