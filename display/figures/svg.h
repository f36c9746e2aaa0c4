/* What the figures are drawn with. A colour is the name of one of theme.css. Only attributes style
 * a figure, since the tools that put it into a paper read little of CSS. */
#pragma once

#include "base/spans.h"
#include "base/words.h"
#include "display/html.h"

enum {
	SVG_WIDTH = 720, /* 7.5 inches, a page's text */
	SVG_MARGIN = 8,
	SVG_LINE_HEIGHT = 16,
	SVG_LETTER_WIDTH = 7, /* in most fonts, at most */
	SVG_AXIS_HEIGHT = 2 * SVG_LINE_HEIGHT + 4,
};

enum svg_anchor {
	SVG_START,
	SVG_MIDDLE,
	SVG_END,
};

struct svg_box {
	double x;
	double y;
	double width;
	double height;
};

void svg_begin(FILE *out, double width, double height);
void svg_end(FILE *out);

/* Writes the attributes that fill a shape, or that draw its outline. */
void svg_fill(FILE *out, const char *colour);
void svg_stroke(FILE *out, const char *colour);

/* `title` is a tooltip, or NULL. */
void svg_rect(FILE *out, struct svg_box box, const char *colour, double opacity, const char *title);
void svg_rule(FILE *out, double x, double y, double to_x, double to_y, const char *colour);

/* `y` is the middle of the line. A text that is wider than `room` is cut short. */
void svg_text(FILE *out, double x, double y, enum svg_anchor anchor, const char *colour,
	      double room, const char *text);
/* A line of the caption. */
void svg_note(FILE *out, double y, const char *text);
void svg_upright_title(FILE *out, double x, double y, const char *text);

/* Draws a key of a legend at `*x`, and moves that on. */
void svg_key(FILE *out, double *x, double y, const char *colour, const char *words);

/* A round step that divides `length` into at most so many parts. */
int64_t svg_tick_step(int64_t length, int parts);

/* Below the box. It takes SVG_AXIS_HEIGHT. */
void svg_time_axis(FILE *out, struct svg_box box, struct span time);

static inline double svg_x_of(struct svg_box box, struct span range, int64_t value)
{
	return box.x + box.width *
			       (double)(least(most(value, range.start), range.end) - range.start) /
			       (double)most(1, span_ns(range));
}
