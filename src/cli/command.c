#include "cli/command.h"
#include "base/text.h"
#include "cli/call.h"

#define COMMANDS_MAX 64

const struct command *commands_all(void)
{
	static const struct command *const own[] = {
		&run_command,   &up_command,      &exec_command,  &ssh_command,
		&down_command,  &list_command,    &topo_command,  &play_command,
		&wait_command,  &web_command,     &ibsim_command, &sample_command,
		&sysfs_command, &capture_command, &check_command, &save_command,
	};
	static struct command all[COMMANDS_MAX];
	unsigned count = 0;

	if (all->name)
		return all;
	for (; count < ARRAY_SIZE(own); count++)
		all[count] = *own[count];
	for (const struct operation *const *entry = operations; *entry; entry++)
		if ((*entry)->summary)
			all[count++] = (struct command){ (*entry)->name,    nullptr,
				                         (*entry)->summary, (*entry)->example,
				                         BIT(OPTION_JSON),  .operation = *entry,
				                         run_operation };
	while (count--)
		if (all[count].operation)
			command_take_parameters(&all[count]);
	return all;
}

/* It returns what follows the first word of the command's name if that is `word`, else null. */
static const char *after_word(const struct command *command, const char *word)
{
	const char *rest = command->name;

	return *word && take_text(&rest, word) && (!*rest || take_text(&rest, " ")) ? rest
	                                                                            : nullptr;
}

bool is_command_group(const char *word)
{
	for_each_command(command)
		if (*(after_word(command, word) ?: ""))
			return true;
	return false;
}

void print_commands(FILE *out, const char *group)
{
	fprintf(out, "Usage: fauxfab COMMAND [OPTIONS]\n\n%sCommands:\n",
	        group ? ""
	              : "Emulates an InfiniBand, Omni-Path or RoCE fabric, with no hardware and no "
	                "root.\n\n");
	for_each_command(command)
		if (!group || after_word(command, group))
			fprintf(out, "  %s %-*s %s\n", command->name,
			        32 - (int)strlen(command->name), command->operands,
			        command->summary);
	fputs("\n`fauxfab COMMAND --help` shows a command's options and an example.\n", out);
}

static void explain_unknown(const char *word, const char *second)
{
	const struct command *nearest = commands_all();

	for_each_command(command)
		if (text_distance(word, command->name) < text_distance(word, nearest->name))
			nearest = command;
	if (is_command_group(word)) {
		say(*second ? "%s has no command \"%s\"" : "%s needs one more word%s", word,
		    second);
		print_commands(stderr, word);
	} else if (*word == '-') {
		fail_usage(nullptr, "the command comes first, and options such as %s after it",
		           word);
	} else {
		fail_usage(nullptr, "no command is called \"%s\"; the nearest is \"%s\"", word,
		           nearest->name);
	}
}

const struct command *command_find(int *count, char ***words)
{
	const char *first = *count ? (*words)[0] : "", *second = *count > 1 ? (*words)[1] : "";

	for_each_command(command) {
		const char *rest = after_word(command, first);

		if (rest && (!*rest || !strcmp(rest, second))) {
			*count -= !!*rest;
			*words += !!*rest;
			return command;
		}
	}
	explain_unknown(first, second);
	return nullptr;
}
