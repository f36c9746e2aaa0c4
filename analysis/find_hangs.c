/* Finds cycles in the view `blocked_calls`, and ranks that others wait for in vain. */
#include <string.h>

#include "analysis/activity.h"
#include "analysis/finders.h"
#include "analysis/progress.h"
#include "base/map.h"
#include "base/words.h"

enum {
	/* A job is not killed all at once, so calls that are this young may just have been caught.
	 */
	MIN_STUCK_NS = 100 * 1000 * 1000,
	/* Logs are written every second, so those of live ranks end closer together than this. */
	MAX_LAG_MS = 3000,
	MAX_CALLS_TOLD = 4,
	MAX_HANGS = 10,
};

struct edge {
	uint32_t peer;
	char *words; /* "MPI_Recv from rank 1 (tag 7, MPI_COMM_WORLD)" */
};

/* A rank, traced or not. */
struct node {
	int64_t step;
	int64_t number;
	uint32_t call; /* the event that it is stuck in, or 0 */
	char *site;
	struct span stuck;
	bool needs_any;
	bool has_more_than_sends;
	bool is_collective;
	const char *doubt; /* why it may get on though its call is not answered */
	VECTOR(struct edge) edges;
	VECTOR(uint32_t) waiters;
	size_t open_edges;
	bool is_free; /* no cycle holds it */
	bool is_told;
	char *fate;   /* of one that is missed */
	bool is_gone; /* so that it can never answer */
};

struct graph {
	struct findings *findings;
	const struct model *model;
	int64_t patience_ns;
	struct map numbers; /* by step and rank, from 1 */
	VECTOR(struct node) nodes;
};

typedef VECTOR(uint32_t) node_list;

static const char edges_sql[] =
	"SELECT step, rank, peer_step, peer_rank, event_id, needs_any, operation = 'send',"
	"  operation = 'collective', name || ifnull(' for ' || nullif(request_name, name), '') || CASE"
	"  WHEN operation IS NULL THEN ''"
	"  WHEN operation = 'collective' THEN ' (' || comm || ')'"
	"  ELSE CASE operation WHEN 'send' THEN ' to ' ELSE ' from ' END"
	"    || CASE WHEN is_wildcard THEN 'any rank' ELSE 'rank ' || peer_rank END"
	"    || ' (' || CASE WHEN name IN (SELECT name FROM names WHERE role = 'device-transfer') THEN ''"
	"                   ELSE 'tag ' || ifnull(tag, 'any') || ', ' END || comm || ')' END "
	"FROM (SELECT b.*, coalesce(b.comm_name, 'communicator ' || b.comm_id || ifnull(' of ' || c.size"
	"        || ' ranks' || ifnull(', from ' || c.made_by || ifnull(' of ' || parent.name, ''), ''), ''))"
	"        AS comm"
	"      FROM blocked_calls b LEFT JOIN communicators c ON c.comm_id = b.comm_id"
	"      LEFT JOIN communicators parent ON parent.comm_id = c.parent_id) "
	"WHERE peer_rank IS NOT NULL ORDER BY operation IS 'send', step, rank, start";

static uint32_t node_at(struct graph *graph, sqlite3_stmt *row, int column)
{
	int64_t key[] = {sqlite3_column_int64(row, column), sqlite3_column_int64(row, column + 1)};
	int64_t *number = map_at(&graph->numbers, key, sizeof(key));

	if (!*number) {
		*vector_push(&graph->nodes) = (struct node){.step = key[0], .number = key[1]};
		*number = (int64_t)graph->nodes.count;
	}
	return (uint32_t)*number - 1;
}

static const char *doubt_of(const struct model *model, uint32_t call)
{
	if (model_role(model, call) == ROLE_DEVICE_TRANSFER)
		return "This is no hang if the GPU was still busy with earlier work.";
	if (!model->events[call].is_open)
		return "This is no hang if the program works between its polls, or gives up.";
	if (progress_has_other_thread(model, model->events[call].thread, MIN_STUCK_NS))
		return "This is no hang if another thread is still to do its part.";
	return NULL;
}

static void add_edge(struct graph *graph, sqlite3_stmt *row)
{
	const struct model *model = graph->model;
	uint32_t call = model_event(model, sqlite3_column_int64(row, 4));
	uint32_t thread = model->events[call].thread;
	struct span stuck = progress_stuck_span(model, call);
	const char *doubt = doubt_of(model, call);
	bool is_send = sqlite3_column_int(row, 6);

	if (stuck.end - stuck.start < (doubt ? graph->patience_ns : MIN_STUCK_NS) ||
	    (doubt && progress_was_made(model, thread, graph->patience_ns)))
		return;

	uint32_t index = node_at(graph, row, 0);
	uint32_t peer = node_at(graph, row, 2);
	struct node *node = &graph->nodes.items[index];

	/* A small send is over without its receive, so sends count only if nothing else does. */
	if (is_send && node->has_more_than_sends)
		return;
	if (!node->call) {
		node->call = call;
		node->site = findings_site(graph->findings, call);
		node->stuck = stuck;
		node->needs_any = sqlite3_column_int(row, 5);
		node->is_collective = sqlite3_column_int(row, 7);
	}
	/* Whichever thread gets on may then free the others. */
	node->needs_any |= model->events[node->call].thread != thread;
	node->doubt = node->doubt ?: doubt;
	node->has_more_than_sends |= !is_send;
	node->open_edges++;
	*vector_push(&node->edges) = (struct edge){peer, copy_text(database_text(row, 8))};
	*vector_push(&graph->nodes.items[peer].waiters) = index;
}

/* Marks the ranks that would get on if all those outside MPI did their part. */
static void mark_free(struct graph *graph)
{
	node_list queue = {0};

	vector_for_each(node, &graph->nodes) {
		node->is_free = !node->call;
		if (node->is_free)
			*vector_push(&queue) = (uint32_t)(node - graph->nodes.items);
	}
	for (size_t next = 0; next < queue.count; next++) {
		vector_for_each(index, &graph->nodes.items[queue.items[next]].waiters) {
			struct node *waiter = &graph->nodes.items[*index];

			if (!waiter->is_free && (--waiter->open_edges == 0 || waiter->needs_any)) {
				waiter->is_free = true;
				*vector_push(&queue) = *index;
			}
		}
	}
	free(queue.items);
}

/* Adds all that wait for those in the list, directly or not, and have not been told of. */
static void add_waiters(struct graph *graph, node_list *list)
{
	vector_for_each(index, list)
		graph->nodes.items[*index].is_told = true;
	for (size_t next = 0; next < list->count; next++) {
		vector_for_each(index, &graph->nodes.items[list->items[next]].waiters) {
			if (!graph->nodes.items[*index].is_told)
				*vector_push(list) = *index;
			graph->nodes.items[*index].is_told = true;
		}
	}
}

static const struct edge *held_edge(const struct graph *graph, const struct node *node)
{
	vector_for_each(edge, &node->edges)
		if (!graph->nodes.items[edge->peer].is_free)
			return edge;
	return node->edges.items;
}

/* "ranks 0-1 in MPI_Barrier (MPI_COMM_WORLD); ...", with like calls told together. */
static char *tell_calls(const struct graph *graph, const node_list *list)
{
	AUTO_FREE bool *is_told = allocate(list->count, sizeof(bool));
	char *text = copy_text("");
	int calls = 0;

	for (size_t first = 0; first < list->count && calls <= MAX_CALLS_TOLD; first++) {
		const struct node *node = &graph->nodes.items[list->items[first]];
		rank_set ranks = {0};

		if (is_told[first] || !node->call)
			continue;

		const char *words = held_edge(graph, node)->words;

		for (size_t at = first; at < list->count; at++) {
			const struct node *other = &graph->nodes.items[list->items[at]];

			if (other->call && strcmp(held_edge(graph, other)->words, words) == 0 &&
			    strcmp(other->site, node->site) == 0) {
				is_told[at] = true;
				rank_set_add(&ranks, other->number);
			}
		}

		AUTO_FREE char *who = findings_who(graph->findings, node->step, &ranks);
		AUTO_FREE char *before = text;

		text = calls++ == MAX_CALLS_TOLD
			       ? format_text("%s; and so on", before)
			       : format_text("%s%s%s in %s%s", before, *before ? "; " : "", who,
					     words, node->site);
		free(ranks.items);
	}
	return text;
}

/* `finding` has its kind, causes and advice. */
static void tell(struct graph *graph, const node_list *list, struct finding *finding,
		 const char *opening)
{
	AUTO_FREE char *calls = tell_calls(graph, list);

	finding->is_fault = true;
	vector_for_each(index, list) {
		const struct node *node = &graph->nodes.items[*index];

		if (!node->call)
			continue;
		if (!finding->ranks.count || node->stuck.start < finding->worst.start) {
			finding->step = node->step;
			finding->worst = node->stuck;
			finding->event_id = model_event_id(graph->model, node->call);
		}
		rank_set_add(&finding->ranks, node->number);
		finding->cost_ns += node->stuck.end - node->stuck.start;
	}
	finding->text =
		format_text("%s Stuck for up to %s: %s.", opening,
			    words_duration(finding->worst.end - finding->worst.start).text, calls);
	finding->query =
		copy_text("SELECT step, rank, name, request_name, peer_rank, tag, comm_id, "
			  "comm_name, start FROM blocked_calls ORDER BY step, rank");
	findings_add(graph->findings, finding);
}

/* Cycles. */

static node_list cycle_from(const struct graph *graph, uint32_t index)
{
	AUTO_FREE bool *is_seen = allocate(graph->nodes.count, sizeof(bool));
	node_list cycle = {0};

	for (; !is_seen[index]; index = held_edge(graph, &graph->nodes.items[index])->peer)
		is_seen[index] = true;
	do {
		*vector_push(&cycle) = index;
		index = held_edge(graph, &graph->nodes.items[index])->peer;
	} while (index != *cycle.items);
	return cycle;
}

/* Names the causes, and returns the first sentence. Of the collectives in a cycle, the one that
 * lacks the fewest ranks is taken to be right. */
static char *blame_cycle(const struct graph *graph, const node_list *cycle, struct finding *finding)
{
	const struct node *collective = NULL;
	rank_set *causes = &finding->cause_ranks;
	int64_t step = graph->nodes.items[*cycle->items].step;

	vector_for_each(index, cycle) {
		const struct node *node = &graph->nodes.items[*index];

		if (node->is_collective &&
		    (!collective || node->edges.count < collective->edges.count))
			collective = node;
		if (model_role(graph->model, node->call) == ROLE_FINALIZE)
			rank_set_add(causes, node->number);
	}

	bool has_left = causes->count;

	if (collective) {
		causes->count = 0;
		vector_for_each(edge, &collective->edges)
			rank_set_add(causes, graph->nodes.items[edge->peer].number);
	} else if (!has_left) {
		vector_for_each(index, cycle)
			rank_set_add(causes, graph->nodes.items[*index].number);
	}
	finding->advice = copy_text(
		collective
			? "Every member must call a communicator's collectives, in the same order; "
			  "look for a branch or an early return that only those ranks took."
			: "Check that each message has a partner with the same tag and communicator; "
			  "break a cycle with MPI_Sendrecv, or post receives first with MPI_Irecv.");

	AUTO_FREE char *who = findings_who(graph->findings, step, causes);

	if (collective)
		return format_text("%s never came to %s.", who,
				   held_edge(graph, collective)->words);
	if (has_left)
		return format_text("%s went on to MPI_Finalize, and left a message undone.", who);
	return format_text("There is a cycle of %s, in which each waits for the next.", who);
}

static void tell_cycle(struct graph *graph, uint32_t start)
{
	node_list list = cycle_from(graph, start);
	const char *doubt = NULL;

	vector_for_each(index, &list)
		doubt = doubt ?: graph->nodes.items[*index].doubt;

	struct finding finding = {.kind = copy_text(doubt ? "hang" : "deadlock")};
	AUTO_FREE char *blame = blame_cycle(graph, &list, &finding);
	AUTO_FREE char *opening = doubt ? format_text("%s %s", blame, doubt) : copy_text(blame);

	add_waiters(graph, &list);
	tell(graph, &list, &finding, opening);
	free(list.items);
}

/* Ranks that are missed. */

static char *whereabouts(const struct model *model, uint32_t thread, int64_t now)
{
	struct activity_reader reader = {.model = model, .thread = thread};
	int64_t end = model->threads.items[thread].life.end;
	struct activity last = {0};

	activity_next(&reader, &(struct span){end - 1, end}, &last);
	activity_reader_free(&reader);

	AUTO_FREE char *range =
		last.range ? format_text(", in range \"%s\"", model_name(model, last.range).text)
			   : copy_text("");

	return format_text("%s in %s%s",
			   (now - end) / 1000000 > MAX_LAG_MS ? "fell silent earlier," : "was",
			   model_name(model, last.call).text ?: "its own code", range);
}

/* Says what became of a rank that is in no blocked call, if others can be said to miss it. */
static void learn_fate(const struct graph *graph, struct node *node)
{
	const struct model *model = graph->model;
	uint32_t thread =
		model->ranks.items[model_rank(model, node->step, node->number)].main_thread;
	int64_t last_waiter = 0;
	bool is_overdue = false;

	vector_for_each(index, &node->waiters) {
		struct span stuck = graph->nodes.items[*index].stuck;

		last_waiter = most(last_waiter, stuck.end);
		is_overdue |= stuck.end - stuck.start >= graph->patience_ns;
	}
	/* It took the others down with it, and has a finding of its own. */
	if (model_role(model, progress_last_call(model, thread)) == ROLE_ABORT)
		return;

	AUTO_FINALIZE sqlite3_stmt *end = database_prepare(
		model->db,
		"SELECT coalesce('died of signal ' || signal, 'had exited with status ' || exit_status) "
		"FROM processes WHERE process_id = %lld AND end < %lld",
		(long long)model->threads.items[thread].process_id,
		(long long)last_waiter - MIN_STUCK_NS);

	node->is_gone = thread && database_step(end) > 0 && *database_text(end, 0);
	if (node->is_gone)
		node->fate = copy_text(database_text(end, 0));
	else if (is_overdue)
		node->fate = thread ? whereabouts(model, thread, last_waiter)
				    : copy_text("was not traced");
}

/* Ranks that met the same fate are one finding. */
static void tell_missed(struct graph *graph, const struct node *first)
{
	struct finding finding = {.kind = copy_text(first->is_gone ? "deadlock" : "hang")};
	node_list list = {0};

	vector_for_each(node, &graph->nodes) {
		if (node->fate && node->step == first->step &&
		    strcmp(node->fate, first->fate) == 0) {
			*vector_push(&list) = (uint32_t)(node - graph->nodes.items);
			rank_set_add(&finding.cause_ranks, node->number);
		}
	}

	AUTO_FREE char *who = findings_who(graph->findings, first->step, &finding.cause_ranks);
	AUTO_FREE char *place = finding_take_last_place(&finding, graph->findings, first->step);
	AUTO_FREE char *opening = format_text("Others were still waiting for %s, which %s.%s", who,
					      first->fate, place);
	size_t causes = list.count;

	finding.advice = copy_text(
		first->is_gone
			? "Find out from its output why it ended early."
			: "Look at whether it is stuck or only slow; `trace status --stacks` shows where all ranks are.");
	add_waiters(graph, &list);
	if (list.count > causes)
		tell(graph, &list, &finding, opening);
	finding_free(&finding);
	free(list.items);
}

static void tell_all(struct graph *graph)
{
	const size_t *told = &graph->findings->list.count;

	mark_free(graph);
	vector_for_each(node, &graph->nodes) {
		if (!node->call)
			learn_fate(graph, node);
		else if (!node->is_free && !node->is_told && *told < MAX_HANGS)
			tell_cycle(graph, (uint32_t)(node - graph->nodes.items));
	}
	for (int gone = 1; gone >= 0; gone--)
		vector_for_each(node, &graph->nodes)
			if (node->fate && node->is_gone == gone && !node->is_told &&
			    *told < MAX_HANGS)
				tell_missed(graph, node);
}

static void graph_free(struct graph *graph)
{
	vector_for_each(node, &graph->nodes) {
		vector_for_each(edge, &node->edges)
			free(edge->words);
		free(node->edges.items);
		free(node->waiters.items);
		free(node->site);
		free(node->fate);
	}
	free(graph->nodes.items);
	map_clear(&graph->numbers);
}

/* Spares a finished run the query, which reads every event several times. */
static bool can_be_stuck(const struct model *model)
{
	/* The query soon finds out whether a process with such calls broke off. */
	if (model->names->has_role[ROLE_DEVICE_TRANSFER])
		return true;
	for (uint32_t thread = 1; thread < model->threads.count; thread++) {
		uint32_t call = progress_last_call(model, thread);

		if (model->events[call].is_open || progress_is_poll(model, call))
			return true;
	}
	return false;
}

int find_hangs(struct findings *findings, int64_t patience_ns)
{
	if (!can_be_stuck(findings->model))
		return 0;

	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(findings->model->db, "%s", edges_sql);
	struct graph graph = {
		.findings = findings, .model = findings->model, .patience_ns = patience_ns};
	int result;

	while ((result = database_step(row)) > 0)
		add_edge(&graph, row);
	if (result == 0)
		tell_all(&graph);
	graph_free(&graph);
	return result;
}
