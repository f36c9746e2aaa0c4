/* Reads the evidence into a graph, has it fitted, and decides whether messages are reason enough to
 * move the clocks. */
#include "report/clock/alignment.h"

#include <math.h>
#include <sys/param.h>

#include "base/failure.h"
#include "report/clock/domain.h"
#include "report/clock/ordering.h"
#include "report/clock/summary.h"
#include "report/store/database.h"

/* No message between hosts is faster. Allowing for it keeps rounding from making one early. */
#define LEAST_LATENCY_NS 50.0
/* Clocks are not moved by less, unless that puts messages in order. */
#define NOTABLE_MOVE_NS 2000.0
/* Messages have improved a bound if they leave less than this part of it. */
#define NOTABLE_BOUND_RATIO 0.9

struct input {
	int domain;
	double origin_ns; /* the domain's time at the input's time 0 */
};

struct alignment {
	struct clock_graph graph;
	VECTOR(struct input) inputs;
	int domains_with_inputs;
	struct clock_fit fit;
	double zero_ns; /* the report's time 0, on the fit's timeline */
	bool was_tightened;
	struct early_messages early;
	size_t new_trips;
	size_t early_trips; /* of those */
};

struct alignment *alignment_new(void)
{
	return allocate(1, sizeof(struct alignment));
}

void alignment_free(struct alignment *alignment)
{
	if (!alignment)
		return;
	fit_free(&alignment->fit);
	graph_free(&alignment->graph);
	free(alignment->inputs.items);
	free(alignment);
}

static int read_probes(struct clock_graph *graph, int own, sqlite3 *input)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		input,
		"SELECT peer, sent_ns, arrived_ns, answered_ns, returned_ns FROM _clock_probe");
	int found;

	while ((found = database_step(row)) > 0) {
		int peer = graph_domain(graph, (uint64_t)sqlite3_column_int64(row, 0),
					sqlite3_column_int64(row, 2));

		if (peer == own)
			continue;
		graph_add_trip(graph, own, graph_time(graph, own, sqlite3_column_int64(row, 1)),
			       peer, graph_time(graph, peer, sqlite3_column_int64(row, 2)));
		graph_add_trip(graph, peer, graph_time(graph, peer, sqlite3_column_int64(row, 3)),
			       own, graph_time(graph, own, sqlite3_column_int64(row, 4)));
		graph->domains.items[own].probe_weight += 1;
		graph->domains.items[peer].probe_weight += 2;
	}
	return found;
}

enum task_column {
	TASK_DOMAIN,
	TASK_HOST,
	TASK_ORIGIN,
	TASK_START_UTC,
	TASK_START,
	TASK_END,
	TASK_HAS_EVENTS,
};

static struct input take_task(struct alignment *alignment, sqlite3_stmt *row)
{
	struct clock_graph *graph = &alignment->graph;
	const char *name = database_text(row, TASK_DOMAIN);
	int64_t origin_ns = sqlite3_column_int64(row, TASK_ORIGIN);
	int index = graph_domain(graph, clock_domain_id(name), origin_ns);
	struct clock_domain *domain = &graph->domains.items[index];
	struct input input = {index, graph_time(graph, index, origin_ns)};
	double start_ns = input.origin_ns + (double)sqlite3_column_int64(row, TASK_START);
	double end_ns = input.origin_ns + (double)sqlite3_column_int64(row, TASK_END);

	if (!domain->name) {
		domain->name = copy_text(name);
		domain->host = copy_text(database_text(row, TASK_HOST));
		domain->start_ns = INFINITY;
		domain->end_ns = start_ns;
		alignment->domains_with_inputs++;
	}
	/* A wall clock may be stepped between tasks, so one reading serves the whole domain. */
	if (start_ns < domain->start_ns) {
		domain->start_ns = start_ns;
		domain->wall_at_base_ns =
			wrapping_difference(sqlite3_column_int64(row, TASK_START_UTC),
					    wrapping_difference(origin_ns, domain->base_ns));
	}
	domain->end_ns = fmax(domain->end_ns, fmax(start_ns, end_ns));
	domain->has_events |= sqlite3_column_int(row, TASK_HAS_EVENTS);
	return input;
}

int alignment_add_input(struct alignment *alignment, sqlite3 *input)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		input, "SELECT clock_domain, host, origin_ns, start_utc_ns, min(start), max(end), "
		       "EXISTS (SELECT 1 FROM _events) FROM _tasks, _run GROUP BY clock_domain");
	int found = database_step(row);

	if (found <= 0)
		return found ? -1 : fail("it has no task");

	struct input taken = take_task(alignment, row);

	if (database_step(row) > 0)
		return fail("it was merged from several hosts; name its rank files instead");
	if (read_probes(&alignment->graph, taken.domain, input) < 0)
		return -1;
	*vector_push(&alignment->inputs) = taken;
	return (int)alignment->inputs.count - 1;
}

static void find_zero(struct alignment *alignment)
{
	const struct clock_domain *domains = alignment->graph.domains.items;

	alignment->zero_ns = INFINITY;
	vector_for_each(input, &alignment->inputs)
		alignment->zero_ns = fmin(alignment->zero_ns,
					  floor(fit_to_timeline(&alignment->fit, input->domain,
								domains[input->domain].start_ns)));
}

void alignment_solve(struct alignment *alignment)
{
	if (!alignment->inputs.count)
		return;
	fit_free(&alignment->fit);
	fit_solve(&alignment->fit, &alignment->graph);
	find_zero(alignment);
}

static struct clock_map domain_clock(const struct alignment *alignment, struct input input)
{
	const struct placement *placement = &alignment->fit.placements[input.domain];

	return (struct clock_map){input.domain, input.origin_ns, placement->curve,
				  placement->shift_ns, alignment->zero_ns};
}

struct clock_map alignment_clock(const struct alignment *alignment, int input)
{
	return domain_clock(alignment, alignment->inputs.items[input]);
}

bool alignment_has_several_clocks(const struct alignment *alignment)
{
	return alignment->domains_with_inputs > 1;
}

static void count_if_early(struct early_messages *early, struct moment sent, struct moment received)
{
	if (received.time_ns >= sent.time_ns)
		return;
	if (!early->count++)
		early->first_ns = early->last_ns = received.time_ns;
	early->worst_ns = MAX(early->worst_ns, wrapping_difference(sent.time_ns, received.time_ns));
	early->first_ns = MIN(early->first_ns, received.time_ns);
	early->last_ns = MAX(early->last_ns, sent.time_ns);
}

static double host_time_of(struct alignment *alignment, struct moment moment)
{
	return fit_to_host(&alignment->fit, moment.domain,
			   (double)moment.time_ns + alignment->zero_ns);
}

static void add_trip(void *context, struct moment first, struct moment second)
{
	struct alignment *alignment = context;
	const struct placement *from = &alignment->fit.placements[first.domain];
	const struct placement *to = &alignment->fit.placements[second.domain];
	double early_ns = (double)first.time_ns - (double)second.time_ns;

	/* What the probes rule out must not bend a clock. */
	if (from == to || (from->anchor == to->anchor && early_ns > from->error_ns + to->error_ns))
		return;
	/* Between clocks that are measured and in order, a trip can only improve the bound. */
	if (from->anchor == to->anchor && early_ns <= 0 &&
	    !graph_has_room(&alignment->graph, first.domain, second.domain))
		return;
	graph_add_trip(&alignment->graph, first.domain, host_time_of(alignment, first),
		       second.domain, host_time_of(alignment, second) - LEAST_LATENCY_NS);
	alignment->new_trips++;
	alignment->early_trips += early_ns > 0;
}

static struct moment on_timeline(const struct alignment *alignment, struct host_moment moment)
{
	struct clock_map map = domain_clock(alignment, (struct input){(int)moment.domain, 0});

	return (struct moment){map.domain, clock_map_time(&map, moment.time_ns)};
}

void alignment_add_message(struct alignment *alignment, struct host_moment sent,
			   struct host_moment received)
{
	struct moment first = on_timeline(alignment, sent);
	struct moment second = on_timeline(alignment, received);

	count_if_early(&alignment->early, first, second);
	if (!alignment->was_tightened)
		add_trip(alignment, first, second);
}

/* How far apart two fits put a domain, while it has tasks. They differ most at a knot or an end. */
static double greatest_move(struct clock_fit *fits[2], const struct clock_domain *domain, int index)
{
	double move_ns = 0;

	for (int side = 0; side < 2; side++) {
		const struct curve *curve = &fits[side]->placements[index].curve;

		for (size_t knot = 0; knot <= curve->knots.count; knot++) {
			double time_ns = side ? INFINITY : -INFINITY;

			if (knot < curve->knots.count)
				time_ns = curve->knots.items[knot].time_ns[AXIS_HOST];
			time_ns = fmin(fmax(time_ns, domain->start_ns), domain->end_ns);
			move_ns = fmax(move_ns, fabs(fit_to_timeline(fits[0], index, time_ns) -
						     fit_to_timeline(fits[1], index, time_ns)));
		}
	}
	return move_ns;
}

/* Returns whether the better fit is worth taking for this domain's sake. In case none is,
 * the fit in use takes what it can of the better one's bound. */
static bool compare_fits(struct alignment *alignment, struct clock_fit *better, int index)
{
	struct placement *used = &alignment->fit.placements[index];
	struct placement *proposed = &better->placements[index];
	double former_error_ns = used->error_ns;

	if (used->anchor != proposed->anchor) {
		proposed->tightened = true;
		return true;
	}

	double move_ns = greatest_move((struct clock_fit *[]){&alignment->fit, better},
				       &alignment->graph.domains.items[index], index);

	proposed->tightened = proposed->error_ns < NOTABLE_BOUND_RATIO * former_error_ns;
	if (!proposed->contradicted &&
	    proposed->error_ns + move_ns < NOTABLE_BOUND_RATIO * former_error_ns) {
		used->error_ns = ceil(proposed->error_ns + move_ns);
		used->tightened = true;
	}
	return proposed->error_ns < former_error_ns / 2 &&
	       move_ns > fmax(NOTABLE_MOVE_NS, proposed->error_ns);
}

static bool refit(struct alignment *alignment)
{
	struct clock_fit better;
	bool matters = alignment->early_trips;

	fit_solve(&better, &alignment->graph);
	for (int index = 0; index < (int)better.count; index++)
		if (alignment->graph.domains.items[index].name)
			matters |= compare_fits(alignment, &better, index);
	fit_free(matters ? &alignment->fit : &better);
	if (matters) {
		alignment->fit = better;
		find_zero(alignment);
	}
	return matters;
}

int alignment_tighten(struct alignment *alignment, sqlite3 *merged)
{
	struct ordering collectives = {merged, &alignment->graph, add_trip, alignment};

	/* Trips are kept in host times, so a second look would find nothing new. */
	if (!alignment_has_several_clocks(alignment) || alignment->was_tightened)
		return 0;
	alignment->was_tightened = true;
	if (ordering_visit_collectives(&collectives) < 0)
		return -1;
	if (!alignment->new_trips || !refit(alignment))
		return 0;
	alignment->early = (struct early_messages){0};
	return 1;
}

int alignment_store(struct alignment *alignment, sqlite3 *merged)
{
	if (!alignment->inputs.count)
		return 0;
	return summary_store(merged, &alignment->graph, &alignment->fit, alignment->zero_ns,
			     &alignment->early);
}
