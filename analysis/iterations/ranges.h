/* The range with which a program has marked its own iterations. */
#pragma once

#include "analysis/iterations/marker.h"

/* No marker if no repeated range holds most of the time and the calls between its starts. */
struct marker ranges_find_marker(const struct sequence *sequence, struct stretch window);
