// Where a row's time goes, from the Chrome trace that `enableProfiling` records.
import { quantile, warmUp } from "./measure.mjs";
import { productRow } from "./rows.mjs";

/** @typedef {import("./hosts/host.mjs").Host} Host */
/** @typedef {import("./rows.mjs").Row} Row */
/** @typedef {import("./rows.mjs").Side} Side */
/** @typedef {{ op_name: string, inputs?: string, flops?: number }} Details */
/** @typedef {{ name: string, dur: number, args: Details }} TraceEvent */
/** @typedef {{ label: string, operator: string, milliseconds: number, flops: number }} Cost */

const NODES_SHOWN = 25;

/**
 * The nodes of each model that the row runs.
 * @param {Host} host
 * @param {Row} row
 * @param {Side} side
 */
async function measureNodes(host, { work }, side) {
  const remote = await host.start({ work, side, profile: true });
  try {
    await warmUp(remote);
    return (await remote.traces()).map((trace) => nodeCosts(JSON.parse(trace).traceEvents));
  } finally {
    await remote.close();
  }
}

/**
 * What the best float32 kernel reaches here, in GFLOP/s.
 * @param {Host} host
 * @param {Side} side
 */
export async function measureLimit(host, side) {
  const nodes = await measureNodes(host, productRow, side);
  return Math.max(...nodes.flat().map(rateOf));
}

/**
 * @param {Host} host
 * @param {Row} row
 * @param {Side} side
 * @param {number} limit
 */
export async function profile(host, row, side, limit) {
  const reports = (await measureNodes(host, row, side)).map((nodes, index) => {
    const total = sum(nodes, "milliseconds");
    return [
      `${row.name}: ${total.toFixed(3)} ms in the ${nodes.length} nodes of ${row.work.models[index]}`,
      list(operatorCosts(nodes), total, limit),
      list(nodes, total, limit, NODES_SHOWN),
    ].join("\n\n");
  });
  return reports.join("\n\n");
}

/** @param {Cost} cost */
const rateOf = ({ flops, milliseconds }) => (flops && flops / milliseconds) / 1e6;

/** @type {(rate: number, limit: number) => string} */
const rateText = (rate, limit) =>
  rate ? `${rate.toFixed(1)} GFLOP/s (${((100 * rate) / limit).toFixed(0)}% of best)` : "";

/**
 * Each node's cost in one run. Medians leave out the first runs and the machine's hiccups.
 * @param {TraceEvent[]} events
 * @returns {Cost[]}
 */
function nodeCosts(events) {
  const nodes = groupBy(events, ({ name, args }) => `${args.op_name} ${args.inputs} ${name}`);
  const counts = nodes.map((calls) => calls.length);
  const runs = quantile(counts, 0.5);
  return nodes.map((calls) => {
    const [{ name, args }] = calls;
    // It is not 1 for a loop's body, or for nodes that share a name.
    const callsPerRun = calls.length / runs;
    const times = calls.map(({ dur }) => dur / 1000);
    return {
      label: `${name} ${args.inputs ?? ""}`,
      operator: args.op_name,
      milliseconds: callsPerRun * quantile(times, 0.5),
      flops: callsPerRun * (args.flops ?? 0),
    };
  });
}

/**
 * @param {Cost[]} nodes
 * @returns {Cost[]}
 */
function operatorCosts(nodes) {
  return groupBy(nodes, ({ operator }) => operator).map((group) => ({
    label: `${group.length} node(s)`,
    operator: group[0].operator,
    milliseconds: sum(group, "milliseconds"),
    flops: sum(group, "flops"),
  }));
}

/**
 * @param {Cost[]} costs
 * @param {number} total
 * @param {number} limit
 * @param {number} [count]
 */
function list(costs, total, limit, count) {
  const largest = costs.toSorted((a, b) => b.milliseconds - a.milliseconds).slice(0, count);
  const lines = largest.map((cost) =>
    [
      `${cost.milliseconds.toFixed(3)} ms`.padStart(12),
      `${((100 * cost.milliseconds) / total).toFixed(1)}%`.padStart(6),
      rateText(rateOf(cost), limit).padStart(29),
      cost.operator.padEnd(20),
      cost.label,
    ].join(" "),
  );
  return lines.join("\n");
}

/** @type {(costs: Cost[], quantity: "milliseconds" | "flops") => number} */
const sum = (costs, quantity) => costs.reduce((total, cost) => total + cost[quantity], 0);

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
