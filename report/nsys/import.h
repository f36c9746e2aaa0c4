/* Merges nsys's SQLite exports: each becomes a rank file for as long as the merge takes. */
#pragma once

#include "report/merge/merge.h"
#include "report/nsys/source.h"

/* Whether any of the request's files is an export, or nsys's own NAME.nsys-rep. */
bool import_is_needed(const struct merge_request *request);

/* As merge_files(). All files must be exports, and of one job. */
int import_and_merge(const struct merge_request *request);
