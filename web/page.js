// Filling in the page. Whatever comes from the fabric goes in as text.

/** @typedef {{text: string, note?: string, isBad?: boolean, isCurrent?: boolean, choose?: () => void}} Row */

/** @type {(id: string) => HTMLElement} */
export const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(tag: string, text: string, className?: string) => HTMLElement} */
export const element = (tag, text, className = '') =>
  Object.assign(document.createElement(tag), { textContent: text, className });

/** @type {(value: number) => string} */
export const count = value => value.toLocaleString('en');

/** @type {(bits: number) => string} */
export function bitRate(bits) {
  const power = Math.min(Math.max(Math.floor(Math.log10(bits) / 3), 0), 4);
  return `${Number((bits / 1000 ** power).toPrecision(3))} ${['', 'k', 'M', 'G', 'T'][power]}b/s`;
}

/** @type {WeakMap<HTMLElement, string>} */
const shown = new WeakMap();

/**
 * Leaves what has not changed alone, so that the user's selection and clicks survive.
 * @type {(id: string, contents: unknown, make: () => HTMLElement[]) => void}
 */
export function fill(id, contents, make) {
  const key = JSON.stringify(contents);
  if (shown.get(byId(id)) !== key) byId(id).replaceChildren(...make());
  shown.set(byId(id), key);
}

/** @type {(id: string, rows: Row[]) => void} */
export const fillList = (id, rows) => fill(id, rows, () => rows.map(row => {
  const item = element('li', '');
  item.append(element('span', row.text));
  if (row.note) item.append(element('span', row.note, row.isBad ? 'bad' : ''));
  item.setAttribute('aria-current', String(Boolean(row.isCurrent)));
  if (row.choose) {
    item.tabIndex = 0;
    item.addEventListener('click', row.choose);
    item.addEventListener('keydown', event => event.key === 'Enter' && item.click());
  }
  return item;
}));

/** @type {(id: string, pairs: [string, string][]) => void} */
export const fillPairs = (id, pairs) => fill(id, pairs, () => pairs.map(([name, value]) => {
  const pair = element('div', '');
  pair.append(element('dt', name), element('dd', value));
  return pair;
}));
