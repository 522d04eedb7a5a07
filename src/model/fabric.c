#include "model/fabric.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/shared.h"
#include "model/counters/counter_list.h"

static_assert(sizeof(struct port) == CACHE_LINE, "a port is one cache line");
static_assert(sizeof(struct end_port) == CACHE_LINE, "an end port is one cache line");
static_assert(offsetof(struct node, specs) <= CACHE_LINE, "a node's hot part is one line");

static_assert(TALLY_PLANES <= 8 * CACHE_LINE, "the bits of the planes are one line");

#define READ_ATTEMPTS 2000 /* They last two seconds. */

/* Programs outlive upgrades, so a preload must notice an image that another build made. */

#define IMAGE_VERSION 11
#define IMAGE_MAGIC                                                                                \
	(UINT64_C(0xfab) << 52 | (uint64_t)IMAGE_VERSION << 40 | sizeof(struct node) << 24 |       \
	 sizeof(struct end_port) << 12 | sizeof(struct image))

struct extents {
	size_t nodes, ports, end_ports, hosts, vl_meters, open_rates, arena, end;
};

static struct extents image_extents(struct fabric_size size)
{
	struct extents at = { .nodes = sizeof(struct image) };

	at.ports = at.nodes + size.nodes * sizeof(struct node);
	at.end_ports = at.ports + size.ports * sizeof(struct port);
	at.hosts = at.end_ports + size.end_ports * sizeof(struct end_port);
	at.vl_meters = at.hosts + size.hosts * sizeof(struct host);
	at.open_rates = at.vl_meters + cable_tallies(size) * sizeof(table_ref);
	at.arena = ROUND_UP(at.open_rates + cable_tallies(size) * sizeof(float), CACHE_LINE);
	at.end = at.arena + ARENA_UNIT + size.arena_bytes;
	return at;
}

static size_t tally_bytes(struct fabric_size size)
{
	return CACHE_LINE + LINK_TALLIES(size) * (sizeof(struct tally) + sizeof(uint64_t)) +
	       (size_t)size.end_ports * DRIVER_COUNTERS * sizeof(uint64_t);
}

static void fabric_view(struct fabric *fabric, void *image, void *tallies)
{
	struct fabric_size size = ((struct image *)image)->size;
	struct extents at = image_extents(size);
	struct tally *first = (struct tally *)((uint8_t *)tallies + CACHE_LINE);
	uint8_t *base = image;

	*fabric = (struct fabric){
		.image = image,
		.nodes = (struct node *)(base + at.nodes),
		.ports = (struct port *)(base + at.ports),
		.end_ports = (struct end_port *)(base + at.end_ports),
		.hosts = (struct host *)(base + at.hosts),
		.vl_meters = (_Atomic table_ref *)(base + at.vl_meters),
		.open_rates = (_Atomic float *)(base + at.open_rates),
		.arena = base + at.arena,
		.used_planes = tallies,
		.tallies = first,
		.usual_packets = (_Atomic uint64_t *)(first + LINK_TALLIES(size)),
		.size = size,
		.read_clock = monotonic_ns,
	};
}

int fabric_create(struct fabric *fabric, struct fabric_size size)
{
	struct extents at = image_extents(size);
	int image_fd, tally_fd;
	struct image *image;
	void *tallies;

	if (size.arena_bytes > ARENA_MAX_BYTES)
		return -EFBIG;
	image_fd = shared_create("fauxfab-image", at.end, SHARED_READ, (void **)&image);
	if (image_fd < 0)
		return image_fd;
	tally_fd = shared_create("fauxfab-tallies", tally_bytes(size), SHARED_WRITE, &tallies);
	if (tally_fd < 0) {
		munmap(image, at.end);
		close(image_fd);
		return tally_fd;
	}
	/* All pages before vl_meters will be written, and one call is cheaper than the faults. */
	madvise(image, at.vl_meters, MADV_POPULATE_WRITE);
	image->magic = IMAGE_MAGIC;
	image->size = size;
	image->arena_used = ARENA_UNIT;
	image->slowdown.factor = 1;
	image->started_ns = monotonic_ns();
	image->id = image->started_ns << 22 ^ getpid();

	fabric_view(fabric, image, tallies);
	fabric->writer = fabric;
	fabric->image_fd = image_fd;
	fabric->tally_fd = tally_fd;
	return 0;
}

static int attach(struct fabric *fabric, int image_fd, int tally_fd, bool is_private)
{
	size_t image_size, tally_size;
	struct image *image;
	void *tallies;
	int failure = shared_map(image_fd, is_private ? SHARED_COPY : SHARED_READ, (void **)&image,
	                         &image_size);

	if (failure)
		return failure;
	if (image->magic != IMAGE_MAGIC)
		failure = -EPROTO;
	else
		failure = shared_map(tally_fd, is_private ? SHARED_COPY : SHARED_WRITE, &tallies,
		                     &tally_size);
	if (failure) {
		munmap(image, image_size);
		return failure;
	}
	fabric_view(fabric, image, tallies);
	return 0;
}

int fabric_attach(struct fabric *fabric, int image_fd, int tally_fd)
{
	return attach(fabric, image_fd, tally_fd, false);
}

int fabric_attach_privately(struct fabric *fabric, int image_fd, int tally_fd)
{
	int failure = attach(fabric, image_fd, tally_fd, true);

	if (failure)
		return failure;
	fabric->writer = fabric;
	fabric->image_fd = fabric->tally_fd = -1;
	return 0;
}

/* Writing zeros would take memory for all the tallies that were never used. */
void fabric_clear_tallies(struct fabric *fabric)
{
	size_t size = tally_bytes(fabric->size);

	/* A program may be about to add to a plane, whose bit must then still be set. */
	if (fabric->tally_fd >= 0)
		fallocate(fabric->tally_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, CACHE_LINE,
		          (off_t)size - CACHE_LINE);
	else
		(void)!mmap(fabric->used_planes, size, PROT_READ | PROT_WRITE,
		            MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

void fabric_forget_labels(struct fabric *fabric)
{
	free(fabric->fit_names);
	fabric->fit_names = nullptr;
}

void fabric_close(struct fabric *fabric)
{
	fabric_forget_labels(fabric);
	munmap(fabric->used_planes, tally_bytes(fabric->size));
	munmap(fabric_image(fabric), image_extents(fabric->size).end);
	if (fabric->writer && fabric->image_fd >= 0) {
		close(fabric->image_fd);
		close(fabric->tally_fd);
	}
}

/* This replaces libc's list of the thread's robust mutexes; the server holds none. */
int fabric_serve(struct fabric *fabric)
{
	static struct robust_list_head head;
	static struct robust_list entry;

	entry.next = &head.list;
	head.list.next = &entry;
	head.futex_offset = (long)((uintptr_t)&fabric->image->server_tid - (uintptr_t)&entry);
	fabric_image(fabric)->server_tid = gettid();
	return syscall(SYS_set_robust_list, &head, sizeof(head)) ? -errno : 0;
}

bool fabric_is_served(const struct fabric *fabric)
{
	return load_once(fabric->image->server_tid) & FUTEX_TID_MASK;
}

void fabric_observe(struct fabric *fabric, struct observer *observer)
{
	observer->next = fabric->observers;
	fabric->observers = observer;
}

void fabric_unobserve(struct fabric *fabric, struct observer *observer)
{
	for (struct observer **link = &fabric->observers; *link; link = &(*link)->next) {
		if (*link == observer) {
			*link = observer->next;
			return;
		}
	}
}

void fabric_emit(struct fabric *fabric, const struct port *port, enum port_event event)
{
	for (struct observer *observer = fabric->observers; observer; observer = observer->next)
		observer->notify(observer, port, event);
}

table_ref arena_take(struct fabric *fabric, size_t bytes)
{
	struct image *image = fabric_image(fabric);
	table_ref table = image->arena_used / ARENA_UNIT;

	image->arena_used += arena_room(bytes);
	assert(image->arena_used <= ARENA_UNIT + fabric->size.arena_bytes);
	return table;
}

void *arena_need(struct fabric *fabric, _Atomic table_ref *table, size_t bytes)
{
	if (!*table)
		*table = arena_take(fabric, bytes);
	return arena_at(fabric, *table);
}

table_ref arena_store_text(struct fabric *fabric, const char *text)
{
	size_t size = strlen(text) + 1;
	table_ref table = arena_take(fabric, size);

	memcpy(arena_at(fabric, table), text, size);
	return table;
}

enum read_outcome fabric_read_end(const struct fabric *fabric, uint32_t begun, unsigned *attempts)
{
	if (likely(fabric_read_valid(fabric, begun)) || fabric->writer)
		return READ_VALID;
	if (++*attempts == READ_ATTEMPTS)
		return READ_STALLED;
	if (begun & 1)
		usleep(*attempts);
	return READ_AGAIN;
}
