// SPDX-License-Identifier: Apache-2.0
/*
 * Draws meters, loads and regions at random, records them as the agent does, and holds the report
 * to the arithmetic of the load. $BOUNDS_SEED replays one meter.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "agent/analysis/report/report.h"
#include "agent/record/stream.h"
#include "agent/sampler/poller.h"
#include "base/clock.h"
#include "base/order.h"
#include "tests/unit/unit.h"

#define START_NS (1000 * NS_PER_S)
#define LEAST_W 1e-6
#define MOST_W 20e3

enum {
	METERS = 10000,
	REGIONS = 8,
	MAX_VOLTS_AMPS = 400,
	FAILURES_SHOWN = 40,
};

enum kind {
	POLLED,
	/* Counters: always current; with an update period that its driver states, or that only its
	 * samples show; with the hardware's stamps. */
	SMOOTH,
	STATED_UPDATE,
	HIDDEN_UPDATE,
	STAMPED,
	KINDS,
};

/* Steady watts that change now and then. */
struct load {
	int64_t from_ns[MAX_VOLTS_AMPS];
	double watts[MAX_VOLTS_AMPS], uj_before[MAX_VOLTS_AMPS], peak_w;
	size_t count;
};

struct model {
	uint64_t seed, random;
	enum kind kind;
	struct load load;
	int64_t period_ns, update_ns, end_ns, wrap_uj, base_uj;
	double step_uj, jitter;
	/* Each is 0 if there is none. */
	int64_t reset_ns, gap_ns, gap_end_ns;
	/* The gap is a suspend, and not failing reads. */
	bool sleeps;
};

struct widths {
	size_t regions, clean, closed, count;
	double shares[METERS * REGIONS];
};

static double uniform(struct model *model)
{
	return (double)random_below(&model->random, 1 << 30) / (1 << 30);
}

static double between(struct model *model, double least, double most)
{
	return least * pow(most / least, uniform(model));
}

static int64_t periods(struct model *model, double least, double most)
{
	return (int64_t)(between(model, least, most) * (double)model->period_ns);
}

static size_t level_at(const struct load *load, int64_t time_ns)
{
	size_t low = 0, high = load->count;

	while (high - low > 1)
		*(load->from_ns[(low + high) / 2] <= time_ns ? &low : &high) = (low + high) / 2;
	return low;
}

static double true_uj(const struct load *load, int64_t time_ns)
{
	size_t i = level_at(load, time_ns);

	return load->uj_before[i] + load->watts[i] * (double)(time_ns - load->from_ns[i]) * 1e-3;
}

/* A polled meter cannot know of a level that falls between two reads, so its levels last. */
static void draw_load(struct model *model)
{
	struct load *load = &model->load;
	double top_w = between(model, LEAST_W, MOST_W);
	double floor_w = fmax(top_w / between(model, 1, 1000), LEAST_W);
	double shortest = model->kind == POLLED ? 3 : 0.5;
	int64_t time_ns = START_NS - 50 * model->period_ns;

	for (; time_ns < model->end_ns && load->count < MAX_VOLTS_AMPS; load->count++) {
		size_t i = load->count;

		load->uj_before[i] = i ? true_uj(load, time_ns) : 0;
		load->from_ns[i] = time_ns;
		load->watts[i] = round(between(model, floor_w, top_w) * 1e9) / 1e9;
		load->peak_w = fmax(load->peak_w, load->watts[i]);
		time_ns += periods(model, shortest, 100);
	}
}

static int64_t counted_uj(const struct model *model, int64_t time_ns)
{
	if (model->update_ns)
		time_ns -= time_ns % model->update_ns;
	return (int64_t)(floor(true_uj(&model->load, time_ns) / model->step_uj) * model->step_uj);
}

static int64_t counter_uj(const struct model *model, int64_t time_ns)
{
	int64_t uj = counted_uj(model, time_ns);

	uj += model->reset_ns && time_ns >= model->reset_ns ? -counted_uj(model, model->reset_ns)
							    : model->base_uj;
	return model->wrap_uj ? uj % model->wrap_uj : uj;
}

/* A reset from near either end of the range is like counting, so that nobody can notice it. */
static void draw_faults(struct model *model)
{
	int64_t length_ns = model->end_ns - START_NS;

	if (uniform(model) < 0.3) {
		model->gap_ns = START_NS + (int64_t)(uniform(model) * (double)length_ns);
		model->gap_end_ns = model->gap_ns + periods(model, 1, 20);
	}
	if (model->kind == POLLED) {
		model->sleeps = uniform(model) < 0.5;
		return;
	}

	int64_t longest_ns = 2 * model->period_ns + model->update_ns;
	double change_uj = model->load.peak_w * (double)longest_ns * 1e-3 + model->step_uj;

	if (uniform(model) < 0.6)
		model->wrap_uj = (int64_t)(change_uj * between(model, 30, 1e5));
	/* A wrap in a suspend is taken for a reset. */
	model->sleeps = !model->wrap_uj && uniform(model) < 0.5;
	model->base_uj = (int64_t)(uniform(model) * ((double)model->wrap_uj ?: change_uj * 1e5));

	int64_t reset_ns = START_NS + (int64_t)((0.1 + 0.8 * uniform(model)) * (double)length_ns);
	double uj = (double)counter_uj(model, reset_ns);
	bool in_gap = reset_ns > model->gap_ns - 4 * longest_ns &&
		      reset_ns < model->gap_end_ns + 4 * longest_ns;

	if (uniform(model) < 0.3 && !in_gap && uj > 100 * change_uj &&
	    (!model->wrap_uj || (double)model->wrap_uj - uj > 100 * change_uj))
		model->reset_ns = reset_ns;
}

static void draw_meter(struct model *model, uint64_t seed)
{
	*model = (struct model){ seed, seed * 0x9e3779b97f4a7c15, (enum kind)(seed % KINDS) };
	model->period_ns = (int64_t)between(model, 50e3, 2e9);
	model->end_ns = START_NS + periods(model, 80, 250);
	model->jitter = uniform(model) < 0.3 ? 0 : 0.4 * uniform(model);
	if (model->kind == STATED_UPDATE)
		model->update_ns = periods(model, 0.05, 12);
	if (model->kind == HIDDEN_UPDATE)
		model->update_ns = periods(model, 1.5, 12);
	draw_load(model);

	double sample_uj = model->load.peak_w * (double)model->period_ns * 1e-3;

	model->step_uj = uniform(model) < 0.5 ? 1 : ceil(sample_uj * between(model, 1e-4, 3));
	draw_faults(model);
}

struct memory_sink {
	struct sink sink;
	int fd;
};

static int write_block(struct sink *sink, const struct block *block)
{
	assert_int_equal(write(((struct memory_sink *)sink)->fd, block->data, block->size),
			 block->size);
	return 0;
}

static void take_points(void *stream, const struct point *points, size_t count)
{
	stream_add_points(stream, points, count);
}

static void read_meter(const struct model *model, struct poller *poller, struct ring *ring,
		       int64_t time_ns)
{
	struct attempt attempt = { time_ns,
				   time_ns,
				   time_ns,
				   .hardware_time = model->kind == STAMPED,
				   .reading.time_ns = time_ns,
				   .uncertainty_ns = poller->update_ns };
	bool in_gap = time_ns >= model->gap_ns && time_ns < model->gap_end_ns;

	if (in_gap && model->sleeps)
		return poller_start_gap(poller, ring, GAP_SUSPEND, 0);
	if (in_gap)
		attempt.error = -EIO;
	else if (model->kind == POLLED)
		attempt.reading.value =
			llround(model->load.watts[level_at(&model->load, time_ns)] * 1e9);
	else
		attempt.reading.value = counter_uj(model, time_ns);
	if (getenv("BOUNDS_SEED"))
		print_message("period %.2f: read %" PRId64 ", true %.3f uJ\n",
			      (double)(time_ns - START_NS) / (double)model->period_ns,
			      attempt.reading.value, true_uj(&model->load, time_ns));
	poller->due_ns = time_ns;
	poller_add_attempt(poller, ring, &attempt);
}

static void write_regions(struct model *model, struct stream *stream)
{
	for (uint64_t id = 1; id <= REGIONS; id++) {
		int64_t length_ns = periods(model, 0.3, 70);
		int64_t room_ns = model->end_ns - START_NS - length_ns;
		int64_t start_ns = START_NS + (int64_t)(uniform(model) * (double)room_ns);

		stream_write_mark(stream, &(struct mark){ MARK_END, .id = id, .name = "region",
							  .time_ns = start_ns + length_ns,
							  .start_ns = start_ns });
	}
}

static void record(struct model *model, int fd)
{
	struct memory_sink sink = {
		{ .write = write_block, .block_size = SINK_MIN_BLOCK, .framing = FRAMING_FILE }, fd
	};
	struct channel channel = { .method = model->kind == POLLED ? METHOD_POWER : METHOD_COUNTER,
				   .wrap_uj = model->wrap_uj };
	struct rail rail = {
		.name = "rail",
		.hardware_name = "rail",
		.spec.subsystem = "test",
		.spec.method = channel.method,
		.spec.step_uj = model->step_uj,
		.spec.update_ns = model->kind == STATED_UPDATE ? model->update_ns : 0,
		.spec.calibration = { 1, 0, DEFAULT_MAX_POWER_W },
	};
	struct stream *stream = stream_new(&(struct stream_setup){ &sink.sink, .rate_hz = 1e9 });
	struct point points[8];
	struct ring ring = { points, COUNT_OF(points) };
	struct poller poller = {};

	stream_add_if_chosen(stream, &rail);
	stream_find_rail(stream, 0)->joined_ns = START_NS;
	energy_set_channel(&poller.energy, &channel);
	poller_set_request(&poller,
			   &(struct rail_request){ model->period_ns,
						   .calibration = rail.spec.calibration,
						   .update_ns = rail.spec.update_ns },
			   START_NS);
	for (int64_t time_ns = START_NS; time_ns < model->end_ns - model->period_ns;
	     time_ns += model->period_ns) {
		double delay = time_ns == START_NS ? 0 : model->jitter * uniform(model);

		read_meter(model, &poller, &ring,
			   time_ns + (int64_t)(delay * (double)model->period_ns));
		ring_drain(&ring, take_points, stream);
	}
	poller.asked_ns = model->end_ns;
	read_meter(model, &poller, &ring, model->end_ns);
	ring_drain(&ring, take_points, stream);
	write_regions(model, stream);
	stream_rail_finish(stream_find_rail(stream, 0), model->end_ns);
	stream_write_descriptions(stream);
	assert_int_equal(writer_commit(stream->writer), 0);
	stream_free(stream);
}

static unsigned failures;

/* It goes on after a failure, since the number and kind of all of them tell the most. */
#define EXPECT(model, condition, format, ...)                                                      \
	do {                                                                                       \
		if (!(condition) && failures++ < FAILURES_SHOWN)                                   \
			print_error("seed %" PRIu64 ": " format "\n", (model)->seed, __VA_ARGS__); \
	} while (0)

static void check_regions(const struct model *model, const struct report *report,
			  struct widths *widths)
{
	double resolution_s = report->summary.rails[0].figures.resolution_s;

	assert_int_equal(report->regions.count, REGIONS);
	FOR_EACH_REGION(region, &report->regions) {
		const struct estimate *estimate = region->energy;
		double end_uj = true_uj(&model->load, region->end_ns);
		double true_j = (end_uj - true_uj(&model->load, region->start_ns)) / 1e6;
		double slack_j = end_uj * 1e-18;
		bool is_clean = !(estimate->quality_flags & QUALITY_GAP);

		EXPECT(model,
		       estimate->low_j <= true_j + slack_j && true_j - slack_j <= estimate->high_j,
		       "%g J is not within %g and %g, from period %.2f to %.2f", true_j,
		       estimate->low_j, estimate->high_j,
		       (double)(region->start_ns - START_NS) / (double)model->period_ns,
		       (double)(region->end_ns - START_NS) / (double)model->period_ns);
		widths->regions++;
		widths->clean += is_clean;
		widths->closed += is_clean && isfinite(estimate->high_j);
		if (is_clean && seconds_from_ns(region->duration_ns) >= 10 * resolution_s)
			widths->shares[widths->count++] =
				(estimate->high_j - estimate->low_j) / true_j;
	}
}

static void check_rail(const struct model *model, const struct report *report)
{
	const struct figures *figures = &report->summary.rails[0].figures;
	const struct trace_rail *rail = report->rails[0].rail;
	size_t rejections = 0;

	FOR_EACH(gap, rail->note->gaps, rail->note->gap_count)
		if (strcmp(gap->cause, model->sleeps ? "suspend" : "read_error") != 0)
			EXPECT(model, model->reset_ns && !rejections++, "a %s at period %.2f",
			       gap->cause,
			       (double)(gap->start_ns - START_NS) / (double)model->period_ns);
	/*
	 * If a counter does not change after its reset, its energy is still uncertain when reads
	 * fail.
	 */
	EXPECT(model,
	       rejections || !model->reset_ns ||
		       (rail->note->gap_count && rail->note->gaps[0].start_ns < model->reset_ns &&
			model->gap_ns > model->reset_ns),
	       "the reset at period %.2f was missed",
	       (double)(model->reset_ns - START_NS) / (double)model->period_ns);
	if (model->kind != POLLED && !model->reset_ns) {
		int64_t uj = counted_uj(model, rail->last_ns) - counted_uj(model, rail->first_ns);

		EXPECT(model, llround(figures->joules * 1e6) == uj, "%.6f J, not %.6f",
		       figures->joules, (double)uj / 1e6);
	}

	/* The peak is never below the mean, which one update or step can raise; a trace rounds. */
	double mean_error_w = (model->load.peak_w * seconds_from_ns(model->update_ns) +
			       (model->kind == POLLED ? 0 : model->step_uj / 1e6)) /
			      figures->seconds;
	double limit_w = figures->peak_w == figures->mean_w ? model->load.peak_w + 3 * mean_error_w
							    : model->load.peak_w;

	EXPECT(model, !(figures->peak_w > limit_w * (1 + 1.0 / (FINE_BELOW_UJ - 1))),
	       "the peak is %g W, above the true %g W", figures->peak_w, model->load.peak_w);
}

static void try_meter(uint64_t seed, struct widths *widths)
{
	static struct model model;
	AUTO_CLOSE int fd = memfd_create("trace", 0);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);

	draw_meter(&model, seed);
	if (getenv("BOUNDS_SEED"))
		print_message("kind %d, update %.2f periods, step %g uJ, wrap %" PRId64 " uJ\n",
			      model.kind, (double)model.update_ns / (double)model.period_ns,
			      model.step_uj, model.wrap_uj);
	record(&model, fd);

	struct trace_index *index = trace_index_open(path);
	struct report *report = report_new(index, &(struct report_options){});

	assert_non_null(report);
	check_rail(&model, report);
	check_regions(&model, report, widths);
	report_free(report);
	trace_index_free(index);
}

static int by_value(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static void truth_lies_within_the_bounds(void **state)
{
	static struct widths widths;
	const char *seed = getenv("BOUNDS_SEED");

	if (seed) {
		try_meter(strtoull(seed, NULL, 10), &widths);
		assert_int_equal(failures, 0);
		return;
	}
	for (uint64_t i = 1; i <= METERS; i++)
		try_meter(i, &widths);
	SORT(widths.shares, widths.count, by_value);

	double median = widths.shares[widths.count / 2];

	print_message("%zu regions, %zu with no gap, %zu of those with an upper bound\n",
		      widths.regions, widths.clean, widths.closed);
	print_message(
		"width of the %zu that last 10 times the resolution, as a share of the truth: "
		"quartiles %.1f%%, %.1f%%, %.1f%%\n",
		widths.count, 100 * widths.shares[widths.count / 4], 100 * median,
		100 * widths.shares[3 * widths.count / 4]);
	assert_int_equal(failures, 0);
	assert_true(widths.closed > widths.regions * 2 / 3);
	/* Each edge of such a region may cost two of its ten or more parts. */
	assert_true(median < 0.4);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(truth_lies_within_the_bounds) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
