/* Where each rank of a running, hung or killed job is. */
#pragma once

#include "base/sql_module.h"

/* One module, `status`. */
extern const struct sql_module status_modules[];
