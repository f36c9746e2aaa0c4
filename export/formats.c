/* Chooses the format, and sees to it that the output has its name only once it is whole. */
#include "export/formats.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/scratch.h"
#include "common/choice.h"
#include "model/open.h"
#include "model/totals.h"
#include "report/merge/locate.h"
#include "report/store/pages.h"
#include "report/store/report.h"

#define ANCHOR_SUFFIX ".otf2"
#define USUAL_ARCHIVE_NAME "traces"
#define TYPE_CHOICE "--type perfetto, otf2, json, csv, html, sqlite or svg"

enum {
	AT_APPLICATION_ID = 68, /* in a database's header */
};

static const struct format {
	const char *type;
	const char *suffix;
	int (*write)(const struct tracks *tracks, FILE *out);
	/* Either may stand in place of `write`. The archive has none of the three. */
	int (*write_named)(const struct tracks *tracks, const char *path);
	int (*draw)(const struct tracks *tracks, const struct figure_kind *kind, FILE *out);
	bool is_binary;
	bool shows_totals; /* of --summary */
} formats[] = {
	{"perfetto", ".pftrace", .write = perfetto_write, .is_binary = true},
	{"otf2", ANCHOR_SUFFIX, .is_binary = true},
	{"json", ".json", .write = chrome_write},
	{"csv", ".csv", .write = csv_write},
	{"html", ".html", .write = html_write, .shows_totals = true},
	{"sqlite", ".sqlite", .write_named = sqlite_write, .is_binary = true, .shows_totals = true},
	{"svg", ".svg", .draw = svg_write},
};

/* An OTF2 archive's parts. Readers open the last, so it is the last to get its name. */
static const char *const archive_suffixes[] = {"", ".def", ANCHOR_SUFFIX};

struct archive_place {
	char *folder;
	char *name;
};

static const struct format *choose_format(const struct export_request *request)
{
	for (size_t index = 0; index < COUNT_OF(formats); index++)
		if (request->type ? strcmp(request->type, formats[index].type) == 0
				  : has_suffix(request->path, formats[index].suffix))
			return &formats[index];
	if (request->type)
		fail("there is no export `%s`; give " TYPE_CHOICE, request->type);
	else
		fail("the name %s tells no format; give " TYPE_CHOICE, request->path);
	return NULL;
}

static int fail_to_write(const char *path)
{
	return fail("cannot write %s: %m; give -o another path, or free some space", path);
}

/* Whether the path is a pipe, a terminal or the like, which is written as it is. */
static bool is_stream(const char *path)
{
	struct stat status;

	return strcmp(path, "-") == 0 ||
	       (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

/* Other than one that was exported. */
static bool is_database(const char *path)
{
	static const char magic[] = "SQLite format 3";
	uint8_t head[FILE_HEADER_BYTES] = "";
	FILE *file = fopen(path, "rbe");

	if (file && fread(head, 1, sizeof(head), file) < sizeof(magic))
		*head = '\0';
	if (file)
		fclose(file);
	return memcmp(head, magic, sizeof(magic)) == 0 &&
	       big_endian_get(head + AT_APPLICATION_ID, 4) != EXPORT_APPLICATION_ID;
}

static int check_file(const char *path, bool overwrite)
{
	if (is_folder(path))
		return fail("%s is a folder; give -o the name of a file", path);
	if (is_database(path))
		return fail("%s is a report or another database; give -o another name", path);
	if (path_exists(path) && !overwrite)
		return fail("%s exists; give -o another name, or -f to overwrite it", path);
	return 0;
}

/* A path that ends in .otf2 is the anchor file. Any other is the folder to hold the archive. */
static struct archive_place archive_place(const char *path)
{
	if (has_suffix(path, ANCHOR_SUFFIX))
		return (struct archive_place){folder_of(path),
					      without_suffix(base_name(path), ANCHOR_SUFFIX)};
	return (struct archive_place){without_suffix(path, "/"), copy_text(USUAL_ARCHIVE_NAME)};
}

static bool holds_only_locations(const char *folder)
{
	text_list names = list_folder(folder);
	bool result = is_folder(folder);

	vector_for_each(name, &names)
		result &= has_suffix(*name, ".evt") || has_suffix(*name, ".def");
	text_list_free(&names);
	return result;
}

static int check_archive(const struct export_request *request)
{
	struct archive_place place = archive_place(request->path);
	AUTO_FREE char *folder = place.folder;
	AUTO_FREE char *name = place.name;

	if (!*name || is_stream(request->path) || (path_exists(folder) && !is_folder(folder)))
		return fail("an OTF2 archive is several files; give -o a folder, or NAME.otf2");
	for (size_t index = 0; index < COUNT_OF(archive_suffixes); index++) {
		AUTO_FREE char *part =
			format_text("%s/%s%s", folder, name, archive_suffixes[index]);

		if (index && check_file(part, request->overwrite) < 0)
			return -1;
		if (!index && path_exists(part) && !holds_only_locations(part))
			return fail("%s is in the way of the archive; give -o another name", part);
	}
	return 0;
}

static int check_output(const struct export_request *request, const struct format *format)
{
	AUTO_FREE char *path = without_suffix(request->path, "/");
	AUTO_FREE char *folder = folder_of(path);

	if (!*request->path)
		return fail("the name after -o is empty; give a path");
	if (!is_stream(path) && access(folder, W_OK | X_OK) != 0)
		return fail_to_write(path);
	if (format->write_named && is_stream(path))
		return fail("a database cannot be written to a pipe; give -o a file");
	if (request->figure && !format->draw)
		return fail("--figure is for --type svg");
	if (!format->write && !format->write_named && !format->draw)
		return check_archive(request);
	if (format->is_binary && strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
		return fail("this format is not for a terminal; give -o a file");
	return is_stream(path) ? 0 : check_file(request->path, request->overwrite);
}

static int write_file(const struct tracks *tracks, const struct format *format,
		      const struct export_request *request)
{
	const char *path = request->path;
	const char *scratch = is_stream(path) ? NULL : scratch_beside(path);
	FILE *out = strcmp(path, "-") == 0 ? stdout : fopen(scratch ? scratch : path, "wbe");

	if (!out)
		return fail_to_write(path);

	int result = format->write
			     ? format->write(tracks, out)
			     : format->draw(tracks,
					    request->figure ?: figure_kind_named("timeline"), out);

	if (ferror(out))
		result = fail_to_write(path);
	if (fclose(out) != 0 && result == 0)
		result = fail_to_write(path);
	if (result == 0 && scratch && rename(scratch, path) != 0)
		result = fail_to_write(path);
	scratch_remove(scratch);
	return result;
}

static int write_named_file(const struct tracks *tracks, const struct format *format,
			    const char *path)
{
	const char *scratch = scratch_beside(path);
	int result = format->write_named(tracks, scratch);

	if (result < 0)
		fail("cannot write %s: %s", path, failure_message());
	else if (rename(scratch, path) != 0)
		result = fail_to_write(path);
	scratch_remove(scratch);
	return result;
}

static int move_archive(const char *scratch, const struct archive_place *place)
{
	AUTO_FREE char *old_anchor = format_text("%s/%s" ANCHOR_SUFFIX, place->folder, place->name);

	if (!is_folder(place->folder))
		return rename(scratch, place->folder);
	unlink(old_anchor);
	for (size_t index = 0; index < COUNT_OF(archive_suffixes); index++) {
		const char *suffix = archive_suffixes[index];
		AUTO_FREE char *from = format_text("%s/%s%s", scratch, place->name, suffix);
		AUTO_FREE char *to = format_text("%s/%s%s", place->folder, place->name, suffix);

		remove_tree(to);
		if (rename(from, to) != 0)
			return -1;
	}
	return 0;
}

static int write_archive(const struct tracks *tracks, const char *path)
{
	struct archive_place place = archive_place(path);
	AUTO_FREE char *folder = place.folder;
	AUTO_FREE char *name = place.name;
	AUTO_FREE char *inside = format_text("%s/%s", folder, name);
	const char *scratch = scratch_beside(is_folder(folder) ? inside : folder);
	int result = mkdir(scratch, 0777) != 0 ? fail_to_write(path) : 0;

	if (result == 0 && otf2_write(tracks, scratch, name) < 0)
		result = fail("cannot write %s: %s", path, failure_message());
	if (result == 0 && move_archive(scratch, &place) != 0)
		result = fail_to_write(path);
	remove_tree(scratch);
	return result;
}

int export_report(const char *report, const struct export_request *request)
{
	const struct format *format = choose_format(request);
	sqlite3 *db = format && check_output(request, format) == 0 ? model_open(report) : NULL;
	struct tracks tracks;

	if (!db)
		return -1;

	int result = tracks_survey(&tracks, db, request->excerpt);

	if (result == 0 &&
	    !(request->figure ? request->figure->shows_totals : format->shows_totals))
		result = model_require_events(&tracks.model, "this export");
	if (result == 0 &&
	    (request->excerpt.from > tracks.end || request->excerpt.to < tracks.start))
		result = fail("the run lasts %.9g s, and --time is outside it",
			      (double)tracks.end / 1e9);
	if (result == 0)
		result = format->write || format->draw ? write_file(&tracks, format, request)
			 : format->write_named ? write_named_file(&tracks, format, request->path)
					       : write_archive(&tracks, request->path);
	progress_end();
	tracks_free(&tracks);
	sqlite3_close_v2(db);
	return result;
}
