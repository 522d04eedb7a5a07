// From a link's figures to its colour.
import { ACTIVE, DOWN } from './fabric.js';

/** @typedef {import('./fabric.js').Link} Link */
/** @typedef {{stops: number[][], least: string, most: string, of: (link: Link) => number}} Mode */

// A link's level is 0 when idle, up to STEPS by its figure, and above that when it is at fault.
export const STEPS = 10;
const NOT_ACTIVE_LEVEL = STEPS + 1;
export const DOWN_LEVEL = STEPS + 2;

/** @type {Record<string, Mode>} */
export const MODES = {
  load: {
    stops: [[52, 101, 196], [34, 184, 207], [148, 216, 45], [255, 224, 102]],
    least: '1%', most: '100% of the link', of: link => link.load / 100,
  },
  waiting: {
    stops: [[95, 61, 196], [190, 75, 219], [255, 170, 220]],
    least: '1%', most: '100% of the time', of: link => link.waiting / 100,
  },
  errors: {
    stops: [[150, 130, 60], [252, 196, 25], [255, 249, 219]],
    least: 'few', most: 'many, or growing',
    of: link => (link.hasNewErrors ? 1 : Math.min(Math.log10(1 + link.errors) / 4, 1)),
  },
};

/** @type {(link: Link, mode: Mode) => number} */
export function levelOf(link, mode) {
  if (link.state === ACTIVE) return Math.ceil(mode.of(link) * STEPS);
  return link.state === DOWN ? DOWN_LEVEL : NOT_ACTIVE_LEVEL;
}

/** @type {(level: number, mode: Mode) => string} */
export function colourOf(level, mode) {
  if (level > STEPS) return level === DOWN_LEVEL ? '#ff6b6b' : '#ffa94d';
  if (!level) return '#3d4d6d';
  const place = (level - 1) / (STEPS - 1) * (mode.stops.length - 1);
  const [from, to] = [Math.floor, Math.ceil].map(round => mode.stops[round(place)]);
  return `rgb(${from.map((part, i) => Math.round(part + (to[i] - part) * (place % 1)))})`;
}
