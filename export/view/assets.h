/* The files of page/, which tools/generate/assets.py builds into the command. */
#pragma once

struct asset {
	const char *name;
	const char *type;
	const char *text;
};

/* NULL if there is none. */
const struct asset *asset_named(const char *name);
