#include "cli/ssh_arguments.h"

#include <getopt.h>
#include <string.h>

#include "base/text.h"

/* These are the letters of ssh(1). */
#define LETTERS "+1246AaCfGgKkMNnqsTtVvXxYyB:b:c:D:E:e:F:I:i:J:L:l:m:O:o:P:p:Q:R:S:W:w:"

/* It takes an option in the form "Key=Value" or "Key Value". */
static void take_option(struct ssh_arguments *given, const char *text)
{
	char *rest = format("%s", skip_blanks(text));
	const char *key = strsep(&rest, "= \t");

	if (rest && !strcasecmp(key, "RemoteCommand") &&
	    strcasecmp(rest += strspn(rest, "= \t"), "none") != 0)
		given->configured_command = format("%s", rest);
	for (char *word; rest && *(rest += strspn(rest, "= \t"));) {
		bool is_quoted = *rest == '"';

		rest += is_quoted;
		word = strsep(&rest, is_quoted ? "\"" : " \t");
		if (!strcasecmp(key, "SendEnv"))
			*array_push(&given->sent_variables) = word;
		else if (!strcasecmp(key, "SetEnv") && strchr(word, '='))
			*array_push(&given->set_variables) = word;
		else if (!strcasecmp(key, "StdinNull"))
			given->has_no_input = !strcasecmp(word, "yes");
	}
}

/* It returns false for a letter by which ssh itself answers, and connects to nobody. */
static bool take_letter(struct ssh_arguments *given, int letter)
{
	given->has_no_input |= letter == 'n' || letter == 'f';
	given->goes_behind |= letter == 'f';
	given->is_subsystem |= letter == 's';
	if (letter == 'o')
		take_option(given, optarg);
	if (strchr("DLNRWw", letter))
		given->refused = "forwarding";
	if (letter == 'O')
		given->refused = "master to control";
	if (letter == '?')
		given->refused = "such option";
	return !strchr("GQV", letter);
}

/* It takes [USER@]HOST, or ssh://[USER@]HOST[:PORT]. */
static char *host_of(const char *text)
{
	bool is_link = take_text(&text, "ssh://");

	text = strrchr(text, '@') ? strrchr(text, '@') + 1 : text;
	return format("%.*s", (int)strcspn(text, is_link ? ":/" : ""), text);
}

/* Options may come on either side of the destination, unless "--" has ended them. */
void ssh_arguments_parse(struct ssh_arguments *given, char **words)
{
	bool connects = true;
	int count = 0, letter;

	*given = (struct ssh_arguments){};
	while (words[count])
		count++;
	opterr = optind = 0;
	for (bool goes_on = true; goes_on;) {
		while ((letter = getopt(count, words, LETTERS)) != -1)
			connects &= take_letter(given, letter);
		goes_on = !given->destination && optind < count;
		if (goes_on) {
			given->destination = host_of(words[optind]);
			goes_on = strcmp(words[optind++ - 1], "--") != 0;
		}
	}
	given->command = words + MIN(optind, count);
	given->destination = connects ? given->destination : nullptr;
}
