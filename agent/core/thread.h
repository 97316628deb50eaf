// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <pthread.h>

/* Starts a thread that takes no signals. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *context), void *context);
