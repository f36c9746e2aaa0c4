/* The files of page/, built into the command. */
#pragma once

#include "display/assets.h"

/* NULL if there is none of that name. */
const struct asset *page_file_named(const char *name);
