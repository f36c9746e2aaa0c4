/* The files of a page, which tools/generate/assets.py builds into the command. */
#pragma once

struct asset {
	const char *name;
	const char *type;
	const char *text;
};

/* The overview's style sheets. NULL if there is none of that name. */
const struct asset *style_named(const char *name);
