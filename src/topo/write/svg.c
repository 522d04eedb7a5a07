/* The SVG picture of a fabric colours each link by its speed. */
#include <math.h>
#include <string.h>

#include "topo/summary.h"
#include "topo/write/arrange.h"
#include "topo/write/write.h"

#define LEGEND_HEIGHT 44.0
#define LEGEND_STEP   120.0
#define WIDTH_MIN     520.0

static const char *const colours[SPEED_COUNT] = {
	"#7f7f7f", "#8c564b", "#a8a820", "#e377c2", "#9467bd", "#17a2b8",
	"#1f66c4", "#2c9a3c", "#e8710a", "#6d8b9c", "#0b5f7a",
};

/* It writes at most `limit` characters, and only whole ones. */
static void write_escaped(FILE *out, const char *text, size_t limit)
{
	for (const char *c = text; *c; c++) {
		if ((*c & 0xc0) != 0x80 && !limit--)
			return;
		fprintf(out, strchr("&<>", *c) ? "&#%d;" : "%c", *c);
	}
}

struct point {
	double x, y;
};

/* It returns the end or side of a label that faces `towards`. */
static struct point anchor(const struct arrangement *picture, const struct spot *spot,
                           const struct spot *towards)
{
	double dx = picture->width / 2 - spot->x, dy = picture->height / 2 - spot->y;
	double reach = spot->length / 2;

	if (picture->is_ring)
		return (struct point){ spot->x + dx * reach / hypot(dx, dy),
			               spot->y + dy * reach / hypot(dx, dy) };
	reach = spot->degrees != 0 ? reach : LABEL_HEIGHT / 2;
	return (struct point){ spot->x, spot->y + (towards->y > spot->y ? reach : -reach) };
}

static void write_link(FILE *out, const struct arrangement *picture, const struct port *port,
                       unsigned cables)
{
	const struct spot *near = &picture->spots[port->node],
			  *far = &picture->spots[port->peer_node];
	struct point a = anchor(picture, near, far), b = anchor(picture, far, near);
	struct point bend = { (a.x + b.x) / 2, (a.y + b.y) / 2 };
	double span = hypot(a.x - b.x, a.y - b.y);

	if (picture->is_ring) {
		double pull = MIN(0.1 + span / picture->width, 0.7);

		bend.x += (picture->width / 2 - bend.x) * pull;
		bend.y += (picture->height / 2 - bend.y) * pull;
	} else if (near->y == far->y) {
		bend.y -= MIN(20 + span / 4, 36);
	}
	fprintf(out,
	        "<path d=\"M%.0f %.0fQ%.0f %.0f %.0f %.0f\" stroke=\"%s\" "
	        "stroke-width=\"%.1f\"/>\n",
	        a.x, a.y, bend.x, bend.y, b.x, b.y, colours[port->rate.speed], sqrt(cables));
}

/* Cables that run side by side make one thicker line. */
static void write_links(FILE *out, const struct fabric *fabric, const struct arrangement *picture,
                        const struct node *node)
{
	bool done[NODE_MAX_PORTS + 1] = { false };

	for_each_port_of(port, fabric, node) {
		unsigned cables = 0;

		if (done[port->number] || !port_starts_cable(fabric, port) ||
		    !picture->spots[port->peer_node].is_shown)
			continue;
		for (const struct port *other = port;
		     other <= node_port(fabric, node, node->port_count); other++) {
			if (other->peer != NONE && other->peer_node == port->peer_node &&
			    other->rate.speed == port->rate.speed) {
				done[other->number] = true;
				cables++;
			}
		}
		write_link(out, picture, port, cables);
	}
}

static void write_label(FILE *out, const struct fabric *fabric, const struct node *node,
                        const struct spot *spot)
{
	struct label label = picture_label(fabric, node);

	fprintf(out, "<g transform=\"translate(%.1f %.1f) rotate(%.1f)\"><title>", spot->x, spot->y,
	        spot->degrees);
	write_escaped(out, label.text, SIZE_MAX);
	fprintf(out,
	        "</title><rect x=\"%.1f\" y=\"%.0f\" width=\"%.1f\" height=\"%.0f\" rx=\"3\" "
	        "fill=\"%s\" stroke=\"#456\"/><text y=\"3.5\">",
	        -spot->length / 2, -LABEL_HEIGHT / 2, spot->length, LABEL_HEIGHT,
	        node_is_switch(node) ? "#dbe7f6" : "#fff");
	write_escaped(out, label.text, LABEL_MAX_CHARS);
	if (spot->folded)
		fprintf(out, " +%u", spot->folded);
	fputs("</text></g>\n", out);
}

static void write_legend(FILE *out, const struct summary *summary, bool is_folded)
{
	double x = 20;

	fprintf(out, "<text x=\"20\" y=\"20\">%u hosts, %u switches, %u links%s</text>\n",
	        summary->hosts, summary->switches, summary->links,
	        is_folded ? "; +N is the adapters on a switch" : "");
	for (unsigned speed = 0; speed < SPEED_COUNT; speed++) {
		unsigned count = 0;

		for (unsigned width = 0; width < WIDTH_COUNT; width++)
			count += summary->links_by_rate[width][speed];
		if (!count)
			continue;
		fprintf(out,
		        "<text x=\"%.0f\" y=\"36\" fill=\"%s\" font-weight=\"bold\">%u %s</text>\n",
		        x, colours[speed], count, speed_name(speed));
		x += LEGEND_STEP / 2;
	}
}

void write_svg(FILE *out, const struct fabric *fabric)
{
	struct arrangement picture = arrange(fabric);
	struct summary summary = fabric_summary(fabric);
	double width = MAX(picture.width, WIDTH_MIN), height = picture.height + LEGEND_HEIGHT;
	bool is_folded = false;

	for_each_node(node, fabric)
		is_folded |= picture.spots[node_index(fabric, node)].folded;
	fprintf(out,
	        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
	        "viewBox=\"0 0 %.0f %.0f\" font-family=\"monospace\" font-size=\"10\">\n"
	        "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
	        width, height, width, height);
	write_legend(out, &summary, is_folded);
	/* The more lines cross, the fainter each is. */
	fprintf(out,
	        "<g transform=\"translate(%.0f %.0f)\" text-anchor=\"middle\">\n<g fill=\"none\" "
	        "stroke-opacity=\"%.2f\">\n",
	        (width - picture.width) / 2, LEGEND_HEIGHT,
	        MIN(0.8, MAX(0.08, 12 / sqrt(summary.links + 1))));
	for_each_node(node, fabric)
		if (picture.spots[node_index(fabric, node)].is_shown)
			write_links(out, fabric, &picture, node);
	fputs("</g>\n", out);
	for_each_node(node, fabric)
		if (picture.spots[node_index(fabric, node)].is_shown)
			write_label(out, fabric, node, &picture.spots[node_index(fabric, node)]);
	fputs("</g>\n</svg>\n", out);
	free(picture.spots);
}
