// Where things are on the screen. Rows keep their height, so zooming only spreads them out.
import { farEnd } from './fabric.js';

/** @typedef {import('./fabric.js').Fabric} Fabric */
/** @typedef {import('./fabric.js').FabricNode} FabricNode */
/** @typedef {import('./fabric.js').Link} Link */
/** @typedef {{width: number, height: number, zoom: number, x: number, y: number}} View */

/**
 * A rectangle around x and y. It is a shown node, or with a `link` an adapter beside its switch.
 * @typedef {object} Box
 * @property {FabricNode} node
 * @property {number} x
 * @property {number} y
 * @property {number} width
 * @property {number} height
 * @property {number} angle
 * @property {Link} [link]
 */

/** @typedef {{nodes: Map<FabricNode, Box>, cells: Map<Link, Box>}} Layout */

const MARGIN = 20;
const TOP = 58;
const BOTTOM = 30;
const CHARACTER = 6.6;
const LINE = 20;

/** @type {(node: FabricNode) => string} */
export const shortName = node => node.name.replace(/^MF0;([^:]+):.*/, '$1');

/** @type {(nodes: FabricNode[]) => number} */
const labelWidth = nodes => 18 + CHARACTER *
  nodes.reduce((most, node) => Math.max(most, Math.min(shortName(node).length, 26)), 0);

/**
 * A list of names where there is room, else a grid of squares.
 * @param {Layout} layout
 * @param {Box} box Of the switch.
 * @param {number} room
 * @param {number} depth
 * @param {number} most The most adapters that a switch beside it has.
 */
function placeCells(layout, box, room, depth, most) {
  let columns = 1;
  let across = Math.min(room, 170);
  let down = Math.min(depth / most, LINE + 4);
  if (across < 64 || down < 14) {
    const side = Math.min(Math.sqrt(room * depth / most), 26);
    columns = Math.max(1, Math.min(Math.round(room / side), most));
    across = Math.min(room / columns, 26);
    down = Math.min(depth / Math.ceil(most / columns), Math.max(across, 9));
  }
  const [sin, cos] = [Math.sin(box.angle), Math.cos(box.angle)];
  const gap = Math.min(across, down) > 12 ? 3 : Number(Math.min(across, down) > 3);
  box.node.folded.forEach((link, i) => {
    const right = (i % columns - (columns - 1) / 2) * across;
    const below = box.height / 2 + 5 + (Math.floor(i / columns) + 0.5) * down;
    layout.cells.set(link, {
      node: farEnd(link, box.node).node, link, angle: box.angle,
      x: box.x + right * cos - below * sin, y: box.y + right * sin + below * cos,
      width: across - gap, height: down - gap,
    });
  });
}

/** @type {(room: number, label: number) => {width: number, height: number}} */
function boxSize(room, label) {
  if (room >= Math.min(label, 110)) return { width: Math.min(room, Math.max(label, 96)), height: 28 };
  return room >= 12 ? { width: Math.min(room, 24), height: Math.min(label, 120) }
    : { width: Math.max(room, 1), height: 24 };
}

/** @type {(nodes: FabricNode[]) => number} */
const mostFolded = nodes => nodes.reduce((most, node) => Math.max(most, node.folded.length), 0);

/** @type {(node: FabricNode) => number[]} */
const spotOf = node => node.spot || [0, 0];

/** @type {(layout: Layout, shown: FabricNode[], view: View) => void} */
function placeRows(layout, shown, view) {
  const levels = [...new Set(shown.map(node => spotOf(node)[1]))].sort((a, b) => a - b);
  const rows = levels.map(y => shown.filter(node => spotOf(node)[1] === y));
  const fullest = rows.reduce((best, row) => (mostFolded(row) >= mostFolded(best) ? row : best));
  const free = view.height - TOP - BOTTOM;
  const depth = Math.min(mostFolded(fullest) * (LINE + 4), free * (rows.length > 1 ? 0.3 : 0.8));
  const sizes = rows.map(row => {
    const slot = (view.width - 2 * MARGIN) * view.zoom / row.length;
    const room = slot - Math.min(slot * 0.2, 24);
    return { slot, room, ...boxSize(room, labelWidth(row)) };
  });
  const spare = Math.max(free - depth - sizes.reduce((sum, size) => sum + size.height, 0), 0);
  // A stray switch or two above a large fabric get little room.
  const weights = rows.slice(0, -1).map(row => Math.min(row.length / (shown.length / 30), 1) + 0.2);
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  let top = TOP + (rows.length > 1 ? 0 : spare / 2);
  rows.forEach((row, level) => {
    const { slot, room, width, height } = sizes[level];
    const most = mostFolded(row);
    const gap = spare * (weights[level] / total || 0);
    row.sort((a, b) => spotOf(a)[0] - spotOf(b)[0]).forEach((node, i) => {
      const x = MARGIN + view.x + (i + 0.5) * slot;
      const box = { node, x, y: top + height / 2, width, height, angle: 0 };
      layout.nodes.set(node, box);
      placeCells(layout, box, room, row === fullest ? depth : Math.min(gap / 4, 5 * most, 40), most);
    });
    top += height + gap + (row === fullest ? depth : 0);
  });
}

/** @type {(layout: Layout, shown: FabricNode[], view: View) => void} */
function placeRing(layout, shown, view) {
  const radius = 0.32 * Math.min(view.width, view.height - TOP) * view.zoom;
  const room = 0.8 * 2 * Math.PI * radius / shown.length;
  const size = boxSize(Math.min(room, 24), Math.min(labelWidth(shown), 80));
  const [middleX, middleY] = [0, 1].map(
    axis => shown.reduce((sum, node) => sum + spotOf(node)[axis], 0) / shown.length);
  const most = mostFolded(shown);
  for (const node of shown) {
    const turn = Math.atan2(spotOf(node)[1] - middleY, spotOf(node)[0] - middleX);
    const out = radius + size.height / 2;
    const box = {
      node, ...size, angle: turn - Math.PI / 2,
      x: MARGIN + view.x + (view.width / 2 - MARGIN) * view.zoom + out * Math.cos(turn),
      y: view.y + (view.height + TOP / 3) / 2 * view.zoom + out * Math.sin(turn),
    };
    layout.nodes.set(node, box);
    placeCells(layout, box, Math.min(room, 60), 48, most);
  }
}

/** @type {(fabric: Fabric, view: View) => Layout} */
export function layOut(fabric, view) {
  const layout = { nodes: new Map(), cells: new Map() };
  (fabric.isRing ? placeRing : placeRows)(layout, fabric.nodes.filter(node => node.spot), view);
  return layout;
}

/** @type {(layout: Layout, node: FabricNode) => Box | undefined} */
export const boxOf = (layout, node) => layout.nodes.get(node) ||
  node.links.map(link => layout.cells.get(link)).find(Boolean);

/** @type {(layout: Layout, x: number, y: number) => Box | undefined} */
export const boxAt = (layout, x, y) => [...layout.nodes.values(), ...layout.cells.values()].find(box => {
  const [sin, cos] = [Math.sin(box.angle), Math.cos(box.angle)];
  return Math.abs((x - box.x) * cos + (y - box.y) * sin) <= box.width / 2 + 1 &&
    Math.abs((y - box.y) * cos - (x - box.x) * sin) <= box.height / 2 + 1;
});
