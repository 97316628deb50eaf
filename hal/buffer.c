// SPDX-License-Identifier: Apache-2.0
#include "hal/buffer.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"

/* Each batch costs one wake-up, and a recording cannot end until its last batch arrives. */
#define BATCH_NS (20 * NS_PER_MS)
#define MAX_BATCH_NS (250 * NS_PER_MS)
/* Fetching a batch takes a network round trip, and must leave time to catch up after a delay. */
#define ROUND_TRIPS_PER_BATCH 4
#define QUEUED_BATCHES 128
#define MIN_QUEUE 1024
#define MAX_BATCH 32768
#define MAX_POWER_NW 9e18

enum {
	NO_ELEMENT = -1
};

void *buffer_new(size_t size, const struct buffer_ops *ops, struct meter *meter)
{
	struct buffer *buffer = pool_take(&meter->pool, xcalloc(1, size));

	buffer->ops = ops;
	buffer->meter = meter;
	return buffer;
}

struct plan {
	struct buffer *buffer;
	bool (*can_scan)(void *context, const struct term *term);
	void *context;
	bool incomplete;
};

static int element_for(struct plan *plan, const struct term *term)
{
	struct buffer *buffer = plan->buffer;

	if (!term->value)
		return NO_ELEMENT;
	if (!plan->can_scan(plan->context, term)) {
		plan->incomplete = true;
		return NO_ELEMENT;
	}
	FOR_EACH(element, buffer->elements, buffer->element_count)
		if (text_equal(element->term.value, term->value))
			return (int)(element - buffer->elements);
	APPEND(buffer->elements, buffer->element_count) =
		(struct element){ term_copy(term, &buffer->meter->pool), .scale = 1 };
	return (int)buffer->element_count - 1;
}

bool buffer_plan(struct buffer *buffer, const struct formula *formulas,
		 bool (*can_scan)(void *context, const struct term *term), void *context)
{
	struct plan plan = { buffer, can_scan, context };

	FOR_EACH(formula, formulas, buffer->meter->channel_count) {
		struct scan_formula scan_formula = { .unit = formula->unit,
						     .volts_amps_unit = formula->volts_amps_unit };

		scan_formula.factors[0] = element_for(&plan, &formula->terms[0]);
		scan_formula.factors[1] = element_for(&plan, &formula->terms[1]);
		scan_formula.direction = formula->direction_current
						 ? element_for(&plan, &formula->amps)
						 : NO_ELEMENT;
		APPEND(buffer->formulas, buffer->formula_count) = scan_formula;
	}

	bool complete = !plan.incomplete;

	buffer->power_element_count = buffer->element_count;
	for (size_t i = 0; i < buffer->formula_count; i++) {
		buffer->formulas[i].volts = element_for(&plan, &formulas[i].volts);
		buffer->formulas[i].amps = element_for(&plan, &formulas[i].amps);
	}
	pool_take(&buffer->meter->pool, buffer->elements);
	pool_take(&buffer->meter->pool, buffer->formulas);
	return complete;
}

static size_t batch_size(int64_t period_ns, int64_t round_trip_ns)
{
	int64_t batch_ns = MIN(MAX(BATCH_NS, ROUND_TRIPS_PER_BATCH * round_trip_ns), MAX_BATCH_NS);

	return period_ns ? (size_t)MIN(MAX(batch_ns / period_ns, 1), MAX_BATCH) : 1;
}

void buffer_size_run(struct buffer_run *run, int64_t round_trip_ns)
{
	run->batch = batch_size(run->period_ns, round_trip_ns);
	run->queue = MAX(run->batch * QUEUED_BATCHES, MIN_QUEUE);
}

bool buffer_run_is_outpaced(const struct buffer_run *run)
{
	return 2 * run->round_trip_ns > buffer_batch_ns(run) &&
	       batch_size(run->period_ns, run->round_trip_ns) > run->batch;
}

/* A fetch that waits takes about a batch's duration. One that does not takes a round trip. */
bool buffer_run_waited(const struct buffer_run *run, int64_t fetch_ns)
{
	int64_t trip_ns = run->round_trip_ns;

	return fetch_ns >= trip_ns + MAX(buffer_batch_ns(run) - trip_ns, trip_ns / 2) / 2;
}

size_t buffer_elements_used(const struct buffer *buffer, const struct buffer_request *request)
{
	return request->volts_amps ? buffer->element_count : buffer->power_element_count;
}

bool element_is_decodable(const struct element *element)
{
	return element->bytes <= sizeof(uint64_t) && element->bits &&
	       element->bits <= 8 * element->bytes &&
	       element->shift <= 8 * element->bytes - element->bits;
}

/* Returns the raw value: shifted, masked and sign-extended. */
static int64_t element_decode(const struct element *element, const uint8_t *scan)
{
	const uint8_t *bytes = scan + element->at;
	unsigned spare_bits = 64 - element->bits;
	uint64_t word = 0;

	for (unsigned i = 0; i < element->bytes; i++)
		word = word << 8 | bytes[element->is_big_endian ? i : element->bytes - 1 - i];
	word = word >> element->shift << spare_bits;
	return element->is_signed ? (int64_t)word >> spare_bits : (int64_t)(word >> spare_bits);
}

static double scaled_value(const struct buffer *buffer, int index, const uint8_t *scan)
{
	const struct element *element = &buffer->elements[index];

	return ((double)element_decode(element, scan) + element->offset) * element->scale;
}

static int64_t power_nw(const struct buffer *buffer, const struct scan_formula *scan_formula,
			const uint8_t *scan)
{
	double power = scaled_value(buffer, scan_formula->factors[0], scan) * scan_formula->unit;

	if (scan_formula->factors[1] != NO_ELEMENT)
		power *= scaled_value(buffer, scan_formula->factors[1], scan);
	if (scan_formula->direction != NO_ELEMENT &&
	    scaled_value(buffer, scan_formula->direction, scan) < 0)
		power = -fabs(power);
	return fabs(power) < MAX_POWER_NW ? (int64_t)(power + copysign(0.5, power)) : INT64_MAX;
}

static float volts_or_amps(const struct buffer *buffer, const struct scan_formula *scan_formula,
			   int index, const uint8_t *scan)
{
	return index == NO_ELEMENT
		       ? NAN
		       : (float)(scaled_value(buffer, index, scan) * scan_formula->volts_amps_unit);
}

ssize_t buffer_fetch(struct buffer *buffer, const struct scans *scans, size_t first)
{
	const uint8_t *scan = NULL;
	ssize_t count = buffer->ops->refill(buffer, &scan);
	size_t entry = first * buffer->formula_count;

	for (ssize_t i = 0; i < count; i++, scan += buffer->scan_size) {
		if (buffer->run.stamps != STAMPS_NONE)
			scans->stamps[first + (size_t)i] = element_decode(&buffer->stamp, scan);
		FOR_EACH(scan_formula, buffer->formulas, buffer->formula_count) {
			scans->powers_nw[entry] = power_nw(buffer, scan_formula, scan);
			if (scans->volts_amps)
				scans->volts_amps[entry] = (struct volts_amps){
					volts_or_amps(buffer, scan_formula, scan_formula->volts,
						      scan),
					volts_or_amps(buffer, scan_formula, scan_formula->amps,
						      scan)
				};
			entry++;
		}
	}
	return count;
}
