// Emscripten's NODERAWFS passes the C library's calls on to node:fs. This adds what it lacks: pipes,
// terminals and real paths.
import { realpathSync } from "node:fs";
import { sep } from "node:path";
import { isatty } from "node:tty";
import type { Pointer } from "../../web/engine/exports.ts";
import type { Glue, Transfer } from "./glue.ts";

const STANDARD_STREAMS = [0, 1, 2];
const RETRY_MS = 1;
/** Node refuses 2 GiB at once. The callers come back for the rest. */
const MOST_BYTES = 2 ** 30;

/** NODERAWFS takes each standard stream for a terminal, and all that it opens for a plain file. */
export function supportStreams({ FS, ERRNO_CODES }: Glue): void {
  for (const descriptor of STANDARD_STREAMS) {
    FS.getStream(descriptor).tty = isatty(descriptor);
  }
  const { open, read, write } = FS;
  FS.open = (...details) => {
    const stream = open(...details);
    // The command never seeks, so the system can keep the position, which a pipe does not have.
    stream.seekable = false;
    return stream;
  };
  FS.read = blocking(read, ERRNO_CODES.EAGAIN);
  FS.write = blocking(write, ERRNO_CODES.EAGAIN);
}

/** Waits for a pipe that is not ready. Starting a worker makes the standard ones non-blocking. */
function blocking(transfer: Transfer, wouldBlock: number): Transfer {
  const neverSet = new Int32Array(new SharedArrayBuffer(4));
  return (stream, heap, at, bytes, position) => {
    for (;;) {
      try {
        return transfer(stream, heap, at, Math.min(bytes, MOST_BYTES), position);
      } catch (error) {
        if ((error as { errno?: number }).errno !== wouldBlock) {
          throw error;
        }
        Atomics.wait(neverSet, 0, 0, RETRY_MS);
      }
    }
  };
}

/** `host_real_path` of imports.h. */
export function realPath(glue: Glue, path: Pointer, resolved: Pointer, capacity: number): number {
  try {
    const real = realpathSync.native(glue.UTF8ToString(path)).replaceAll(sep, "/");
    if (Buffer.byteLength(real) >= capacity) {
      return glue.ERRNO_CODES.ENAMETOOLONG;
    }
    glue.stringToUTF8(real, resolved, capacity);
    return 0;
  } catch (error) {
    return glue.ERRNO_CODES[(error as NodeJS.ErrnoException).code ?? ""] ?? glue.ERRNO_CODES.EIO;
  }
}
