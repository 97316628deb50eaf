// SPDX-License-Identifier: Apache-2.0
#include "agent/system/sys_stats.h"

#include <math.h>
#include <sys/param.h>

#include "base/alloc.h"

/* With the longest names, a packet of this many values still fits a block. */
#define VALUES_PER_PACKET 64
/* Perfetto's own limit. */
#define MAX_CPUS 1024

/* The room for one value in any of the forms that it may take. */
union entry {
	Pf__SysStats__InterruptCount interrupt;
	Pf__SysStats__DeviceFrequency device;
	Pf__SysStats__ThermalZone zone;
	struct {
		Pf__SysStats__CpuIdle cpu;
		Pf__SysStats__IdleState state, *states;
	} idle;
};

struct builder {
	Pf__SysStats stats;
	size_t count;
	union entry entries[VALUES_PER_PACKET];
	Pf__SysStats__InterruptCount *interrupts[VALUES_PER_PACKET];
	Pf__SysStats__DeviceFrequency *devices[VALUES_PER_PACKET];
	Pf__SysStats__ThermalZone *zones[VALUES_PER_PACKET];
	Pf__SysStats__CpuIdle *cpus[VALUES_PER_PACKET];
};

static uint64_t to_unsigned(double number)
{
	return (uint64_t)fmin(fmax(round(number), 0), 1e19);
}

static void add_idle_time(struct builder *builder, union entry *entry,
			  const struct counter_value *value)
{
	pf__sys_stats__cpu_idle__init(&entry->idle.cpu);
	pf__sys_stats__idle_state__init(&entry->idle.state);
	entry->idle.state.state = value->name;
	entry->idle.state.has_duration_us = entry->idle.cpu.has_cpu_id = true;
	entry->idle.state.duration_us = to_unsigned(value->raw);
	entry->idle.states = &entry->idle.state;
	entry->idle.cpu.cpu_id = (uint32_t)value->part;
	entry->idle.cpu.n_cpuidle_state_entry = 1;
	entry->idle.cpu.cpuidle_state_entry = &entry->idle.states;
	builder->cpus[builder->stats.n_cpuidle_state++] = &entry->idle.cpu;
}

static void add_value(struct builder *builder, const struct counter_value *value)
{
	union entry *entry = &builder->entries[builder->count];
	Pf__SysStats *stats = &builder->stats;

	/* Most interrupts never fire, and each would be a track. */
	if (value->is_numbered_interrupt && value->raw) {
		pf__sys_stats__interrupt_count__init(&entry->interrupt);
		entry->interrupt.has_irq = entry->interrupt.has_count = true;
		entry->interrupt.irq = value->part;
		entry->interrupt.count = to_unsigned(value->raw);
		builder->interrupts[stats->n_num_irq++] = &entry->interrupt;
	} else if (value->kind == COUNTER_DEVICE_FREQUENCY) {
		pf__sys_stats__device_frequency__init(&entry->device);
		entry->device.key = value->name;
		entry->device.has_value = true;
		entry->device.value = to_unsigned(value->raw);
		builder->devices[stats->n_devfreq++] = &entry->device;
	} else if (value->kind == COUNTER_TEMPERATURE && value->raw >= 0) {
		pf__sys_stats__thermal_zone__init(&entry->zone);
		entry->zone.name = value->detail;
		entry->zone.type = value->name;
		entry->zone.has_temp = true;
		entry->zone.temp = to_unsigned(value->raw * counter_raw_unit(value->kind));
		builder->zones[stats->n_thermal_zone++] = &entry->zone;
	} else if (value->kind == COUNTER_IDLE_TIME) {
		add_idle_time(builder, entry, value);
	} else {
		return;
	}
	builder->count++;
}

static void write_packet(struct builder *builder, int64_t time_ns, struct writer *writer)
{
	Pf__TracePacket packet = packet_with_timestamp(time_ns, PF__TRACE_PACKET__DATA_SYS_STATS);

	builder->stats.num_irq = builder->interrupts;
	builder->stats.devfreq = builder->devices;
	builder->stats.thermal_zone = builder->zones;
	builder->stats.cpuidle_state = builder->cpus;
	packet.sys_stats = &builder->stats;
	if (builder->count || builder->stats.n_cpufreq_khz)
		writer_write_packet(writer, &packet);
	pf__sys_stats__init(&builder->stats);
	builder->count = 0;
}

void sys_stats_write(const struct counter_reader *reader, struct writer *writer)
{
	struct builder builder = { PF__SYS_STATS__INIT };
	uint32_t khz[MAX_CPUS] = {};
	size_t cpu_count = 0;

	FOR_EACH(value, reader->values, reader->count) {
		if (value->kind == COUNTER_CPU_FREQUENCY && value->part < MAX_CPUS) {
			khz[value->part] = (uint32_t)fmin(value->raw, UINT32_MAX);
			cpu_count = MAX(cpu_count, (size_t)value->part + 1);
		}
		add_value(&builder, value);
		if (builder.count == VALUES_PER_PACKET)
			write_packet(&builder, reader->time_ns, writer);
	}
	builder.stats.cpufreq_khz = khz;
	builder.stats.n_cpufreq_khz = cpu_count;
	write_packet(&builder, reader->time_ns, writer);
}
