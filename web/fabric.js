// What the page knows of the fabric, and asking the server for it.

/**
 * @typedef {object} FabricNode
 * @property {number} index
 * @property {string} name
 * @property {string} guid
 * @property {boolean} isSwitch
 * @property {boolean} isFaulty
 * @property {number[] | null} spot Where the server would put it; null if folded into its switches.
 * @property {Link[]} links
 * @property {Link[]} folded Those to the adapters that it stands for.
 */

/** @typedef {{node: FabricNode, port: number, offset?: number}} End The offset is along its box. */

/**
 * @typedef {object} Link
 * @property {End[]} ends
 * @property {number} state The lesser of its ports'.
 * @property {number} load In per cent, in the busier direction.
 * @property {number} waiting
 * @property {number} errors
 * @property {boolean} hasNewErrors
 */

/**
 * @typedef {object} Fabric
 * @property {FabricNode[]} nodes
 * @property {Map<number, Link>} links
 * @property {Link[][]} bundles Each is one line between two shown nodes.
 * @property {boolean} isRing
 * @property {number} cablings
 * @property {boolean} hasLoads
 */

export const DOWN = 1;
export const ACTIVE = 4;

const UNBUNDLED_LINKS = 600;

/**
 * @param {string} operation
 * @param {Record<string, string | number>} [query]
 * @returns {Promise<any>}
 */
export async function ask(operation, query = {}) {
  const pairs = Object.entries(query).map(([key, value]) => [key, String(value)]);
  const response = await fetch(`api/${operation}?${new URLSearchParams(pairs)}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @type {(link: Link, node: FabricNode) => End} */
export const nearEnd = (link, node) => link.ends[link.ends[0].node === node ? 0 : 1];

/** @type {(link: Link, node: FabricNode) => End} */
export const farEnd = (link, node) => link.ends[link.ends[0].node === node ? 1 : 0];

/** @type {(node: FabricNode, port: number) => Link | undefined} */
export const linkAt = (node, port) => node.links.find(link => nearEnd(link, node).port === port);

/**
 * Every adapter that has a switch is folded into it, however few there are.
 * @param {Fabric} fabric
 */
function fold(fabric) {
  /** @type {Map<string, Link[]>} */
  const bundles = new Map();
  const isSmall = fabric.links.size <= UNBUNDLED_LINKS;
  for (const node of fabric.nodes) {
    node.links.sort((a, b) => nearEnd(a, node).port - nearEnd(b, node).port);
    if (!node.isSwitch && node.links.some(link => farEnd(link, node).node.isSwitch)) node.spot = null;
  }
  for (const node of fabric.nodes) {
    node.folded = node.links.filter(link => !farEnd(link, node).node.spot);
    node.links.filter(link => farEnd(link, node).node.spot).forEach((link, i, all) => {
      nearEnd(link, node).offset = (i + 0.5) / all.length - 0.5;
    });
  }
  for (const link of fabric.links.values()) {
    if (!link.ends.every(end => end.node.spot)) continue;
    const key = link.ends.map(end => [end.node.index, isSmall ? end.port : 0]).join();
    bundles.set(key, [...bundles.get(key) || [], link]);
  }
  fabric.bundles = [...bundles.values()];
}

/** @returns {Promise<Fabric>} */
export async function loadFabric() {
  const map = await ask('map');
  /** @type {Fabric} */
  const fabric = {
    nodes: [], links: new Map(), bundles: [], isRing: map.is_ring, cablings: map.cablings,
    hasLoads: false,
  };
  for (const [name, guid, isSwitch, ...spot] of map.nodes) {
    fabric.nodes.push({
      index: fabric.nodes.length, name, guid, isSwitch, isFaulty: false,
      spot: spot.length ? spot : null, links: [], folded: [],
    });
  }
  for (const [id, a, aPort, b, bPort] of map.links) {
    const ends = [{ node: fabric.nodes[a], port: aPort }, { node: fabric.nodes[b], port: bPort }];
    const link = { ends, state: ACTIVE, load: 0, waiting: 0, errors: 0, hasNewErrors: false };
    fabric.links.set(id, link);
    for (const node of new Set(ends.map(end => end.node))) node.links.push(link);
  }
  fold(fabric);
  return fabric;
}

/**
 * @param {Fabric} fabric
 * @param {{links: number[][], faulty_nodes: number[]}} loads
 */
export function applyLoads(fabric, loads) {
  const rows = new Map(loads.links.map(row => [row[0], row]));
  const faulty = new Set(loads.faulty_nodes);
  for (const [id, link] of fabric.links) {
    const [, state, load, waiting, errors] = rows.get(id) || [id, ACTIVE, 0, 0, 0];
    link.hasNewErrors = fabric.hasLoads && errors > link.errors;
    Object.assign(link, { state, load, waiting, errors: Number(errors) });
  }
  for (const node of fabric.nodes) node.isFaulty = faulty.has(node.index);
  fabric.hasLoads = true;
}
