#include "cli/options_system.h"

#include <string.h>

#include "base/failure.h"
#include "cli/arguments.h"
#include "cli/options.h"
#include "common/ticks.h"

enum {
	MAX_HERTZ = 20000,
	MIN_STACK_BYTES = 1024,
	MAX_STACK_BYTES = 63 * 1024, /* a whole sample must be under 64K */
};

static struct system_settings *settings_of(void *profile)
{
	return &((struct profile *)profile)->request.settings.system;
}

int take_sample(void *context, const char *value)
{
	struct system_settings *settings = settings_of(context);

	if (strcmp(value, "cpu") == 0 || strcmp(value, "process-tree") == 0)
		settings->sampling = SAMPLE_TASK;
	else if (strcmp(value, "system-wide") == 0)
		settings->sampling = SAMPLE_NODE;
	else if (strcmp(value, "none") == 0)
		settings->sampling = SAMPLE_NONE;
	else
		return fail("unknown value '%s'; choose cpu, system-wide or none", value);
	settings->sampling_was_chosen = true;
	if (!settings->switches_were_chosen)
		settings->records_switches = settings->sampling != SAMPLE_NONE;
	return 0;
}

int take_sampling_frequency(void *context, const char *hertz)
{
	char *end;
	long number = strtol(hertz, &end, 10);

	if (*end || number < 1 || number > MAX_HERTZ)
		return fail("'%s' is out of range; give 1 to %d samples a second", hertz,
			    MAX_HERTZ);
	settings_of(context)->sample_period_ns = NS_PER_S / number;
	return 0;
}

int take_sample_stack_size(void *context, const char *size)
{
	uint64_t bytes;

	if (parse_size(size, &bytes) < 0)
		return -1;
	if (bytes < MIN_STACK_BYTES || bytes > MAX_STACK_BYTES)
		return fail("%s is out of range; give 1K to 63K", size);
	settings_of(context)->sample_stack_bytes = (uint32_t)(bytes - bytes % sizeof(uint64_t));
	return 0;
}

/* nsys's system-wide is taken too. Other processes' use of the cores comes with --sample. */
int take_context_switches(void *context, const char *value)
{
	struct system_settings *settings = settings_of(context);

	settings->switches_were_chosen = true;
	settings->records_switches = strcmp(value, "none") != 0;
	if (!settings->records_switches || strcmp(value, "process-tree") == 0)
		return 0;
	if (strcmp(value, "system-wide") != 0)
		return fail("unknown value '%s'; choose process-tree or none", value);
	say("warning: --cpuctxsw covers only the traced processes; for the others, give --sample system-wide");
	return 0;
}

/* A bare number is nanoseconds here, as it is for nsys. */
static int parse_threshold(const char *time, int64_t *ns)
{
	AUTO_FREE char *with_unit =
		format_text("%s%s", time, time[strspn(time, "0123456789.")] ? "" : "ns");

	if (parse_duration(with_unit, ns) < 0)
		return fail("'%s' is no length of time; write nanoseconds, or one such as 50us",
			    time);
	return 0;
}

int take_osrt_threshold(void *context, const char *time)
{
	return parse_threshold(time, &settings_of(context)->osrt_threshold_ns);
}

int take_osrt_backtrace_threshold(void *context, const char *time)
{
	settings_of(context)->osrt_backtrace_ns = -1;
	return strcmp(time, "none") == 0
		       ? 0
		       : parse_threshold(time, &settings_of(context)->osrt_backtrace_ns);
}
