// SPDX-License-Identifier: Apache-2.0
#include <string.h>

#include "hal/backends/ppk2/ppk2_decoder.h"
#include "tests/unit/unit.h"

static struct ppk2_decoder decoder;
static int64_t stamps[PPK2_BATCH], values[PPK2_BATCH];
static unsigned counter;

static void begin(const char *metadata, bool filters_spikes)
{
	AUTO_FREE char *text = xstrdup(metadata);

	decoder = (struct ppk2_decoder){ .volts = 1, .filters_spikes = filters_spikes };
	assert_true(ppk2_metadata_parse(text, &decoder.metadata));
}

static void send(unsigned count, unsigned range, unsigned adc)
{
	while (count--) {
		uint32_t word = adc | range << 14 | counter++ % 64 << 18;

		for (int shift = 0; shift < 32; shift += 8)
			decoder.bytes[decoder.size++] = (uint8_t)(word >> shift);
	}
}

static ssize_t decode(void)
{
	return ppk2_decode(&decoder, &(struct scans){ stamps, values });
}

static void metadata_is_read_in_any_case_and_gets_defaults(void **state)
{
	begin("r0: 1000\r\n\r\n R1 : -nan\r\nR2: 0\nR5: 7\nR00: 7\ngi3: 0\nUg4: 1.5\nGS1: 0\nO2\n"
	      "Mode: 2\nvdd: 3300\nEND",
	      false);

	const struct ppk2_metadata *found = &decoder.metadata;

	assert_true(found->r[0] == 1000 && found->r[1] == 101.65 && found->r[2] == 10.15);
	assert_true(found->gi[3] == 1 && found->ug[4] == 1.5 && found->gs[0] == 1 && !found->gs[1]);
	assert_true(found->uncalibrated && found->mode == 2 && found->millivolts == 3300);
}

/* (4 * 2000 - 100) * 1.8 / 163840 / 10 is 8679.199 uA. */
static void sample_is_calibrated(void **state)
{
	begin("R2: 10\nO2: 100\nGS2: 0", true);
	send(20, 2, 2000);
	assert_int_equal(decode(), 15);
	assert_int_equal(values[0], 8679199);
}

/* With these resistances, a step of the ADC is 1 uA in range 3 and 10 uA in range 4. */
static void spike_is_replaced_by_running_means(void **state)
{
	static const char metadata[] = "R3: 43.9453125\nR4: 4.39453125\nGS3: 0\nGS4: 0";
	static const double expected_ua[] = {
		1000,
		1000,
		1000 + 0.06 * 9000,
		10000,
		/* By now the fast mean is at 3948.4, and it falls by 18% of the way each time. */
		1000 + 2948.4 * 0.82,
		1000 + 2948.4 * 0.82 * 0.82,
		1000 + 2948.4 * 0.82 * 0.82 * 0.82,
		1000,
	};

	for (int filters = 0; filters < 2; filters++) {
		begin(metadata, filters);
		send(24, 3, 1000);
		send(2, 4, 16000);
		send(2, 4, 1000);
		send(5, 3, 1000);
		assert_int_equal(decode(), 28);
		for (size_t i = 0; filters && i < COUNT_OF(expected_ua); i++)
			assert_true(fabs((double)values[20 + i] / 1e3 - expected_ua[i]) < 0.01);
		assert_true(filters || llabs(values[20] - 160000000) <= 1);
	}
}

/* A step is 10 nA, and the samples alternate between -300 and 400 nA. */
static void noise_below_zero_does_not_inflate_the_mean(void **state)
{
	int64_t sum = 0;

	begin("R0: 4394.53125\nO0: 400\nGS0: 0", true);
	for (int i = 0; i < 2005; i++)
		send(1, 0, i % 2 ? 140 : 70);
	assert_int_equal(decode(), 2000);
	FOR_EACH(value, values, 2000) {
		assert_true(*value >= 0);
		sum += *value;
	}
	assert_in_range(sum, 2000 * 50 - 1, 2000 * 50);
}

static void damage_at_any_byte_gives_no_wrong_value_or_time(void **state)
{
	for (size_t at = 100; at < 104; at++) {
		for (size_t lost = 1; lost < 200; lost++) {
			begin("R2: 10\nO2: 100\nGS2: 0", false);
			send(120, 2, 2000);
			decoder.size -= lost;
			memmove(&decoder.bytes[at], &decoder.bytes[at + lost], decoder.size - at);

			ssize_t count = decode();

			assert_in_range(count, 108 - lost / 4, 112 - lost / 4);
			assert_int_equal(stamps[count - 1], 115 * PPK2_PERIOD_NS);
			FOR_EACH(value, values, (size_t)count)
				assert_in_range(*value, 8679199, 8679200);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(metadata_is_read_in_any_case_and_gets_defaults),
		cmocka_unit_test(sample_is_calibrated),
		cmocka_unit_test(spike_is_replaced_by_running_means),
		cmocka_unit_test(noise_below_zero_does_not_inflate_the_mean),
		cmocka_unit_test(damage_at_any_byte_gives_no_wrong_value_or_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
