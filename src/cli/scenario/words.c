#include "cli/scenario/words.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"

size_t variable_name_length(const char *text)
{
	size_t length = 0;

	while (!is_digit(*text) && (isalnum((uint8_t)text[length]) || text[length] == '_'))
		length++;
	return length;
}

static bool put_variable(FILE *out, const char **cursor, const struct variable *variable,
                         struct error *error)
{
	bool has_braces = take_text(cursor, "{");
	const char *name = *cursor;
	size_t length = variable_name_length(name);

	if (!length && !has_braces) {
		take_text(cursor, "$");
		return fputc('$', out);
	}
	*cursor += length;
	while (variable && (strncmp(variable->name, name, length) != 0 || variable->name[length]))
		variable = variable->outer;
	if (!variable || (has_braces && !take_text(cursor, "}")))
		return error_set(error, "nothing was picked as $%.*s", (int)length, name);
	return fputs(variable->value, out) >= 0;
}

bool words_read(struct words *words, const char *line, bool splits,
                const struct variable *variables, struct error *error)
{
	bool ok = true, in_word = !splits;
	char quote = 0;
	size_t size = 0;
	FILE *out;

	*words = (struct words){};
	out = open_memstream(&words->storage, &size);
	while (ok && *line) {
		/* A pasted command may have no-break spaces. */
		char c = (char)(splits && !quote && take_text(&line, "\xc2\xa0") ? ' ' : *line++);
		bool is_gap = splits && !quote && isspace((uint8_t)c);

		if (is_gap && in_word)
			fputc('\0', out);
		else if (splits && (quote ? c == quote : c == '"' || c == '\''))
			quote = (char)(quote ? 0 : c);
		else if (c == '$' && quote != '\'')
			ok = put_variable(out, &line, variables, error);
		else if (!is_gap)
			fputc(c, out);
		in_word = !is_gap;
	}
	if (in_word)
		fputc('\0', out);
	fclose(out);
	for (char *word = words->storage; word < words->storage + size; word += strlen(word) + 1)
		*array_push(&words->list) = word;
	*array_push(&words->list) = nullptr;
	words->list.count--;
	return ok && (!quote || error_set(error, "a %c is not closed", quote));
}

void words_free(struct words *words)
{
	free(words->list.items);
	free(words->storage);
}
