/* What the recorder does with the facts that a task's processes post, and how it learns that a
 * process is gone. */
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "common/choice.h"
#include "common/futex.h"
#include "tracer/recorder/state.h"

enum {
	/* The names serve a hint; those that --select matches are kept beyond this. */
	MAX_SEEN_NAMES = 256,
	MAX_IMAGES_KEPT_OPEN = 16,
};

static void end_image(struct recorder *recorder, struct live_image *image)
{
	vector_for_each(stream, &recorder->streams)
		stream->is_ending |= stream->image == image->number;
	recorder_add(recorder, image->number, FACT_IMAGE_GONE());
	if (image->process_handle >= 0)
		close(image->process_handle);
	if (image->schedstat_file >= 0)
		close(image->schedstat_file);
	*image = recorder->images.items[--recorder->images.count];
}

/* Its parent may never ask. */
static void add_unreaped_death(struct recorder *recorder, pid_t pid)
{
	int number = unreaped_signal(pid);

	if (number)
		recorder_add(recorder, 0,
			     FACT_CHILD_ENDED(.pid = pid, .pid_namespace = own_pid_namespace(),
					      .wait_status = W_EXITCODE(0, number)));
}

void notice_gone_images(struct recorder *recorder)
{
	for (size_t index = recorder->images.count; index-- > 0;) {
		struct live_image *image = &recorder->images.items[index];
		bool is_gone = image->process_handle >= 0 ? handle_has_ended(image->process_handle)
							  : process_has_ended(image->pid);

		if (is_gone)
			add_unreaped_death(recorder, image->pid);
		vector_for_each(other, &recorder->images)
			is_gone |=
				other->pid == image->pid && other->start_ticks > image->start_ticks;
		if (!is_gone)
			continue;

		uint32_t number = image->number;

		/* Its last ring may have been announced only just now. */
		read_mailbox(recorder);
		vector_for_each(same, &recorder->images)
			if (same->number == number)
				end_image(recorder, same);
	}
}

static void on_image_start(struct recorder *recorder, const uint64_t *record)
{
	struct record_image_start start;

	recorder->has_image = true;
	if (FACT_READ(IMAGE_START, record, &start) && start.pid > 0 &&
	    start.pid_namespace == own_pid_namespace()) {
		struct live_image *image = vector_push(&recorder->images);
		bool is_kept_open = recorder->images.count <= MAX_IMAGES_KEPT_OPEN;

		*image = (struct live_image){
			.number = record_subject(*record),
			.pid = (pid_t)start.pid,
			.start_ticks = record[1],
			.process_handle = is_kept_open ? process_handle((pid_t)start.pid) : -1,
			.schedstat_file = is_kept_open ? open_schedstat((pid_t)start.pid) : -1};
		add_first_binding(recorder, image, &start);
		add_vitals(recorder, image);
	}
}

static void on_program_seen(struct recorder *recorder, const uint64_t *record)
{
	struct record_program_seen seen;
	uint32_t sources = 0;

	if (!FACT_READ(PROGRAM_SEEN, record, &seen) || !seen.name ||
	    (recorder->seen_names.count >= MAX_SEEN_NAMES &&
	     !choice_match(recorder->session->settings.choice, seen.name, &sources)) ||
	    (*map_at(&recorder->seen_names, seen.name, strlen(seen.name)))++)
		return;

	log_queue_create_empty_file(
		&recorder->log,
		format_text("%s/%s", recorder->recording->seen_folder, base_name(seen.name)));
}

static void take_fact(struct recorder *recorder, const uint64_t *record)
{
	struct record_ring_created created;
	struct record_clock_probe probe;

	switch (record_type(*record)) {
	case TYPE_PROGRAM_SEEN:
		on_program_seen(recorder, record);
		return;
	case TYPE_RING_CREATED:
		recorder->log_is_wanted = true;
		if (FACT_READ(RING_CREATED, record, &created))
			stream_open(recorder, (uint32_t)created.stream);
		return;
	case TYPE_CODE_OBJECT:
	case TYPE_CODE_PATH:
	case TYPE_PYTHON_CALL:
		namer_ask(recorder, record);
		return;
	case TYPE_LAUNCH:
		recorder->launches++;
		break;
	case TYPE_CLOCK_PROBE:
		if (FACT_READ(CLOCK_PROBE, record, &probe))
			dispatcher_set_probe(recorder->orders.dispatcher, &probe);
		break;
	case TYPE_CHILD_ENDED:
		break;
	case TYPE_IMAGE_START:
		on_image_start(recorder, record);
		/* fall through */
	default:
		recorder->log_is_wanted = true;
	}
	log_queue_add_record(&recorder->log, record);
}

void read_mailbox(struct recorder *recorder)
{
	struct session *session = recorder->session;
	uint64_t record[MAILBOX_SLOT_WORDS];
	int taken = 0;

	for (int index = 0; index < MAILBOX_SLOTS; index++) {
		struct mailbox_slot *slot = &session->mailbox[index];

		/* Pairs with the release in session_post(). */
		if (atomic_load_explicit(&slot->state, memory_order_acquire) != SLOT_READY)
			continue;
		memcpy(record, slot->record, sizeof(record));
		atomic_store(&slot->state, SLOT_FREE);
		taken++;
		if (record_is_sound(*record, MAILBOX_SLOT_WORDS) && !(*record & RECORD_OPENS))
			take_fact(recorder, record);
		else
			atomic_fetch_add(&session->lost_facts, 1);
	}
	if (taken)
		atomic_store(&session->mailbox_stuck, 0);
}
