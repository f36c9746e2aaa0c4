#include "analysis/profile.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "analysis/activity.h"
#include "common/choice.h"
#include "model/samples.h"

enum {
	MAX_FRAMES_TOLD = 5,
};

const char *const doing_names[DOINGS] = {"work", "io", "gc", "gpu", "network"};

/* The time of one line of a place. */
struct line {
	const struct stack_frame *frame;
	size_t place;
	int64_t ns;
};

struct profiling {
	const struct model *model;
	struct frames *frames;
	struct map
		line_numbers; /* by stack and doing, and by place and line; the maps count from 1 */
	struct map place_numbers;
	struct map doings; /* by stack */
	VECTOR(struct line) lines;
	struct profile profile;
};

enum doing doing_of_role(enum role role)
{
	if (role == ROLE_IO || role == ROLE_PARALLEL_IO)
		return DOING_IO;
	if (role == ROLE_DEVICE_WAIT || role == ROLE_DEVICE_POLL)
		return DOING_GPU;
	return role_family(role) == FAMILY_COMMUNICATION ? DOING_NETWORK : DOING_WORK;
}

/* The routines of libgfortran that format numbers have no symbols, but call those of libc. */
static bool is_fortran_formatting(const struct stack_frame *frame)
{
	const char *object = frame->caller ? frame->caller->object : NULL;

	return object && strstr(object, "libgfortran") &&
	       fnmatch("*(_)@(snprintf|strto)*", frame->function, FNM_EXTMATCH) == 0;
}

enum doing doing_of_stack(const struct stack_frame *stack)
{
	static const char formatted_calls[] =
		"@(_gfortran_@(st|transfer)_*|*(_)?(isoc??_)f@(printf|scanf|puts|gets)?(_chk))";
	static const char file_calls[] =
		"*(_)?(GI_*(_))?(libc_|IO_|IO_new_)@(?(p|f)@(read|write)?(v|64)|?(f)@(open|close)?(at)"
		"?(64)|f?(data)sync|fflush|file_*|?(f|l)stat*|mkdir|rename|unlink)?(_nocancel)";

	for (const struct stack_frame *frame = stack; frame; frame = frame->caller)
		if (strcmp(frame->function, "[garbage collection]") == 0)
			return DOING_GC;
	for (const struct stack_frame *frame = stack; frame && frame != stack->own;
	     frame = frame->caller)
		if (fnmatch(file_calls, frame->function, FNM_EXTMATCH) == 0 ||
		    fnmatch(formatted_calls, frame->function, FNM_EXTMATCH) == 0 ||
		    is_fortran_formatting(frame))
			return DOING_IO;
	return DOING_WORK;
}

static size_t place_of(struct profiling *in, const struct stack_frame *own, enum doing doing)
{
	AUTO_FREE char *key = format_text("%d %s %s", doing, own->function, own->file ?: "");
	int64_t *number = map_at(&in->place_numbers, key, strlen(key));

	if (!*number) {
		*vector_push(&in->profile.places) = (struct place){.frame = own, .doing = doing};
		*number = (int64_t)in->profile.places.count;
	}
	return (size_t)*number - 1;
}

static struct line *line_of(struct profiling *in, const struct stack_frame *own, enum doing doing)
{
	int64_t by_stack[] = {own->stack_id, doing};
	const int64_t *known = map_find(&in->line_numbers, by_stack, sizeof(by_stack));

	if (known)
		return &in->lines.items[*known - 1];

	int64_t by_line[] = {(int64_t)place_of(in, own, doing), own->line, 0};
	int64_t *entry = map_at(&in->line_numbers, by_line, sizeof(by_line));

	if (!*entry) {
		*vector_push(&in->lines) = (struct line){own, (size_t)by_line[0], 0};
		*entry = (int64_t)in->lines.count;
	}

	int64_t number = *entry;

	*map_at(&in->line_numbers, by_stack, sizeof(by_stack)) = number;
	return &in->lines.items[number - 1];
}

static void add_sample(struct profiling *in, const struct sample *sample, enum doing doing,
		       double weight)
{
	const struct stack_frame *stack = frames_find(in->frames, sample->stack_id);
	int64_t ns = llround(weight * (double)sample->ns);

	if (!stack)
		return;
	if (!doing) {
		int64_t *known = map_at(&in->doings, &sample->stack_id, sizeof(sample->stack_id));

		*known = *known ?: doing_of_stack(stack) + 1;
		doing = (enum doing)(*known - 1);
	}
	in->profile.doing_ns[doing] += ns;
	in->profile.asleep_ns += sample->is_blocked && doing == DOING_WORK ? ns : 0;
	if (!stack->own)
		return;

	struct line *line = line_of(in, stack->own, doing);
	struct place *place = &in->profile.places.items[line->place];

	line->ns += ns;
	place->ns += ns;
	place->taken_ns += most(0, -ns);
	place->variance += (double)ns * weight * (double)sample_grain_ns(sample);
}

/* The part of it that lies within the spans. */
static struct sample sample_within(struct sample sample, const span_set *spans)
{
	if (sample.is_blocked)
		sample.ns = span_set_ns(spans, (struct span){sample.time - sample.ns, sample.time});
	else
		sample.ns *= span_set_ns(spans, (struct span){sample.time, sample.time + 1});
	return sample;
}

/* Returns the index after the last sample of the part, whose first is at `index`. */
static size_t add_part(struct profiling *in, const profile_parts *parts,
		       const struct samples *samples, size_t index)
{
	uint32_t owner = samples->list.items[index].owner;
	const struct profile_part *part = &parts->items[owner];
	struct activity_reader reader = {.model = in->model, .thread = part->thread};
	struct activity now;

	for (; index < samples->list.count && samples->list.items[index].owner == owner; index++) {
		struct sample sample = sample_within(samples->list.items[index], &part->spans);

		in->profile.has_cpu_samples |= !sample.is_blocked;
		if (sample.ns &&
		    activity_next(&reader, &(struct span){sample.time, sample.time + 1}, &now) &&
		    !model_is_mpi(in->model, now.call))
			add_sample(in, &sample, doing_of_role(model_role(in->model, now.call)),
				   part->weight);
	}
	activity_reader_free(&reader);
	return index;
}

static int by_falling_time(const void *left, const void *right)
{
	const struct place *one = left;
	const struct place *other = right;

	return order_of(other->ns, one->ns)
		       ?: order_of(one->frame->stack_id, other->frame->stack_id);
}

static void choose_lines(struct profiling *in)
{
	AUTO_FREE int64_t *best_ns = allocate(in->profile.places.count, sizeof(*best_ns));

	vector_for_each(line, &in->lines) {
		if (line->ns > best_ns[line->place]) {
			best_ns[line->place] = line->ns;
			in->profile.places.items[line->place].frame = line->frame;
		}
	}
}

struct profile profile_find(const struct model *model, struct frames *frames,
			    const profile_parts *parts)
{
	if (!parts->count)
		return (struct profile){0};

	AUTO_FREE const struct thread **threads =
		allocate(parts->count, sizeof(const struct thread *));
	struct profiling in = {.model = model, .frames = frames};
	struct samples samples;

	for (size_t part = 0; part < parts->count; part++)
		threads[part] = &model->threads.items[parts->items[part].thread];
	samples_load(&samples, model->db, threads, parts->count);
	for (size_t index = 0; index < samples.list.count;)
		index = add_part(&in, parts, &samples, index);
	choose_lines(&in);
	if (in.profile.places.count)
		qsort(in.profile.places.items, in.profile.places.count, sizeof(struct place),
		      by_falling_time);
	free(samples.list.items);
	map_clear(&in.line_numbers);
	map_clear(&in.place_numbers);
	map_clear(&in.doings);
	free(in.lines.items);
	return in.profile;
}

void profile_free(struct profile *profile)
{
	free(profile->places.items);
}

void profile_parts_free(profile_parts *parts)
{
	vector_for_each(part, parts)
		free(part->spans.items);
	free(parts->items);
}

/* Three samples against none are the least that is seen, and ten the least that is sure. */
bool place_is_seen(const struct place *place)
{
	return (double)place->ns > 1.5 * sqrt(place->variance);
}

bool place_is_sure(const struct place *place)
{
	return (double)place->ns > 3 * sqrt(place->variance);
}

const struct stack_frame *frame_own_caller(const struct stack_frame *own)
{
	const struct stack_frame *caller = own;

	/* The `main` that calls a Fortran program is the compiler's. */
	if (strcmp(own->function, "MAIN__") == 0)
		return NULL;
	while (caller && strcmp(caller->function, own->function) == 0)
		caller = caller->caller ? caller->caller->own : NULL;
	return caller;
}

char *frame_words(const struct stack_frame *frame)
{
	if (!frame->file)
		return copy_text(frame->function);
	if (!frame->line)
		return format_text("%s (%s)", frame->function, base_name(frame->file));
	return format_text("%s (%s:%lld)", frame->function, base_name(frame->file),
			   (long long)frame->line);
}

/* Without an outer namespace that the function before it had too. */
static const char *shorter_name(const char *function, const char *before)
{
	const char *inner = strstr(function, "::");

	if (!inner || !strstr(inner + 2, "::") ||
	    strncmp(function, before, (size_t)(inner + 2 - function)) != 0)
		return function;
	return inner + 2;
}

char *path_words(const struct stack_frame *stack)
{
	const struct stack_frame *own = stack ? stack->own : NULL;
	char *words = own ? frame_words(own) : copy_text("");

	for (int told = 1; own && frame_own_caller(own) && told < MAX_FRAMES_TOLD; told++) {
		const char *callee = own->function;
		AUTO_FREE char *before = words;

		own = frame_own_caller(own);
		words = format_text("%s, %sfrom %s", before, told == 1 ? "called " : "",
				    shorter_name(own->function, callee));
	}
	return words;
}
