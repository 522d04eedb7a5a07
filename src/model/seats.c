#include "model/seats.h"

const struct seat *seat_at(const struct fabric *fabric, const struct port *port)
{
	for_each_seat(seat, fabric)
		if (seat->port == port_index(fabric, port))
			return seat;
	return nullptr;
}

static bool comes_before(struct seat a, struct seat b)
{
	return a.is_master != b.is_master ? a.is_master : a.priority > b.priority;
}

void seat_add(struct fabric *fabric, const struct port *port, uint8_t priority, bool is_master)
{
	struct seat seat = { port_index(fabric, port), priority, is_master };
	struct image *image = fabric_image(fabric);
	unsigned at = image->seat_count;

	if (seat_at(fabric, port))
		return;
	for (; at && comes_before(seat, image->seats[at - 1]); at--)
		if (at < SEATS_MAX)
			image->seats[at] = image->seats[at - 1];
	if (at < SEATS_MAX)
		image->seats[at] = seat;
	image->seat_count = MIN(image->seat_count + 1, SEATS_MAX);
}
