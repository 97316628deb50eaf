// SPDX-License-Identifier: Apache-2.0
#include <errno.h>
#include <string.h>

#include "base/backoff.h"
#include "base/queue.h"
#include "base/text_file.h"
#include "base/warnings.h"
#include "tests/unit/unit.h"

static void test_backoff_grows_to_its_limit_and_resets(void **state)
{
	struct backoff backoff = { .first_ns = 100, .max_ns = 350 };

	assert_int_equal(backoff_next(&backoff), 100);
	assert_int_equal(backoff_next(&backoff), 200);
	assert_int_equal(backoff_next(&backoff), 350);
	backoff_reset(&backoff);
	backoff.growth_percent = 50;
	assert_int_equal(backoff_next(&backoff), 100);
	assert_int_equal(backoff_next(&backoff), 150);
}

static void test_warnings_have_no_repeats_and_keep_their_limit(void **state)
{
	struct warnings warnings = { .limit = 2 };

	assert_string_equal(warnings_add(&warnings, "rail %d", 1), "rail 1");
	assert_null(warnings_add(&warnings, "rail 1"));
	assert_null(warnings_add_and_free(&warnings, NULL));
	assert_string_equal(warnings_add_and_free(&warnings, xstrdup("bad \xff")), "bad ?");
	assert_null(warnings_add(&warnings, "one too many"));
	assert_int_equal(warnings.count, 2);
	warnings_done(&warnings);
	assert_true(warnings.count == 0 && warnings.limit == 2);
}

static void test_a_queue_keeps_its_order(void **state)
{
	struct letter {
		char value;
		TAILQ_ENTRY(letter) link;
	} letters[] = { { 'a' }, { 'b' }, { 'c' }, { 'd' } }, *each;
	TAILQ_HEAD(, letter) queue;
	char order[8] = "", *next = order;

	TAILQ_INIT(&queue);
	TAILQ_INSERT_HEAD(&queue, &letters[1], link);
	TAILQ_INSERT_TAIL(&queue, &letters[2], link);
	TAILQ_INSERT_HEAD(&queue, &letters[0], link);
	TAILQ_REMOVE(&queue, &letters[1], link);
	TAILQ_REMOVE(&queue, &letters[2], link);
	TAILQ_INSERT_TAIL(&queue, &letters[3], link);
	TAILQ_INSERT_TAIL(&queue, &letters[1], link);
	TAILQ_FOREACH(each, &queue, link)
		*next++ = each->value;
	assert_string_equal(order, "adb");
	while ((each = TAILQ_FIRST(&queue)))
		TAILQ_REMOVE(&queue, each, link);
	TAILQ_INSERT_TAIL(&queue, &letters[2], link);
	assert_ptr_equal(TAILQ_FIRST(&queue), &letters[2]);
}

static int read_text(const void *data, size_t size, struct bytes *text)
{
	struct text_file file = { fmemopen((void *)data, size, "r") };
	int result = text_file_read(&file, text);

	fclose(file.in);
	return result;
}

static void test_utf16_becomes_utf8(void **state)
{
	static const char expected[] = "a\x7f\xc2\x80\u00b5\u07ff\u0800\u2126\uffff";
	static const uint16_t units[] = { 0xfeff, 'a',	 0x7f,	 0x80,	0xb5,
					  0x7ff,  0x800, 0x2126, 0xffff };
	uint16_t swapped[COUNT_OF(units)];
	struct bytes text = {};

	for (size_t i = 0; i < COUNT_OF(units); i++)
		swapped[i] = __builtin_bswap16(units[i]);
	assert_int_equal(read_text(units, sizeof(units), &text), 1);
	assert_int_equal(read_text(swapped, sizeof(swapped), &text), 1);
	assert_int_equal(text.size, 2 * strlen(expected));
	assert_memory_equal(text.data, expected, strlen(expected));
	assert_memory_equal(text.data + strlen(expected), expected, strlen(expected));
	assert_int_equal(read_text(units, sizeof(units) - 1, &text), -EILSEQ);
	assert_int_equal(read_text("\xfe\xff\xd8\x01", 4, &text), -EILSEQ);
	bytes_done(&text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_utf16_becomes_utf8),
		cmocka_unit_test(test_a_queue_keeps_its_order),
		cmocka_unit_test(test_backoff_grows_to_its_limit_and_resets),
		cmocka_unit_test(test_warnings_have_no_repeats_and_keep_their_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
