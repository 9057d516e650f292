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

/** Enough new memory outside its heap to make V8 start a full collection. */
const COLLECTION_BYTES = 128 * 2 ** 20;

/**
 * V8 does not count shared memory when it decides whether to collect, so a program that loads one
 * model after another would keep them all. It does count a buffer, whose pages cost nothing as long
 * as they are not touched. The delay lets the last references to the memory go first.
 */
export function encourageCollection(): void {
  setTimeout(() => {
    try {
      new ArrayBuffer(COLLECTION_BYTES);
    } catch {
      // A host that refuses has just collected, to try to make room.
    }
  });
}
