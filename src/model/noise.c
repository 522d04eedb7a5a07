#include "model/noise.h"

#include "model/counters/counter.h"

#define BURST_BITS  3
#define PACKET_BITS (8 * 4096) /* Every packet runs the risk of one of this size. */

#define LOSS_LEAST      1e-12 /* A cable that loses less is spared the work of a lossy one. */
#define LOSS_FATAL      0.9
#define RECOVERIES_MOST 1.0 /* A link cannot retrain more often in a second. */

/* A lane has this rate at -10 dBm, and ten times more for each 2 dB that it loses. */
#define BER_WHEN_DIM 1e-6
#define DIM          (0.1 * UNITS_PER_MW)

struct code {
	uint16_t block_bits;
	uint8_t corrects, tries; /* The first counts bursts. */
};

static const struct code codes[] = {
	[FEC_NONE] = { 66, 0, 1 },
	[FEC_FIRECODE] = { 2112, 1, 1 },
	[FEC_REED_SOLOMON_528] = { 5280, 2, 2 },
	[FEC_REED_SOLOMON_544] = { 5440, 5, 2 },
};

/* It is the tail of Poisson's distribution. The terms' own sum stands in for libm's exp(). */
static double chance_of_more(unsigned count, double mean)
{
	double term = 1, head = 1, tail = 0;

	mean = MIN(mean, 50.0);
	for (unsigned k = 1; k <= count || term > tail * 1e-17; k++) {
		term *= mean / k;
		*(k <= count ? &head : &tail) += term;
	}
	return tail / (head + tail);
}

static double failed_share(const struct code *code, double ber)
{
	return chance_of_more(code->corrects, ber * code->block_bits / BURST_BITS);
}

static double bad_share(const struct code *code, double ber)
{
	double failed = failed_share(code, ber);

	return code->tries == 2 ? failed * failed : failed;
}

static double ber_that_spoils(const struct code *code, double bad)
{
	double low = 0, high = BER_MAX;

	for (unsigned step = 0; step < 90; step++) {
		double middle = (low + high) / 2;

		*(bad_share(code, middle) < bad ? &low : &high) = middle;
	}
	return high;
}

static double lane_ber(const struct port_faults *faults, unsigned lane)
{
	double dimness = DIM / MAX(faults->module.rx_power[lane], 1), squared = dimness * dimness;
	bool is_dimmed = faults->module.dimmed_lanes & BIT(lane);

	return MIN(faults->ber + (is_dimmed ? BER_WHEN_DIM * squared * squared * dimness : 0),
	           BER_MAX);
}

static double link_ber(const struct port_faults *faults, struct rate rate)
{
	unsigned lanes = MIN(width_lanes(rate.width), MODULE_LANES);
	double sum = 0;

	for (unsigned lane = 0; lane < lanes; lane++)
		sum += lane_ber(faults, lane);
	return sum / lanes;
}

static double loss_by_bits(const struct port_faults *faults, struct rate rate, enum fec_mode fec)
{
	const struct code *code = &codes[fec];
	double loss;

	if (!faults_spoil_bits(faults))
		return 0;
	loss = chance_of_more(0, bad_share(code, link_ber(faults, rate)) * PACKET_BITS /
	                                 code->block_bits);
	return loss < LOSS_LEAST ? 0 : loss;
}

double port_loss(const struct fabric *fabric, const struct port *port)
{
	const struct port_faults *faults = port_faults(fabric, port);

	if (port->state == PORT_DOWN)
		return faults->loss;
	return faults->loss +
	       (1 - faults->loss) * loss_by_bits(faults, port->rate, port_fec_mode(port));
}

double port_loss_by_packet(const struct fabric *fabric, const struct port *port)
{
	const struct port_faults *faults = port_faults(fabric, port);
	double loss = port_loss(fabric, port);

	return loss > faults->loss ? faults->loss / loss : 1;
}

bool port_is_deaf(const struct fabric *fabric, const struct port *port, struct rate rate,
                  enum fec_mode fec)
{
	return loss_by_bits(port_faults(fabric, port), rate, fec) >= LOSS_FATAL;
}

struct noise port_noise(const struct fabric *fabric, const struct port *port)
{
	const struct port_faults *faults = port_faults(fabric, port);
	const struct code *code = &codes[port_fec_mode(port)];
	double own_ber = link_ber(faults, port->rate), stated_ber;
	struct noise noise = {};

	if (port->state == PORT_DOWN)
		return noise;
	noise.bits_per_s =
		width_lanes(port->rate.width) * speed_signal_gbps(port->rate.speed) * 1e9;
	stated_ber = faults->loss / PACKET_BITS + faults->errors_per_s / noise.bits_per_s;
	noise.symbol_ber = bad_share(code, own_ber) / code->block_bits + stated_ber;
	noise.raw_ber = stated_ber > 0 ? ber_that_spoils(code, noise.symbol_ber * code->block_bits)
	                               : own_ber;
	noise.effective_ber = failed_share(code, noise.raw_ber) / code->block_bits;
	for (unsigned lane = 0; lane < MODULE_LANES; lane++)
		noise.lane_ber[lane] = lane_ber(faults, lane) + (noise.raw_ber - own_ber);
	return noise;
}

/* The symbol errors of `link lossy` and `link errors` come with the packets that they damage. */
void noise_accrue(const struct accrual *accrual, const struct port *port)
{
	const struct port_faults *faults = port_faults(accrual->fabric, port);
	const struct code *code = &codes[port_fec_mode(port)];
	struct noise noise = port_noise(accrual->fabric, port);
	double blocks = noise.bits_per_s / code->block_bits;
	double bad = noise.symbol_ber * code->block_bits;
	double failed = noise.effective_ber * code->block_bits;
	unsigned lanes = width_lanes(port->rate.width);

	for (unsigned lane = 0; lane < lanes; lane++)
		port_accrue(accrual, port, port_raw_error_counter(port) + lane,
		            noise.lane_ber[lane % MODULE_LANES] * noise.bits_per_s / lanes);
	if (code->corrects) {
		port_accrue(accrual, port, CTR_LANE_FEC_UNCORRECTED, blocks * failed);
		port_accrue(
			accrual, port, CTR_LANE_FEC_CORRECTED,
			blocks * (failed_share(&(struct code){ code->block_bits }, noise.raw_ber) -
		                  failed));
	}
	port_accrue(accrual, port, port_layer(port)->bad_blocks,
	            blocks * bad_share(code, link_ber(faults, port->rate)));
	port_accrue(accrual, port, CTR_LINK_ERROR_RECOVERY,
	            MIN(blocks * bad * bad, RECOVERIES_MOST));
}

void link_note_loss(struct fabric *fabric, struct port *port)
{
	struct port *peer = port_peer(fabric, port);

	port->is_lossy = peer->is_lossy = port_loss(fabric, port) + port_loss(fabric, peer) > 0;
}
