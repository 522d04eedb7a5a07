#include "cli/progress.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"

#define FIRST_AFTER_NS NS_PER_S
#define EVERY_NS       (250 * NS_PER_MS)
#define USUAL_COLUMNS  80

static struct {
	pthread_mutex_t lock;
	pthread_cond_t has_ended;
	pthread_t thread;
	unsigned depth;
	bool has_thread;
	struct error text;
} line = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER };

/* A line that wrapped could not be written over. */
static void draw(uint64_t elapsed_ns)
{
	struct winsize size = {};
	struct error text;

	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	error_set(&text, "fauxfab: %s (%u s)", line.text.message,
	          (unsigned)(elapsed_ns / NS_PER_S));
	text.message[MIN((size_t)(size.ws_col ?: USUAL_COLUMNS), sizeof(text.message)) - 1] = '\0';
	fprintf(stderr, "\r%s\033[K", text_make_printable(text.message, false));
}

static void *show(void *)
{
	uint64_t begun_ns = monotonic_ns(), due_ns = begun_ns + FIRST_AFTER_NS;
	bool has_drawn = false;

	pthread_mutex_lock(&line.lock);
	while (line.depth) {
		struct timespec due = timespec_from_ns(due_ns);

		if (!pthread_cond_clockwait(&line.has_ended, &line.lock, CLOCK_MONOTONIC, &due))
			continue;
		draw(monotonic_ns() - begun_ns);
		has_drawn = true;
		due_ns = monotonic_ns() + EVERY_NS;
	}
	pthread_mutex_unlock(&line.lock);
	if (has_drawn)
		fputs("\r\033[K", stderr);
	return nullptr;
}

void progress_begin(const char *doing)
{
	bool is_first;

	pthread_mutex_lock(&line.lock);
	is_first = !line.depth++;
	pthread_mutex_unlock(&line.lock);
	if (!is_first)
		return;
	progress_say("%s", doing);
	line.has_thread =
		isatty(STDERR_FILENO) && !pthread_create(&line.thread, nullptr, show, nullptr);
}

void progress_end(void)
{
	bool is_last;

	pthread_mutex_lock(&line.lock);
	is_last = !--line.depth;
	pthread_cond_signal(&line.has_ended);
	pthread_mutex_unlock(&line.lock);
	if (is_last && line.has_thread)
		pthread_join(line.thread, nullptr);
}

void progress_say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	pthread_mutex_lock(&line.lock);
	*line.text.message = '\0';
	error_append_v(&line.text, format, arguments);
	pthread_mutex_unlock(&line.lock);
	va_end(arguments);
}
