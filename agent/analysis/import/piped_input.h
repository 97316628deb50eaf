// SPDX-License-Identifier: Apache-2.0
/* Lets Ctrl-C end the input from a pipe, so that the data read so far can still be used. */
#pragma once

#include <stdio.h>

/*
 * Returns a stream that owns `in`. Unless `in` is a regular file, a stop signal no longer ends the
 * program. Instead, reads return the data that was already in the pipe, and then fail with EINTR.
 */
FILE *piped_input_open(FILE *in);
