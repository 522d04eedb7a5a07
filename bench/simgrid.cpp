/*
 * SimGrid runs flows over a fat tree of three levels and 64-port switches. It is set to do the
 * least that still shares links fairly: no TCP window, no acknowledgements, no latency and no
 * actors.
 *
 * Usage: simgrid start|end LIMIT_S <PAIRS
 *
 * PAIRS is a permutation of hosts, which count from 0. It prints the seconds of processor time
 * until all flows have their rates, or have ended, unless SIGALRM stops it at the limit. The
 * building of the platform and of its actors does not count.
 */
#include <algorithm>
#include <bit>
#include <ctime>
#include <iostream>
#include <print>
#include <simgrid/s4u/Actor.hpp>
#include <simgrid/s4u/Comm.hpp>
#include <simgrid/s4u/Engine.hpp>
#include <simgrid/s4u/Host.hpp>
#include <simgrid/s4u/Mailbox.hpp>
#include <unistd.h>

namespace s4u = simgrid::s4u;

constexpr unsigned HALF_RADIX = 32;
constexpr uint64_t FLOW_BYTES = 1e9;
constexpr double LINK_BYTES_PER_S = 25e9;
constexpr double MOMENT_S = 1e-6, FOREVER = -1;

using Hosts = std::vector<s4u::Host *>;
using Pairs = std::vector<std::pair<unsigned, unsigned>>;

static Hosts build_tree(unsigned count)
{
	Hosts hosts(count);
	auto add_host = [&](s4u::NetZone *zone, const std::vector<unsigned long> &,
	                    unsigned long id) {
		hosts.at(id) = zone->create_host(std::to_string(id), 1.0)->seal();
		return std::pair{ hosts[id]->get_netpoint(), nullptr };
	};
	unsigned pods = count / HALF_RADIX / HALF_RADIX;
	/* As in our trees, a spine bundles its links to the fewest cores that have the ports. */
	unsigned bundle = std::min(std::bit_floor(2 * HALF_RADIX / pods), HALF_RADIX);

	s4u::create_fatTree_zone("tree", nullptr,
	                         { 3,
	                           { HALF_RADIX, HALF_RADIX, pods },
	                           { 1, HALF_RADIX, HALF_RADIX / bundle },
	                           { 1, 1, bundle } },
	                         s4u::ClusterCallbacks(add_host), LINK_BYTES_PER_S, 0,
	                         s4u::Link::SharingPolicy::SPLITDUPLEX)
		->seal();
	return hosts;
}

static void time_until(double until_s, unsigned limit_s, auto &&begin)
{
	auto begun = std::clock();

	alarm(limit_s);
	begin();
	s4u::Engine::get_instance()->run_until(until_s);
	std::println("{}", double(std::clock() - begun) / CLOCKS_PER_SEC);
	std::fflush(stdout);
}

/* Flows start fastest without actors. */
static bool start_flows(const Hosts &hosts, const Pairs &pairs, unsigned limit_s)
{
	static std::vector<s4u::CommPtr> flows;

	s4u::Engine::get_instance()->seal_platform();
	time_until(MOMENT_S, limit_s, [&] {
		for (auto [from, to] : pairs)
			flows.push_back(
				s4u::Comm::sendto_async(hosts.at(from), hosts.at(to), FLOW_BYTES));
	});
	return std::ranges::all_of(flows,
	                           [](auto &flow) { return flow->get_remaining() < FLOW_BYTES; });
}

/* They end fastest with an actor each, since each ending searches the list of its flow's owner. */
static bool end_flows(const Hosts &hosts, const Pairs &pairs, unsigned limit_s)
{
	size_t ended = 0;

	for (auto [from, to] : pairs) {
		auto *own = s4u::Mailbox::by_name(std::to_string(from));
		auto *other = s4u::Mailbox::by_name(std::to_string(to));

		s4u::Actor::create("", hosts.at(from), [own, other, &ended] {
			s4u::this_actor::sleep_for(2 * MOMENT_S);
			auto sending = other->put_async(own, FLOW_BYTES);

			own->get<s4u::Mailbox>();
			sending->wait();
			ended++;
		});
	}
	s4u::Engine::get_instance()->run_until(MOMENT_S);
	time_until(FOREVER, limit_s, [] {});
	return ended == pairs.size();
}

int main(int argc, char **argv)
{
	s4u::Engine engine(&argc, argv);
	auto *work = std::string_view(argv[1]) == "start" ? start_flows : end_flows;
	Pairs pairs;

	for (auto setting : { "network/model:CM02", "network/TCP-gamma:0", "network/crosstraffic:0",
	                      "contexts/stack-size:32", "contexts/guard-size:0" })
		engine.set_config(setting);
	for (unsigned from, to; std::cin >> from >> to;)
		pairs.emplace_back(from, to);
	/* To take the platform apart would take longer than the run. */
	_exit(!work(build_tree(pairs.size()), pairs, std::stoul(argv[2])));
}
