// SPDX-License-Identifier: Apache-2.0
#include <arpa/inet.h>
#include <linux/vm_sockets.h>
#include <sys/un.h>

#include "base/alloc.h"
#include "proto/traced/address.h"
#include "tests/unit/unit.h"

static void abstract_name_starts_with_zero_and_has_no_terminator(void **state)
{
	struct address address;

	assert_int_equal(address_parse("@a:b", &address), 0);
	assert_int_equal(address.storage.ss_family, AF_UNIX);
	assert_int_equal(address.length, offsetof(struct sockaddr_un, sun_path) + 4);
	assert_memory_equal(((struct sockaddr_un *)&address.storage)->sun_path, "\0a:b", 4);
}

static void path_may_hold_a_colon(void **state)
{
	struct address address;

	assert_int_equal(address_parse("run/a:80", &address), 0);
	assert_string_equal(((struct sockaddr_un *)&address.storage)->sun_path, "run/a:80");
}

static void vsock_has_a_32_bit_port_in_host_order(void **state)
{
	struct address address;
	const struct sockaddr_vm *vsock = (struct sockaddr_vm *)&address.storage;

	assert_int_equal(address_parse("vsock://3:70000", &address), 0);
	assert_int_equal(address.length, sizeof(*vsock));
	assert_int_equal(vsock->svm_family, AF_VSOCK);
	assert_int_equal(vsock->svm_cid, 3);
	assert_int_equal(vsock->svm_port, 70000);
}

static void localhost_needs_no_look_up(void **state)
{
	struct address address;
	const struct sockaddr_in *v4 = (struct sockaddr_in *)&address.storage;

	assert_int_equal(address_parse("localhost:65535", &address), 0);
	assert_int_equal(ntohl(v4->sin_addr.s_addr), INADDR_LOOPBACK);
	assert_int_equal(ntohs(v4->sin_port), 65535);
}

static void numbers_out_of_range_are_refused_and_never_wrap(void **state)
{
	static const char *const texts[] = {
		"",	      "127.0.0.1:65536",      "127.0.0.1:-1",	      "127.0.0.1:",
		"[::1:80",    "vsock://4294967296:1", "vsock://3:4294967296", "vsock://:1",
		"vsock://3:", "127.0.0.256:1",
	};
	struct address address;

	FOR_EACH(text, texts, COUNT_OF(texts))
		assert_true(address_parse(*text, &address) < 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(abstract_name_starts_with_zero_and_has_no_terminator),
		cmocka_unit_test(path_may_hold_a_colon),
		cmocka_unit_test(vsock_has_a_32_bit_port_in_host_order),
		cmocka_unit_test(localhost_needs_no_look_up),
		cmocka_unit_test(numbers_out_of_range_are_refused_and_never_wrap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
