// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/scan_format.h"

#include <math.h>

#include "base/text.h"

#define MAX_POWER_NW 9e18

enum {
	NO_ELEMENT = -1
};

struct plan {
	struct scan_format *format;
	struct meter *meter;
	bool (*can_scan)(void *context, const struct term *term);
	void *context;
	bool incomplete;
};

static int element_for(struct plan *plan, const struct term *term)
{
	struct scan_format *format = plan->format;

	if (!term->value)
		return NO_ELEMENT;
	if (!plan->can_scan(plan->context, term)) {
		plan->incomplete = true;
		return NO_ELEMENT;
	}
	FOR_EACH(element, format->elements, format->element_count)
		if (text_equal(element->term.value, term->value))
			return (int)(element - format->elements);
	APPEND(format->elements, format->element_count) =
		(struct element){ term_copy(term, &plan->meter->pool), .scale = 1 };
	return (int)format->element_count - 1;
}

bool scan_format_plan(struct scan_format *format, struct meter *meter,
		      const struct formula *formulas,
		      bool (*can_scan)(void *context, const struct term *term), void *context)
{
	struct plan plan = { format, meter, can_scan, context };

	FOR_EACH(formula, formulas, meter->channel_count) {
		struct scan_formula scan_formula = { .unit = formula->unit,
						     .volts_amps_unit = formula->volts_amps_unit };

		scan_formula.factors[0] = element_for(&plan, &formula->terms[0]);
		scan_formula.factors[1] = element_for(&plan, &formula->terms[1]);
		scan_formula.direction =
			formula->sign_from_amps ? element_for(&plan, &formula->amps) : NO_ELEMENT;
		APPEND(format->formulas, format->formula_count) = scan_formula;
	}

	bool complete = !plan.incomplete;

	format->power_element_count = format->element_count;
	for (size_t i = 0; i < format->formula_count; i++) {
		format->formulas[i].volts = element_for(&plan, &formulas[i].volts);
		format->formulas[i].amps = element_for(&plan, &formulas[i].amps);
	}
	pool_take(&meter->pool, format->elements);
	pool_take(&meter->pool, format->formulas);
	return complete;
}

size_t scan_format_elements_used(const struct scan_format *format,
				 const struct buffer_request *request)
{
	return request->volts_amps ? format->element_count : format->power_element_count;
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

static double scaled_value(const struct scan_format *format, int index, const uint8_t *scan)
{
	const struct element *element = &format->elements[index];

	return ((double)element_decode(element, scan) + element->offset) * element->scale;
}

static int64_t power_nw(const struct scan_format *format, const struct scan_formula *scan_formula,
			const uint8_t *scan)
{
	double power = scaled_value(format, scan_formula->factors[0], scan) * scan_formula->unit;

	if (scan_formula->factors[1] != NO_ELEMENT)
		power *= scaled_value(format, scan_formula->factors[1], scan);
	if (scan_formula->direction != NO_ELEMENT &&
	    scaled_value(format, scan_formula->direction, scan) < 0)
		power = -fabs(power);
	return fabs(power) < MAX_POWER_NW ? (int64_t)(power + copysign(0.5, power))
					  : SCAN_BAD_VALUE;
}

static float volts_or_amps(const struct scan_format *format,
			   const struct scan_formula *scan_formula, int index, const uint8_t *scan)
{
	return index == NO_ELEMENT
		       ? NAN
		       : (float)(scaled_value(format, index, scan) * scan_formula->volts_amps_unit);
}

void scan_format_decode(const struct scan_format *format, const uint8_t *data, size_t count,
			const struct scans *scans)
{
	size_t entry = 0;

	for (size_t i = 0; i < count; i++, data += format->scan_size) {
		if (format->stamp.bytes)
			scans->stamps[i] = element_decode(&format->stamp, data);
		FOR_EACH(formula, format->formulas, format->formula_count) {
			scans->values[entry] = power_nw(format, formula, data);
			if (scans->volts_amps)
				scans->volts_amps[entry] = (struct volts_amps){
					volts_or_amps(format, formula, formula->volts, data),
					volts_or_amps(format, formula, formula->amps, data)
				};
			entry++;
		}
	}
}
