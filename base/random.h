// SPDX-License-Identifier: Apache-2.0
/* Random numbers for ids and temporary names. */
#pragma once

#include <stdint.h>

/* Never waits for entropy. The low 32 bits are never 0, since Perfetto tells tracks by them. */
uint64_t random_uuid(void);
