// The runtime's settings and figures, and sessions that follow those settings.
import { env, InferenceSession, stats } from "weft-onnx";
import { attempt, formatTime, say } from "./dom.js";

// Models load and run in a worker, so the page never freezes.
env.wasm.proxy = true;
env.wasm.affinity = "higher";

const events = new EventTarget();
/** @type {number | undefined} */
let lastTime;

/** A model whose session is opened on first use, and again when the affinity has changed. */
export class Model {
  #open;
  /** @type {Promise<InferenceSession> | undefined} */
  #session;
  #affinity = env.wasm.affinity;

  /**
   * @param {string | URL | Blob} source
   * @param {InferenceSession.SessionOptions} [options]
   */
  constructor(source, options) {
    this.#open = () => InferenceSession.create(source, options);
  }

  session() {
    if (this.#affinity !== env.wasm.affinity) {
      this.#affinity = env.wasm.affinity;
      this.close();
    }
    this.#session ??= this.#open().catch((error) => {
      this.#session = undefined;
      throw error;
    });
    return this.#session;
  }

  /**
   * @param {InferenceSession.FeedsType} feeds
   * @param {InferenceSession.RunOptions} [options]
   */
  async run(feeds, options = {}) {
    const session = await this.session();
    const start = performance.now();
    const outputs = await session.run(feeds, options);
    lastTime = performance.now() - start;
    events.dispatchEvent(new Event("run"));
    return outputs;
  }

  close() {
    // Whoever opened the session has already shown why that failed.
    this.#session?.then((session) => session.release()).catch(() => undefined);
    this.#session = undefined;
  }
}

/** @param {() => void} listener */
export function onAffinityChange(listener) {
  events.addEventListener("affinity", listener);
}

/** @param {HTMLElement} section */
export function startRuntimePanel(section) {
  const refresh = () =>
    attempt(section, async () => {
      const { workers, cache, heapBytes, fallback } = await stats();
      say(section, ".workers", String(workers));
      say(section, ".time", lastTime === undefined ? "-" : formatTime(lastTime));
      say(section, ".hits", `${cache.hits} of ${cache.hits + cache.misses}`);
      say(section, ".memory", `${(heapBytes / 1e6).toFixed(0)} MB`);
      say(section, ".fallback", fallback ? `Weft runs on one thread, because ${fallback}.` : "");
    });
  events.addEventListener("run", refresh);
  section.addEventListener("change", ({ target }) => {
    const mode = /** @type {HTMLInputElement} */ (target).value;
    env.wasm.affinity = /** @type {"none" | "higher" | "middle"} */ (mode);
    events.dispatchEvent(new Event("affinity"));
    refresh();
  });
  refresh();
}
