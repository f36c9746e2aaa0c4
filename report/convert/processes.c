/* The rows of `_tasks`, `_processes` and `_threads`. */
#include <string.h>

#include "report/convert/conversion.h"

int64_t thread_id(struct conversion *conversion, uint32_t image, int64_t tid, const char *name)
{
	const int64_t key[] = {image, tid};
	int64_t *id = map_at(&conversion->thread_ids, key, sizeof(key));

	if (!*id) {
		log_summary_image(&conversion->summary, image);
		*vector_push(&conversion->threads) =
			(struct thread){.image = image, .tid = tid ? tid : RECORD_NULL};
		*id = (int64_t)conversion->threads.count;
	}

	struct thread *thread = &conversion->threads.items[*id - 1];

	if (!thread->name)
		thread->name = copy_text(name);
	return *id;
}

static uint64_t end_ticks(const struct image *image)
{
	return image->end == IMAGE_RUNS_ON ? image->gone_ticks : image->end_ticks;
}

static int compare_aliases(const void *left, const void *right)
{
	const struct record_pid_alias *a = left, *b = right;

	if (a->pid_namespace != b->pid_namespace)
		return a->pid_namespace < b->pid_namespace ? -1 : 1;
	if (a->own_pid != b->own_pid)
		return a->own_pid < b->own_pid ? -1 : 1;
	return (a->start > b->start) - (a->start < b->start);
}

/* The pid by which the sampler knew an image, or 0 if the image was gone before it could look. */
static int64_t sampled_pid(const struct log_summary *summary,
			   const struct record_image_start *image)
{
	const struct record_pid_alias *aliases = summary->aliases.items;
	struct record_pid_alias wanted = {.own_pid = image->pid,
					  .pid_namespace = image->pid_namespace,
					  .start = image->start};
	size_t after = 0;

	for (size_t high = summary->aliases.count; after < high;) {
		size_t middle = (after + high) / 2;

		if (compare_aliases(&aliases[middle], &wanted) <= 0)
			after = middle + 1;
		else
			high = middle;
	}
	if (!after || aliases[after - 1].pid_namespace != image->pid_namespace)
		return image->pid;
	return aliases[after - 1].own_pid == image->pid ? aliases[after - 1].pid : 0;
}

static void index_pids(struct conversion *conversion)
{
	const struct log_summary *summary = &conversion->summary;

	if (summary->aliases.count)
		qsort(summary->aliases.items, summary->aliases.count,
		      sizeof(*summary->aliases.items), compare_aliases);
	conversion->next_images = allocate(summary->images.count + 1, sizeof(uint32_t));
	for (size_t number = summary->images.count; number-- > 1;) {
		int64_t pid = sampled_pid(summary, &summary->images.items[number].start);
		int64_t *first = map_at(&conversion->first_images, &pid, sizeof(pid));

		conversion->next_images[number] = (uint32_t)*first;
		*first = (int64_t)number;
	}
}

uint32_t image_of_pid(struct conversion *conversion, int64_t pid, uint64_t ticks)
{
	const struct image *images = conversion->summary.images.items;

	if (!conversion->next_images)
		index_pids(conversion);

	uint32_t number = pid ? (uint32_t)*map_at(&conversion->first_images, &pid, sizeof(pid)) : 0;

	/* An image is announced only after the loader's work, and runs on a little after exit. */
	for (; number; number = conversion->next_images[number]) {
		const struct image *image = &images[number];
		uint32_t next = conversion->next_images[number];

		if (image->end == IMAGE_EXECS ? ticks < image->end_ticks
					      : !next || ticks < images[next].start.start)
			break;
	}
	return number;
}

static const char *end_reason(const struct log_summary *summary, const struct image *image)
{
	uint64_t end = end_ticks(image);
	uint64_t stop = log_summary_stop_ticks(summary);

	if ((stop && (!end || end > stop)) || (!end && summary->is_complete))
		return "capture-stopped";
	if (!end)
		return "cut-short";
	if (image->signal != RECORD_NULL)
		return "kill";
	if (image->end == IMAGE_RUNS_ON)
		return "unknown";
	return image->end == IMAGE_EXECS ? "exec" : "exit";
}

static void add_process(struct conversion *conversion, const struct image *image, int64_t id)
{
	const struct log_summary *summary = &conversion->summary;
	union cell *cell = row_batch_add(conversion_batch(conversion, catalog_table("_processes")));

	cell++->integer = id;
	cell++->integer = 1;
	cell++->integer = conversion->step;
	cell++->integer = log_summary_rank(summary, image);
	cell++->integer = image->world.size > 0 ? image->world.size : RECORD_NULL;
	cell++->integer = image->start.pid;
	cell++->integer = image->start.parent_pid;
	*cell++ = text_cell(image->start.program);
	*cell++ = text_cell(image->start.command);
	*cell++ = text_cell(summary->task.host);
	cell++->integer = conversion_ns(conversion, image->start.start);
	cell++->integer = conversion_ns(conversion, end_ticks(image));
	cell++->integer = image->exit_status;
	cell++->integer = image->signal;
	*cell = text_cell(end_reason(summary, image));
	if (!image->start.executable || !image->start.program ||
	    strcmp(image->start.executable, image->start.program) == 0)
		return;
	cell = row_batch_add(conversion_batch(conversion, catalog_table("_executables")));
	cell[0].integer = id;
	cell[1] = text_cell(image->start.executable);
}

static void add_task(struct conversion *conversion)
{
	const struct record_task *task = &conversion->summary.task;
	int64_t end_ns = conversion_ns(conversion, conversion->summary.last_ticks);
	union cell *cell = row_batch_add(conversion_batch(conversion, catalog_table("_tasks")));

	cell++->integer = 1;
	cell++->integer = conversion->step;
	cell++->integer = task->rank;
	cell++->integer = task->task_count > 0 ? task->task_count : RECORD_NULL;
	*cell++ = text_cell(task->host);
	*cell++ = text_cell(task->clock_domain);
	cell++->integer = 0;
	cell++->integer = end_ns > conversion->last_event_ns ? end_ns : conversion->last_event_ns;
	cell++->integer = conversion->summary.is_complete;
	cell->integer = task->all_traced;
}

void add_processes(struct conversion *conversion)
{
	add_task(conversion);
	vector_for_each(image, &conversion->summary.images)
		if (image->exists)
			add_process(conversion, image, image - conversion->summary.images.items);
	vector_for_each(thread, &conversion->threads) {
		union cell *cell =
			row_batch_add(conversion_batch(conversion, catalog_table("_threads")));

		cell[0].integer = thread - conversion->threads.items + 1;
		cell[1].integer = thread->image;
		cell[2].integer = thread->tid;
		cell[3] = text_cell(thread->name);
	}
}
