// SPDX-License-Identifier: Apache-2.0
/* Quantiles of any number of weighted values, in fixed memory. Each bin is about 2% wide. */
#pragma once

struct histogram;

/* The caller frees it with free(). */
struct histogram *histogram_new(void);
void histogram_add(struct histogram *histogram, double value, double weight);
/* Returns a quantile of the values up to `limit`, or NAN if there are none. */
double histogram_quantile(const struct histogram *histogram, double fraction, double limit);
