#include "report/convert/story.h"

#include <sys/wait.h>

#include "base/failure.h"
#include "base/map.h"
#include "common/executable.h"
#include "common/sources.h"

struct pid_key {
	int64_t pid;
	int64_t pid_namespace;
};

struct death {
	struct record_child_ended child;
	uint64_t ticks;
};

typedef VECTOR(struct death) death_list;

/* The item at `index`, with zeroed ones before it where they were missing. */
#define vector_at(vector, index)                                                                   \
	(vector_reserve(vector, (size_t)(index) + 1),                                              \
	 (vector)->count =                                                                         \
		 (size_t)(index) < (vector)->count ? (vector)->count : (size_t)(index) + 1,        \
	 &(vector)->items[index])

struct image *story_image(struct story *story, uint32_t number)
{
	if (!number || number > story->images.count + LOG_MAX_NUMBER_GAP)
		return NULL;

	struct image *image = vector_at(&story->images, number);

	if (!image->exists)
		*image = (struct image){.exists = true,
					.start = {.pid = RECORD_NULL, .parent_pid = RECORD_NULL},
					.exit_status = RECORD_NULL,
					.signal = RECORD_NULL};
	return image;
}

static void add_note(struct story *story, const uint64_t *record, struct record_note note)
{
	note.code = copy_text(note.code ? note.code : "");
	note.message = copy_text(note.message ? note.message : "");
	*vector_push(&story->notes) = (struct story_note){record_subject(*record), record[1], note};
}

static void read_untraceable(struct story *story, const uint64_t *record)
{
	struct record_untraceable fact;

	if (!FACT_READ(UNTRACEABLE, record, &fact) || !fact.program)
		return;

	AUTO_FREE char *message = format_text("%s ran untraced: it is %s", fact.program,
					      executable_obstacle((enum executable_kind)fact.kind));

	add_note(story, record,
		 (struct record_note){SEVERITY_WARNING, RECORD_NULL, RECORD_NULL,
				      fact.kind == EXECUTABLE_STATIC ? "static-executable"
								     : "untraceable-executable",
				      message});
}

static void read_image_fact(struct image *image, const uint64_t *record)
{
	struct record_image_start start;
	struct record_image_end end;

	switch (record_type(*record)) {
	case TYPE_IMAGE_START:
		if (image->start.start || !FACT_READ(IMAGE_START, record, &start))
			break;
		image->start = start;
		image->start.start = start.start ? start.start : record[1];
		image->start.program = copy_text(start.program);
		image->start.command = copy_text(start.command);
		break;
	case TYPE_IMAGE_END:
		/* The mailbox keeps no order. */
		if (record[1] < image->end_ticks || !FACT_READ(IMAGE_END, record, &end))
			break;
		image->end = (enum image_end)end.reason;
		image->end_ticks = record[1];
		image->exit_status = end.reason == IMAGE_EXITS ? end.status : RECORD_NULL;
		break;
	case TYPE_IMAGE_GONE:
		image->gone_ticks = record[1];
		break;
	case TYPE_RANK:
		FACT_READ(RANK, record, &image->world);
		break;
	default:
		break;
	}
}

static void read_loss(struct story *story, const uint64_t *record)
{
	uint32_t type = record_type(*record);
	struct record_stream_total total;
	struct record_capture_stop stop;
	struct record_trimmed trimmed;

	if (type == TYPE_TASK_TOTAL)
		FACT_READ(TASK_TOTAL, record, &story->task_total);
	if (type == TYPE_STREAM_TOTAL && FACT_READ(STREAM_TOTAL, record, &total) &&
	    (uint64_t)total.stream <= story->totals.count + LOG_MAX_NUMBER_GAP)
		*vector_at(&story->totals, total.stream) = total;
	if (type == TYPE_CAPTURE_STOP && FACT_READ(CAPTURE_STOP, record, &stop) &&
	    (uint64_t)stop.reason < STOP_REASONS && !story->stop_ticks[stop.reason])
		story->stop_ticks[stop.reason] = record[1];
	if (type == TYPE_TRIMMED && FACT_READ(TRIMMED, record, &trimmed)) {
		story->trimmed_events += trimmed.events;
		story->trim_ticks = record[1] > story->trim_ticks ? record[1] : story->trim_ticks;
	}
}

static void read_task(struct story *story, const uint64_t *record)
{
	struct record_task task;

	if (story->task.run_id || !FACT_READ(TASK, record, &task))
		return;
	story->task = task;
	story->task.run_id = copy_text(task.run_id ? task.run_id : "");
	story->task.host = copy_text(task.host);
	story->task.clock_domain = copy_text(task.clock_domain);
}

static void read_fact(struct story *story, const uint64_t *record, death_list *deaths)
{
	struct image *image = story_image(story, record_subject(*record));
	struct record_clock_pair pair;
	struct record_child_ended child;
	struct record_fold_seen fold;
	struct record_note note;

	switch (record_type(*record)) {
	case TYPE_TASK:
		read_task(story, record);
		break;
	case TYPE_CLOCK_PAIR:
		if (!FACT_READ(CLOCK_PAIR, record, &pair))
			break;
		if (!story->timebase.knots.count)
			story->origin = pair;
		timebase_add(&story->timebase, record[1], pair.host_ns);
		story->last_ticks = record[1] > story->last_ticks ? record[1] : story->last_ticks;
		break;
	case TYPE_CHILD_ENDED:
		if (FACT_READ(CHILD_ENDED, record, &child))
			*vector_push(deaths) = (struct death){child, record[1]};
		break;
	case TYPE_FOLD_SEEN:
		if (FACT_READ(FOLD_SEEN, record, &fold) &&
		    event_stream(fold.event) <=
			    story->totals.count + story->folds.count + LOG_MAX_NUMBER_GAP)
			*vector_at(&story->folds, event_stream(fold.event)) = fold;
		break;
	case TYPE_NOTE:
		if (FACT_READ(NOTE, record, &note) && (uint64_t)note.severity <= SEVERITY_ERROR)
			add_note(story, record, note);
		break;
	case TYPE_UNTRACEABLE:
		read_untraceable(story, record);
		break;
	case TYPE_LAUNCH:
		story->has_launched = true;
		break;
	case TYPE_TASK_END:
		story->is_complete = true;
		break;
	default:
		read_loss(story, record);
		if (image)
			read_image_fact(image, record);
	}
}

static void apply_death(struct image *image, const struct death *death)
{
	int status = (int)death->child.wait_status;

	/* It may have become a program that was not traced; or the pid is in use again. */
	if (image->end == IMAGE_EXECS ||
	    (image->end == IMAGE_EXITS && image->gone_ticks && image->gone_ticks < death->ticks))
		return;
	image->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : RECORD_NULL;
	image->signal = WIFSIGNALED(status) ? WTERMSIG(status) : RECORD_NULL;
	if (image->end != IMAGE_EXITS || WIFSIGNALED(status))
		image->end_ticks = death->ticks;
	image->end = IMAGE_EXITS;
}

/* Gives each status that a parent saw to the image that last had the pid before then. */
static void apply_deaths(struct story *story, const death_list *deaths)
{
	AUTO_FREE int64_t *earlier = allocate(story->images.count, sizeof(*earlier));
	struct map latest = {0};

	for (size_t number = 1; number < story->images.count; number++) {
		const struct record_image_start *start = &story->images.items[number].start;
		struct pid_key key = {start->pid, start->pid_namespace};
		int64_t *with_pid = map_at(&latest, &key, sizeof(key));

		earlier[number] = *with_pid;
		*with_pid = (int64_t)number;
	}
	vector_for_each(death, deaths) {
		struct pid_key key = {death->child.pid, death->child.pid_namespace};
		int64_t number = *map_at(&latest, &key, sizeof(key));

		while (number && story->images.items[number].start.start > death->ticks)
			number = earlier[number];
		if (number)
			apply_death(&story->images.items[number], death);
	}
	map_clear(&latest);
}

int story_read(struct story *story, struct log_reader *log)
{
	struct log_cursor cursor = log_cursor_at(log, TASK_STREAM);
	death_list deaths = {0};

	*story = (struct story){0};
	for (const uint64_t *record; (record = log_next(&cursor));)
		if (*record & RECORD_TIMED)
			read_fact(story, record, &deaths);
	apply_deaths(story, &deaths);
	free(deaths.items);
	if (!story->task.run_id || !story->timebase.knots.count)
		return fail(log->file_bytes ? "its start is damaged" : "it is empty");
	return 0;
}

void story_free(struct story *story)
{
	vector_for_each(image, &story->images) {
		free((char *)image->start.program);
		free((char *)image->start.command);
	}
	vector_for_each(each, &story->notes) {
		free((char *)each->note.code);
		free((char *)each->note.message);
	}
	free((char *)story->task.run_id);
	free((char *)story->task.host);
	free((char *)story->task.clock_domain);
	free(story->timebase.knots.items);
	free(story->images.items);
	free(story->notes.items);
	free(story->totals.items);
	free(story->folds.items);
}

uint64_t story_stop_ticks(const struct story *story)
{
	uint64_t first = 0;

	for (int reason = 0; reason < STOP_REASONS; reason++)
		if (story->stop_ticks[reason] && (!first || story->stop_ticks[reason] < first))
			first = story->stop_ticks[reason];
	return first;
}

int64_t story_rank(const struct story *story, const struct image *image)
{
	if (image)
		return image->world.size > 0 ? image->world.rank : story->task.rank;
	vector_for_each(each, &story->images)
		if (each->world.size > 0)
			return each->world.rank;
	return story->task.rank;
}
