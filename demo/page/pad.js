// A drawing pad for the pointer and the keyboard.
import { find } from "./dom.js";

/** @typedef {{ x: number, y: number }} Point In the canvas's pixels. */

const STROKE_WIDTH = 22;
const KEY_STEP = 20;
const ARROWS = new Map([
  ["ArrowLeft", { x: -1, y: 0 }],
  ["ArrowRight", { x: 1, y: 0 }],
  ["ArrowUp", { x: 0, y: -1 }],
  ["ArrowDown", { x: 0, y: 1 }],
]);

export class Pad {
  #canvas;
  #context;
  #marker;
  #onChange;
  #pen = { x: 0, y: 0 };
  #isDown = false;

  /**
   * @param {HTMLElement} section
   * @param {() => void} onChange
   */
  constructor(section, onChange) {
    const canvas = find(section, "canvas", HTMLCanvasElement);
    this.#canvas = canvas;
    this.#marker = find(section, ".pen", HTMLElement);
    this.#onChange = onChange;
    this.#context = /** @type {CanvasRenderingContext2D} */ (
      canvas.getContext("2d", { willReadFrequently: true })
    );
    Object.assign(this.#context, {
      lineWidth: STROKE_WIDTH,
      lineCap: "round",
      strokeStyle: "#1c2029",
    });
    this.#moveTo({ x: canvas.width / 2, y: 3 * KEY_STEP });

    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#pen = this.#pointOf(event);
      this.#setPen(true);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (canvas.hasPointerCapture(event.pointerId)) {
        this.#moveTo(this.#pointOf(event));
      }
    });
    canvas.addEventListener("lostpointercapture", () => this.#setPen(false));
    canvas.addEventListener("keydown", (event) => this.#press(event));
  }

  clear() {
    this.#context.clearRect(0, 0, this.#canvas.width, this.#canvas.height);
    this.#isDown = false;
    this.#onChange();
  }

  /**
   * The drawing as a square of `side` by `side` cells, each with its mean ink from 0 to 1.
   * @param {number} side
   */
  ink(side) {
    const size = this.#canvas.width;
    const scale = size / side;
    const { data } = this.#context.getImageData(0, 0, size, size);
    const cells = new Float32Array(side * side);
    for (let pixel = 0; pixel < size * size; pixel++) {
      const cell = Math.floor(pixel / size / scale) * side + Math.floor((pixel % size) / scale);
      cells[cell] = (cells[cell] ?? 0) + (data[4 * pixel + 3] ?? 0) / 255 / scale ** 2;
    }
    return cells;
  }

  /** @param {PointerEvent} event */
  #pointOf({ offsetX, offsetY }) {
    const scale = this.#canvas.width / this.#canvas.clientWidth;
    return { x: offsetX * scale, y: offsetY * scale };
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const arrow = ARROWS.get(event.key);
    if (arrow) {
      const { x, y } = this.#pen;
      this.#moveTo({ x: x + KEY_STEP * arrow.x, y: y + KEY_STEP * arrow.y });
      event.preventDefault();
    } else if (event.key === " ") {
      this.#setPen(!this.#isDown);
      event.preventDefault();
    }
  }

  /** @param {boolean} isDown */
  #setPen(isDown) {
    this.#isDown = isDown;
    this.#moveTo(this.#pen);
  }

  /** @param {Point} point */
  #moveTo(point) {
    const size = this.#canvas.width;
    const from = this.#pen;
    const [x = 0, y = 0] = [point.x, point.y].map((place) => Math.min(Math.max(place, 0), size));
    this.#pen = { x, y };
    this.#marker.style.left = `${(100 * x) / size}%`;
    this.#marker.style.top = `${(100 * y) / size}%`;
    if (this.#isDown) {
      this.#context.stroke(new Path2D(`M${from.x} ${from.y}L${x} ${y}`));
      this.#onChange();
    }
  }
}
