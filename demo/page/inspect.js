// Opens any model, runs it, and shows where its time goes.
import { Tensor } from "weft-onnx";
import { attempt, find, formatTime, make, onSubmit, progressIn, say, showBars } from "./dom.js";
import { makeFeeds, openDimensions } from "./feeds.js";
import { Model } from "./runtime.js";

/** @typedef {import("weft-onnx").InferenceSession} Session */
/** @typedef {{ name: string, cat: string, dur: number, args: { op_name: string } }} TraceEvent */

const MOST_BARS = 12;

/**
 * @param {HTMLElement} section
 * @param {Session} session
 */
function showPorts(section, { inputMetadata, outputMetadata }) {
  const rows = [...inputMetadata, ...outputMetadata].map((port, index) => {
    const cells = [
      index < inputMetadata.length ? "input" : "output",
      port.name,
      port.isTensor ? port.type : "other",
      port.isTensor ? `[${port.shape.map((size) => (size === "" ? "?" : size)).join(", ")}]` : "",
    ];
    return make("tr", ...cells.map((text) => make("td", text)));
  });
  find(section, "tbody", HTMLElement).replaceChildren(...rows);

  const fields = [...openDimensions(inputMetadata)].map(([name, value]) => {
    const settings = { type: "number", min: 0, required: true, name, value };
    return make("label", name, Object.assign(make("input"), settings));
  });
  find(section, ".sizes", HTMLElement).replaceChildren(...fields);
}

/**
 * @param {HTMLElement} section
 * @param {string} trace
 * @param {Record<string, unknown>} outputs
 */
function showProfile(section, trace, outputs) {
  /** @type {TraceEvent[]} */
  const events = JSON.parse(trace).traceEvents;
  const times = new Map();
  let total = 0;
  for (const { dur, args } of events) {
    const operator = args.op_name.replace("internal:", "");
    times.set(operator, (times.get(operator) ?? 0) + dur / 1000);
    total += dur / 1000;
  }
  const longest = [...times].sort((a, b) => b[1] - a[1]).slice(0, MOST_BARS);
  showBars(
    section,
    longest.map(([label, time]) => ({ label, share: time / total || 0, figure: formatTime(time) })),
  );

  const [slowest] = events.filter(({ cat }) => cat === "Node").sort((a, b) => b.dur - a.dur);
  const results = Object.entries(outputs).map(([name, value]) =>
    value instanceof Tensor ? `${name} [${value.dims.join(", ")}]` : name,
  );
  const blame = slowest ? ` The slowest node is ${slowest.name}.` : "";
  say(section, ".summary", `Made ${results.join(", ")} in ${formatTime(total)}.${blame}`);

  const link = find(section, ".trace", HTMLAnchorElement);
  URL.revokeObjectURL(link.href);
  link.href = URL.createObjectURL(new Blob([trace], { type: "application/json" }));
  link.hidden = false;
}

/** @param {HTMLElement} section */
function clearProfile(section) {
  showBars(section, []);
  say(section, ".summary", "");
  find(section, ".trace", HTMLElement).hidden = true;
}

/**
 * The first run also plans memory and warms the compiler up, so the second is the one profiled.
 * @param {HTMLElement} section
 * @param {Model} model
 * @param {FormData} sizes
 * @param {AbortSignal} signal
 */
async function profile(section, model, sizes, signal) {
  const session = await model.session();
  const feeds = makeFeeds(session.inputMetadata, sizes);
  await model.run(feeds, { signal });
  session.startProfiling();
  const outputs = await model.run(feeds, { signal });
  showProfile(section, await session.endProfiling(), outputs);
}

/**
 * @param {HTMLElement} section
 * @param {(files: File[]) => void} open
 */
function acceptFiles(section, open) {
  const chooser = find(section, "[type=file]", HTMLInputElement);
  chooser.addEventListener("change", () => open([...(chooser.files ?? [])]));
  // The whole page takes a drop, or a near miss would navigate away to the file.
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    document.addEventListener(type, (event) => {
      event.preventDefault();
      section.classList.toggle("is-over", type === "dragover");
      if (type === "drop") {
        open([...(event.dataTransfer?.files ?? [])]);
      }
    });
  }
}

/** @param {HTMLElement} section */
export function startInspector(section) {
  const form = find(section, "form", HTMLFormElement);
  const stopButton = find(section, ".stop", HTMLButtonElement);
  let running = new AbortController();
  /** @type {Model | undefined} */
  let model;

  const stop = () => running.abort(new Error("The run was stopped."));
  stopButton.addEventListener("click", stop);

  acceptFiles(section, (files) => {
    const file = files.find(({ name }) => /\.onnx$/i.test(name)) ?? files[0];
    if (!file) {
      return;
    }
    stop();
    model?.close();
    clearProfile(section);
    form.hidden = true;
    const others = files.filter((other) => other !== file);
    const externalData = others.map((data) => ({ path: data.name, data }));
    const opened = new Model(file, { externalData, onProgress: progressIn(section) });
    model = opened;
    attempt(section, async () => {
      const session = await opened.session();
      if (model === opened) {
        showPorts(section, session);
        say(section, "caption", file.name);
        form.hidden = false;
      }
    });
  });

  onSubmit(section, async (sizes) => {
    running = new AbortController();
    clearProfile(section);
    stopButton.hidden = false;
    try {
      await (model && profile(section, model, sizes, running.signal));
    } finally {
      stopButton.hidden = true;
    }
  });
}
