// SPDX-License-Identifier: Apache-2.0
/* The input is a Raspberry Pi's reply to pmic_read_adc. */
#include <math.h>

#include "hal/backends/pi5/pmic_text.h"
#include "tests/fuzz/fuzz.h"

static bool is_same(double a, double b)
{
	return a == b || (isnan(a) && isnan(b));
}

/* Returns the lines in the opposite order. The caller frees the text. */
static char *reverse_lines(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = fuzz_text(data, size);
	char *reversed = xcalloc(size + 1, 1), *at = reversed;

	for (char *end; (end = strrchr(text, '\n')); *end = '\0')
		at = stpcpy(stpcpy(at, end + 1), "\n");
	stpcpy(at, text);
	return reversed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = fuzz_text(data, size);
	AUTO_FREE char *reversed = reverse_lines(data, size);
	struct pmic_text parsed, again;

	pmic_parse(text, &parsed);
	pmic_parse(reversed, &again);
	CHECK(parsed.count == again.count && parsed.count <= PMIC_MAX_RAILS);
	FOR_EACH(rail, parsed.rails, parsed.count) {
		const struct pmic_rail *other = pmic_find(&again, rail->name);

		check_name(rail->name);
		CHECK(pmic_find(&parsed, rail->name) == rail);
		CHECK(isnan(rail->volts) || (isfinite(rail->volts) && rail->volts_lines == 1));
		CHECK(isnan(rail->amps) || (isfinite(rail->amps) && rail->amps_lines == 1));
		/* Only the names pair the lines, so their order changes nothing. */
		CHECK(parsed.count == PMIC_MAX_RAILS ||
		      (other && is_same(rail->volts, other->volts) &&
		       is_same(rail->amps, other->amps)));
	}
	return 0;
}
