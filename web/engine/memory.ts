// Linear memory. The binaries with threads import theirs, and the others make their own.

const PAGE_BYTES = 65536;

/** INITIAL_MEMORY in link.cmake. */
export const INITIAL_BYTES = 4 * 2 ** 20;

const LARGEST_BYTES = 4 * 2 ** 30;
const SMALLEST_LIMIT_BYTES = 128 * 2 ** 20;

export function usesSharedMemory(module: WebAssembly.Module): boolean {
  return WebAssembly.Module.imports(module).some(({ kind }) => kind === "memory");
}

/** Shared memory cannot move, so a host reserves its limit at once, and phones may refuse 4 GiB. */
export function createSharedMemory(limitBytes = LARGEST_BYTES): WebAssembly.Memory {
  try {
    const initial = INITIAL_BYTES / PAGE_BYTES;
    return new WebAssembly.Memory({ initial, maximum: limitBytes / PAGE_BYTES, shared: true });
  } catch (error) {
    if (limitBytes <= SMALLEST_LIMIT_BYTES) {
      throw error;
    }
    return createSharedMemory(limitBytes / 2);
  }
}

/** New memory outside its heap that makes V8 start a collection, and that makes it finish one. */
const START_COLLECTION_BYTES = 128 * 2 ** 20;
const FINISH_COLLECTION_BYTES = 16 * 2 ** 30;

const MOST_UNCOLLECTED = 2;

let uncollected = 0;
const collected = new FinalizationRegistry<undefined>(() => uncollected--);

/**
 * V8 does not count shared memory when it decides whether to collect, so a program that loads one
 * model after another would keep them all. It does count a buffer, whose pages cost nothing as long
 * as they are not touched.
 *
 * A collection in the background frees no shared memory if another one grows meanwhile, as the next
 * model's does. One that stops the program always works, but takes time, so it is the last resort.
 */
export function discardSharedMemory(memory: WebAssembly.Memory): void {
  collected.register(memory, undefined);
  const bytes = ++uncollected > MOST_UNCOLLECTED ? FINISH_COLLECTION_BYTES : START_COLLECTION_BYTES;
  // The delay lets the last references to the memory go first.
  setTimeout(() => {
    try {
      new ArrayBuffer(bytes);
    } catch {
      // A host that refuses has just collected, to try to make room.
    }
  });
}
