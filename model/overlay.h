/* A way for SQLite to open a file so that all that it writes stays in memory, for as long as the
 * connection lasts. The file is only read, and never locked. */
#pragma once

/* The name of that file system, for SQLite's `vfs=`. */
const char *overlay_vfs(void);
