#include "display/index/glance.h"

#include <math.h>
#include <pthread.h>

#include "model/parallel_scan.h"

enum {
	ROWS = 512,
	COLUMNS = 200,
};

struct glancing {
	struct glance *glance;
	struct busy busy;
	pthread_mutex_t lock;
	/* Under the lock. */
	float (*sums)[HEAT_SHARES][COLUMNS]; /* by row */
	span_set (*stretches)[BUSY_KINDS];   /* by rank: those that have been added */
};

/* Events of one rank and kind, whose starts are in order. */
struct stretch {
	struct glancing *glancing;
	struct busy_walker walker;
	struct span busy; /* from its first busy time to its last */
	int64_t last_start;
	/* Most events lie in the same cell as the last, and are only summed up. */
	struct span cell;
	int64_t cell_busy_ns;
	float sums[COLUMNS];
};

static void leave_cell(struct stretch *stretch)
{
	heat_spread(&stretch->glancing->glance->heat, stretch->sums, stretch->cell,
		    stretch->cell_busy_ns);
	stretch->cell_busy_ns = 0;
}

static void add_span(void *state, struct span span)
{
	struct stretch *stretch = state;
	const struct heat *heat = &stretch->glancing->glance->heat;

	stretch->busy = (struct span){least(stretch->busy.start, span.start), span.end};
	if (span.start >= stretch->cell.start && span.end <= stretch->cell.end) {
		stretch->cell_busy_ns += span.end - span.start;
		return;
	}

	double cell_ns = heat_cell_ns(heat);
	double column = floor((double)(span.end - heat->time.start) / cell_ns);

	leave_cell(stretch);
	heat_spread(heat, stretch->sums, span, span_ns(span));
	stretch->cell = (struct span){heat->time.start + (int64_t)ceil(column * cell_ns),
				      heat->time.start + (int64_t)((column + 1) * cell_ns)};
}

static void add_stretch(struct stretch *stretch)
{
	static const enum heat_share shares[BUSY_KINDS] = {
		[BUSY_MPI] = HEAT_MPI, [BUSY_CUDA] = HEAT_CUDA, [BUSY_GPU] = HEAT_GPU};
	struct glancing *glancing = stretch->glancing;
	struct glance *glance = glancing->glance;
	uint32_t rank = stretch->walker.group;
	float *sums =
		glancing->sums[heat_row_of(&glance->heat, rank - 1)][shares[stretch->walker.kind]];
	span_set *earlier = &glancing->stretches[rank][stretch->walker.kind];

	leave_cell(stretch);
	pthread_mutex_lock(&glancing->lock);
	for (size_t column = 0; column < COLUMNS; column++) {
		sums[column] += stretch->sums[column];
		stretch->sums[column] = 0;
	}
	if (!glance->is_upper_bound) {
		vector_for_each(other, earlier)
			glance->is_upper_bound |= span_overlap(*other, stretch->busy) > 0;
		*vector_push(earlier) = stretch->busy;
	}
	pthread_mutex_unlock(&glancing->lock);
}

static void restart(struct stretch *stretch, uint32_t rank)
{
	if (stretch->busy.start < stretch->busy.end)
		add_stretch(stretch);
	stretch->busy = (struct span){INT64_MAX, INT64_MIN};
	stretch->walker.group = rank;
	stretch->walker.until = ALL_TIME.start;
}

static void *begin_run(void *context)
{
	struct glancing *glancing = context;
	struct stretch *stretches = allocate(BUSY_KINDS, sizeof(*stretches));

	for (int kind = 0; kind < BUSY_KINDS; kind++)
		stretches[kind] = (struct stretch){glancing, .walker = {&glancing->busy, 0, kind,
									ALL_TIME.start, add_span,
									&stretches[kind]}};
	return stretches;
}

static void take_event(void *state, const struct scanned_event *event)
{
	enum busy_kind kind = role_busy_kind(event->role);

	if (kind == BUSY_KINDS)
		return;

	struct stretch *stretch = (struct stretch *)state + kind;
	uint32_t rank = stretch->walker.busy->model->threads.items[event->thread].rank;

	if (rank != stretch->walker.group || event->span.start < stretch->last_start)
		restart(stretch, rank);
	stretch->last_start = event->span.start;
	busy_walk_event(&stretch->walker, event);
}

static void end_run(void *state)
{
	for (int kind = 0; kind < BUSY_KINDS; kind++)
		restart((struct stretch *)state + kind, 0);
	free(state);
}

static int fill(struct glance *glance, const struct model *model)
{
	struct heat *heat = &glance->heat;
	struct glancing glancing = {glance, busy_by_rank(model), PTHREAD_MUTEX_INITIALIZER,
				    allocate(heat->rows, sizeof(*glancing.sums)),
				    allocate(model->ranks.count, sizeof(*glancing.stretches))};
	int result = model_scan_in_parallel(
		model, &(struct parallel_visitor){begin_run, take_event, end_run, &glancing});

	for (size_t rank = 1; rank < model->ranks.count; rank++) {
		vector_for_each(span, &model->ranks.items[rank].recorded)
			heat_spread(heat, glancing.sums[heat_row_of(heat, rank - 1)][HEAT_RECORDED],
				    *span, span_ns(*span));
		for (int kind = 0; kind < BUSY_KINDS; kind++)
			free(glancing.stretches[rank][kind].items);
	}
	for (size_t row = 0; row < heat->rows; row++)
		heat_set_row(heat, row, (float *)glancing.sums[row]);
	free(glancing.stretches);
	free(glancing.sums);
	busy_free(&glancing.busy);
	return result;
}

int glance_take(struct glance *glance, sqlite3 *db)
{
	struct model model;
	struct span time = {0, 0};
	int result = model_load(&model, db);

	*glance = (struct glance){.ranks = allocate(model.ranks.count, sizeof(*glance->ranks))};
	for (size_t index = 1; index < model.ranks.count; index++) {
		const struct rank *rank = &model.ranks.items[index];

		glance->ranks[index - 1] = (struct rank_name){rank->step, rank->number};
		time = (struct span){least(time.start, rank->life.start),
				     most(time.end, rank->life.end)};
	}
	glance->heat = heat_new(time, model.ranks.count - 1, ROWS, COLUMNS);
	result = result ?: fill(glance, &model);
	model_free(&model);
	return result;
}
