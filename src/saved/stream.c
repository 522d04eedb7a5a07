#include "saved/stream.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define CHUNK_BYTES     (256 << 10)
#define WINDOW_BYTES    (2 * LINE_MAX_BYTES)
#define UNPACKED_MAX_GB 4
#define LEVEL           1

void output_open(struct output *output, int fd)
{
	*output = (struct output){ fd, .zstd = ZSTD_createCCtx() };
	ZSTD_CCtx_setParameter(output->zstd, ZSTD_c_compressionLevel, LEVEL);
	ZSTD_CCtx_setParameter(output->zstd, ZSTD_c_checksumFlag, true);
}

static void put(struct output *output, const char *bytes, size_t size)
{
	while (size && !output->failure) {
		ssize_t count = TEMP_FAILURE_RETRY(write(output->fd, bytes, size));

		if (count < 0)
			output->failure = errno;
		bytes += MAX(count, 0);
		size -= MAX(count, 0);
	}
}

static void pack(struct output *output, ZSTD_EndDirective directive)
{
	ZSTD_inBuffer in = { output->text, output->used };
	char bytes[1 << 16];
	size_t left;

	do {
		ZSTD_outBuffer out = { bytes, sizeof(bytes) };

		left = ZSTD_compressStream2(output->zstd, &out, &in, directive);
		if (ZSTD_isError(left))
			output->failure = ENOMEM;
		put(output, bytes, out.pos);
	} while (!output->failure && (in.pos < in.size || (directive == ZSTD_e_end && left)));
	output->used = 0;
}

char *output_room(struct output *output, size_t bytes)
{
	if (output->used + bytes > output->capacity)
		pack(output, ZSTD_e_continue);
	if (bytes > output->capacity) {
		output->capacity = bytes + CHUNK_BYTES;
		output->text = resize(output->text, output->capacity, 1);
	}
	return output->text + output->used;
}

int output_close(struct output *output)
{
	pack(output, ZSTD_e_end);
	ZSTD_freeCCtx(output->zstd);
	free(output->text);
	return -output->failure;
}

void input_open(struct input *input, struct source *source)
{
	*input = (struct input){ source, .is_at_end = !source->is_packed };
	if (!source->is_packed)
		return;
	input->zstd = ZSTD_createDCtx();
	input->packed = (ZSTD_inBuffer){ source->next, source->end - source->next };
	source->next = source->end = input->text = resize(nullptr, WINDOW_BYTES + 1, 1);
}

#define fail_whole(input, ...)                                                                     \
	((input)->has_failed =                                                                     \
	         !draft_fail((input)->source->draft,                                               \
	                     (struct place){ (input)->source->place.file }, __VA_ARGS__))

static void unpack(struct input *input)
{
	ZSTD_outBuffer out = { input->text, MIN(input->used + CHUNK_BYTES, WINDOW_BYTES),
		               input->used };
	size_t left = ZSTD_decompressStream(input->zstd, &out, &input->packed);
	bool is_used_up = input->packed.pos == input->packed.size;

	input->total += out.pos - input->used;
	input->used = out.pos;
	input->is_at_end = is_used_up && !left;
	if (ZSTD_isError(left))
		fail_whole(input, "is damaged: %s", ZSTD_getErrorName(left));
	else if (is_used_up && left && out.pos < out.size)
		fail_whole(input, "is cut short");
	else if (input->total >> 30 >= UNPACKED_MAX_GB)
		fail_whole(input, "a saved fabric may unpack to at most %d GiB", UNPACKED_MAX_GB);
}

/* The source gets whole lines only. The start of the next one waits behind them. */
static void refill(struct input *input)
{
	struct source *source = input->source;
	const char *last = nullptr;

	input->used -= source->end - input->text;
	memmove(input->text, source->end, input->used);
	while (!last && !input->is_at_end && !input->has_failed) {
		size_t before = input->used;

		if (before > LINE_MAX_BYTES) {
			fail_whole(input, "has a line of more than %d MiB", LINE_MAX_BYTES >> 20);
			break;
		}
		unpack(input);
		last = memrchr(input->text + before, '\n', input->used - before);
	}
	input->text[input->used] = '\0';
	source->next = input->text;
	source->end = last && !input->is_at_end ? (char *)last + 1 : input->text + input->used;
}

char *input_line(struct input *input)
{
	if (input->source->next >= input->source->end && !input->is_at_end)
		refill(input);
	return input->has_failed ? nullptr : (char *)source_line(input->source);
}

void input_close(struct input *input)
{
	ZSTD_freeDCtx(input->zstd);
	free(input->text);
}
