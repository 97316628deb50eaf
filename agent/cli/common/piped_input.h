// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <stdio.h>

/*
 * Returns a stream that takes `in` over. Unless that is a regular file, a signal then ends the
 * input and not the program: after what had arrived by then, reads fail with EINTR.
 */
FILE *piped_input_open(FILE *in);
