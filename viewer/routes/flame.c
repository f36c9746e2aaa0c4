/* A flame graph, of samples or of nested events: the boxes that are wide enough to see, and the
 * names with the most time of their own. */
#include "viewer/routes/routes.h"

#include "base/failure.h"
#include "base/words.h"
#include "display/index/flame.h"

enum {
	MAX_BOXES = 2500,
	LISTED_NAMES = 40,
};

struct flame_name {
	char *keys; /* `name`, `source` and `family`, as JSON; NULL if the index lacks it */
	bool is_match;
	int64_t own_ns[FLAME_SIDES]; /* within the zoom */
};

/* A node or a name, to be sorted. */
struct ranked {
	int64_t ns;
	size_t index;
};

typedef VECTOR(struct ranked) ranking;

struct graph {
	struct flame flame;
	VECTOR(struct flame_name) names;
	size_t zoom;
	bool *is_within;     /* by node: it is the zoom's, or a callee of it */
	int64_t *matched_ns; /* by node: its width within matches of the search */
};

static int read_names(struct graph *graph, sqlite3 *db, const char *text)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		db,
		"SELECT id, name, source, family, %Q != '' AND instr(lower(name), lower(%Q)) FROM %s",
		text, text, graph->flame.names);
	int result;

	vector_for_each(node, &graph->flame.nodes)
		graph->names.count = (size_t)most((int64_t)graph->names.count, node->name + 1LL);
	vector_reserve(&graph->names, graph->names.count);
	while ((result = database_step(row)) > 0) {
		size_t id = (size_t)sqlite3_column_int64(row, 0);
		AUTO_FREE char *name = words_json(database_text(row, 1));
		AUTO_FREE char *source = words_json(database_text(row, 2));

		if (id < graph->names.count && !graph->names.items[id].keys)
			graph->names.items[id] = (struct flame_name){
				format_text("\"name\":%s,\"source\":%s,\"family\":\"%s\"", name,
					    source, database_text(row, 3)),
				.is_match = sqlite3_column_int(row, 4)};
	}
	return result;
}

static struct flame_name *name_of(const struct graph *graph, size_t node)
{
	return &graph->names.items[graph->flame.nodes.items[node].name];
}

static const char *keys_of(const struct flame_name *name)
{
	return name->keys ?: "\"name\":\"\",\"source\":\"\",\"family\":\"\"";
}

static void sum_names(struct graph *graph)
{
	const struct flame *flame = &graph->flame;

	graph->is_within = allocate(flame->nodes.count, sizeof(*graph->is_within));
	graph->matched_ns = allocate(flame->nodes.count, sizeof(*graph->matched_ns));
	for (size_t node = graph->zoom; node < flame->nodes.count; node++) {
		size_t caller = flame->nodes.items[node].caller;

		graph->is_within[node] = node == graph->zoom || graph->is_within[caller];
		for (int side = 0; node && graph->is_within[node] && side < FLAME_SIDES; side++) {
			name_of(graph, node)->own_ns[side] += flame->sums[node].ns[side];
			if (caller && node != graph->zoom)
				name_of(graph, caller)->own_ns[side] -= flame->sums[node].ns[side];
		}
	}
	for (size_t node = flame->nodes.count; node-- > 1;) {
		if (name_of(graph, node)->is_match)
			graph->matched_ns[node] = flame_width_ns(&flame->sums[node]);
		graph->matched_ns[flame->nodes.items[node].caller] += graph->matched_ns[node];
	}
}

/* Of equals the earlier is first, so a caller is before its callees. */
static int by_falling_time(const void *left, const void *right)
{
	const struct ranked *one = left;
	const struct ranked *other = right;

	return order_of(other->ns, one->ns) ?: order_of((int64_t)one->index, (int64_t)other->index);
}

static void keep_longest(ranking *list, size_t most_items)
{
	if (list->count)
		qsort(list->items, list->count, sizeof(*list->items), by_falling_time);
	list->count = list->count < most_items ? list->count : most_items;
}

static void put_sums(FILE *out, const struct graph *graph, size_t node)
{
	const struct flame_sums *sums = &graph->flame.sums[node];

	fprintf(out, "\"total_ns\":%lld,\"versus_ns\":%lld,\"matched_ns\":%lld,\"count\":",
		(long long)sums->ns[FLAME_OWN], (long long)sums->ns[FLAME_VERSUS],
		(long long)graph->matched_ns[node]);
	fprintf(out, sums->count ? "%lld" : "null", (long long)sums->count);
}

static void put_node(FILE *out, const struct graph *graph, size_t node)
{
	size_t caller = graph->flame.nodes.items[node].caller;

	fprintf(out, "{\"id\":%lld,%s,\"is_match\":%s,", (long long)node + graph->flame.root_id,
		keys_of(name_of(graph, node)), name_of(graph, node)->is_match ? "true" : "false");
	put_sums(out, graph, node);
	fprintf(out, caller ? ",\"parent_id\":%lld}" : ",\"parent_id\":null}",
		(long long)caller + graph->flame.root_id);
}

/* With a `width` of 0, all that have any time or calls. */
static void put_nodes(FILE *out, const struct graph *graph, int64_t width)
{
	const struct flame *flame = &graph->flame;
	int64_t least_ns = width ? flame_width_ns(&flame->sums[graph->zoom]) / width : 0;
	ranking boxes = {0};
	size_t all = 0;
	bool has_items = false;

	for (size_t node = graph->zoom + 1; node < flame->nodes.count; node++) {
		int64_t ns = flame_width_ns(&flame->sums[node]);

		if (!graph->is_within[node] || (!ns && !flame->sums[node].count))
			continue;
		all++;
		if (ns >= least_ns)
			*vector_push(&boxes) = (struct ranked){ns, node};
	}
	keep_longest(&boxes, width ? MAX_BOXES : SIZE_MAX);
	fprintf(out, "\"left_out\":%zu,\"nodes\":[", all - boxes.count);
	for (size_t node = graph->zoom; node; node = flame->nodes.items[node].caller)
		*vector_push(&boxes) = (struct ranked){0, node};
	vector_for_each(box, &boxes) {
		reply_comma(out, &has_items);
		put_node(out, graph, box->index);
	}
	putc(']', out);
	free(boxes.items);
}

/* With two sides, those whose times differ most. */
static void put_names(FILE *out, const struct graph *graph)
{
	ranking names = {0};
	bool has_items = false;

	vector_for_each(name, &graph->names) {
		int64_t ns = llabs(most(0, name->own_ns[FLAME_OWN]) - name->own_ns[FLAME_VERSUS]);

		if (ns)
			*vector_push(&names) =
				(struct ranked){ns, (size_t)(name - graph->names.items)};
	}
	keep_longest(&names, LISTED_NAMES);
	fputs("\"own\":[", out);
	vector_for_each(each, &names) {
		const struct flame_name *name = &graph->names.items[each->index];

		reply_comma(out, &has_items);
		fprintf(out, "{%s,\"own_ns\":%lld,\"versus_ns\":%lld}", keys_of(name),
			(long long)name->own_ns[FLAME_OWN], (long long)name->own_ns[FLAME_VERSUS]);
	}
	putc(']', out);
	free(names.items);
}

/* Those with samples, if one rank is chosen. */
static int put_threads(struct request *request, const struct flame_choice *choice)
{
	fputs("\"threads\":", request->out);
	if (!*choice->rank_ids || strpbrk(choice->rank_ids, ",-")) {
		fputs("[]", request->out);
		return 0;
	}
	return reply_rows(
		request->out,
		database_prepare(
			request->session->db,
			"SELECT process_id, tid, pid, p.program, (SELECT name FROM threads t"
			" WHERE t.process_id = s.process_id AND t.tid = s.tid) AS name"
			" FROM (SELECT DISTINCT process_id, tid FROM %s WHERE +process_id IN (SELECT process_id"
			" FROM view_ranks JOIN processes USING (step, rank) WHERE rank_id = %Q) LIMIT 1000) s"
			" JOIN processes p USING (process_id) ORDER BY 1, 2",
			flame_samples(choice->with_blocked), choice->rank_ids));
}

static int read_choice(struct request *request, struct flame_choice *choice, int64_t *width)
{
	const char *kind = request_text(request, "of");
	struct window window;

	if (request_window(request, &window) < 0 ||
	    request_list(request, "rank_ids", &choice->rank_ids) < 0 ||
	    request_list(request, "versus_ids", &choice->versus_ids) < 0 ||
	    request_integer(request, "process_id", 0, INT64_MAX, &choice->process_id) < 0 ||
	    request_integer(request, "tid", 0, INT64_MAX, &choice->tid) < 0)
		return -1;
	*width = *request_text(request, "width") ? window.width : 0;
	choice->time = (struct span){window.from, window.to};
	choice->with_blocked = strcmp(kind, "wall") == 0;
	if (choice->with_blocked || strcmp(kind, "samples") == 0)
		return 0;
	if (strcmp(kind, "events") != 0)
		fail("`of` must be samples, wall or events");
	else if (*choice->rank_ids || *choice->versus_ids || choice->tid)
		fail("ranks and threads can be chosen only for samples");
	else
		return 1;
	return request_is_bad(request);
}

static int put_graph(struct request *request, struct graph *graph, int64_t width)
{
	const struct flame *flame = &graph->flame;
	int64_t zoom = flame->root_id;
	FILE *out = request->out;

	if (request_integer(request, "zoom", flame->root_id,
			    flame->root_id + (int64_t)flame->nodes.count - 1, &zoom) < 0 ||
	    read_names(graph, request->session->db, request_text(request, "text")) < 0)
		return -1;
	graph->zoom = (size_t)(zoom - flame->root_id);
	sum_names(graph);
	putc('{', out);
	put_sums(out, graph, 0);
	putc(',', out);
	put_nodes(out, graph, width);
	putc(',', out);
	put_names(out, graph);
	putc(',', out);
	return 0;
}

int route_flame(struct request *request)
{
	struct flame_choice choice = {0};
	struct graph graph = {0};
	int64_t width;
	int is_of_events = read_choice(request, &choice, &width);

	if (is_of_events < 0)
		return -1;

	int result = (is_of_events ? flame_of_events(&graph.flame, request->session->db)
				   : flame_of_samples(&graph.flame, request->session->db, &choice))
		?: put_graph(request, &graph, width) ?: put_threads(request, &choice);

	putc('}', request->out);
	vector_for_each(name, &graph.names)
		free(name->keys);
	free(graph.names.items);
	free(graph.is_within);
	free(graph.matched_ns);
	flame_free(&graph.flame);
	return result;
}
