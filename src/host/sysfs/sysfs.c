/* This file reads the tables: it finds a folder's entry by its name, and lists them all. */
#include <errno.h>

#include "base/text.h"
#include "host/sysfs/attribute.h"

#define for_each_row(it, folder)                                                                   \
	for (auto it = (folder)->attribute->inside; (it) && (it)->name;                            \
	     (it) = (it)[1].more ?: (it) + 1)

struct sysfs_file sysfs_root(const struct fabric *fabric, const struct host *host)
{
	static const struct sysfs_attribute root = SHARED("", sysfs_top);

	return (struct sysfs_file){ SYSFS_SHARED, &root, fabric, host };
}

const char *sysfs_name(const struct sysfs_file *file)
{
	return file->attribute->name;
}

/* It returns what follows the row's part of the name, or null if the name is not the row's. */
static const char *name_ending(const struct sysfs_attribute *row, const char *name)
{
	for (const char *start = row->name; *start; start++)
		if (*start != *name++)
			return nullptr;
	return row->count || !*name ? name : nullptr;
}

enum sysfs_claim sysfs_claim(const struct sysfs_file *folder, const char *name)
{
	for_each_row(row, folder)
		if (name_ending(row, name))
			return row->kind == SYSFS_SHARED                ? CLAIM_SHARED
			       : row->kind == SYSFS_TEXT || !*row->name ? CLAIM_IF_FOUND
			                                                : CLAIM_ALWAYS;
	return CLAIM_NONE;
}

static int stop_at_once(void *, const char *, const struct sysfs_file *)
{
	return true;
}

static bool take_member(const struct sysfs_file *folder, const struct sysfs_attribute *row,
                        unsigned index, struct sysfs_file *member)
{
	*member = *folder;
	member->kind = row->kind;
	member->attribute = row;
	member->index = row->count ? index : folder->index;
	return (!row->choose || row->choose(member)) &&
	       (!row->is_never_empty || sysfs_list(member, stop_at_once, nullptr));
}

static unsigned member_count(const struct sysfs_file *folder, const struct sysfs_attribute *row)
{
	if ((row->traits && !(folder->node && node_has(folder->node, row->traits))) ||
	    (row->exists && !row->exists(folder)))
		return 0;
	return row->count ? row->count(folder) : 1;
}

static bool find_member(const struct sysfs_file *folder, const struct sysfs_attribute *row,
                        const char *ending, struct sysfs_file *member)
{
	unsigned count = member_count(folder, row);
	char room[SYSFS_NAME_MAX];
	uint64_t index = 0;

	/* A name has one spelling, so its number has no leading zero. */
	if (!row->label)
		return (!row->count ||
		        ((*ending != '0' || !ending[1]) && take_decimal(&ending, &index))) &&
		       !*ending && index < count && take_member(folder, row, index, member);
	for (; index < count; index++) {
		const char *label = take_member(folder, row, index, member)
		                            ? row->label(member, room)
		                            : nullptr;

		if (label && !strcmp(label, ending))
			return true;
	}
	return false;
}

bool sysfs_enter(struct sysfs_file *file, const char *name)
{
	struct sysfs_file member;

	if (file->kind != SYSFS_SHARED && file->kind != SYSFS_FOLDER)
		return false;
	for_each_row(row, file) {
		const char *ending = name_ending(row, name);

		if (ending && (file->host || row->kind == SYSFS_SHARED) &&
		    find_member(file, row, ending, &member)) {
			*file = member;
			return true;
		}
	}
	return false;
}

bool sysfs_descend(struct sysfs_file *file, const char *path)
{
	char name[SYSFS_NAME_MAX];

	while (take_text(&path, "/") && *path) {
		size_t length = strchrnul(path, '/') - path;

		if (length >= sizeof(name))
			return false;
		*(char *)mempcpy(name, path, length) = '\0';
		if (!sysfs_enter(file, name))
			return false;
		path += length;
	}
	return true;
}

/* It returns null for a member that is skipped. */
static const char *member_name(const struct sysfs_file *member, char name[SYSFS_NAME_MAX])
{
	const struct sysfs_attribute *row = member->attribute;
	char room[SYSFS_NAME_MAX];
	const char *label;

	if (!row->count)
		return row->name;
	label = row->label ? row->label(member, room) : (sprintf(room, "%u", member->index), room);
	return label ? (snprintf(name, SYSFS_NAME_MAX, "%s%s", row->name, label), name) : nullptr;
}

int sysfs_list(const struct sysfs_file *folder, sysfs_visitor *visit, void *context)
{
	int result = 0;

	for_each_row(row, folder) {
		unsigned count = folder->host ? member_count(folder, row) : 0;

		for (unsigned index = 0; !result && index < count; index++) {
			char room[SYSFS_NAME_MAX];
			struct sysfs_file member;
			const char *name = take_member(folder, row, index, &member)
			                           ? member_name(&member, room)
			                           : nullptr;

			result = name ? visit(context, name, &member) : 0;
		}
	}
	return result;
}

struct tour {
	sysfs_visitor *visit;
	void *context;
	char path[SYSFS_PATH_MAX];
};

static int tour_entry(void *context, const char *name, const struct sysfs_file *file)
{
	struct tour *tour = context;
	size_t length = strlen(tour->path);
	int result;

	snprintf(tour->path + length, sizeof(tour->path) - length, "/%s", name);
	result = tour->visit(tour->context, tour->path, file);
	if (!result && file->kind <= SYSFS_FOLDER)
		result = sysfs_list(file, tour_entry, tour);
	tour->path[length] = '\0';
	return result;
}

int sysfs_walk(const struct fabric *fabric, const struct host *host, sysfs_visitor *visit,
               void *context)
{
	struct sysfs_file top = sysfs_root(fabric, host);

	sysfs_enter(&top, "sys");
	return sysfs_list(&top, tour_entry, &(struct tour){ visit, context, "/sys" });
}

int sysfs_read(const struct sysfs_file *file, char *text)
{
	enum read_outcome outcome = READ_AGAIN;
	int length;

	/* No write changes a link, so finding a file never waits. */
	if (file->kind == SYSFS_LINK)
		return file->attribute->show(file, text);
	for_each_reading(file->fabric, outcome)
		length = sysfs_is_gone(file) ? -ENODEV : file->attribute->show(file, text);
	return outcome == READ_VALID ? length : -EBUSY;
}

/* The target starts from the last folder that holds both the link and the target's own entry. */
int sysfs_read_link(const struct sysfs_file *file, const char *path, char text[SYSFS_TEXT_MAX])
{
	char target[SYSFS_TEXT_MAX], *end = text;
	size_t common = 0;

	sysfs_read(file, target);
	for (size_t i = 0; path[i] && path[i] == target[i]; i++)
		common = path[i] == '/' ? i + 1 : common;
	for (const char *slash = path + common; (slash = strchr(slash, '/')); slash++)
		end = stpcpy(end, "../");
	return (int)(stpcpy(end, target + common) - text);
}

void sysfs_print(const struct sysfs_file *file, FILE *out)
{
	file->attribute->print(file, out);
}
