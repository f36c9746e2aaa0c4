/* In which functions threads spent their wall time, by their CPU samples and blocked samples. Time
 * within MPI calls is left out, since it is mostly spinning. */
#pragma once

#include "model/events.h"
#include "model/frames.h"

enum doing {
	DOING_WORK,
	DOING_IO,
	DOING_GC,
	DOING_GPU,     /* waiting for it */
	DOING_NETWORK, /* in MPI without waiting for a rank; no sample is of this */
	DOINGS,
};

/* As a finding's `cause`. */
extern const char *const doing_names[DOINGS];

/* What a thread does in a call of this role. */
enum doing doing_of_role(enum role role);

/* The same by a sample: by the frames that the program's own one called. */
enum doing doing_of_stack(const struct stack_frame *stack);

struct profile_part {
	uint32_t thread;
	span_set spans;
	double weight; /* negative to take its time away from the other parts' */
};

typedef VECTOR(struct profile_part) profile_parts;

/* The time of one function of the program's own, doing one thing. */
struct place {
	const struct stack_frame *frame; /* at the line that has most of `ns` */
	enum doing doing;
	int64_t ns;
	int64_t taken_ns; /* by the parts of negative weight, which `ns` is net of */
	double variance;  /* of `ns`, from chance in sampling */
};

struct profile {
	VECTOR(struct place) places; /* the largest first */
	int64_t doing_ns[DOINGS];    /* also of stacks without a frame of the program's own */
	int64_t asleep_ns;
	bool has_cpu_samples;
};

/* Each part is of another thread. This reads all samples once. */
struct profile profile_find(const struct model *model, struct frames *frames,
			    const profile_parts *parts);
void profile_free(struct profile *profile);
void profile_parts_free(profile_parts *parts);

/* Whether there are enough samples to name it, and so many that chance is no doubt. */
bool place_is_seen(const struct place *place);
bool place_is_sure(const struct place *place);

/* The next frame of the program's own outside this one that has another name, or NULL. */
const struct stack_frame *frame_own_caller(const struct stack_frame *own);

/* "solve (ocean.f90:120)". The caller frees it. */
char *frame_words(const struct stack_frame *frame);

/* "halo (mesh.c:9), called from step, from main": the innermost few of the program's own frames.
 * "" for NULL, or if it has none. The caller frees it. */
char *path_words(const struct stack_frame *stack);
