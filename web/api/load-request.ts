// Reads the arguments of InferenceSession.create. Options that only tune ONNX Runtime are skipped.
import type { LoadRequest, ModelFile } from "../engine/engine.ts";
import { kindOf } from "../errors.ts";
import type { InferenceSession } from "../weft.js";
import { isBuffer, obtainFile } from "./download.ts";
import { checkCount } from "./settings.ts";
import { toCoreTensor } from "./to-core.ts";

type Options = InferenceSession.SessionOptions;

const PROVIDERS = ["cpu", "wasm"];
const OPTIMIZATION_LEVELS = ["disabled", "basic", "extended", "layout", "all"];

/** Tells `create(model, options)` from `create(buffer, byteOffset, byteLength, options)`. */
export function splitArguments(model: unknown, rest: unknown[]): [unknown, Options] {
  if (isBuffer(model) && typeof rest[0] === "number") {
    const [byteOffset, byteLength, options] = rest as [number, unknown, unknown];
    return typeof byteLength === "object"
      ? [new Uint8Array(model, byteOffset), checkObject(byteLength, "options")]
      : [new Uint8Array(model, byteOffset, byteLength as number), checkObject(options, "options")];
  }
  return [model, checkObject(rest[0], "options")];
}

/** Checks the options, and then fetches whatever files must be fetched. */
export async function prepareLoad(model: unknown, options: Options): Promise<LoadRequest> {
  checkProviders(options.executionProviders ?? []);
  const settings = {
    states: mapEntries(options.state, "state", checkName),
    constants: mapEntries(options.constants, "constants", toCoreTensor),
    dimensions: mapEntries(options.freeDimensionOverrides, "freeDimensionOverrides", checkCount),
    disabledPasses: disabledPasses(options.graphOptimizationLevel ?? "all"),
  };
  const [file, externalData] = await Promise.all([
    obtainFile(model, "the model", options.onProgress),
    obtainExternalData(options),
  ]);
  return { ...settings, model: file, externalData };
}

/** An optional argument that has to be an object with named properties. */
export function checkObject<Type extends object>(value: unknown, what: string): Type {
  if (value !== undefined && (typeof value !== "object" || !value || Array.isArray(value))) {
    throw new TypeError(`${what} must be an object, not ${kindOf(value)}`);
  }
  return (value ?? {}) as Type;
}

function checkProviders(providers: NonNullable<Options["executionProviders"]>): void {
  const names = providers.map((each) => (typeof each === "string" ? each : each.name));
  if (names.length > 0 && !names.some((name) => PROVIDERS.includes(name))) {
    throw new Error(
      `Weft cannot run on ${names.join(" or ")}: add 'wasm' or 'cpu' to executionProviders`,
    );
  }
}

function disabledPasses(level: string): string {
  if (!OPTIMIZATION_LEVELS.includes(level)) {
    const choices = OPTIMIZATION_LEVELS.join(", ");
    throw new RangeError(`graphOptimizationLevel must be one of ${choices}, not '${level}'`);
  }
  return level === "disabled" ? "all" : "";
}

function mapEntries<Given, Checked>(
  record: { readonly [name: string]: Given } | undefined,
  option: string,
  check: (value: Given, what: string) => Checked,
): [string, Checked][] {
  return Object.entries(checkObject<Record<string, Given>>(record, option)).map(([name, value]) => [
    checkName(name, `a key of ${option}`),
    check(value, `${option}['${name}']`),
  ]);
}

/** The core takes names as terminated strings, so a zero would cut one short. */
function checkName(name: unknown, what: string): string {
  if (typeof name !== "string" || name.includes("\0")) {
    throw new TypeError(`${what} must be a name, not ${JSON.stringify(String(name))}`);
  }
  return name;
}

function obtainExternalData(options: Options): Promise<[string, ModelFile][]> {
  return Promise.all(
    (options.externalData ?? []).map(async (entry): Promise<[string, ModelFile]> => {
      const { path, data } = typeof entry === "string" ? { path: entry, data: entry } : entry;
      checkName(path, "the path of each externalData");
      return [path, await obtainFile(data, `the external data '${path}'`, options.onProgress)];
    }),
  );
}
