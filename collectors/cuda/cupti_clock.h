/* Turns CUPTI's timestamps, which follow the wall clock, into ticks. It interpolates between
 * readings of both, so NTP's slewing does not show. One thread at a time may call these. */
#pragma once

#include <stdint.h>

/* Reads both clocks. It is called at the start, and before each batch of conversions. */
void cupti_clock_read(void);

uint64_t cupti_clock_ticks(uint64_t timestamp);
