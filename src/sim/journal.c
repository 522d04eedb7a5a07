#include "sim/journal.h"

#include "base/clock.h"
#include "base/memory.h"
#include "model/clock.h"
#include "model/query/lookup.h"

static void add(struct journal *journal, struct journal_entry entry)
{
	struct journal_entry *slot = &journal->entries[journal->count++ % JOURNAL_SIZE];

	clock_gettime(CLOCK_REALTIME, &entry.real_time);
	entry.time_ns = fabric_time_ns(journal->fabric);
	free(slot->text);
	*slot = entry;
}

/* Both ends report a link's event, but one is noted. The link is Active when the second end is. */
static bool speaks_for_link(const struct fabric *fabric, const struct port *port,
                            enum port_event event)
{
	const struct port *peer = port_peer(fabric, port);

	if (event == EVENT_PORT_ACTIVE)
		return peer && peer->state == PORT_ACTIVE;
	return port_starts_cable(fabric, port);
}

static void notify(struct observer *observer, const struct port *port, enum port_event event)
{
	struct journal *journal = container_of(observer, struct journal, observer);
	const struct fabric *fabric = journal->fabric;
	uint32_t index = port_index(fabric, port);

	journal->cablings += event == EVENT_CABLE_CHANGE;
	if (event == EVENT_CAPABILITY_CHANGE)
		add(journal,
		    (struct journal_entry){ .port = index,
		                            .event = event,
		                            .is_manager = port_end(fabric, port)->capabilities &
		                                          CAP_IS_SM });
	else if ((event == EVENT_LINK_UP || event == EVENT_LINK_DOWN ||
	          event == EVENT_PORT_ACTIVE) &&
	         speaks_for_link(fabric, port, event))
		add(journal, (struct journal_entry){ .port = MIN(index, port->peer),
		                                     .peer = MAX(index, port->peer),
		                                     .event = event });
}

void journal_open(struct journal *journal, struct fabric *fabric)
{
	*journal = (struct journal){ fabric,
		                     { notify },
		                     NEW(struct journal_entry, JOURNAL_SIZE),
		                     .cablings = journal->cablings };
	fabric_observe(fabric, &journal->observer);
}

void journal_close(struct journal *journal)
{
	if (!journal->entries)
		return;
	fabric_unobserve(journal->fabric, &journal->observer);
	for (uint64_t i = 0; i <= MIN(journal->count, JOURNAL_SIZE - 1); i++)
		free(journal->entries[i].text);
	free(journal->entries);
	/* Nobody knows what happens to the cables while it is closed. */
	*journal = (struct journal){ .cablings = journal->cablings + 1 };
}

void journal_note(struct journal *journal, const char *kind, char *text)
{
	if (journal->entries)
		add(journal, (struct journal_entry){ .kind = kind, .text = text });
	else
		free(text);
}

void journal_note_failure(struct journal *journal, char *text)
{
	const char *latest = journal->count
	                             ? journal->entries[(journal->count - 1) % JOURNAL_SIZE].text
	                             : nullptr;

	if (latest && !strcmp(latest, text))
		free(text);
	else
		journal_note(journal, "connection", text);
}

static json_t *entry_json(const struct fabric *fabric, const struct journal_entry *entry,
                          uint64_t number)
{
	const char *kind = entry->text                               ? entry->kind
	                   : entry->event == EVENT_CAPABILITY_CHANGE ? "manager"
	                   : entry->event == EVENT_LINK_DOWN         ? "down"
	                   : entry->event == EVENT_LINK_UP           ? "up"
	                                                             : "Active";
	struct label port = port_label(fabric, &fabric->ports[entry->port]);
	json_t *text;

	if (entry->text)
		text = json_text(entry->text);
	else if (entry->event == EVENT_CAPABILITY_CHANGE)
		text = json_format("a manager has %s at %s",
		                   entry->is_manager ? "started" : "stopped", port.text);
	else
		text = json_format("%s - %s is %s", port.text,
		                   port_label(fabric, &fabric->ports[entry->peer]).text, kind);
	return json_pack("{s:I, s:f, s:f, s:s, s:o}", "number", (json_int_t)number, "unix_time",
	                 (double)timespec_to_ns(entry->real_time) / NS_PER_S, "time_s",
	                 (double)entry->time_ns / NS_PER_S, "kind", kind, "text", text);
}

json_t *journal_json(const struct journal *journal, uint64_t most)
{
	json_t *list = json_array();

	for (uint64_t i = journal->count - MIN(journal->count, MIN(most, JOURNAL_SIZE - 1));
	     i < journal->count; i++)
		json_array_append_new(list, entry_json(journal->fabric,
		                                       &journal->entries[i % JOURNAL_SIZE], i + 1));
	return list;
}
