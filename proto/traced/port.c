// SPDX-License-Identifier: Apache-2.0
#include "proto/traced/port.h"

#include <errno.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/process.h"
#include "base/text.h"

static const char *const method_names[PORT_METHOD_COUNT] = {
	[PORT_INITIALIZE_CONNECTION] = "InitializeConnection",
	[PORT_GET_ASYNC_COMMAND] = "GetAsyncCommand",
	[PORT_REGISTER_DATA_SOURCE] = "RegisterDataSource",
	[PORT_REGISTER_TRACE_WRITER] = "RegisterTraceWriter",
	[PORT_UNREGISTER_TRACE_WRITER] = "UnregisterTraceWriter",
	[PORT_COMMIT_DATA] = "CommitData",
	[PORT_NOTIFY_STARTED] = "NotifyDataSourceStarted",
	[PORT_NOTIFY_STOPPED] = "NotifyDataSourceStopped",
	[PORT_ACTIVATE_TRIGGERS] = "ActivateTriggers",
	[PORT_SYNC] = "Sync",
};

/* Tells traced which machine we are on. Otherwise it would assume that we share its clock. */
static void send_machine_identity(struct port *port)
{
	AUTO_FREE char *boot_id = boot_id_read();
	Pf__SetPeerIdentity identity = PF__SET_PEER_IDENTITY__INIT;
	Pf__Frame frame = PF__FRAME__INIT;
	struct utsname system;

	uname(&system);
	identity.has_pid = identity.has_uid = true;
	identity.pid = getpid();
	identity.uid = (int32_t)getuid();
	/* Each boot counts as a new machine, since the clock restarts at each boot. */
	identity.machine_id_hint = boot_id ?: system.nodename;
	identity.machine_name = system.nodename;
	frame.message_case = PF__FRAME__MESSAGE_SET_PEER_IDENTITY;
	frame.set_peer_identity = &identity;
	ipc_send(&port->ipc, &frame);
}

int port_connect(struct port *port, const struct address *address)
{
	Pf__BindService bind = PF__BIND_SERVICE__INIT;
	Pf__Frame frame = PF__FRAME__INIT;
	int error = ipc_connect(&port->ipc, address);

	if (error)
		return error;
	if (address->storage.ss_family != AF_UNIX)
		send_machine_identity(port);
	bind.service_name = "ProducerPort";
	frame.message_case = PF__FRAME__MESSAGE_BIND_SERVICE;
	frame.bind_service = &bind;
	ipc_send(&port->ipc, &frame);
	return port->ipc.error;
}

void port_close(struct port *port)
{
	ipc_close(&port->ipc);
	bytes_done(&port->arguments);
}

int port_handle_bind_reply(struct port *port, const Pf__BindServiceReply *reply)
{
	port->service_id = reply->service_id;
	for (size_t i = 0; i < PORT_METHOD_COUNT; i++) {
		FOR_EACH(method, reply->methods, reply->n_methods)
			if (text_equal((*method)->name, method_names[i]))
				port->method_ids[i] = (*method)->id;
		if (!reply->success || !port->method_ids[i])
			return -EPROTONOSUPPORT;
	}
	return 0;
}

static uint64_t send_method_call(struct port *port, enum port_method method,
				 const ProtobufCMessage *request, bool drop_reply)
{
	size_t size = request ? protobuf_c_message_get_packed_size(request) : 0;
	uint8_t *packed = bytes_reserve(&port->arguments, size);
	Pf__InvokeMethod call = PF__INVOKE_METHOD__INIT;
	Pf__Frame frame = PF__FRAME__INIT;

	call.has_service_id = call.has_method_id = call.has_args_proto = call.has_drop_reply = true;
	call.service_id = port->service_id;
	call.method_id = port->method_ids[method];
	call.args_proto.data = packed;
	call.args_proto.len = request ? protobuf_c_message_pack(request, packed) : 0;
	call.drop_reply = drop_reply;
	frame.message_case = PF__FRAME__MESSAGE_INVOKE_METHOD;
	frame.invoke_method = &call;
	return ipc_send(&port->ipc, &frame);
}

uint64_t port_call(struct port *port, enum port_method method, const ProtobufCMessage *request)
{
	return send_method_call(port, method, request, false);
}

void port_call_without_reply(struct port *port, enum port_method method,
			     const ProtobufCMessage *request)
{
	send_method_call(port, method, request, true);
}
