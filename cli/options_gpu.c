#include "cli/options_gpu.h"

#include <ctype.h>
#include <errno.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/failure.h"
#include "base/files.h"
#include "common/choice.h"
#include "common/nvml.h"
#include "common/sources.h"
#include "common/ticks.h"

static struct settings *settings_of(void *profile)
{
	return &((struct profile *)profile)->request.settings;
}

static int set_text(char setting[SETTING_TEXT_BYTES], const char *text)
{
	if (snprintf(setting, SETTING_TEXT_BYTES, "%s", text) >= SETTING_TEXT_BYTES)
		return fail("the value is longer than %d bytes; shorten it",
			    SETTING_TEXT_BYTES - 1);
	return 0;
}

static int parse_count(const char *text, int least, int64_t *count)
{
	char *end;

	errno = 0;
	*count = strtoll(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno || *count < least)
		return fail("'%s' is no count; give a whole number from %d", text, least);
	return 0;
}

int take_capture_range(void *context, const char *value)
{
	static const char *const words[] = {
		[CAPTURE_ALWAYS] = "none",
		[CAPTURE_BY_CUDA] = "cudaProfilerApi",
		[CAPTURE_BY_NVTX] = "nvtx",
	};

	for (size_t index = 0; index < COUNT_OF(words); index++) {
		if (strcasecmp(value, words[index]) == 0) {
			settings_of(context)->capture.trigger = (enum capture_trigger)index;
			return 0;
		}
	}
	if (strcmp(value, "hotkey") != 0)
		return fail("unknown value '%s'; choose cudaProfilerApi, nvtx or none", value);
	say("warning: --capture-range=hotkey is nsys's own; the whole run is recorded");
	return 0;
}

/* nsys's last part says when it writes each range's report. Here all ranges share one. */
static bool is_nsys_mode(const char *part)
{
	return strcmp(part, "defer") == 0 || strcmp(part, "sync") == 0 ||
	       strcmp(part, "async") == 0;
}

int take_capture_range_end(void *context, const char *value)
{
	struct capture_settings *capture = &settings_of(context)->capture;
	AUTO_FREE char *copy = copy_text(value);
	char *count = copy;
	char *mode = strrchr(copy, ':');

	if (mode && is_nsys_mode(mode + 1))
		*mode = '\0';

	const char *action = strsep(&count, ":");

	capture->stays_on = strcmp(action, "none") == 0;
	capture->shuts_down = strstr(action, "-shutdown") != NULL;
	capture->most_ranges = strcmp(action, "repeat") != 0;
	capture->has_end = true;
	if (count && (strcmp(action, "repeat") == 0 || strcmp(action, "repeat-shutdown") == 0))
		return parse_count(count, 1, &capture->most_ranges);
	if (!count && (capture->stays_on || strcmp(action, "repeat") == 0 ||
		       strcmp(action, "stop") == 0 || strcmp(action, "stop-shutdown") == 0))
		return 0;
	return fail("unknown value '%s'; choose none, stop, stop-shutdown, repeat[:N] or "
		    "repeat-shutdown:N",
		    value);
}

int take_nvtx_capture(void *context, const char *value)
{
	struct capture_settings *capture = &settings_of(context)->capture;
	AUTO_FREE char *range = copy_text(value);
	char *domain = strrchr(range, '@');

	if (domain)
		*domain++ = '\0';
	if (!*range)
		return fail("'%s' names no range; write RANGE, RANGE@DOMAIN or RANGE@*", value);
	if (set_text(capture->nvtx_range, range) < 0)
		return -1;
	return set_text(capture->nvtx_domain, domain ? domain : "");
}

/* As in nsys, a backslash makes the next letter part of a name: a comma, or the d of `default`. */
static int take_domains(struct domain_filter *filter, const char *list, bool includes)
{
	struct domain_filter taken = {.keeps = includes ? DOMAINS_LISTED : DOMAINS_UNLISTED};
	char *out = taken.names;

	if (filter->keeps != DOMAINS_ALL && filter->keeps != taken.keeps)
		return fail("give --nvtx-domain-include or --nvtx-domain-exclude, not both");
	if (strlen(list) + 2 > sizeof(taken.names))
		return fail("the list is longer than %d bytes; shorten it", SETTING_TEXT_BYTES - 2);
	for (const char *at = list;; at++) {
		const char *name = at;

		for (; *at && *at != ','; at++) {
			at += *at == '\\' && at[1];
			*out++ = *at;
		}
		if (at == name)
			return fail("'%s' has an empty name; the unnamed domain is `default`",
				    list);
		if (at - name == strlen("default") && has_prefix(name, "default")) {
			taken.lists_default = true;
			out = memset(out - (at - name), 0, (size_t)(at - name));
		} else {
			out++;
		}
		if (!*at)
			break;
	}
	*filter = taken;
	return 0;
}

int take_domain_include(void *context, const char *list)
{
	return take_domains(&settings_of(context)->domains, list, true);
}

int take_domain_exclude(void *context, const char *list)
{
	return take_domains(&settings_of(context)->domains, list, false);
}

int take_pytorch(void *context, const char *modes)
{
	uint32_t *options = &settings_of(context)->source_options;
	AUTO_FREE char *copy = copy_text(modes);

	*options &= ~(uint32_t)(OPTION_PYTORCH_FUNCTIONS | OPTION_PYTORCH_OPERATORS |
				OPTION_PYTORCH_SHAPES);
	for (char *rest = copy, *mode; (mode = strsep(&rest, ","));) {
		if (strcmp(mode, "functions-trace-shapes") == 0)
			say("warning: --pytorch: only operators get shapes, by autograd-shapes-nvtx");
		if (strcmp(mode, "functions-trace") == 0 ||
		    strcmp(mode, "functions-trace-shapes") == 0)
			*options |= OPTION_PYTORCH_FUNCTIONS;
		else if (strcmp(mode, "autograd-nvtx") == 0)
			*options |= OPTION_PYTORCH_OPERATORS;
		else if (strcmp(mode, "autograd-shapes-nvtx") == 0)
			*options |= OPTION_PYTORCH_OPERATORS | OPTION_PYTORCH_SHAPES;
		else if (strcmp(mode, "none") != 0)
			return fail("there is no mode '%s'; choose functions-trace, autograd-nvtx, "
				    "autograd-shapes-nvtx or none",
				    mode);
	}
	return 0;
}

int take_kernel(void *context, const char *pattern)
{
	regex_t compiled;
	char reason[100];
	int error = regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB);

	if (error) {
		regerror(error, &compiled, reason, sizeof(reason));
		return fail("'%s' is no regular expression (%s); write one as for grep -E", pattern,
			    reason);
	}
	regfree(&compiled);
	return set_text(settings_of(context)->gpu.kernel_pattern, pattern);
}

int take_kernel_skip(void *context, const char *number)
{
	return parse_count(number, 0, &settings_of(context)->gpu.kernel_skip);
}

int take_kernel_count(void *context, const char *number)
{
	return parse_count(number, 1, &settings_of(context)->gpu.kernel_count);
}

int take_graph_trace(void *context, const char *value)
{
	uint32_t *options = &settings_of(context)->source_options;
	bool wants_device = has_suffix(value, ":host-and-device");
	AUTO_FREE char *unit =
		without_suffix(value, wants_device ? ":host-and-device" : ":host-only");

	if (strcmp(unit, "graph") == 0)
		*options |= OPTION_CUDA_WHOLE_GRAPHS;
	else if (strcmp(unit, "node") == 0)
		*options &= ~(uint32_t)OPTION_CUDA_WHOLE_GRAPHS;
	else
		return fail("unknown value '%s'; choose node or graph", value);
	if (wants_device)
		say("warning: --cuda-graph-trace: host-and-device is nsys's own, and has no effect");
	return 0;
}

/* Made absolute, since the program may change its folder. */
int take_cupti(void *context, const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL);

	if (!real)
		return fail("%s: %m; give a libcupti.so, or a folder that has one", path);
	return set_text(settings_of(context)->gpu.cupti, real);
}

int take_counted_gpus(void *context, const char *list)
{
	char *counted = settings_of(context)->gpu.counted;
	AUTO_FREE char *copy = copy_text(list);
	int64_t index;

	if (strcmp(list, "none") == 0)
		return set_text(counted, "");
	if (strcmp(list, GPUS_ALL) != 0 && strcmp(list, GPUS_VISIBLE) != 0)
		for (char *rest = copy; rest;)
			if (parse_count(strsep(&rest, ","), 0, &index) < 0)
				return fail("'%s' names no GPUs; give all, cuda-visible, none, or "
					    "indices from `nvidia-smi -L` such as 0,2",
					    list);
	return set_text(counted, list);
}

int take_counter_frequency(void *context, const char *number)
{
	int64_t hertz;

	if (parse_count(number, 1, &hertz) < 0)
		return -1;
	if (hertz > NVML_GPM_MAX_HZ) {
		hertz = NVML_GPM_MAX_HZ;
		say("warning: --gpu-metrics-frequency: NVML's counters are read %d times a second, "
		    "which is the most that they allow",
		    NVML_GPM_MAX_HZ);
	}
	settings_of(context)->gpu.counter_period_ns = NS_PER_S / hertz;
	return 0;
}

int check_gpu_options(struct profile *profile)
{
	struct capture_settings *capture = &settings_of(profile)->capture;
	uint32_t sources = choice_all_sources(settings_of(profile)->choice);
	bool by_nvtx = capture->trigger == CAPTURE_BY_NVTX;

	if (by_nvtx != (capture->nvtx_range[0] != '\0'))
		return fail(
			"--capture-range nvtx and --nvtx-capture RANGE need each other; give both");
	if (capture->trigger == CAPTURE_ALWAYS)
		return 0;
	if (!(sources & SOURCE_BIT(by_nvtx ? SOURCE_NVTX : SOURCE_CUDA)))
		return fail("--capture-range would never see its range; add %s to --trace",
			    by_nvtx ? "nvtx" : "cuda");
	if (!capture->has_end)
		return take_capture_range_end(profile, "stop-shutdown");
	return 0;
}
