#include "report/convert/log_summary.h"

#include <sys/wait.h>

#include "base/failure.h"
#include "base/map.h"
#include "common/executable.h"
#include "common/sources.h"
#include "report/store/stored_command.h"

#define RAN_UNTRACED " ran untraced: it is "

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

struct image *log_summary_image(struct log_summary *summary, uint32_t number)
{
	if (!number || number > summary->images.count + LOG_MAX_NUMBER_GAP)
		return NULL;

	struct image *image = vector_at(&summary->images, number);

	if (!image->exists)
		*image = (struct image){.exists = true,
					.start = {.pid = RECORD_NULL, .parent_pid = RECORD_NULL},
					.exit_status = RECORD_NULL,
					.signal = RECORD_NULL};
	return image;
}

static void add_note(struct log_summary *summary, const uint64_t *record, struct record_note note)
{
	note.code = copy_text(note.code ? note.code : "");
	note.message = copy_text(note.message ? note.message : "");
	*vector_push(&summary->notes) = (struct log_note){
		.image = record_subject(*record), .ticks = record[1], .note = note};
}

static void read_untraceable(struct log_summary *summary, const uint64_t *record)
{
	struct record_untraceable fact;

	if (!FACT_READ(UNTRACEABLE, record, &fact) || !fact.program)
		return;

	AUTO_FREE char *message = format_text("%s" RAN_UNTRACED "%s", fact.program,
					      executable_obstacle((enum executable_kind)fact.kind));

	add_note(summary, record,
		 (struct record_note){SEVERITY_WARNING, RECORD_NULL, RECORD_NULL,
				      fact.kind == EXECUTABLE_STATIC ? "static-executable"
								     : "untraceable-executable",
				      message});
	summary->notes.items[summary->notes.count - 1].untraced_process =
		(struct pid_key){fact.pid, fact.pid_namespace};
}

/* For a log that does not tell a script from its interpreter. */
static void name_script(struct record_image_start *start)
{
	char *script;
	char *interpreter;

	if (!stored_command_names(start->program, start->command, &script, &interpreter))
		return;
	free((char *)start->program);
	start->program = script;
	start->executable = interpreter;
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
		image->start.executable = copy_text(start.executable);
		if (!start.executable)
			name_script(&image->start);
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

static void read_loss(struct log_summary *summary, const uint64_t *record)
{
	uint32_t type = record_type(*record);
	struct record_stream_total total;
	struct record_capture_stop stop;
	struct record_trimmed trimmed;

	if (type == TYPE_TASK_TOTAL)
		FACT_READ(TASK_TOTAL, record, &summary->task_total);
	if (type == TYPE_STREAM_TOTAL && FACT_READ(STREAM_TOTAL, record, &total) &&
	    (uint64_t)total.stream <= summary->totals.count + LOG_MAX_NUMBER_GAP)
		*vector_at(&summary->totals, total.stream) = total;
	if (type == TYPE_CAPTURE_STOP && FACT_READ(CAPTURE_STOP, record, &stop) &&
	    (uint64_t)stop.reason < STOP_REASONS && !summary->stop_ticks[stop.reason])
		summary->stop_ticks[stop.reason] = record[1];
	if (type == TYPE_CAPTURE_STOP && FACT_READ(CAPTURE_STOP, record, &stop) &&
	    stop.reason == STOP_WRITE_FAILED)
		summary->write_error = (int)stop.error;
	if (type == TYPE_TRIMMED && FACT_READ(TRIMMED, record, &trimmed)) {
		summary->trimmed_events += trimmed.events;
		summary->trim_ticks =
			record[1] > summary->trim_ticks ? record[1] : summary->trim_ticks;
	}
}

static void read_task(struct log_summary *summary, const uint64_t *record)
{
	struct record_task task;

	if (summary->task.run_id || !FACT_READ(TASK, record, &task))
		return;
	summary->task = task;
	summary->task.run_id = copy_text(task.run_id ? task.run_id : "");
	summary->task.host = copy_text(task.host);
	summary->task.clock_domain = copy_text(task.clock_domain);
}

static void read_fact(struct log_summary *summary, const uint64_t *record, death_list *deaths)
{
	struct image *image = log_summary_image(summary, record_subject(*record));
	struct record_clock_pair pair;
	struct record_child_ended child;
	struct record_fold_seen fold;
	struct record_pid_alias alias;
	struct record_note note;

	switch (record_type(*record)) {
	case TYPE_TASK:
		read_task(summary, record);
		break;
	case TYPE_CLOCK_PAIR:
		if (!FACT_READ(CLOCK_PAIR, record, &pair))
			break;
		if (!summary->timebase.knots.count)
			summary->origin = pair;
		timebase_add(&summary->timebase, record[1], pair.host_ns);
		summary->last_ticks =
			record[1] > summary->last_ticks ? record[1] : summary->last_ticks;
		break;
	case TYPE_CHILD_ENDED:
		if (FACT_READ(CHILD_ENDED, record, &child))
			*vector_push(deaths) = (struct death){child, record[1]};
		break;
	case TYPE_FOLD_SEEN:
		if (FACT_READ(FOLD_SEEN, record, &fold) &&
		    event_stream(fold.event) <=
			    summary->totals.count + summary->folds.count + LOG_MAX_NUMBER_GAP)
			*vector_at(&summary->folds, event_stream(fold.event)) = fold;
		break;
	case TYPE_PID_ALIAS:
		if (FACT_READ(PID_ALIAS, record, &alias))
			*vector_push(&summary->aliases) = alias;
		break;
	case TYPE_NOTE:
		if (FACT_READ(NOTE, record, &note) && (uint64_t)note.severity <= SEVERITY_ERROR)
			add_note(summary, record, note);
		break;
	case TYPE_UNTRACEABLE:
		read_untraceable(summary, record);
		break;
	case TYPE_LAUNCH:
		summary->has_launched = true;
		break;
	case TYPE_TASK_END:
		summary->is_complete = true;
		break;
	default:
		read_loss(summary, record);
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

/* An executable that cannot be traced may only load or become one that can, as valgrind's tools
 * do. `latest` has the last image of each pid. */
static void excuse_loaders(struct log_summary *summary, const struct map *latest)
{
	vector_for_each(each, &summary->notes) {
		const int64_t *number = each->untraced_process.pid > 0
						? map_find(latest, &each->untraced_process,
							   sizeof(each->untraced_process))
						: NULL;
		const struct record_image_start *next =
			number && *number ? &summary->images.items[*number].start : NULL;

		if (!next || next->start < each->ticks)
			continue;

		AUTO_FREE char *before = (char *)each->note.message;

		each->note.severity = SEVERITY_INFO;
		each->note.message =
			format_text("%s was traced, but not %.*s, which started it",
				    next->program ?: "a program",
				    (int)(strstr(before, RAN_UNTRACED) - before), before);
	}
}

/* Gives each status that a parent saw to the image that last had the pid before then. */
static void apply_deaths(struct log_summary *summary, const death_list *deaths)
{
	AUTO_FREE int64_t *earlier = allocate(summary->images.count, sizeof(*earlier));
	struct map latest = {0};

	for (size_t number = 1; number < summary->images.count; number++) {
		const struct record_image_start *start = &summary->images.items[number].start;
		struct pid_key key = {start->pid, start->pid_namespace};
		int64_t *with_pid = map_at(&latest, &key, sizeof(key));

		earlier[number] = *with_pid;
		*with_pid = (int64_t)number;
	}
	vector_for_each(death, deaths) {
		struct pid_key key = {death->child.pid, death->child.pid_namespace};
		int64_t number = *map_at(&latest, &key, sizeof(key));

		while (number && summary->images.items[number].start.start > death->ticks)
			number = earlier[number];
		if (number)
			apply_death(&summary->images.items[number], death);
	}
	excuse_loaders(summary, &latest);
	map_clear(&latest);
}

int log_summary_read(struct log_summary *summary, struct log_reader *log)
{
	struct log_cursor cursor = log_cursor_at(log, TASK_STREAM);
	death_list deaths = {0};

	*summary = (struct log_summary){0};
	for (const uint64_t *record; (record = log_next(&cursor));)
		if (*record & RECORD_TIMED)
			read_fact(summary, record, &deaths);
	apply_deaths(summary, &deaths);
	free(deaths.items);
	if (!summary->task.run_id || !summary->timebase.knots.count)
		return fail(log->file_bytes ? "its start is damaged" : "it is empty");
	return 0;
}

void log_summary_add_failure(struct log_summary *summary, const struct failure_note *note)
{
	if (!note->error || summary->is_complete || note->ticks <= summary->last_ticks)
		return;
	summary->write_error = note->error;
	summary->made_events = note->events;
	summary->stop_ticks[STOP_WRITE_FAILED] = summary->last_ticks;
	summary->last_ticks = note->ticks;
	timebase_add(&summary->timebase, note->ticks, note->host_ns);
}

void log_summary_free(struct log_summary *summary)
{
	vector_for_each(image, &summary->images) {
		free((char *)image->start.program);
		free((char *)image->start.command);
		free((char *)image->start.executable);
	}
	vector_for_each(each, &summary->notes) {
		free((char *)each->note.code);
		free((char *)each->note.message);
	}
	free((char *)summary->task.run_id);
	free((char *)summary->task.host);
	free((char *)summary->task.clock_domain);
	free(summary->timebase.knots.items);
	free(summary->images.items);
	free(summary->notes.items);
	free(summary->aliases.items);
	free(summary->totals.items);
	free(summary->folds.items);
}

uint64_t log_summary_stop_ticks(const struct log_summary *summary)
{
	uint64_t first = 0;

	for (int reason = 0; reason < STOP_REASONS; reason++)
		if (summary->stop_ticks[reason] && (!first || summary->stop_ticks[reason] < first))
			first = summary->stop_ticks[reason];
	return first;
}

int64_t log_summary_rank(const struct log_summary *summary, const struct image *image)
{
	if (image)
		return image->world.size > 0 ? image->world.rank : summary->task.rank;
	vector_for_each(each, &summary->images)
		if (each->world.size > 0)
			return each->world.rank;
	return summary->task.rank;
}
