// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/merge_options.h"

#include <math.h>
#include <string.h>

#include "agent/cli/common/meter_options.h"
#include "base/alloc.h"
#include "base/text.h"

/* Far enough for times since 1970. */
#define MAX_TIME_NS 0x1p61L
#define MAX_DRIFT_PPM 100000

enum {
	KEY_WALL_CLOCK = 0x200,
	KEY_MARK,
	KEY_SYNC,
	KEY_OFFSET,
	KEY_DOUBT,
	KEY_MAX_DRIFT,
	KEY_SAME_CLOCK,
	KEY_RAILS_ONLY,
};

/* Unlike a duration, it may be negative or tiny, and needs more digits than a double has. */
static const char *value_time(const char *text, void *value)
{
	static const struct {
		const char *suffix;
		long double ns;
	} units[] = { { "", 1e9L },   { "s", 1e9L },	{ "ms", 1e6L },
		      { "us", 1e3L }, { "µs", 1e3L },	{ "ns", 1.0L },
		      { "m", 6e10L }, { "min", 6e10L }, { "h", 3.6e12L } };
	char *end;
	long double number = strtold(text, &end);

	FOR_EACH(unit, units, COUNT_OF(units)) {
		if (end != text && strcasecmp(end + strspn(end, " "), unit->suffix) == 0 &&
		    fabsl(number * unit->ns) < MAX_TIME_NS) {
			*(int64_t *)value = llroundl(number * unit->ns);
			return NULL;
		}
	}
	return "write a time with a decimal point, such as 8123.4s, -2.5s, 20ms or 150us";
}

static const char *value_doubt(const char *text, void *value)
{
	int64_t ns;

	if (value_time(text, &ns) || ns < 0 || ns > MAX_DURATION_NS)
		return "write how far off it may be either way, such as 150us, 20ms or 0";
	*(int64_t *)value = ns;
	return NULL;
}

static const char *value_ppm(const char *text, void *value)
{
	char *end;
	double ppm = strtod(text, &end);

	if (end == text || (*end && strcasecmp(end, "ppm") != 0) ||
	    !(ppm >= 0 && ppm <= MAX_DRIFT_PPM))
		return "write parts per million, from 0 to 100000";
	*(double *)value = ppm / 1e6;
	return NULL;
}

static const char *value_sync(const char *text, void *value)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *earliest = copy, *its = strsep(&earliest, "=");
	char *dots = earliest ? strstr(earliest, "..") : NULL;
	struct sync_point point;

	if (dots)
		*dots = '\0';
	if (!earliest || value_time(text_trim(its), &point.ticks) ||
	    value_time(text_trim(earliest), &point.earliest_ns) ||
	    value_time(text_trim(dots ? dots + 2 : earliest), &point.latest_ns))
		return "write a time of this file and the same moment in the first, such as "
		       "3.25s=8126.65s, or 3.25s=8126.64s..8126.66s";
	if (point.earliest_ns > point.latest_ns)
		return "write the earlier end of the range first";
	*(struct sync_point *)value = point;
	return NULL;
}

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
	struct merge_options *options = state->input;
	struct alignment_request *request = &options->request;

	switch (key) {
	case KEY_WALL_CLOCK:
		option_parse(state, "--wall-clock", value_doubt, text, &request->wall_doubt_ns);
		request->by_wall_clock = true;
		break;
	case KEY_MARK:
		APPEND(request->marks, request->mark_count) = text;
		break;
	case KEY_SYNC:
		option_parse(state, "--sync", value_sync, text,
			     &APPEND(request->points, request->point_count));
		break;
	case KEY_OFFSET:
		if (request->by_offset)
			argp_error(state,
				   "one file has two offsets; put each just before its file");
		option_parse(state, "--offset", value_time, text, &request->offset_ns);
		request->by_offset = true;
		break;
	case KEY_DOUBT:
		option_parse(state, "--doubt", value_doubt, text, &request->doubt_ns);
		request->has_doubt = true;
		break;
	case KEY_MAX_DRIFT:
		option_parse(state, "--max-drift", value_ppm, text, &request->max_drift);
		request->has_max_drift = true;
		break;
	case KEY_SAME_CLOCK:
		request->same_clock = true;
		break;
	case KEY_RAILS_ONLY:
		options->rails_only = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	options->is_given = true;
	return 0;
}

static const struct argp_option flags[] = {
	{ "wall-clock", KEY_WALL_CLOCK, "TIME", 0,
	  "Align by the wall clocks, which differ by at most this; else 100ms is assumed" },
	{ "mark", KEY_MARK, "NAME", 0,
	  "Align by the marks of this name, which the first file has too; repeatable" },
	{ "sync", KEY_SYNC, "TIME=TIME[..TIME]", 0,
	  "Align by a time of this file and the same moment in the first; repeatable" },
	{ "offset", KEY_OFFSET, "TIME", 0, "Align by adding this to the file's times" },
	{ "doubt", KEY_DOUBT, "TIME", 0, "How far off each mark, sync point or offset may be" },
	{ "max-drift", KEY_MAX_DRIFT, "PPM", 0,
	  "How fast the two clocks may drift apart between and beyond those; else 200" },
	{ "same-clock", KEY_SAME_CLOCK, NULL, 0, "Leave the file's times as they are" },
	{ "rails-only", KEY_RAILS_ONLY, NULL, 0,
	  "If the file moves, leave out its other data sources, which cannot" },
	{},
};

const struct argp merge_options_parser = { flags, parse_flag };

void merge_options_check(struct argp_state *state, const struct merge_options *options)
{
	const struct alignment_request *request = &options->request;
	bool has_points = alignment_has_points(request);

	if (has_points + request->by_wall_clock + request->same_clock > 1)
		argp_error(state, "--wall-clock and --same-clock each go with no other way of "
				  "aligning the same file");
	if (!has_points && (request->has_doubt || request->has_max_drift))
		argp_error(state,
			   "--doubt and --max-drift go with --mark, --sync or --offset, "
			   "together before their file; --wall-clock takes a doubt of its own");
}

void merge_options_done(struct merge_options *options)
{
	free(options->request.marks);
	free(options->request.points);
}
