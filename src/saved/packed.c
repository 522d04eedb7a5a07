#include "saved/packed.h"

#include <assert.h>
#include <zstd.h>

#include "model/clock.h"

/* Ports are so much alike that even this hasty level leaves little of them. */
#define LEVEL (-40)

void fabric_pack(struct packed_fabric *packed, const struct fabric *fabric)
{
	ZSTD_CCtx *zstd = ZSTD_createCCtx();

	*packed = (struct packed_fabric){ fabric->size, fabric_time_ns(fabric) };
	for (struct stretch stretch = {}; fabric_next_stretch(fabric, &stretch);) {
		size_t room = ZSTD_compressBound(stretch.size);
		void *bytes = zalloc(room, 1);
		size_t size = ZSTD_compressCCtx(zstd, bytes, room, stretch_bytes(fabric, stretch),
		                                stretch.size, LEVEL);

		assert(!ZSTD_isError(size));
		*array_push(&packed->stretches) =
			(struct packed_stretch){ stretch, resize(bytes, size, 1), size };
	}
	ZSTD_freeCCtx(zstd);
}

int fabric_unpack(struct fabric *copy, const struct packed_fabric *packed, struct task *task)
{
	int failure = fabric_create(copy, packed->size);

	if (failure)
		return failure;
	array_for_each(each, &packed->stretches) {
		size_t size = ZSTD_decompress(stretch_room(copy, each->stretch), each->stretch.size,
		                              each->bytes, each->size);

		assert(size == each->stretch.size);
		task_step(task, size / CACHE_LINE);
	}
	fabric_stand_still(copy, packed->time_ns);
	return 0;
}

void packed_fabric_free(struct packed_fabric *packed)
{
	array_for_each(each, &packed->stretches)
		free(each->bytes);
	free(packed->stretches.items);
}
