// Where a row's time goes, from the Chrome trace that `enableProfiling` records.
import { quantile, warmUp } from "./measure.mjs";

/** @typedef {{ op_name: string, inputs?: string, flops?: number }} Details */
/** @typedef {{ name: string, dur: number, args: Details }} TraceEvent */
/** @typedef {{ label: string, operator: string, milliseconds: number, flops: number }} Cost */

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
      const total = sum(nodes, "milliseconds");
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
 * @param {number} [limit]
 */
function list(costs, total, limit) {
  const largest = costs.toSorted((a, b) => b.milliseconds - a.milliseconds).slice(0, limit);
  const lines = largest.map(({ label, operator, milliseconds, flops }) =>
    [
      `${milliseconds.toFixed(3)} ms`.padStart(12),
      `${((100 * milliseconds) / total).toFixed(1)}%`.padStart(6),
      (flops ? `${(flops / milliseconds / 1e6).toFixed(1)} GFLOP/s` : "").padStart(14),
      operator.padEnd(20),
      label,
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
