/* `trace doctor`, and how its checks report. */
#pragma once

enum doctor_verdict {
	DOCTOR_OK,
	DOCTOR_WARNING, /* something will be missing or slow */
	DOCTOR_FAULT,	/* nothing can be traced */
};

/* Prints one line, and returns the verdict. */
enum doctor_verdict doctor_report(enum doctor_verdict verdict, const char *topic,
				  const char *format, ...) __attribute__((format(printf, 3, 4)));

/* The driver, the GPUs and CUPTI. */
enum doctor_verdict doctor_check_gpu(void);
