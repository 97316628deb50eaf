// SPDX-License-Identifier: Apache-2.0
/* Calls to the methods of traced's ProducerPort service. */
#pragma once

#include "proto/traced/ipc.h"

enum port_method {
	PORT_INITIALIZE_CONNECTION,
	PORT_GET_ASYNC_COMMAND,
	PORT_REGISTER_DATA_SOURCE,
	PORT_REGISTER_TRACE_WRITER,
	PORT_UNREGISTER_TRACE_WRITER,
	PORT_COMMIT_DATA,
	PORT_NOTIFY_STARTED,
	PORT_NOTIFY_STOPPED,
	PORT_ACTIVATE_TRIGGERS,
	PORT_SYNC,
	PORT_METHOD_COUNT,
};

struct port {
	struct ipc ipc;
	uint32_t service_id;
	uint32_t method_ids[PORT_METHOD_COUNT];
	/* A buffer that is reused between calls, so that committing a chunk allocates nothing. */
	struct bytes arguments;
};

/* Connects and asks to bind the service. Call port_close() later, even after an error. */
int port_connect(struct port *port, const struct address *address);
void port_close(struct port *port);
/* Handles traced's reply to the bind request. Methods can be called only after this. */
int port_handle_bind_reply(struct port *port, const Pf__BindServiceReply *reply);

/* Calls a method of traced. `request` may be NULL. Returns the id that the replies will carry. */
uint64_t port_call(struct port *port, enum port_method method, const ProtobufCMessage *request);
/* Like port_call(), but asks traced not to reply. */
void port_call_without_reply(struct port *port, enum port_method method,
			     const ProtobufCMessage *request);
