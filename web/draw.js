// Painting the map.
import { DOWN_LEVEL, STEPS, colourOf, levelOf } from './colours.js';
import { shortName } from './layout.js';

/** @typedef {import('./fabric.js').Link} Link */
/** @typedef {import('./layout.js').Box} Box */
/** @typedef {CanvasRenderingContext2D} Pen */

/**
 * @typedef {object} Scene
 * @property {import('./fabric.js').Fabric} fabric
 * @property {import('./layout.js').Layout} layout
 * @property {import('./layout.js').View} view
 * @property {import('./colours.js').Mode} mode
 * @property {import('./fabric.js').FabricNode | null} chosen
 * @property {Link[]} path
 * @property {boolean} isMoving
 */

// While the map moves it draws no more lines than this, the worst first.
const LINES_IN_MOTION = 300;

/** @type {(box: Box, side: number, offset?: number) => [number, number]} */
function edgeOf(box, side, offset = 0) {
  const [right, below] = [0.85 * offset * box.width, side * box.height / 2];
  const [sin, cos] = [Math.sin(box.angle), Math.cos(box.angle)];
  return [box.x + right * cos - below * sin, box.y + right * sin + below * cos];
}

/** @type {(pen: Pen, scene: Scene, link: Link) => void} */
function traceLink(pen, scene, link) {
  const [a, b] = link.ends.map(end => scene.layout.nodes.get(end.node) || scene.layout.cells.get(link));
  if (!a || !b) return;
  if (a.link || b.link) {
    const [cell, box] = a.link ? [a, b] : [b, a];
    pen.moveTo(...edgeOf(box, 1));
    pen.lineTo(cell.x, cell.y);
    return;
  }
  const isLevel = scene.fabric.isRing || a.y === b.y;
  const from = edgeOf(a, isLevel || a.y > b.y ? -1 : 1, link.ends[0].offset);
  const to = edgeOf(b, isLevel || b.y > a.y ? -1 : 1, link.ends[1].offset);
  pen.moveTo(...from);
  if (!isLevel) {
    pen.lineTo(...to);
    return;
  }
  const bow = Math.max(Math.hypot(a.x - b.x, a.y - b.y) * (scene.fabric.isRing ? 0.3 : 0.06), 16);
  const spread = a === b ? 14 : 0;
  pen.bezierCurveTo(from[0] + bow * Math.sin(a.angle) - spread, from[1] - bow * Math.cos(a.angle),
    to[0] + bow * Math.sin(b.angle) + spread, to[1] - bow * Math.cos(b.angle), ...to);
}

/** @type {(pen: Pen, scene: Scene, links: Link[]) => void} */
function strokeLinks(pen, scene, links) {
  // One by one: a single path with thousands of crossings is far slower to fill.
  for (const link of links) {
    pen.beginPath();
    traceLink(pen, scene, link);
    pen.stroke();
  }
}

/**
 * Idle links that only pass through would hide the rest.
 * @type {(scene: Scene, link: Link, level: number) => boolean}
 */
function isInSight(scene, link, level) {
  const ends = link.ends.map(end => (scene.layout.nodes.get(end.node) || { x: 0 }).x);
  return level ? Math.max(...ends) >= 0 && Math.min(...ends) <= scene.view.width
    : ends.some(x => x >= 0 && x <= scene.view.width);
}

/** @type {(pen: Pen, scene: Scene, bundles: Link[][], strength: number) => void} */
function drawBundles(pen, scene, bundles, strength) {
  /** @type {Link[][]} */
  const byLevel = Array.from({ length: DOWN_LEVEL + 1 }, () => []);
  let left = scene.isMoving ? LINES_IN_MOTION : Infinity;
  for (const bundle of bundles) {
    const level = Math.max(...bundle.map(link => levelOf(link, scene.mode)));
    if (isInSight(scene, bundle[0], level)) byLevel[level].push(bundle[0]);
  }
  for (const links of [...byLevel].reverse()) left -= (links.length = Math.min(links.length, left));
  let above = byLevel.reduce((sum, links) => sum + links.length, 0);
  byLevel.forEach((links, level) => {
    // The more lines are this bad or worse, the fainter each, so that the worst stand out.
    const alpha = Math.min(1, (level ? 7 : 13) / Math.sqrt(above));
    above -= links.length;
    pen.globalAlpha = level > STEPS ? Math.max(alpha, 0.5) : alpha * strength;
    pen.strokeStyle = colourOf(level, scene.mode);
    pen.lineWidth = level && alpha > 0.6 ? 1.8 : 1;
    pen.setLineDash(level > STEPS ? [5, 4] : []);
    strokeLinks(pen, scene, links);
  });
  pen.setLineDash([]);
  pen.globalAlpha = 1;
}

/** @type {(pen: Pen, box: Box, colour: string) => void} */
function drawLabel(pen, box, colour) {
  const length = Math.max(box.width, box.height) - 8;
  const name = shortName(box.node);
  let text = name;
  if (Math.min(box.width, box.height) < 11 || length < 30) return;
  if (box.height > box.width) pen.rotate((Math.sin(box.angle) < 0 ? 1 : -1) * Math.PI / 2);
  for (let keep = Math.min(text.length, 40); keep > 2 && pen.measureText(text).width > length; keep--) {
    text = name.includes(' ') ? `${name.slice(0, keep - 1)}…` : `…${name.slice(1 - keep)}`;
  }
  pen.fillStyle = colour;
  pen.fillText(text, 0, 0.5);
}

/** @type {(pen: Pen, scene: Scene, box: Box, fill: string, ink: string, outline: string) => void} */
function drawBox(pen, scene, box, fill, ink, outline) {
  const { x, y, width, height } = box;
  if (x + width + height < 0 || x - width - height > scene.view.width) return;
  pen.fillStyle = fill;
  if (width < 8 && !box.angle && !outline) {
    pen.fillRect(x - width / 2, y - height / 2, width, height);
    return;
  }
  pen.save();
  pen.translate(x, y);
  pen.rotate(box.angle);
  pen.beginPath();
  /** @type {any} */ (pen).roundRect(-width / 2, -height / 2, width, height, Math.min(width, height, 25) / 5);
  pen.fill();
  pen.strokeStyle = outline || fill;
  if (outline) pen.stroke();
  drawLabel(pen, box, ink);
  pen.restore();
}

/** @type {(pen: Pen, scene: Scene) => void} */
function drawBoxes(pen, scene) {
  const colours = Array.from({ length: DOWN_LEVEL + 1 }, (_, level) => colourOf(level, scene.mode));
  const lit = new Set([scene.chosen, ...scene.path.flatMap(link => link.ends.map(end => end.node))]);
  pen.font = '11px system-ui, sans-serif';
  pen.textAlign = 'center';
  pen.textBaseline = 'middle';
  pen.lineWidth = 2;
  for (const [link, box] of scene.layout.cells) {
    const level = box.node.isFaulty ? DOWN_LEVEL : levelOf(link, scene.mode);
    drawBox(pen, scene, box, level ? colours[level] : '#222e48', level > 2 ? '#0d1320' : '#dde5f2',
      lit.has(box.node) ? '#fff' : '');
  }
  for (const [node, box] of scene.layout.nodes) {
    const sound = box.width < 8 ? '#7488ad' : '#3a4c73';
    drawBox(pen, scene, box, node.isFaulty ? '#c92a2a' : sound, '#f1f5fb', lit.has(node) ? '#fff' : '');
  }
}

/** @type {(pen: Pen, scene: Scene) => void} */
export function draw(pen, scene) {
  const { bundles } = scene.fabric;
  const own = bundles.filter(([link]) => link.ends.some(end => end.node === scene.chosen));
  pen.clearRect(0, 0, scene.view.width, scene.view.height);
  drawBundles(pen, scene, bundles, own.length || scene.path.length ? 0.4 : 1);
  drawBundles(pen, scene, own, 1);
  pen.strokeStyle = '#fff';
  pen.lineWidth = 2.5;
  strokeLinks(pen, scene, scene.path);
  drawBoxes(pen, scene);
}
