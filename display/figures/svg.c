#include "display/figures/svg.h"

#include <math.h>
#include <string.h>

#include "display/assets.h"

enum {
	TICK_LENGTH = 4,
	TICK_ROOM = 70,
	KEY_SIDE = 10,
};

/* The first in the style sheet, which is the light theme's. */
static struct short_text value_of(const char *colour)
{
	AUTO_FREE char *key = format_text("--%s: #", colour);
	const char *found = strstr(style_named("theme.css")->text, key);
	struct short_text value;

	if (!found)
		return value_of("other");
	found += strlen(key) - 1;
	snprintf(value.text, sizeof(value.text), "%.*s", (int)strcspn(found, ";"), found);
	return value;
}

void svg_fill(FILE *out, const char *colour)
{
	html(out, " class=\"%s\" fill=\"%m\"", colour, value_of(colour).text);
}

void svg_stroke(FILE *out, const char *colour)
{
	html(out, " class=\"%s outline\" fill=\"none\" stroke=\"%m\"", colour,
	     value_of(colour).text);
}

void svg_begin(FILE *out, double width, double height)
{
	html(out,
	     "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"figure\" width=\"%f\" height=\"%f\" "
	     "viewBox=\"0 0 %f %f\" font-family=\"Helvetica, Arial, sans-serif\" font-size=\"11\">\n",
	     width, height, width, height);
	svg_rect(out, (struct svg_box){0, 0, width, height}, "paper", 1, NULL);
}

void svg_end(FILE *out)
{
	html(out, "</svg>\n");
}

/* XML has no place for control characters, nor for U+FFFE and U+FFFF. */
static char *showable(const char *text)
{
	char *shown = words_printable(text);

	for (char *at = shown; (at = strstr(at, "\xef\xbf")); at++)
		if (at[2] == '\xbe' || at[2] == '\xbf')
			at[2] = '\xbd';
	return shown;
}

void svg_rect(FILE *out, struct svg_box box, const char *colour, double opacity, const char *title)
{
	AUTO_FREE char *shown = title ? showable(title) : NULL;

	fprintf(out, "<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\"", box.x, box.y,
		box.width, box.height);
	svg_fill(out, colour);
	if (opacity < 1)
		fprintf(out, " fill-opacity=\"%.2f\"", opacity);
	html(out, shown ? "><title>%s</title></rect>\n" : "/>\n", shown);
}

void svg_rule(FILE *out, double x, double y, double to_x, double to_y, const char *colour)
{
	html(out, "<path d=\"M%f %fL%f %f\" stroke-width=\"0.7\"", x, y, to_x, to_y);
	svg_stroke(out, colour);
	html(out, "/>\n");
}

void svg_text(FILE *out, double x, double y, enum svg_anchor anchor, const char *colour,
	      double room, const char *text)
{
	static const char *const anchors[] = {"start", "middle", "end"};
	AUTO_FREE char *shown = showable(text);
	char *last = shown; /* the last letter that has room */
	int letters = 0;

	for (char *at = shown; *at; at++)
		if ((*at & 0xc0) != 0x80 && ++letters * SVG_LETTER_WIDTH <= room)
			last = at;

	bool is_cut = letters * SVG_LETTER_WIDTH > room;

	if (is_cut)
		*last = '\0';
	html(out, "<text x=\"%f\" y=\"%f\" text-anchor=\"%m\"", x, y + 4, anchors[anchor]);
	svg_fill(out, colour);
	html(out, ">%s%m</text>\n", shown, is_cut ? "…" : "");
}

void svg_note(FILE *out, double y, const char *text)
{
	svg_text(out, SVG_MARGIN, y, SVG_START, "faint", INFINITY, text);
}

void svg_upright_title(FILE *out, double x, double y, const char *text)
{
	html(out, "<g transform=\"translate(%f %f) rotate(-90)\">", x, y);
	svg_text(out, 0, 0, SVG_MIDDLE, "ink", INFINITY, text);
	html(out, "</g>\n");
}

void svg_key(FILE *out, double *x, double y, const char *colour, const char *words)
{
	svg_rect(out, (struct svg_box){*x, y - KEY_SIDE / 2.0, KEY_SIDE, KEY_SIDE}, colour, 1,
		 NULL);
	svg_text(out, *x + KEY_SIDE + 4, y, SVG_START, "ink", INFINITY, words);
	*x += 3 * KEY_SIDE + SVG_LETTER_WIDTH * (double)strlen(words);
}

int64_t svg_tick_step(int64_t length, int parts)
{
	for (int64_t decade = 1;; decade *= 10)
		for (int factor = 1; factor <= 5; factor = factor == 1 ? 2 : factor + 3)
			if (decade * factor >= (length + parts - 1) / parts)
				return decade * factor;
}

void svg_time_axis(FILE *out, struct svg_box box, struct span time)
{
	static const char *const units[] = {"ns", "µs", "ms", "s"};
	int64_t step = svg_tick_step(span_ns(time), (int)(box.width / TICK_ROOM));
	double bottom = box.y + box.height;
	int64_t unit_ns = 1;
	size_t unit = 0;
	int decimals = 0;

	for (; unit + 1 < COUNT_OF(units) && llabs(time.end) >= 1000 * unit_ns; unit++)
		unit_ns *= 1000;
	for (int64_t digit = unit_ns; digit > step; digit /= 10)
		decimals++;
	svg_rule(out, box.x, bottom, box.x + box.width, bottom, "ink");
	for (int64_t tick = time.start / step * step; tick <= time.end; tick += step) {
		AUTO_FREE char *label =
			format_text("%.*f", decimals, (double)tick / (double)unit_ns);
		double x = svg_x_of(box, time, tick);

		if (tick < time.start)
			continue;
		svg_rule(out, x, bottom, x, bottom + TICK_LENGTH, "ink");
		svg_text(out, x, bottom + 12, SVG_MIDDLE, "ink", INFINITY, label);
	}

	AUTO_FREE char *title = format_text("time (%s)", units[unit]);

	svg_text(out, box.x + box.width / 2, bottom + 12 + SVG_LINE_HEIGHT, SVG_MIDDLE, "ink",
		 INFINITY, title);
}
