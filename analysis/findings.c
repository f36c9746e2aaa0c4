#include "analysis/findings.h"

#include <string.h>

#include "base/rank_list.h"

enum {
	/* Less than this for each rank is within the whims of a scheduler. */
	MIN_COST_NS = 20 * 1000 * 1000,
	MAX_RANK = 1 << 26,
	MIN_SPAN_RANKS = 6,
	/* SQLite refuses a chain of 1,000 ORs. */
	MAX_SPANS = 100,
};

void rank_set_add(rank_set *set, int64_t rank)
{
	size_t position = COUNT_LEADING(index, set->count, set->items[index] < rank);

	if (rank < 0 || rank >= MAX_RANK || (position < set->count && set->items[position] == rank))
		return;
	vector_reserve(set, set->count + 1);
	memmove(set->items + position + 1, set->items + position,
		(set->count++ - position) * sizeof(*set->items));
	set->items[position] = rank;
}

void rank_set_read(rank_set *set, const char *list)
{
	for (; *list; list += strcspn(list, ","), list += *list == ',')
		rank_set_add(set, strtoll(list, NULL, 10));
}

char *rank_set_numbers(const rank_set *set)
{
	char *text;
	size_t size;
	FILE *out = must_have(open_memstream(&text, &size));

	vector_for_each(rank, set)
		fprintf(out, "%s%lld", rank == set->items ? "" : ", ", (long long)*rank);
	fclose(out);
	return must_have(text);
}

char *rank_set_condition(const rank_set *set, const char *column)
{
	size_t shortest = MIN_SPAN_RANKS + set->count / MAX_SPANS;
	AUTO_FREE char *spans = copy_text("");
	rank_set others = {0};

	for (size_t first = 0, end; first < set->count; first = end) {
		for (end = first + 1;
		     end < set->count && set->items[end] == set->items[end - 1] + 1;)
			end++;
		if (end - first < shortest) {
			while (first < end)
				*vector_push(&others) = set->items[first++];
			continue;
		}

		AUTO_FREE char *earlier = spans;

		spans = format_text("%s%s%s BETWEEN %lld AND %lld", earlier, *earlier ? " OR " : "",
				    column, (long long)set->items[first],
				    (long long)set->items[end - 1]);
	}

	AUTO_FREE char *numbers = rank_set_numbers(&others);

	free(others.items);
	if (!*spans)
		return format_text("%s IN (%s)", column, numbers);
	return *numbers ? format_text("(%s OR %s IN (%s))", spans, column, numbers)
			: format_text("(%s)", spans);
}

char *rank_set_words(const rank_set *set)
{
	size_t limit = set->count ? (size_t)set->items[set->count - 1] + 1 : 0;
	AUTO_FREE bool *is_member = allocate(limit, sizeof(bool));

	vector_for_each(rank, set)
		is_member[*rank] = true;

	AUTO_FREE char *list = rank_list_format(is_member, limit);

	return format_text("rank%s %s", set->count == 1 ? "" : "s", list);
}

char *findings_who(const struct findings *findings, int64_t step, const rank_set *ranks)
{
	const struct model *model = findings->model;
	const struct rank *all = model->ranks.items;
	AUTO_FREE char *words = rank_set_words(ranks);
	const char *program =
		ranks->count ? all[model_rank(model, step, *ranks->items)].program : "";
	bool has_others = false;

	vector_for_each(rank, ranks)
		if (strcmp(all[model_rank(model, step, *rank)].program, program) != 0)
			program = "";
	for (size_t rank = 1; rank < model->ranks.count; rank++)
		has_others |= all[rank].step == step && all[rank].main_thread &&
			      strcmp(all[rank].program, program) != 0;
	return *program && has_others ? format_text("%s (%s)", words, program) : copy_text(words);
}

double findings_percent(const struct findings *findings, const struct finding *finding)
{
	const struct model *model = findings->model;
	int64_t whole = finding->base_ns;

	for (size_t index = 0; !finding->base_ns && index < finding->ranks.count; index++) {
		uint32_t rank = model_rank(model, finding->step, finding->ranks.items[index]);

		whole += span_set_ns(&model->ranks.items[rank].recorded, ALL_TIME);
	}
	return 100.0 * (double)finding->cost_ns / (double)most(whole, 1);
}

bool findings_matter(const struct findings *findings, const struct finding *finding)
{
	int64_t ranks = (int64_t)finding->ranks.count;

	if (!ranks || finding->cost_ns <= 0)
		return false;
	return findings->threshold_percent == 0 ||
	       (finding->cost_ns >= MIN_COST_NS * ranks &&
		findings_percent(findings, finding) >= findings->threshold_percent);
}

void findings_add(struct findings *findings, struct finding *finding)
{
	if (strncmp(finding->text, "rank", strlen("rank")) == 0)
		finding->text[0] = 'R';
	*vector_push(&findings->list) = *finding;
	*finding = (struct finding){0};
}

char *findings_site(const struct findings *findings, uint32_t event)
{
	AUTO_FINALIZE sqlite3_stmt *site = database_prepare(
		findings->model->db,
		"SELECT coalesce(' at ' || file || ':' || line, ' in ' || function) FROM call_sites "
		"WHERE event_id = %lld",
		(long long)model_event_id(findings->model, event));

	return copy_text(database_step(site) > 0 ? database_text(site, 0) : "");
}

static int by_weight(const void *left, const void *right)
{
	const struct finding *one = left;
	const struct finding *other = right;

	if (one->is_fatal != other->is_fatal)
		return one->is_fatal ? -1 : 1;
	if (one->is_fault != other->is_fault)
		return one->is_fault ? -1 : 1;
	if (one->cost_ns != other->cost_ns)
		return order_of(other->cost_ns, one->cost_ns);
	return order_of(one->worst.start, other->worst.start) ?: strcmp(one->text, other->text);
}

void findings_sort(struct findings *findings)
{
	if (findings->list.count)
		qsort(findings->list.items, findings->list.count, sizeof(struct finding),
		      by_weight);
}

void finding_free(struct finding *finding)
{
	free(finding->kind);
	free(finding->ranks.items);
	free(finding->cause_ranks.items);
	free(finding->text);
	free(finding->advice);
	free(finding->query);
	free(finding->cause_function);
	free(finding->cause_file);
}

void findings_free(struct findings *findings)
{
	vector_for_each(finding, &findings->list)
		finding_free(finding);
	free(findings->list.items);
	text_list_free(&findings->limits);
}
