#include "report/clock/summary.h"

#include <inttypes.h>
#include <math.h>

#include "common/record.h"
#include "report/store/database.h"

static const char *method_of(const struct clock_graph *graph, const struct clock_fit *fit,
			     int index)
{
	const struct placement *placement = &fit->placements[index];

	if (index == fit->reference)
		return "reference";
	if (index == placement->anchor)
		return placement->pushed ? "messages" : "wall-clock";
	if (!graph->domains.items[index].probe_weight)
		return "messages";
	return placement->tightened ? "probes+messages" : "probes";
}

static int store_clock(sqlite3_stmt *insert, const struct clock_graph *graph, struct clock_fit *fit,
		       int index)
{
	const struct clock_domain *domain = &graph->domains.items[index];
	const struct clock_domain *reference = &graph->domains.items[fit->reference];
	double start_ns = fit_to_timeline(fit, index, domain->start_ns);
	double length_ns = fit_to_timeline(fit, index, domain->end_ns) - start_ns;
	double gain_ns = domain->end_ns - domain->start_ns - length_ns;

	sqlite3_reset(insert);
	sqlite3_bind_text(insert, 1, domain->name, -1, SQLITE_STATIC);
	sqlite3_bind_text(insert, 2, domain->host, -1, SQLITE_STATIC);
	sqlite3_bind_int64(
		insert, 3,
		wrapping_difference(wrapping_difference(domain->base_ns, reference->base_ns),
				    llround(start_ns - domain->start_ns)));
	sqlite3_bind_double(insert, 4, length_ns > 0 ? round(gain_ns / length_ns * 1e9) / 1e3 : 0);
	database_bind_nullable(insert, 5,
			       fit_is_bounded(fit, index) ? llround(fit->placements[index].error_ns)
							  : RECORD_NULL);
	sqlite3_bind_text(insert, 6, method_of(graph, fit, index), -1, SQLITE_STATIC);
	return database_step(insert);
}

static int store_clocks(sqlite3 *report, const struct clock_graph *graph, struct clock_fit *fit)
{
	AUTO_FINALIZE sqlite3_stmt *insert = database_prepare(
		report, "INSERT INTO _clocks (clock_domain, host, offset_ns, drift_ppm, error_ns, "
			"method) VALUES (?, ?, ?, ?, ?, ?)");

	if (!insert)
		return -1;
	for (int index = 0; index < (int)graph->domains.count; index++)
		if (graph->domains.items[index].name && store_clock(insert, graph, fit, index) < 0)
			return -1;
	return 0;
}

static bool is_unbounded(const struct clock_fit *fit, int index)
{
	return !fit_is_bounded(fit, index);
}

static bool is_contradicted(const struct clock_fit *fit, int index)
{
	return fit->placements[index].contradicted;
}

/* One warning for all the hosts with events that have the fault. */
static int warn_of(sqlite3 *report, const struct clock_graph *graph, const struct clock_fit *fit,
		   bool (*has_fault)(const struct clock_fit *, int), const char *code,
		   const char *explanation)
{
	const char *host = NULL;
	int count = 0;

	for (int index = 0; index < (int)graph->domains.count; index++)
		if (graph->domains.items[index].has_events && has_fault(fit, index) && !count++)
			host = graph->domains.items[index].host;
	if (!count)
		return 0;

	AUTO_FREE char *others = count > 1 ? format_text(" and %d more", count - 1) : copy_text("");

	return diagnose_merge(report, DIAGNOSTIC(SEVERITY_WARNING, code), "the clock of %s%s %s",
			      host, others, explanation);
}

static int warn_of_early_messages(sqlite3 *report, const struct early_messages *early)
{
	struct diagnostic diagnostic = DIAGNOSTIC(SEVERITY_WARNING, "early-messages");

	if (!early->count)
		return 0;
	diagnostic.start = early->first_ns;
	diagnostic.end = early->last_ns;
	return diagnose_merge(report, diagnostic,
			      "%" PRId64
			      " of the messages seem to be received before they were sent, "
			      "by up to %" PRId64 " ns; their times are left as measured",
			      early->count, early->worst_ns);
}

int summary_store(sqlite3 *report, const struct clock_graph *graph, struct clock_fit *fit,
		  double zero_ns, const struct early_messages *early)
{
	const struct clock_domain *reference = &graph->domains.items[fit->reference];

	if (store_clocks(report, graph, fit) < 0 ||
	    warn_of(report, graph, fit, is_unbounded, "clock-unmeasured",
		    "could not be measured: no probes and no two-way messages connect it to the "
		    "reference, so its times are only as good as the wall clocks") < 0 ||
	    warn_of(report, graph, fit, is_contradicted, "clock-contradiction",
		    "jumped or changed its rate, or its measurements disagree; its error_ns is an "
		    "estimate and not a bound") < 0 ||
	    warn_of_early_messages(report, early) < 0)
		return -1;
	return database_run(
		report, "UPDATE _run SET origin_ns = %lld, start_utc_ns = %lld",
		(long long)wrapping_difference(reference->base_ns, llround(-zero_ns)),
		(long long)wrapping_difference(reference->wall_at_base_ns, llround(-zero_ns)));
}
