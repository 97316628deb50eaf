// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/power_supply/battery_check.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/order.h"

/* How long a fuel gauge may lag behind the energy used before its value changes. */
#define GAUGE_DELAY_S 5
/* Firmware reports no power for a moment after unplugging. For this long, treat that as a gap. */
#define NO_POWER_GRACE_NS (2 * NS_PER_S)
#define MIN_CHANGES 3
#define MIN_WINDOW_NS NS_PER_S
/*
 * Once the fuel gauge and the power have agreed, compare them over at least this long. A shorter
 * mismatch only means that one lags behind the other.
 */
#define VERIFIED_WINDOW_NS (60 * NS_PER_S)
/* Limits on the ratio of the gauge's energy to the reported energy. */
#define AGREE_RATIO 1.3
#define WARN_RATIO 1.5
#define MISMATCH_RATIO 3
/* Below this power (a full battery's trickle charge), a guessed direction gets no warning. */
#define MIN_GUESS_W 0.5
/* An idle battery's gauge drifts by less than this. */
#define IDLE_W 0.1

double battery_filter_gauge_change(struct battery_check *check, int64_t time_ns, double fall_j,
				   double seconds_since_read)
{
	double joules = fabs(fall_j);
	bool is_step =
		check->smallest_change_j
			? joules <= 2 * check->smallest_change_j &&
				  joules <= check->max_watts *
						    seconds_from_ns(time_ns - check->last_change_ns)
			: joules <= check->max_step_j;

	check->smallest_change_j = fmin(check->smallest_change_j ?: INFINITY, joules);
	check->last_change_ns = time_ns;
	if (is_step || joules <= check->max_watts * fmax(seconds_since_read, GAUGE_DELAY_S))
		return fall_j;
	check->jumps++;
	check->window.start_ns = 0;
	return 0;
}

/* Whether the status and the sign are not enough to know if the battery charges or discharges. */
static bool is_direction_ambiguous(const struct battery_check *check)
{
	const struct battery_window *window = &check->window;

	if (window->status == BATTERY_CHARGING)
		return window->sign < 0 && !check->is_inverted && !check->discharge_votes;
	return window->status == BATTERY_OTHER && window->sign > 0 && !check->is_inverted &&
	       check->discharge_votes >= 0;
}

/* The direction to assume until the gauge shows the real one: 1 for discharge, -1 for charge. */
static int assumed_direction(const struct battery_check *check)
{
	int sign = check->window.sign;
	int discharge_sign = check->is_inverted ? 1 : COMPARE(check->discharge_votes, 0);

	switch (check->window.status) {
	case BATTERY_DISCHARGING:
		return 1;
	case BATTERY_CHARGING:
		/*
		 * A negative current means a weak charger or an inverted sign. If unsure, assume
		 * discharge when a fuel gauge can correct that later.
		 */
		if (sign < 0)
			return (discharge_sign ? discharge_sign < 0 : check->has_gauge) ? 1 : -1;
		return check->is_inverted ? 1 : -1;
	default:
		if (check->is_unsigned)
			return 1;
		return sign * (discharge_sign ?: -1);
	}
}

static int8_t *learned_direction_slot(struct battery_check *check)
{
	return &check->direction[check->window.status][check->window.sign > 0];
}

static void set_learned_direction(struct battery_check *check, int direction, int used)
{
	*learned_direction_slot(check) = (int8_t)direction;
	if (direction != used)
		check->warning =
			"its charge moves against its status or sign, so the direction now "
			"follows the charge; energy before that went the wrong way";
}

static void correct_direction_from_gauge(struct battery_check *check, int used, double ratio)
{
	const struct battery_window *window = &check->window;
	int direction = COMPARE(window->fall_j, 0);

	if (direction == used || ratio < 1.0 / MISMATCH_RATIO || ratio > MISMATCH_RATIO)
		return;
	/* Status and sign both say that it discharges, so believe them rather than the gauge. */
	if (window->status == BATTERY_DISCHARGING && window->sign < 0 && direction < 0)
		check->warning = "its charge rises while its status and current say that it drains";
	else
		set_learned_direction(check, direction, used);
}

/* Compares the gauge's energy with the reported energy. Returns true to start a new window. */
static bool compare_gauge_with_reported_energy(struct battery_check *check, int64_t now,
					       int direction)
{
	const struct battery_window *window = &check->window;
	double seconds = seconds_from_ns(now - window->start_ns), gauge_j = fabs(window->fall_j);

	if (!window->sign) {
		check->zero_power_is_wrong |= window->changes >= MIN_CHANGES &&
					      gauge_j - window->largest_change_j > IDLE_W * seconds;
		return false;
	}

	/* Allow one gauge step either way, for rounding, timing and small recalibrations. */
	double ratio = gauge_j / window->reported_j;
	double least = (gauge_j - window->largest_change_j) / window->reported_j;
	double most = (gauge_j + window->largest_change_j) / window->reported_j;

	if (!check->verified && !check->in_milliwatts && least > 1000.0 / 4 &&
	    ratio < 1000 * MISMATCH_RATIO) {
		check->in_milliwatts = true;
		check->warning =
			"its charge moves 1000 times faster than its readings say, so they "
			"are now multiplied by 1000; energy before that is too low. Set "
			"gain = 1000 for this rail";
		return true;
	}
	if (window->changes < MIN_CHANGES ||
	    now - window->start_ns <
		    (check->verified && !check->unreliable ? VERIFIED_WINDOW_NS : MIN_WINDOW_NS))
		return false;
	correct_direction_from_gauge(check, direction, ratio);
	if (ratio < AGREE_RATIO && ratio > 1 / AGREE_RATIO) {
		/* After a minute of agreement, clear the warning so that new recordings omit it. */
		if (check->verified && !check->unreliable && !check->in_milliwatts &&
		    direction == COMPARE(window->fall_j, 0))
			check->warning = NULL;
		check->verified = true;
		check->unreliable = false;
		return true;
	}
	if (least < WARN_RATIO && most > 1 / WARN_RATIO)
		return false;

	/* The power is plausible, and the gauge seems to count in mAh rather than uAh. */
	bool gauge_is_wrong = most < 0.01 && window->reported_j < check->max_watts * seconds;

	check->unreliable |=
		!gauge_is_wrong && (least > MISMATCH_RATIO || most < 1.0 / MISMATCH_RATIO);
	if (!check->unreliable)
		check->warning = "its readings disagree with how fast its charge moves, so its "
				 "energy may be wrong";
	return check->unreliable || now - window->start_ns > VERIFIED_WINDOW_NS;
}

static int charge_or_discharge_sign(struct battery_check *check,
				    const struct battery_sample *sample)
{
	return *learned_direction_slot(check)
		       ?: assumed_direction(check) * COMPARE(sample->gain, 0);
}

static void start_comparison_window(struct battery_window *window, int64_t start_ns)
{
	*window = (struct battery_window){ window->status, window->sign, start_ns };
}

static void add_gauge_change(struct battery_check *check, const struct battery_sample *sample)
{
	struct battery_window *window = &check->window;
	int direction = charge_or_discharge_sign(check, sample), moved = COMPARE(sample->fall_j, 0);
	bool as_assumed = moved == assumed_direction(check) * COMPARE(sample->gain, 0);

	/*
	 * A single change of the fuel gauge is enough to replace a guessed direction, or to undo an
	 * earlier correction.
	 */
	if (window->sign && (*learned_direction_slot(check) ? as_assumed && window->start_ns
							    : is_direction_ambiguous(check)))
		set_learned_direction(check, moved, direction);
	if (!window->start_ns || window->fall_j * sample->fall_j < 0) {
		start_comparison_window(window, sample->time_ns);
		return;
	}
	window->changes++;
	window->fall_j += sample->fall_j;
	window->largest_change_j = fmax(window->largest_change_j, fabs(sample->fall_j));
	if (compare_gauge_with_reported_energy(check, sample->time_ns,
					       charge_or_discharge_sign(check, sample)))
		start_comparison_window(window, sample->time_ns);
}

static double corrected_abs_watts(const struct battery_check *check,
				  const struct battery_sample *sample)
{
	return fabs(sample->watts * sample->gain) * (check->in_milliwatts ? 1000 : 1);
}

static void add_sample_to_window(struct battery_check *check, const struct battery_sample *sample)
{
	struct battery_window *window = &check->window;
	int64_t interval_ns = sample->time_ns - check->last_ns;
	int sign = COMPARE(sample->watts, 0);
	/* The battery was not read for a while, or the machine was suspended. */
	bool paused =
		!check->last_ns || interval_ns > MAX(NO_POWER_GRACE_NS, 3 * check->interval_ns);

	check->interval_ns = check->last_ns ? interval_ns : 0;
	check->last_ns = sample->time_ns;
	if (paused || sample->status != window->status || sign != window->sign) {
		*window = (struct battery_window){ sample->status, sign };
		return;
	}
	if (sign)
		window->reported_j +=
			corrected_abs_watts(check, sample) * seconds_from_ns(interval_ns);
	if (sample->fall_j)
		add_gauge_change(check, sample);
}

/* Chooses what to measure by when the reported power is 0 or unreadable. */
static enum battery_source choose_source_without_power(struct battery_check *check,
						       const struct battery_sample *sample)
{
	bool unreadable = isnan(sample->watts);

	if (!unreadable && sample->status != BATTERY_DISCHARGING && !check->zero_power_is_wrong)
		return BATTERY_USE_POWER;
	if (!check->has_gauge && unreadable)
		return BATTERY_NO_DATA;
	if (!check->has_gauge) {
		check->warning = "it says that it discharges, but reports no power and no charge, "
				 "so its energy is probably too low";
		return BATTERY_USE_POWER;
	}
	if (check->last_power_ns && sample->time_ns - check->last_power_ns < NO_POWER_GRACE_NS &&
	    !check->zero_power_is_wrong)
		return BATTERY_NO_DATA;
	if (check->zero_power_is_wrong && !unreadable && sample->status != BATTERY_DISCHARGING)
		check->warning = "it reports no power though its charge moves, so it is now "
				 "measured by that charge; energy before that is too low";
	else
		check->warning = "it reports no power, so it is measured by the charge that "
				 "remains, which may move in coarse steps";
	return BATTERY_USE_GAUGE;
}

static const char *guessed_direction_warning(struct battery_check *check,
					     const struct battery_sample *sample)
{
	if (!is_direction_ambiguous(check) || *learned_direction_slot(check))
		return NULL;
	if (sample->status == BATTERY_CHARGING && check->has_gauge)
		return "it says Charging with a negative current, which is counted as discharge "
		       "unless its charge rises";
	if (sample->status == BATTERY_CHARGING)
		return "it says Charging with a negative current, which is counted as charge; on a "
		       "weak charger that is wrong";
	if (check->is_unsigned && corrected_abs_watts(check, sample) > MIN_GUESS_W)
		return "it says neither Charging nor Discharging, and its power is counted as "
		       "discharge unless its charge rises";
	return NULL;
}

enum battery_source battery_check_and_choose_source(struct battery_check *check,
						    const struct battery_sample *sample,
						    double *watts)
{
	add_sample_to_window(check, sample);
	*watts = 0;
	if (!check->window.sign)
		return choose_source_without_power(check, sample);
	check->zero_power_is_wrong = false;
	check->last_power_ns = sample->time_ns;
	check->is_unsigned &= sample->watts > 0;
	if (sample->status == BATTERY_DISCHARGING)
		check->discharge_votes += check->window.sign;
	if (check->unreliable) {
		check->warning =
			"its readings are far from how fast its charge moves, so it is now "
			"measured by that charge; energy before that is wrong";
		return BATTERY_USE_GAUGE;
	}
	check->warning = check->warning ?: guessed_direction_warning(check, sample);
	*watts = charge_or_discharge_sign(check, sample) * corrected_abs_watts(check, sample);
	return BATTERY_USE_POWER;
}
