#include "analysis/path_shares.h"

#include "analysis/path.h"
#include "base/short_name.h"

struct path_sums {
	const struct model *model;
	struct span time;
	int64_t *by_name; /* an index past the model's names is a GPU that is about to start */
	int64_t *by_rank;
	span_set *by_thread;
};

static void add_segment(void *state, const struct path_segment *segment)
{
	const struct path_sums *sums = state;
	const struct model *model = sums->model;
	struct span span = span_common(segment->span, sums->time);
	size_t name = segment->work && !segment->event ? model->names->count
						       : model->events[segment->event].name;

	sums->by_name[name] += span_ns(span);
	sums->by_rank[model->threads.items[segment->thread].rank] += span_ns(span);
	if (!segment->work && span_ns(span))
		span_set_append(&sums->by_thread[segment->thread], span);
}

/* Returns the sum of all. */
static int64_t keep_largest(top_shares top, const int64_t *ns, size_t count)
{
	int64_t total_ns = 0;

	for (size_t index = 0; index < count; index++) {
		size_t place = MAX_PATH_SHARES;

		for (; place && top[place - 1].ns < ns[index]; place--)
			top[place] = top[place - 1];
		top[place] = (struct path_share){ns[index], index};
		total_ns += ns[index];
	}
	top[MAX_PATH_SHARES].ns = 0;
	return total_ns;
}

struct path_shares path_shares_find(struct analysis *analysis)
{
	const struct model *model = &analysis->model;
	AUTO_FREE int64_t *by_name = allocate(model->names->count + 1, sizeof(*by_name));
	AUTO_FREE int64_t *by_rank = allocate(model->ranks.count, sizeof(*by_rank));
	AUTO_FREE span_set *by_thread = allocate(model->threads.count, sizeof(*by_thread));
	struct path_shares shares = {0};
	profile_parts parts = {0};

	path_visit(model, &analysis->waits, add_segment,
		   &(struct path_sums){model, analysis->scope.time, by_name, by_rank, by_thread});
	keep_largest(shares.names, by_name, model->names->count + 1);
	shares.total_ns = keep_largest(shares.ranks, by_rank, model->ranks.count);
	for (uint32_t thread = 0; thread < model->threads.count; thread++)
		if (by_thread[thread].count)
			*vector_push(&parts) = (struct profile_part){thread, by_thread[thread], 1};
	shares.functions = profile_find(model, &analysis->frames, &parts);
	profile_parts_free(&parts);
	return shares;
}

struct name path_share_name(const struct model *model, const struct path_share *share)
{
	if (share->index == model->names->count)
		return (struct name){"gpu", "(before work starts)"};
	return share->index ? names_fetch(model->names, (uint32_t)share->index)
			    : (struct name){"host", "(outside any range or call)"};
}

char *path_share_words(const struct model *model, const struct path_share *share)
{
	const char *text = path_share_name(model, share).text;
	enum role role =
		share->index < model->names->count ? model->names->roles[share->index] : ROLE_OTHER;

	return role_family(role) == FAMILY_DEVICE_WORK && role != ROLE_COPY ? short_name(text, NULL)
									    : copy_text(text);
}
