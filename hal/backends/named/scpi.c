// SPDX-License-Identifier: Apache-2.0
/* A bench supply or multimeter that answers SCPI queries over TCP. */
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/backends/backends.h"
#include "hal/backends/named/scpi_link.h"
#include "hal/backends/named/scpi_text.h"
#include "hal/backends/named_meter.h"

#define MAX_CHANNELS 16
#define MAX_CHANNEL_BYTES 16
#define DEFAULT_TIMEOUT_NS (2 * NS_PER_S)
/* A supply answers with its latest conversion, and does not say how old that is. */
#define SUPPLY_UPDATE_NS (100 * NS_PER_MS)
#define SELECT ":INST:NSEL " SCPI_CHANNEL ";"

/* The power of an output is that of its power query, or else volts times amps. */
enum factor {
	VOLTS,
	AMPS,
	WATTS,
	FACTOR_COUNT,
};

static const struct {
	const char *key, *query;
	enum quantity quantity;
} factors[] = {
	[VOLTS] = { "voltage_query", ":MEAS:VOLT?", QUANTITY_VOLTAGE },
	[AMPS] = { "current_query", ":MEAS:CURR?", QUANTITY_CURRENT },
	[WATTS] = { "power_query", NULL, QUANTITY_POWER },
};

struct scpi {
	struct meter meter;
	struct scpi_link link;
	char *identity;
	/* NULL where a factor is not asked for. */
	const char *queries[MAX_CHANNELS][FACTOR_COUNT];
	/* NAN if not given. */
	double fixed_volts, shunt_ohms;
	/* For a multimeter, the function that it must be set to. Otherwise NULL. */
	const char *function;
	/* Its queries select their channel. The one that this connection found selected, or 0. */
	bool selects;
	long found_channel;
	/* The query that was sent last, and the values of the latest read. */
	const char *asked;
	double values[FACTOR_COUNT];
};

/* Errors of measure_channel(), besides those of the link. */
enum {
	NOT_A_NUMBER = METER_GARBAGE,
	WRONG_FUNCTION = EMEDIUMTYPE,
};

static int send_query(struct scpi *self, const char *query)
{
	self->asked = query;
	return scpi_link_ask(&self->link, query);
}

/* READ? measures whatever the multimeter is set to, so ohms could be taken for amps. */
static int check_multimeter_function(struct scpi *self)
{
	int error = self->function ? send_query(self, "CONF?") : 0;

	if (!error && self->function && !scpi_is_function(self->link.reply, self->function))
		return -WRONG_FUNCTION;
	return error;
}

static int measure_channel(struct scpi *self, size_t channel)
{
	bool has_shunt = !isnan(self->shunt_ohms);

	self->values[VOLTS] = self->fixed_volts;
	self->values[AMPS] = NAN;
	for (enum factor factor = 0; factor < FACTOR_COUNT; factor++) {
		const char *query = self->queries[channel][factor];
		enum quantity quantity = factors[has_shunt ? VOLTS : factor].quantity;
		int error = query ? send_query(self, query) : 0;

		if (error)
			return error;
		if (query && !scpi_parse_number(self->link.reply, quantity, &self->values[factor]))
			return -NOT_A_NUMBER;
	}
	if (has_shunt)
		self->values[AMPS] /= self->shunt_ohms;
	if (!self->queries[channel][WATTS])
		self->values[WATTS] = self->values[VOLTS] * self->values[AMPS];
	return check_multimeter_function(self);
}

static int save_selected_channel(struct scpi *self)
{
	int error = send_query(self, ":INST:NSEL?");

	self->found_channel = error ? 0 : strtol(self->link.reply, NULL, 10);
	return error;
}

/* Many instruments take one connection at a time, so an idle daemon must not hold it. */
static void scpi_idle(struct meter *meter)
{
	struct scpi *self = (struct scpi *)meter;
	char select[48];

	/* Otherwise the user's next command would set another output. */
	(void)snprintf(select, sizeof(select), ":INST:NSEL %ld", self->found_channel);
	if (self->link.fd >= 0 && self->found_channel > 0)
		scpi_link_send(&self->link, select);
	scpi_link_close(&self->link);
}

/* Connects again after scpi_idle(). */
static int scpi_refresh(struct meter *meter, int64_t now)
{
	struct scpi *self = (struct scpi *)meter;

	if (self->link.fd >= 0)
		return 0;
	if (!self->identity || scpi_link_connect(&self->link) || scpi_link_identify(&self->link) ||
	    !text_equal(self->link.reply, self->identity) ||
	    (self->selects && save_selected_channel(self))) {
		scpi_link_close(&self->link);
		self->identity = NULL;
		return -METER_GONE;
	}
	return 0;
}

/*
 * The sampler times this call, so the round trips count as uncertainty. After any failure the
 * meter is gone: the search that opens it again checks everything, and says what is wrong.
 */
static int scpi_read(struct meter *meter, size_t channel, int64_t now, struct reading *reading)
{
	struct scpi *self = (struct scpi *)meter;
	int error = self->identity ? measure_channel(self, channel) : -METER_GONE;

	if (!error)
		return reading_set(reading, self->values[WATTS] * 1e9);
	scpi_idle(meter);
	self->identity = NULL;
	return error == -NOT_A_NUMBER || error == -SCPI_OUT_OF_STEP ? -METER_GARBAGE : -METER_GONE;
}

static struct volts_amps scpi_read_volts_amps(struct meter *meter, size_t channel, int64_t now)
{
	const struct scpi *self = (struct scpi *)meter;

	return (struct volts_amps){ (float)self->values[VOLTS], (float)self->values[AMPS] };
}

static char *describe_connect_error(int error)
{
	const char *hint = "check the address and the cable, and that the instrument is on";

	if (error == -ECONNREFUSED)
		hint = "check the port (5025 is usual, and 5555 on Rigol's supplies), and that no "
		       "other program is connected";
	else if (error == -EAFNOSUPPORT || error == -EPERM || error == -EACCES)
		hint = "this process may not use the network; the service needs the drop-in "
		       "scpi.conf";
	return xasprintf("cannot connect: %s; %s", strerror(-error), hint);
}

static char *describe_query_error(const struct scpi *self, int error, const char *hint)
{
	AUTO_FREE char *reply = text_to_valid_utf8(self->link.reply, 40);

	if (error == -WRONG_FUNCTION)
		return xasprintf("the multimeter is set to %s; set it to DC %s", reply,
				 isnan(self->shunt_ohms) ? "current, or give shunt=OHMS" : "volts");
	if (error == -ETIMEDOUT && *reply)
		return xasprintf("its reply to %s, '%s', does not end with a line feed; set its "
				 "terminator to LF or CR LF",
				 self->asked, text_trim(reply));
	if (error == -ETIMEDOUT)
		return xasprintf("no reply to %s within %s; %s, or raise timeout=", self->asked,
				 DURATION_TEXT(self->link.timeout_ns), hint);
	if (error == -SCPI_CLOSED)
		return xasprintf("it closed the connection at %s; check that no other program is "
				 "connected",
				 self->asked);
	return xasprintf("unexpected reply to %s: '%s'%s; %s", self->asked, reply,
			 error == -SCPI_OUT_OF_STEP ? " and more" : "", hint);
}

static char *connect_and_identify(struct scpi *self)
{
	int error = scpi_link_connect(&self->link);

	if (error)
		return describe_connect_error(error);
	self->asked = "*IDN?";
	error = scpi_link_identify(&self->link);
	if (error)
		return describe_query_error(
			self, error,
			"check that this is its raw SCPI port, and that no other program is "
			"connected");
	self->identity = pool_strdup(&self->meter.pool, self->link.reply);
	return NULL;
}

/* READ? keeps a multimeter's range and speed, while MEAS? resets them. A supply has no CONF?. */
static char *detect_multimeter_function(struct scpi *self, const struct scpi_model *model)
{
	const char *function = isnan(self->shunt_ohms) ? "CURR" : "VOLT";

	if (model->class != SCPI_SUPPLY && model->class != SCPI_MULTIMETER)
		return NULL;
	if (send_query(self, "CONF?"))
		return connect_and_identify(self);
	if (model->class == SCPI_MULTIMETER || *self->link.reply == '"' ||
	    scpi_is_function(self->link.reply, function))
		self->function = function;
	return NULL;
}

/* Returns the query for a factor, before its channel is filled in, or NULL. The caller frees it. */
static char *choose_query(const struct scpi *self, const struct named_meter *named,
			  const struct scpi_model *model, enum factor factor)
{
	const char *given = named_meter_text(named, factors[factor].key);
	const char *query = factors[isnan(self->shunt_ohms) ? factor : VOLTS].query;

	if (given || factor == WATTS || named_meter_text(named, factors[WATTS].key))
		return xstrdup(given);
	if (factor == VOLTS && !isnan(self->fixed_volts))
		return NULL;
	if (self->function || !named_meter_text(named, "channels"))
		return xstrdup(self->function ? "READ?" : query);
	return model->channel_argument ? xasprintf("%s%s", query, model->channel_argument)
				       : xasprintf(SELECT "%s", query);
}

/* An instrument ignores a selection that it does not know, and would answer for another output. */
static char *check_channel_selection(struct scpi *self, const char *channel)
{
	char *query =
		pool_take(&self->meter.pool, scpi_query_for_channel(SELECT ":INST:NSEL?", channel));
	int error = (self->selects ? 0 : save_selected_channel(self)) ?: send_query(self, query);
	const char *hint = "check channels=, or give queries that name the channel with {}";

	self->selects = true;
	if (!error && strtol(self->link.reply, NULL, 10) != strtol(channel, NULL, 10))
		return xasprintf("it does not select channel %s; %s", channel, hint);
	return error ? describe_query_error(self, error, hint) : NULL;
}

static char *set_queries(struct scpi *self, const struct named_meter *named,
			 const struct scpi_model *model, const char *channel)
{
	bool selects = false;

	for (enum factor factor = 0; factor < FACTOR_COUNT; factor++) {
		AUTO_FREE char *pattern = choose_query(self, named, model, factor);

		if (!pattern)
			continue;

		char *query =
			pool_take(&self->meter.pool, scpi_query_for_channel(pattern, channel));

		/* Check again, since a channel's name is now part of it. */
		if (scpi_check_query(query))
			return xasprintf("%s: %s", query, scpi_check_query(query));
		if (model->class == SCPI_SMU && scpi_query_triggers(query))
			return xasprintf(
				"it is a source measure unit, whose output %s would switch "
				"on; let it measure continuously, and give queries such as "
				"current_query=:FETC:CURR?",
				query);
		selects |= text_after_prefix(pattern, SELECT) != NULL;
		self->queries[self->meter.channel_count][factor] = query;
	}
	return selects ? check_channel_selection(self, channel) : NULL;
}

/* `name` is the channel as the user wrote it, or empty. */
static char *add_channel(struct scpi *self, const struct named_meter *named,
			 const struct scpi_model *model, const char *name)
{
	struct meter *meter = &self->meter;
	char *problem = set_queries(self, named, model, name);
	int error = problem ? 0 : measure_channel(self, meter->channel_count);

	if (problem || error)
		return problem
			       ?: describe_query_error(
					  self, error,
					  "check channels=, give the instrument's own queries as "
					  "voltage_query= and current_query=");

	AUTO_FREE char *id = xasprintf("%s%s", strtol(name, NULL, 10) ? "ch" : "", name);
	AUTO_FREE char *label = xasprintf("%s%s%s", meter->chip, *id ? "." : "", id);
	AUTO_FREE char *measures =
		isnan(self->fixed_volts)
			? xstrdup(*name ? "one output" : "the output that is selected")
			: xasprintf("a current, at an assumed %g V", self->fixed_volts);
	struct channel channel = {
		.id = *id ? id : "power",
		.label = label,
		/* A supply's outputs are separate, so a total adds them. */
		.within = meter->bus,
		.scope = SCOPE_BOARD,
		.measures = measures,
		.method = named_meter_text(named, factors[WATTS].key) ? METHOD_POWER
								      : METHOD_VOLTAGE_CURRENT,
	};

	meter_add_channel(meter, &channel);
	return NULL;
}

/* The reply to *IDN? is maker, model, serial number and firmware. */
static void set_chip_from_identity(struct scpi *self)
{
	const char *comma = strchr(self->identity, ',');
	const char *model = comma ? comma + 1 : "";
	char *chip = text_trim(xasprintf("%.*s", (int)MIN(strcspn(model, ","), 40), model));

	pool_take(&self->meter.pool, chip);
	if (*chip && text_is_utf8(chip))
		self->meter.chip = chip;
}

static bool has_configured_query(const struct named_meter *named)
{
	return named_meter_text(named, factors[AMPS].key) ||
	       named_meter_text(named, factors[WATTS].key);
}

static char *add_channels(struct scpi *self, const struct named_meter *named)
{
	const struct scpi_model *model = scpi_find_model(self->identity);
	const char *channels = named_meter_text(named, "channels");
	AUTO_FREE char *list = xstrdup(channels ?: "");
	char *problem = NULL;

	set_chip_from_identity(self);
	if (model->class == SCPI_MULTIMETER && isnan(self->fixed_volts) &&
	    !has_configured_query(named))
		return xasprintf("a %s is a multimeter, which measures only the current; give the "
				 "voltage, as in volts=3.3V",
				 self->meter.chip);
	if (model->class == SCPI_SUPPLY_WITH_CHANNELS && !channels && !has_configured_query(named))
		self->meter.warning =
			"this supply has several outputs, and the one selected on its "
			"panel is read; choose them, as in channels=1,2";
	if (!isnan(self->fixed_volts) && !channels && !has_configured_query(named))
		problem = detect_multimeter_function(self, model);

	int64_t start_ns = now_ns();

	for (char *rest = list; rest && !problem;)
		problem = add_channel(self, named, model, text_trim(strsep(&rest, ",")));

	double update_s = named_meter_amount(named, "update");
	int64_t round_ns = now_ns() - start_ns;

	if (!isnan(update_s))
		self->meter.update_ns = llround(update_s * 1e9);
	else
		self->meter.update_ns = MAX(round_ns, self->function ? 0 : SUPPLY_UPDATE_NS);
	return problem;
}

static struct meter *scpi_open(const struct named_meter *named, char **problem)
{
	static const struct meter_ops ops = { .refresh = scpi_refresh,
					      .read = scpi_read,
					      .done = scpi_idle,
					      .idle = scpi_idle,
					      .read_volts_amps = scpi_read_volts_amps };
	struct scpi *self = named_meter_new(named, sizeof(*self), &ops, NULL);
	double timeout_s = named_meter_amount(named, "timeout");

	self->link.fd = -1;
	self->link.timeout_ns = isnan(timeout_s) ? DEFAULT_TIMEOUT_NS : llround(timeout_s * 1e9);
	self->fixed_volts = named_meter_amount(named, "volts");
	self->shunt_ohms = named_meter_amount(named, "shunt");
	*problem = scpi_link_resolve(&self->link, named->target)
			   ?: connect_and_identify(self) ?: add_channels(self, named);
	if (!*problem)
		return &self->meter;
	meter_free(&self->meter);
	return NULL;
}

static const char *check_query(const char *key, const char *text)
{
	return scpi_check_query(text);
}

static const char *check_channels(const char *key, const char *text)
{
	AUTO_FREE char *list = xstrdup(text);
	const char *names[MAX_CHANNELS];
	size_t count = 0;

	for (char *rest = list; rest; count++) {
		const char *name = text_trim(strsep(&rest, ","));

		if (count == MAX_CHANNELS || !*name || *name == '0' ||
		    strlen(name) > MAX_CHANNEL_BYTES || name[strspn(name, SCPI_NAME_CHARACTERS)])
			return "list up to 16 channels, counting from 1, such as 1,2";
		for (size_t i = 0; i < count; i++)
			if (strcasecmp(names[i], name) == 0)
				return "a channel is listed twice; remove one";
		names[count] = name;
	}
	return NULL;
}

static const char *check_keys(const struct named_meter *named)
{
	const char *channels = named_meter_text(named, "channels");
	bool has_volts = named_meter_text(named, "volts"), has_default_query = false;
	bool has_power = named_meter_text(named, factors[WATTS].key);

	if (!scpi_link_is_target(named->target))
		return "write HOST or HOST:PORT, such as 192.0.2.7:5025 or [2001:db8::7]:5025";
	if (has_volts && (has_power || named_meter_text(named, factors[VOLTS].key)))
		return "volts= is a fixed voltage; drop it, or voltage_query= and power_query=";
	if (named_meter_text(named, "shunt") && !has_volts)
		return "shunt= needs the voltage of the rail too, as in volts=3.3V";
	for (enum factor factor = 0; factor < FACTOR_COUNT; factor++) {
		const char *query = named_meter_text(named, factors[factor].key);
		bool has_channel = query && strstr(query, SCPI_CHANNEL);

		if (has_channel && !channels)
			return "a query with {} needs the channels to put there, as in "
			       "channels=1,2";
		if (query && !has_channel && channels)
			return "with channels=, write {} in each query where the channel goes";
		has_default_query |= !query && !has_power && factor >= (has_volts ? AMPS : VOLTS) &&
				     factor != WATTS;
	}
	if (has_default_query && channels && channels[strspn(channels, "0123456789, ")])
		return "write channels as numbers, such as 1,2, or give queries with {}";
	return NULL;
}

static const struct meter_key keys[] = {
	{ "channels", "N[,N...]", "The outputs to read (default: the one that is selected)",
	  .check = check_channels },
	{ "volts", "VOLTS", "The fixed voltage of the rail, which a multimeter needs, such as 3.3V",
	  QUANTITY_VOLTAGE, 1e-6, 1e6 },
	{ "shunt", "OHMS", "The multimeter reads the volts across this resistance, such as 10mOhm",
	  QUANTITY_RESISTANCE, 1e-9, 1e9 },
	{ "voltage_query", "QUERY", "The query for volts; {} is the channel (default: :MEAS:VOLT?)",
	  .check = check_query },
	{ "current_query", "QUERY", "The query for amps (default: :MEAS:CURR?, or READ?)",
	  .check = check_query },
	{ "power_query", "QUERY", "A query for watts, to use instead of those two",
	  .check = check_query },
	{ "update", "DURATION",
	  "How often the instrument has a new value, from 1ms to 60s (default: 100ms for a supply)",
	  QUANTITY_TIME, 1e-3, 60 },
	{ "timeout", "DURATION", "How long to wait for a reply, from 10ms to 60s (default: 2s)",
	  QUANTITY_TIME, 0.01, 60 },
	{},
};

static const struct meter_kind kind = {
	.name = "scpi",
	.placeholder = "HOST[:PORT]",
	.help = "A bench supply or multimeter on the network. The default port is 5025",
	.keys = keys,
	.check = check_keys,
	.open = scpi_open,
};

const struct backend scpi_backend = { .kind = &kind };
