// A host is an engine that gives each side a process or a page to itself, with an agent inside.
import { openBun } from "./bun.mjs";
import { openChromium } from "./chromium.mjs";
import { openFirefox } from "./firefox.mjs";
import { openNode } from "./node.mjs";

/** @typedef {import("../rows.mjs").Side} Side */
/** @typedef {import("../contestant.mjs").Contestant & { close(): Promise<unknown> }} Remote */

/**
 * The way to one agent.
 * @typedef {object} Line
 * @property {(request: import("../agent.mjs").Request) => Promise<import("../agent.mjs").Reply>} ask
 * @property {() => Promise<unknown>} close
 */

/**
 * @typedef {object} Engine
 * @property {string} name With its version.
 * @property {(side: Side) => string} moduleUrl
 * @property {(side: Side) => Promise<Line>} connect Starts an agent, with the side's flags.
 * @property {() => Promise<unknown>} close
 */

/**
 * @typedef {object} Host
 * @property {string} name
 * @property {(task: Omit<import("../runtime.mjs").Task, "moduleUrl">) => Promise<Remote>} start
 * @property {(weft: Side) => Promise<import("../survey.mjs").Survey>} survey
 * @property {() => Promise<unknown>} close
 */

const engines = { node: openNode, chromium: openChromium, bun: openBun, firefox: openFirefox };

/** @typedef {keyof typeof engines} HostName */

export const hostNames = /** @type {HostName[]} */ (Object.keys(engines));

/**
 * @param {HostName} name
 * @returns {Promise<Host>}
 */
export async function openHost(name) {
  const engine = await engines[name]();
  return {
    name: engine.name,
    async start(task) {
      const line = await engine.connect(task.side);
      await call(line, "enter", { ...task, moduleUrl: engine.moduleUrl(task.side) });
      return {
        sample: () => call(line, "sample"),
        traces: () => call(line, "traces"),
        kernels: () => call(line, "kernels"),
        close: line.close,
      };
    },
    async survey(side) {
      const line = await engine.connect(side);
      const survey = await call(line, "survey", { side, moduleUrl: engine.moduleUrl(side) });
      await line.close();
      return survey;
    },
    close: engine.close,
  };
}

/**
 * An agent that fails is closed.
 * @param {Line} line
 * @param {import("../agent.mjs").Request["method"]} method
 * @param {object} [task]
 */
async function call(line, method, task) {
  const { error, result } = await line.ask({ method, task });
  if (error !== undefined) {
    await line.close();
    throw new Error(error);
  }
  return result;
}
