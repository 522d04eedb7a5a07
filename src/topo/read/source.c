#include "topo/read/source.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

#define FIRST_READ_SIZE 65536

#define ESCAPE         "\033["
#define NO_BREAK_SPACE "\xc2\xa0"

static bool refuse_size(struct source *source)
{
	return source_fail(source, "%s may have at most %zu MiB",
	                   source->draft->is_built ? "routes" : "a topology",
	                   source->draft->most_bytes >> 20);
}

static bool read_all(struct source *source, int fd)
{
	size_t allowed = source->draft->most_bytes - source->draft->bytes_read;
	size_t capacity = FIRST_READ_SIZE, size = 0;
	struct stat status;
	ssize_t count;

	if (!fstat(fd, &status) && S_ISREG(status.st_mode)) {
		if ((size_t)status.st_size > allowed)
			return refuse_size(source);
		capacity = status.st_size + 2;
	}
	source->buffer = resize(nullptr, capacity, 1);
	while ((count = TEMP_FAILURE_RETRY(read(fd, source->buffer + size, capacity - size - 1))) >
	       0) {
		size += count;
		if (size > allowed)
			return refuse_size(source);
		if (size + 1 == capacity) {
			capacity = MIN(capacity * 2, allowed + 2);
			source->buffer = resize(source->buffer, capacity, 1);
		}
	}
	source->next = source->buffer;
	source->end = source->buffer + size;
	return !count || source_fail(source, "%s", strerror(errno));
}

/* Windows PowerShell makes UTF-16 of `ssh host ibnetdiscover > file`. */
static bool decode_utf16(struct source *source)
{
	size_t left = source->end - source->next;
	size_t room = left / 2 * 3;
	char *text = resize(nullptr, room + 1, 1), *end = text;
	iconv_t decoder = iconv_open("UTF-8", "UTF-16");
	bool ok = (intptr_t)decoder != -1 &&
	          iconv(decoder, &source->next, &left, &end, &room) != (size_t)-1;

	if ((intptr_t)decoder != -1)
		iconv_close(decoder);
	free(source->buffer);
	source->buffer = source->next = text;
	source->end = end;
	source->was_utf16 = true;
	return ok || source_fail(source, "starts as UTF-16 but is not; save it as UTF-8");
}

static bool has_prefix(const struct source *source, const char *prefix)
{
	return (size_t)(source->end - source->next) >= strlen(prefix) &&
	       !memcmp(source->next, prefix, strlen(prefix));
}

/* A terminal's log has colour codes, and text from a web page no-break spaces. */
static void tidy(struct source *source)
{
	size_t size = source->end - source->next;
	char *out = source->next;

	if (!memchr(out, *ESCAPE, size) && !memchr(out, *NO_BREAK_SPACE, size))
		return;
	for (const char *in = out; in < source->end;) {
		if (take_text(&in, ESCAPE)) {
			in += strspn(in, "0123456789;?");
			in += isalpha((uint8_t)*in) != 0;
		} else {
			*out++ = take_text(&in, NO_BREAK_SPACE) ? ' ' : *in++;
		}
	}
	*out = '\0';
	source->end = out;
}

static bool decode(struct source *source)
{
	/* Includes count too, and an empty file must count for something. */
	source->draft->bytes_read =
		MIN(source->draft->bytes_read + (source->end - source->next) + 4096,
	            source->draft->most_bytes);
	source->is_packed = has_prefix(source, "\x28\xb5\x2f\xfd");
	if (source->is_packed && source->draft->options->saved && !source->draft->is_built &&
	    source->draft->files.count == 1)
		return true;
	if ((has_prefix(source, "\xff\xfe") || has_prefix(source, "\xfe\xff")) &&
	    !decode_utf16(source))
		return false;
	if (has_prefix(source, "\xef\xbb\xbf"))
		source->next += 3;
	if (source->is_packed || has_prefix(source, "\x1f\x8b"))
		return source_fail(source,
		                   "is compressed; unpack it, or use `zcat FILE | fauxfab ... -`");
	if (has_prefix(source, "\x2b\x83\xe7\x8f"))
		return source_fail(source, "is ibnetdiscover's cache; give what `ibnetdiscover "
		                           "--load-cache FILE` prints");
	*source->end = '\0';
	tidy(source);
	return true;
}

bool source_open(struct source *source, struct draft *draft, const char *path)
{
	bool is_input = !strcmp(path, "-");
	int fd = is_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
	int failure = errno;
	bool ok;

	*source = (struct source){
		.draft = draft, .place = draft_add_file(draft, is_input ? "standard input" : path)
	};
	if (fd < 0)
		return source_fail(source, "%s", strerror(failure));
	ok = read_all(source, fd) && decode(source);
	if (!is_input)
		close(fd);
	return ok;
}

bool source_open_text(struct source *source, struct draft *draft, const char *name, char *text,
                      size_t size)
{
	*source = (struct source){ .draft = draft, .place = draft_add_file(draft, name) };
	source->next = text;
	source->end = text + size;
	return size > TOPO_MAX_BYTES ? refuse_size(source) : decode(source);
}

void source_close(struct source *source)
{
	free(source->buffer);
}

const char *source_line(struct source *source)
{
	char *line = source->next;
	char *end;

	if (line >= source->end)
		return nullptr;
	end = line + strcspn(line, "\r\n");
	source->next = end + 1;
	/* A terminal's log has CR CR LF. */
	if (*end == '\r') {
		char *after = end + strspn(end, "\r");

		source->next = *after == '\n' ? after + 1 : after;
	}
	*end = '\0';
	source->place.line++;
	return skip_blanks(line);
}
