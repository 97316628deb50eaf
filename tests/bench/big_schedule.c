// SPDX-License-Identifier: Apache-2.0
/*
 * usage: big_schedule SWITCHES [shuffled] >FILE
 *
 * Writes a trace in which each of 8 CPUs switches 10,000 times a second, to idle or to one of 500
 * threads. The rail "cpu" has 100 samples a second of 2 W, and N milliwatts while thread N runs.
 * "shuffled" writes the blocks out of order.
 */
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "proto/packet.h"
#include "proto/trace.pb-c.h"

enum {
	CPUS = 8,
	THREADS = 500,
	FIRST_TID = 1000,
	SLICE_US = 100,
	SLICES_PER_SAMPLE = 100,
	SLICES_PER_BLOCK = 2500,
	/* A prime, so that stepping by it visits every block once. */
	STRIDE = 7919,
};

static char *names[THREADS + 1];

static void print_packet(Pf__TracePacket *packet)
{
	struct bytes out = {};

	wire_put_message(&out, TRACE_PACKET_FIELD, &packet->base);
	fwrite(out.data, 1, out.size, stdout);
	bytes_done(&out);
}

static uint64_t time_of(int64_t slice)
{
	return (uint64_t)(NS_PER_S + slice * SLICE_US * NS_PER_US);
}

/* Returns an index into `names`, where 0 is idle. How often that is varies from block to block. */
static uint32_t who_runs(int64_t slice, uint32_t cpu)
{
	uint32_t hash = (uint32_t)slice * CPUS + cpu;

	for (int round = 0; round < 2; round++)
		hash = (hash ^ hash >> 15) * 2654435761U;
	return hash >> 29 <= slice / SLICES_PER_BLOCK % 7 ? 0 : 1 + (hash >> 8) % THREADS;
}

static int32_t tid_of(uint32_t name)
{
	return name ? FIRST_TID + (int32_t)name : 0;
}

static void print_bundle(int64_t first, uint32_t cpu)
{
	static uint64_t times[SLICES_PER_BLOCK];
	static int64_t states[SLICES_PER_BLOCK];
	static int32_t tids[SLICES_PER_BLOCK];
	static uint32_t indexes[SLICES_PER_BLOCK];
	Pf__CompactSched columns = PF__COMPACT_SCHED__INIT;
	Pf__FtraceEventBundle bundle = PF__FTRACE_EVENT_BUNDLE__INIT;
	Pf__TracePacket packet = PF__TRACE_PACKET__INIT;

	for (int i = 0; i < SLICES_PER_BLOCK; i++) {
		times[i] = i ? SLICE_US * NS_PER_US : time_of(first);
		indexes[i] = who_runs(first + i, cpu);
		tids[i] = tid_of(indexes[i]);
	}
	columns.n_intern_table = COUNT_OF(names);
	columns.intern_table = names;
	columns.n_switch_timestamp = columns.n_switch_prev_state = columns.n_switch_next_pid =
		columns.n_switch_next_comm_index = SLICES_PER_BLOCK;
	columns.switch_timestamp = times;
	columns.switch_prev_state = states;
	columns.switch_next_pid = tids;
	columns.switch_next_comm_index = indexes;
	bundle.has_cpu = true;
	bundle.cpu = cpu;
	bundle.compact_sched = &columns;
	packet.data_case = PF__TRACE_PACKET__DATA_FTRACE_EVENTS;
	packet.ftrace_events = &bundle;
	print_packet(&packet);
}

static void print_sample(int64_t slice, uint64_t uj)
{
	Pf__RailDescriptor descriptor = PF__RAIL_DESCRIPTOR__INIT, *descriptors = &descriptor;
	Pf__EnergyData energy = PF__ENERGY_DATA__INIT, *energies = &energy;
	Pf__PowerRails rails = PF__POWER_RAILS__INIT;
	Pf__TracePacket packet = PF__TRACE_PACKET__INIT;

	descriptor.rail_name = "cpu";
	energy.has_energy = packet.has_timestamp = true;
	energy.energy = uj;
	rails.n_rail_descriptor = !slice;
	rails.rail_descriptor = &descriptors;
	rails.n_energy_data = 1;
	rails.energy_data = &energies;
	packet.timestamp = time_of(slice);
	packet.data_case = PF__TRACE_PACKET__DATA_POWER_RAILS;
	packet.power_rails = &rails;
	print_packet(&packet);
}

int main(int argc, char **argv)
{
	int64_t blocks = argc > 1 ? strtoll(argv[1], NULL, 10) / CPUS / SLICES_PER_BLOCK : 0;
	uint64_t nj = 0;

	for (size_t i = 0; i < COUNT_OF(names); i++)
		names[i] = xasprintf("thread%zu", i);
	for (int64_t block = 0, slice = 0; block < blocks; block++) {
		for (uint32_t cpu = 0; cpu < CPUS; cpu++)
			print_bundle((argc > 2 ? block * STRIDE % blocks : block) *
					     SLICES_PER_BLOCK,
				     cpu);
		for (; slice < (block + 1) * SLICES_PER_BLOCK; slice++) {
			if (slice % SLICES_PER_SAMPLE == 0)
				print_sample(slice, nj / 1000);
			nj += UINT64_C(2000) * SLICE_US;
			for (uint32_t cpu = 0; cpu < CPUS; cpu++)
				nj += (uint64_t)tid_of(who_runs(slice, cpu)) * SLICE_US;
		}
	}
	return !blocks || fflush(stdout);
}
