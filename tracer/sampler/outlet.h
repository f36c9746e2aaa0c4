/* How the sampler's threads reach the log: a ring of their own, which the recorder drains. */
#pragma once

#include "common/codes.h"
#include "common/session.h"
#include "records.h"

void outlet_init(struct session *session, const char *session_folder);

/* Whether a program of this task is traced. Until then nothing is written, so that a task which
 * --select passes over has no log. */
bool outlet_is_open(void);

/* Whether --delay, --duration and --capture-range let this moment be recorded. */
bool outlet_is_capturing(void);

/* Waits for room. `subject` is a pid for a fact that is `of=pid`, and otherwise 0. */
void outlet_write(uint32_t subject, uint64_t ticks, struct fact fact);

/* For a signal, which conversion looks for in the task's own stream. */
void outlet_post(struct fact fact);

/* Adds a row to `diagnostics`, once the outlet is open. `lost` is a count, or RECORD_NULL. */
void outlet_note(enum severity severity, const char *code, int64_t lost, const char *format, ...)
	__attribute__((format(printf, 4, 5)));

/* Ticks for a host time that has passed. Call outlet_read_clock() now and then on each thread. */
uint64_t outlet_ticks(int64_t host_ns);
int64_t outlet_read_clock(void);
