// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/analysis/merge_options.h"

#include <string.h>

#include "base/text.h"

struct merge_options pending_merge_options;

static const char *parse_max_error(const char *text, void *value)
{
	int64_t ns;

	if (value_signed_time(text, &ns) || ns < 0 || ns > MAX_DURATION_NS)
		return "write the largest possible error, such as 150us, 20ms or 0";
	*(int64_t *)value = ns;
	return NULL;
}

static const char *parse_max_drift(const char *text, void *value)
{
	struct alignment_request *request = value;

	request->has_max_drift = true;
	return value_drift(text, &request->max_drift);
}

static const char *add_sync_point(const char *text, void *value)
{
	struct alignment_request *request = value;
	AUTO_FREE char *copy = xstrdup(text);
	char *earliest = copy, *own_time = strsep(&earliest, "=");
	char *dots = earliest ? strstr(earliest, "..") : NULL;
	struct sync_point point;

	if (dots)
		*dots = '\0';
	if (!earliest || value_signed_time(text_trim(own_time), &point.ticks) ||
	    value_signed_time(text_trim(earliest), &point.earliest_ns) ||
	    value_signed_time(text_trim(dots ? dots + 2 : earliest), &point.latest_ns))
		return "write a time of this file and the same moment in the first, such as "
		       "3.25s=8126.65s, or 3.25s=8126.64s..8126.66s";
	if (point.earliest_ns > point.latest_ns)
		return "write the earlier end of the range first";
	APPEND(request->points, request->point_count) = point;
	return NULL;
}

static const char *parse_wall_clock_max_error(const char *text, void *value)
{
	struct alignment_request *request = value;

	request->by_wall_clock = true;
	return parse_max_error(text, &request->wall_error_ns);
}

static const char *parse_sync_point_max_error(const char *text, void *value)
{
	struct alignment_request *request = value;

	request->has_max_error = true;
	return parse_max_error(text, &request->max_error_ns);
}

static const char *parse_offset(const char *text, void *value)
{
	struct alignment_request *request = value;

	if (request->by_offset)
		return "one file has two offsets; put each just before its file";
	request->by_offset = true;
	return value_signed_time(text, &request->offset_ns);
}

static const char *add_alignment_mark_name(const char *text, void *value)
{
	struct alignment_request *request = value;

	APPEND(request->marks, request->mark_count) = text;
	return NULL;
}

static const struct flag flags[] = {
	{ "wall-clock", 0, "TIME", parse_wall_clock_max_error, &pending_merge_options.request,
	  "Align by the wall clocks, which differ by at most TIME (default: 100ms)" },
	{ "mark", 0, "NAME", add_alignment_mark_name, &pending_merge_options.request,
	  "Align by the marks named NAME, which must be in the first file too; repeatable" },
	{ "sync", 0, "TIME=TIME[..TIME]", add_sync_point, &pending_merge_options.request,
	  "Align by a time in this file and the matching time, or range of times, in the first "
	  "file; repeatable" },
	{ "offset", 0, "TIME", parse_offset, &pending_merge_options.request,
	  "Align by adding TIME to the file's timestamps" },
	{ "doubt", 0, "TIME", parse_sync_point_max_error, &pending_merge_options.request,
	  "The largest possible error of each mark, sync point or offset" },
	{ "max-drift", 0, "PPM", parse_max_drift, &pending_merge_options.request,
	  "The largest possible drift between the two clocks, in parts per million (default: "
	  "200)" },
	{ "same-clock", 0, NULL, flag_set_true, &pending_merge_options.request.same_clock,
	  "Keep the file's timestamps unchanged" },
	{ "rails-only", 0, NULL, flag_set_true, &pending_merge_options.rails_only,
	  "If the file's times are converted, drop its other data sources, whose times cannot be" },
	{},
};

const struct flag_group merge_flags = { flags };

bool merge_options_given(const struct merge_options *options)
{
	const struct alignment_request *request = &options->request;

	return options->rails_only || alignment_request_has_points(request) ||
	       request->by_wall_clock || request->same_clock || request->has_max_error ||
	       request->has_max_drift;
}

void merge_options_check(const struct merge_options *options)
{
	const struct alignment_request *request = &options->request;
	bool has_points = alignment_request_has_points(request);

	if (has_points + request->by_wall_clock + request->same_clock > 1)
		usage_error("--wall-clock and --same-clock allow no other way of aligning the same "
			    "file");
	if (!has_points && (request->has_max_error || request->has_max_drift))
		usage_error("--doubt and --max-drift go with --mark, --sync or --offset, "
			    "together before their file; --wall-clock takes its own largest error");
}
