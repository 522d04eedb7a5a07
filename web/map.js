// The canvas: zooming, moving, pointing and choosing.
import { MODES } from './colours.js';
import { draw } from './draw.js';
import { ACTIVE, DOWN } from './fabric.js';
import { boxAt, boxOf, layOut } from './layout.js';

/** @typedef {import('./fabric.js').Fabric} Fabric */
/** @typedef {import('./fabric.js').FabricNode} FabricNode */
/** @typedef {import('./fabric.js').Link} Link */
/** @typedef {import('./layout.js').Box} Box */

const REST_MS = 150;
const MARGIN = 20;
const WIDEST_SLOT = 220;

/** @type {(box: Box) => string} */
function describe({ node, link }) {
  if (!link) return `${node.name}\n${node.links.length} links`;
  const state = link.state === DOWN ? 'down' : 'not Active';
  const figures = `load ${link.load}%, waiting ${link.waiting}%, ${link.errors} errors`;
  return `${node.name}\n${link.state === ACTIVE ? figures : state}`;
}

export class FabricMap {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {HTMLElement} tip
   * @param {Fabric} fabric
   * @param {(box: Box | undefined) => void} onClick
   */
  constructor(canvas, tip, fabric, onClick) {
    const view = { width: canvas.clientWidth, height: canvas.clientHeight, zoom: 1, x: 0, y: 0 };
    this.canvas = canvas;
    this.tip = tip;
    /** @type {import('./draw.js').Scene} */
    this.scene = {
      fabric, view, layout: layOut(fabric, view), mode: MODES.load, chosen: null, path: [],
      isMoving: false,
    };
    this.frame = this.rest = this.dragged = 0;
    new ResizeObserver(() => this.move(1, 0, 0)).observe(canvas);
    canvas.addEventListener('wheel', event => {
      event.preventDefault();
      const lines = event.deltaMode ? 16 : 1;
      this.zoomAt(Math.exp(-event.deltaY * lines / 400), event.offsetX, event.offsetY);
      this.move(1, -event.deltaX * lines, 0);
    }, { passive: false });
    canvas.addEventListener('dblclick', () => this.move(0, 0, 0));
    canvas.addEventListener('pointerdown', () => { this.dragged = 0; });
    canvas.addEventListener('pointermove', event => this.point(event));
    canvas.addEventListener('pointerleave', () => { tip.hidden = true; });
    canvas.addEventListener('click', event => {
      if (this.dragged < 4) onClick(boxAt(this.scene.layout, event.offsetX, event.offsetY));
    });
  }

  /** @param {PointerEvent} event */
  point(event) {
    const box = event.buttons ? undefined : boxAt(this.scene.layout, event.offsetX, event.offsetY);
    if (event.buttons) {
      this.dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
      this.move(1, event.movementX, event.movementY);
    }
    this.tip.hidden = !box;
    this.canvas.style.cursor = box ? 'pointer' : '';
    if (!box) return;
    this.tip.textContent = describe(box);
    const left = Math.min(event.offsetX + 14, this.scene.view.width - this.tip.offsetWidth);
    Object.assign(this.tip.style, { left: `${left}px`, top: `${event.offsetY - 54}px` });
  }

  /** @returns {number} */
  mostZoom() {
    return Math.max(1, this.scene.layout.nodes.size * WIDEST_SLOT / this.scene.view.width);
  }

  /** @type {(factor: number, x: number, y: number) => void} */
  zoomAt(factor, x, y) {
    const { view } = this.scene;
    const real = Math.min(Math.max(view.zoom * factor, 1), this.mostZoom()) / view.zoom;
    this.move(real, (x - MARGIN - view.x) * (1 - real), (y - view.y) * (1 - real));
  }

  /** @type {(factor: number, right: number, down: number) => void} */
  move(factor, right, down) {
    const { view } = this.scene;
    view.width = this.canvas.clientWidth;
    view.height = this.canvas.clientHeight;
    view.zoom = Math.max(view.zoom * factor, 1);
    view.x = Math.min(0, Math.max(view.x + right, (view.width - 2 * MARGIN) * (1 - view.zoom)));
    view.y = Math.min(0, Math.max(view.y + down, view.height * (1 - view.zoom)));
    this.scene.isMoving = true;
    clearTimeout(this.rest);
    this.rest = setTimeout(() => this.show({ isMoving: false }), REST_MS);
    this.show({});
  }

  /**
   * Zooms in until names can be read, around this node.
   * @param {FabricNode} node
   */
  reveal(node) {
    const { view, fabric } = this.scene;
    if (this.mostZoom() > 24) view.zoom = Math.max(view.zoom, this.mostZoom() / 14);
    const box = boxOf(layOut(fabric, view), node);
    if (box) this.move(1, view.width / 2 - box.x, view.height / 2 - box.y);
  }

  /** @param {Partial<import('./draw.js').Scene>} changes */
  show(changes) {
    Object.assign(this.scene, changes);
    this.frame = this.frame || requestAnimationFrame(() => this.paint());
  }

  paint() {
    const { view, fabric } = this.scene;
    const pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext('2d'));
    this.frame = 0;
    this.canvas.width = view.width * devicePixelRatio;
    this.canvas.height = view.height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    this.scene.layout = layOut(fabric, view);
    draw(pen, this.scene);
  }
}
