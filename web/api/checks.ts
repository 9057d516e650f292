// Checks of the arguments that users pass. Kinds are told by name, not by `instanceof`: a value may
// come from another realm, and worklets lack some of the classes.
import { kindOf } from "../errors.ts";

const LARGEST_INT = 2 ** 31 - 1;

export function isUrl(value: unknown): value is URL {
  return kindOf(value) === "URL";
}

export function isBuffer(value: unknown): value is ArrayBufferLike {
  return kindOf(value).endsWith("ArrayBuffer");
}

/** An optional argument that has to be an object with named properties. */
export function checkObject<Type extends object>(value: unknown, what: string): Type {
  if (value !== undefined && (typeof value !== "object" || !value || Array.isArray(value))) {
    throw new TypeError(`${what} must be an object, not ${kindOf(value)}`);
  }
  return (value ?? {}) as Type;
}

/** An optional list of strings and objects. */
export function checkList<Item>(list: readonly Item[] | undefined, what: string): readonly Item[] {
  if (!Array.isArray(list ?? [])) {
    throw new TypeError(`${what} must be an array, not ${kindOf(list)}`);
  }
  for (const item of list ?? []) {
    if (typeof item !== "string" && (typeof item !== "object" || !item)) {
      throw new TypeError(`${what} must hold strings or objects, not ${kindOf(item)}`);
    }
  }
  return list ?? [];
}

/** Gives back `value` if it fits a C int and is not negative. */
export function checkCount(value: number, what: string): number {
  if (!Number.isInteger(value) || value < 0 || value > LARGEST_INT) {
    const given = typeof value === "number" ? value : kindOf(value);
    throw new RangeError(`${what} must be an integer from 0 to ${LARGEST_INT}, not ${given}`);
  }
  return value;
}

/** The core takes names as terminated strings, so a zero would cut one short. */
export function checkName(name: unknown, what: string): string {
  if (typeof name !== "string" || name.includes("\0")) {
    const given = typeof name === "string" ? JSON.stringify(name) : kindOf(name);
    throw new TypeError(`${what} must be a name, not ${given}`);
  }
  return name;
}
