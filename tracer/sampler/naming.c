#include "tracer/sampler/naming.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/lockstep.h"
#include "base/map.h"
#include "base/memory.h"
#include "common/ticks.h"
#include "tracer/sampler/outlet.h"
#include "tracer/symbols/stack_ids.h"

#define FLUSH_PERIOD_NS (200 * NS_PER_MS)

enum {
	QUEUE_BYTES = 1024 * 1024, /* some seconds of samples */
};

static FILE *queue_in;
static FILE *queue_out;
static pthread_t thread;

/* The naming thread's. */
static uint64_t now_ticks;

static void write_fact(struct fact fact)
{
	const struct record_note *note = fact.tag == TAG_NOTE ? fact.fields : NULL;

	if (note)
		outlet_note(SEVERITY_WARNING, note->code, RECORD_NULL, "%s", note->message);
	else
		outlet_write(0, now_ticks, fact);
}

static int64_t with_place(int64_t id, struct place place)
{
	if (place.object)
		return stack_with_place(id, place);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): see naming_place(). */
	return stack_with_frame(id, *(const struct record_frame *)place.address);
}

static void write_sighting(struct sighting sighting, const struct callers *callers)
{
	int64_t id = stack_begin(write_fact);

	now_ticks = sighting.ticks;
	if (!callers->count || !callers->is_whole)
		id = stack_with_marker(id, callers->count ? "[truncated]" : "[unknown]");
	for (uint32_t index = callers->count; index-- > 0;)
		id = with_place(id, callers->places[index]);
	if (callers->count && callers->places[0].object &&
	    object_is_tracers(callers->places[0].object))
		id = stack_with_marker(id, "[trace]");
	if (sighting.is_in_kernel)
		id = stack_with_marker(id, "[kernel]");
	sighting.sample.stack_id = id;
	if (sighting.event)
		outlet_write(0, now_ticks,
			     FACT_BACKTRACE(.event_id = sighting.event, .stack_id = id));
	else if (sighting.is_python_alone)
		outlet_write(sighting.pid, now_ticks,
			     FACT_PYTHON_STACK(.tid = sighting.sample.tid, .stack_id = id));
	else if (sighting.is_blocked)
		outlet_write(sighting.pid, now_ticks,
			     FACT_BLOCKED_SAMPLE(.tid = sighting.sample.tid, .stack_id = id,
						 .period_ns = sighting.sample.period_ns,
						 .earlier_ns = sighting.earlier_ns));
	else
		outlet_write(sighting.pid, now_ticks, FACT_AT_SAMPLE(&sighting.sample));
}

static void *name_all(void *unused)
{
	static struct callers callers;
	struct sighting sighting;

	while (fread(&sighting, sizeof(sighting), 1, queue_out) &&
	       fread(&callers, offsetof(struct callers, places), 1, queue_out) &&
	       fread(callers.places, sizeof(struct place), callers.count, queue_out) ==
		       callers.count) {
		write_sighting(sighting, &callers);
		lockstep_go_home();
	}
	return unused;
}

struct place naming_place(const char *function, const char *file, int line)
{
	static struct map places;
	AUTO_FREE char *key = format_text("%d %s\n%s", line, function, file ?: "");
	int64_t *address = map_at(&places, key, strlen(key));

	if (!*address) {
		struct record_frame *frame = allocate(1, sizeof(*frame));

		*frame = (struct record_frame){.function = copy_text(function),
					       .file = copy_text(file),
					       .line = line ?: RECORD_NULL};
		*address = (intptr_t)frame;
	}
	return (struct place){NULL, (uint64_t)*address};
}

void naming_start(void)
{
	static char buffer[64 * 1024];
	int ends[2];

	if (pipe(ends) != 0)
		abort();
	fcntl(ends[0], F_SETPIPE_SZ, QUEUE_BYTES);
	queue_out = must_have(fdopen(ends[0], "r"));
	queue_in = must_have(fdopen(ends[1], "w"));
	setvbuf(queue_in, buffer, _IOFBF, sizeof(buffer));
	if (pthread_create(&thread, NULL, name_all, NULL) != 0)
		abort();
}

void naming_add(const struct sighting *sighting, const struct callers *callers)
{
	fwrite(sighting, sizeof(*sighting), 1, queue_in);
	fwrite(callers, offsetof(struct callers, places) + callers->count * sizeof(struct place), 1,
	       queue_in);
}

void naming_flush(void)
{
	static int64_t due_ns;

	if (host_ns() < due_ns)
		return;
	due_ns = host_ns() + ns_to_next_beat(FLUSH_PERIOD_NS);
	fflush(queue_in);
}

void naming_finish(void)
{
	fclose(queue_in);
	pthread_join(thread, NULL);
}
