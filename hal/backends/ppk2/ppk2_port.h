// SPDX-License-Identifier: Apache-2.0
/* A PPK2's serial port, and the commands that it takes. */
#pragma once

#include "hal/backends/ppk2/ppk2_decoder.h"

#define PPK2_MIN_MILLIVOLTS 800
#define PPK2_MAX_MILLIVOLTS 5000

/* Opens the port for this process alone, and reads `metadata` unless NULL. Returns the fd. */
int ppk2_port_open(const char *path, struct ppk2_metadata *metadata);
void ppk2_port_close(int fd);
/* Returns the number of bytes, which is 0 if none are waiting. */
ssize_t ppk2_port_read(int fd, void *bytes, size_t size);
/* Returns the cause of an error from these functions, and a fix. */
const char *ppk2_port_explain(int error);

/* Switches the output that feeds the measured device. */
int ppk2_port_set_output(int fd, bool on);
int ppk2_port_set_mode(int fd, enum ppk2_mode mode, unsigned millivolts);
int ppk2_port_set_sampling(int fd, bool on);
