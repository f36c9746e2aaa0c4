/* Makes ranges, kernels, calls and functions faster. Where one lies within another, their factors
 * multiply. */
#pragma once

#include "analysis/predict/subject.h"

struct speed_up {
	char *name;
	double factor; /* above 0; may be infinite */
};

typedef VECTOR(struct speed_up) speed_up_list;

/* Fails for a name of which the record says too little. `*error` is the standard error of what the
 * samples say, as a part of the change. */
int speed_ups_apply(struct changes *changes, struct subject *subject, const speed_up_list *list,
		    text_list *assumptions, double *error);
