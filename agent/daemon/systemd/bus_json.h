// SPDX-License-Identifier: Apache-2.0
/* Converts between JSON and D-Bus. An object is a{sv}, and an array of objects is aa{sv}. */
#pragma once

#include <jansson.h>
#include <systemd/sd-bus.h>

int bus_json_append(sd_bus_message *message, json_t *value);
/* Returns the next argument, which the caller owns, or NULL if its type is unsupported. */
json_t *bus_json_read(sd_bus_message *message);
