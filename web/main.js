// Keeping the page current, and what the user has chosen.
import { MODES, colourOf, levelOf } from './colours.js';
import { applyLoads, ask, farEnd, linkAt, loadFabric, nearEnd } from './fabric.js';
import { FabricMap } from './map.js';
import { bitRate, byId, count, element, fill, fillList, fillPairs } from './page.js';
import { Plots } from './plots.js';

/** @typedef {import('./fabric.js').FabricNode} FabricNode */
/** @typedef {import('./fabric.js').Link} Link */
/** @typedef {{name: string, question: Record<string, string | number>}} Route What `trace` is asked. */

const PERIOD_MS = 1000;
const ROWS = 100;
const MATCHES = 10;

const search = /** @type {HTMLInputElement} */ (byId('search'));
const plots = new Plots();
/** @type {{node: number, port: number, route: Route | null}} */
const chosen = { node: -1, port: 0, route: null };
/** @type {FabricMap} */
let map;

/** @param {unknown} [failure] */
function report(failure) {
  byId('banner').hidden = !failure;
  byId('banner').textContent = failure ? 'The fabric does not answer. This is how it last was.' : '';
}

/** @type {(node: number, port?: number) => void} */
function choose(node, port = 0) {
  const target = map.scene.fabric.nodes[node];
  const first = target && target.links.length ? nearEnd(target.links[0], target).port : 0;
  Object.assign(chosen, { node, port: port || first });
  plots.add(null);
  showNode().catch(report);
}

/** @type {(node: number, port: number) => void} */
function goTo(node, port) {
  choose(node, port);
  map.reveal(map.scene.fabric.nodes[node]);
}

/** @param {FabricNode} node */
function showPorts(node) {
  const { mode } = map.scene;
  const ports = node.links.map(link => ({
    number: nearEnd(link, node).port, peer: farEnd(link, node).node.name,
    colour: colourOf(levelOf(link, mode), mode),
  }));
  fill('ports', [ports, chosen], () => ports.map(({ number, peer, colour }) => {
    const button = element('button', String(number));
    button.title = peer;
    button.style.borderColor = colour;
    button.setAttribute('aria-pressed', String(number === chosen.port));
    button.addEventListener('click', () => choose(node.index, number));
    return button;
  }));
}

async function showNode() {
  const { node: index, port } = chosen;
  const node = map.scene.fabric.nodes[index] || null;
  map.show({ chosen: node });
  byId('node').hidden = !node;
  byId('port').hidden = !port;
  if (!node) return;
  byId('node-name').textContent = node.name;
  byId('node-guid').textContent = node.guid;
  showPorts(node);
  if (!port) return;
  const reading = await ask('port', { node: index, port });
  if (chosen.node !== index || chosen.port !== port) return;
  const link = linkAt(node, port);
  const far = link && farEnd(link, node);
  byId('port-name').textContent = `Port ${port}${far ? ` to ${far.node.name}:${far.port}` : ''}`;
  byId('port-state').textContent = [reading.state, reading.phys_state, reading.rate,
    ...reading.lid ? [`LID ${reading.lid}`] : []].join(' · ');
  fillPairs('counters', Object.entries(reading.counters).map(([name, value]) => [name, count(value)]));
  plots.add(reading);
}

async function showPath() {
  const { route } = chosen;
  const trace = route && await ask('trace', route.question).catch(() => null);
  if (route !== chosen.route) return;
  /** @type {any[]} */
  const hops = trace ? trace.hops : [];
  const links = hops.map(hop => linkAt(map.scene.fabric.nodes[hop.node], hop.port));
  map.show({ path: /** @type {Link[]} */ (links.filter(Boolean)) });
  byId('path').hidden = !trace;
  if (!route || !trace) return;
  byId('path-name').textContent = `Path of ${route.name}`;
  fillList('hops', [
    ...hops.map(hop => ({
      text: `${hop.from} → ${hop.to}`, note: `VL ${hop.vl} · ${Math.round(100 * hop.load)}%`,
      choose: () => choose(hop.node, hop.port),
    })),
    ...trace.drop ? [{ text: `${trace.drop.port}: ${trace.drop.reason}`, note: 'dropped', isBad: true }] : [],
  ]);
}

/**
 * A click on a row shows its path, and another hides it.
 * @type {(id: string, rows: (import('./page.js').Row & {route: Route})[]) => void}
 */
function showRoutes(id, rows) {
  fillList(id, rows.map(row => ({
    ...row,
    isCurrent: row.route.name === chosen.route?.name,
    choose: () => {
      chosen.route = row.route.name === chosen.route?.name ? null : row.route;
      showRoutes(id, rows);
      showPath().catch(report);
    },
  })));
}

/** @type {(flows: any[]) => void} */
const showFlows = flows => showRoutes('flows', flows.map(flow => ({
  text: `${flow.from} → ${flow.to}`, isBad: flow.state === 'blocked',
  note: flow.state === 'running' ? bitRate(flow.rate_bps) : flow.state,
  route: { name: `flow ${flow.id}`, question: { flow: flow.id } },
})));

/** @type {(connections: any[]) => void} */
const showConnections = connections => showRoutes('connections', connections.map(
  ({ from, to, program, state }) => ({
    text: `${from} ↔ ${to ?? 'nowhere'}`, isBad: state === 'blocked',
    note: state === 'open' ? program.name : `${program.name}, ${state}`,
    route: { name: `${program.name}'s queue pair ${program.qp} on ${from}`, question: { from, to } },
  })));

/** @param {any} status */
function showStatus(status) {
  document.title = `${status.name} · fauxfab`;
  byId('topology').textContent = status.topology.replace(/.*\//, '');
  fillPairs('figures', [
    ['hosts', count(status.hosts)], ['switches', count(status.switches)],
    ['links Active', `${count(status.links_active)} / ${count(status.links)}`],
    ['manager', status.sm_state === 'exited' ? 'exited' : status.sm], ['clock', status.clock],
  ]);
  byId('problem-count').textContent = count(status.problem_count);
  byId('flow-count').textContent = count(status.flows) +
    (status.flows_blocked ? `, ${count(status.flows_blocked)} blocked` : '');
  byId('connection-count').textContent = count(status.connections);
  showConnections(status.connection_list);
  fillList('problems', status.problems.map((/** @type {any} */ problem) => (
    { text: problem.text, choose: () => goTo(problem.node, problem.port) })));
}

/** @param {string} name */
function setMode(name) {
  const mode = MODES[name];
  for (const button of byId('modes').querySelectorAll('button')) {
    button.setAttribute('aria-pressed', String(button.dataset.mode === name));
  }
  byId('least').textContent = mode.least;
  byId('most').textContent = mode.most;
  byId('ramp').style.background = `linear-gradient(90deg, ${mode.stops.map(stop => `rgb(${stop})`)})`;
  map.show({ mode });
}

function showMatches() {
  const text = search.value.trim().toLowerCase();
  const found = map.scene.fabric.nodes.filter(
    node => text && (node.name.toLowerCase().includes(text) || node.guid === text));
  /** @type {(node: FabricNode) => number} */
  const rank = node => (node.name.toLowerCase().split(' ')[0] === text ? 0 : node.name.length);
  const rows = found.sort((a, b) => rank(a) - rank(b)).slice(0, MATCHES).map(node => ({
    text: node.name, note: `…${node.guid.slice(-6)}`,
    choose: () => {
      search.value = '';
      showMatches();
      goTo(node.index, 0);
    },
  }));
  fillList('matches', text && !rows.length ? [{ text: 'No node has that name' }] : rows);
}

async function start() {
  const canvas = /** @type {HTMLCanvasElement} */ (byId('map'));
  map = new FabricMap(canvas, byId('tip'), await loadFabric(), box => (
    box ? choose(box.node.index, box.link && nearEnd(box.link, box.node).port) : choose(-1)));
  setMode('load');
  for (const button of byId('modes').querySelectorAll('button')) {
    button.addEventListener('click', () => setMode(button.dataset.mode || ''));
  }
  byId('close').addEventListener('click', () => choose(-1));
  search.addEventListener('input', showMatches);
  search.addEventListener('keydown', event => {
    const first = byId('matches').querySelector('li');
    if (event.key === 'Enter' && first) first.click();
  });
}

async function refresh() {
  if (!map) await start();
  const [status, loads, flows, events] = await Promise.all([
    ask('status'), ask('loads'), ask('traffic list', { most: ROWS }), ask('events', { count: ROWS })]);
  if (loads.cablings !== map.scene.fabric.cablings) map.show({ fabric: await loadFabric() });
  applyLoads(map.scene.fabric, loads);
  showStatus(status);
  showFlows(flows);
  fillList('events', events.reverse().map((/** @type {any} */ event) => (
    { text: event.text, note: new Date(1000 * event.unix_time).toLocaleTimeString('en-GB') })));
  await Promise.all([showNode(), showPath()]);
}

// The server has a fabric to run, so a slow answer makes the next question wait longer.
async function poll() {
  const begun = performance.now();
  if (!document.hidden) await refresh().then(() => report(), report);
  setTimeout(poll, Math.max(PERIOD_MS, 3 * (performance.now() - begun)));
}

poll();
