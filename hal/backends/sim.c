// SPDX-License-Identifier: Apache-2.0
/* A simulated board. Each waveform has an exact integral, so a recording can be checked. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "hal/backends/backends.h"

#define SUPPLY_V 5
#define CPU_IDLE_W 0.5
#define CPU_FULL_W 4.5
/* The kernel counts CPU time in steps of 10 ms, so a shorter window is mostly noise. */
#define CPU_WINDOW_NS (100 * NS_PER_MS)

enum shape {
	BOARD,
	CPU,
	CONSTANT,
	SINE,
	PULSE,
};

/* The waveforms start at boot, so every process on a machine sees the same values. */
static const struct wave {
	const char *name;
	enum shape shape;
	enum method method;
	double low_w, high_w;
	int64_t period_ns, high_ns;
} waves[] = {
	{ "sim.board", BOARD, METHOD_COUNTER },
	{ "sim.cpu", CPU, METHOD_COUNTER },
	{ "sim.constant", CONSTANT, METHOD_VOLTAGE_CURRENT, 1.5 },
	{ "sim.sine", SINE, METHOD_POWER, 1, 3, NS_PER_S },
	{ "sim.square", PULSE, METHOD_COUNTER, 0.5, 2.5, NS_PER_S, 500 * NS_PER_MS },
	{ "sim.burst", PULSE, METHOD_COUNTER, 0.1, 8.1, 2 * NS_PER_S, 100 * NS_PER_MS },
	{ "sim.standby", CONSTANT, METHOD_POWER, 50e-6 },
};

struct sim {
	struct meter meter;
	int64_t time_ns;
	struct attribute proc_stat;
	int64_t window_start_ns;
	double busy_ticks, all_ticks;
	double cpu_w, cpu_j;
};

static double wave_phase_radians(const struct wave *wave, int64_t time_ns)
{
	return 2 * M_PI * (double)(time_ns % wave->period_ns) / (double)wave->period_ns;
}

static double wave_watts_at(const struct wave *wave, int64_t time_ns)
{
	if (wave->shape == SINE)
		return wave->low_w + (wave->high_w - wave->low_w) *
					     (1 + sin(wave_phase_radians(wave, time_ns))) / 2;
	return wave->low_w;
}

static double wave_joules_so_far(const struct sim *sim, const struct wave *wave)
{
	int64_t time_ns = sim->time_ns;
	double high_s = 0;

	if (wave->shape == CPU)
		return sim->cpu_j;
	if (wave->shape == SINE) {
		double radian_s = seconds_from_ns(wave->period_ns) / (2 * M_PI);

		high_s = (seconds_from_ns(time_ns) +
			  radian_s * (1 - cos(wave_phase_radians(wave, time_ns)))) /
			 2;
	} else if (wave->shape == PULSE) {
		int64_t into_ns = time_ns % wave->period_ns;

		high_s = seconds_from_ns(time_ns / wave->period_ns * wave->high_ns +
					 (into_ns < wave->high_ns ? into_ns : wave->high_ns));
	}
	return wave->low_w * seconds_from_ns(time_ns) + (wave->high_w - wave->low_w) * high_s;
}

static double board_joules(const struct sim *sim)
{
	double sum = 0;

	FOR_EACH(part, waves + 1, COUNT_OF(waves) - 1)
		sum += wave_joules_so_far(sim, part);
	return sum;
}

/* /proc/stat's first line has ticks in user, nice, system, idle, iowait, irq, softirq, steal. */
static void update_cpu_power(struct sim *sim)
{
	char text[256];
	char *at = text + strlen("cpu");
	double all = 0, busy = 0;

	if (!attribute_is_open(&sim->proc_stat) ||
	    attribute_read(&sim->proc_stat, text, sizeof(text)))
		return;
	for (int field = 0; field < 8; field++) {
		double ticks = strtod(at, &at);

		all += ticks;
		busy += field == 3 || field == 4 || field == 7 ? 0 : ticks;
	}
	if (all <= sim->all_ticks)
		return;

	double load = (busy - sim->busy_ticks) / (all - sim->all_ticks);

	sim->cpu_w = CPU_IDLE_W + (CPU_FULL_W - CPU_IDLE_W) * fmin(fmax(load, 0), 1);
	sim->all_ticks = all;
	sim->busy_ticks = busy;
}

static int sim_advance_to_time(struct meter *meter, int64_t now)
{
	struct sim *sim = (struct sim *)meter;

	if (now - sim->window_start_ns >= CPU_WINDOW_NS) {
		update_cpu_power(sim);
		sim->window_start_ns = now;
	}
	sim->cpu_j += sim->cpu_w * seconds_from_ns(now - sim->time_ns);
	sim->time_ns = now;
	return 0;
}

static int sim_read(struct meter *meter, size_t channel, int64_t now, struct reading *reading)
{
	const struct sim *sim = (struct sim *)meter;
	const struct wave *wave = &waves[channel];
	double value;

	if (wave->method != METHOD_COUNTER)
		value = wave_watts_at(wave, sim->time_ns) * 1e9;
	else
		value = (wave->shape == BOARD ? board_joules(sim) : wave_joules_so_far(sim, wave)) *
			1e6;
	*reading = (struct reading){ .value = llround(value), .time_ns = sim->time_ns };
	return 0;
}

static struct volts_amps sim_read_volts_amps(struct meter *meter, size_t channel, int64_t now)
{
	const struct wave *wave = &waves[channel];

	if (wave->method == METHOD_COUNTER)
		return NO_VOLTS_AMPS;
	return (struct volts_amps){
		SUPPLY_V, (float)(wave_watts_at(wave, ((struct sim *)meter)->time_ns) / SUPPLY_V)
	};
}

static void sim_done(struct meter *meter)
{
	attribute_close(&((struct sim *)meter)->proc_stat);
}

static void add_simulated_meter(struct inventory *inventory, const struct sources *sources)
{
	if (!sources->simulated)
		return;

	static const struct meter_ops ops = { sim_advance_to_time, sim_read, sim_done,
					      sim_read_volts_amps };
	struct device device = { .chip = "sim", .path = "simulated board" };
	struct sim *sim = meter_new(sizeof(*sim), &ops, "sim", &device);

	sim->meter.simulated = true;
	sim->time_ns = now_ns();
	sim->cpu_w = CPU_IDLE_W;
	/* Where /proc/stat is hidden, the CPU rail stays idle. */
	(void)attribute_open(&sim->proc_stat, "/proc/stat");
	FOR_EACH(wave, waves, COUNT_OF(waves)) {
		struct channel channel = {
			.id = wave->name,
			.label = wave->name,
			.subsystem = "simulated",
			.role = wave->name,
			.within = wave->shape == BOARD ? NULL : waves[0].name,
			.scope = SCOPE_COMPONENT,
			.method = wave->method,
		};

		meter_add_channel(&sim->meter, &channel);
	}
	inventory_add(inventory, &sim->meter);
}

const struct backend sim_backend = { .discover = add_simulated_meter };
