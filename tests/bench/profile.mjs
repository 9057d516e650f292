// Where a row's time goes, from the Chrome trace that `enableProfiling` records.
import { quantile, warmUp } from "./measure.mjs";

/** @typedef {{ name: string, cat: string, ph: string, dur: number }} TraceEvent */
/** @typedef {{ name: string, operator: string, milliseconds: number }} Cost */

const NODES_SHOWN = 25;

/**
 * @param {import("./hosts/node.mjs").Host} host
 * @param {import("./rows.mjs").Row} row
 * @param {import("./rows.mjs").Side} side
 */
export async function profile(host, { name, work }, side) {
  const remote = await host.start({ work, side, profile: true });
  try {
    await warmUp(remote);
    const reports = (await remote.traces()).map((trace, index) => {
      const nodes = nodeCosts(JSON.parse(trace).traceEvents);
      const total = sum(nodes);
      return [
        `${name}: ${total.toFixed(3)} ms in the ${nodes.length} nodes of ${work.models[index]}`,
        list(operatorCosts(nodes), total),
        list(nodes, total, NODES_SHOWN),
      ].join("\n\n");
    });
    return reports.join("\n\n");
  } finally {
    await remote.close();
  }
}

/**
 * Each node's median, which leaves out the first runs and the machine's hiccups.
 * @param {TraceEvent[]} events
 * @returns {Cost[]}
 */
function nodeCosts(events) {
  const byNode = groupBy(
    events.filter(({ ph }) => ph === "X"),
    ({ name, cat }) => `${cat} ${name}`,
  );
  return byNode.map((runs) => {
    const microseconds = runs.map(({ dur }) => dur);
    const [{ name, cat }] = runs;
    return { name, operator: cat, milliseconds: quantile(microseconds, 0.5) / 1000 };
  });
}

/**
 * @param {Cost[]} nodes
 * @returns {Cost[]}
 */
function operatorCosts(nodes) {
  return groupBy(nodes, ({ operator }) => operator).map((group) => ({
    name: `${group.length} node(s)`,
    operator: group[0].operator,
    milliseconds: sum(group),
  }));
}

/**
 * @param {Cost[]} costs
 * @param {number} total
 * @param {number} [limit]
 */
function list(costs, total, limit) {
  const largest = costs.toSorted((a, b) => b.milliseconds - a.milliseconds).slice(0, limit);
  const lines = largest.map(({ name, operator, milliseconds }) => {
    const share = ((100 * milliseconds) / total).toFixed(1).padStart(5);
    return `${milliseconds.toFixed(3).padStart(10)} ms ${share}%  ${operator.padEnd(24)} ${name}`;
  });
  return lines.join("\n");
}

/** @type {(costs: Cost[]) => number} */
const sum = (costs) => costs.reduce((total, { milliseconds }) => total + milliseconds, 0);

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string} keyOf
 */
function groupBy(items, keyOf) {
  /** @type {Map<string, [Item, ...Item[]]>} */
  const groups = new Map();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) {
      group.push(item);
    } else {
      groups.set(keyOf(item), [item]);
    }
  }
  return [...groups.values()];
}
