/* Writes the log that a recorder would for a long run under --summary, and trims it likewise.
 * Each second has CALLS calls of each of NAMES names, which take a thousandth of it and send a byte
 * each. Usage: long_log SECONDS REPORT. It prints the largest size that a trim left. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "common/ticks.h"
#include "records.h"
#include "report/convert/convert.h"
#include "report/log/packer.h"
#include "report/log/trim.h"

enum {
	NAMES = 20,
	CALLS = 7,
	SECONDS_A_TRIM = 2000,
};

static struct packer *packer;
static int log_file;
static off_t log_bytes;

static uint64_t ticks_at(int64_t second)
{
	return (uint64_t)((second + 1) * NS_PER_S);
}

static void add(int64_t second, struct fact fact)
{
	packer_add_fact(packer, TASK_STREAM, 0, 0, ticks_at(second), fact);
}

static void add_second(int64_t second)
{
	for (int name = 1; name <= NAMES; name++)
		add(second + 1, FACT_TOTAL(.owner = 1, .tid = 1, .name = name, .comm = RECORD_NULL,
					   .peer = RECORD_NULL, .interval = second, .calls = CALLS,
					   .time = NS_PER_MS, .shortest = 1, .longest = second + 1,
					   .sent_bytes = CALLS, .received_bytes = RECORD_NULL));
	add(second + 1, FACT_SUMMARY(.start = ticks_at(0), .interval_ticks = NS_PER_S));
	add(second + 1, FACT_CLOCK_PAIR(.host_ns = (int64_t)ticks_at(second + 1), .wall_ns = 1));
	add(second + 1, FACT_CLOCK_PROBE(.peer = 1, .sent_ns = second * second));
}

static void write_log(void)
{
	packer_seal(packer);
	write_at(log_file, packer->sealed.items, packer->sealed.count, log_bytes);
	log_bytes += (off_t)packer->sealed.count;
	packer->sealed.count = 0;
}

static off_t trim(void)
{
	int copy = memfd_create("log", 0);

	write_log();
	log_bytes = log_trim(log_file, log_bytes, copy, TRIM_ONLY_TOTALS);
	close(log_file);
	log_file = copy;
	return log_bytes;
}

int main(int argc, char *argv[])
{
	int64_t seconds = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	struct report_draft draft;
	off_t largest = 0;

	packer = packer_new();
	log_file = memfd_create("log", 0);
	add(0, FACT_TASK(.run_id = "long", .task_count = 1, .host = "host", .clock_domain = "one"));
	add(0, FACT_CLOCK_PAIR(.host_ns = (int64_t)ticks_at(0), .wall_ns = 1));
	packer_add_fact(packer, TASK_STREAM, 0, 1, ticks_at(0),
			FACT_IMAGE_START(.pid = 1, .program = "model", .executable = "model"));
	for (int name = 1; name <= NAMES; name++)
		add(0, FACT_SUMMED_NAME(.number = name, .type = TYPE_NVTX_PLAIN_PUSH,
					.name = (char[]){(char)('a' + name), '\0'}));
	for (int64_t second = 0; second < seconds; second++) {
		add_second(second);
		if (second % SECONDS_A_TRIM == 0 && trim() > largest)
			largest = log_bytes;
	}
	write_log();
	printf("%lld\n", (long long)largest);
	return convert_log(log_file, &(struct failure_note){0}, 0, argv[2], &draft) != 0 ||
	       report_commit(&draft, argv[2], false) != 0;
}
