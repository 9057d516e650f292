// The parts of Emscripten's glue that the command uses. link.cmake lists them.
import type { Pointer } from "../../web/engine/exports.ts";

/** An open file. */
export interface Stream {
  seekable: boolean;
  tty: boolean;
}

/** Reads or writes, and gives the number of bytes. */
export type Transfer = (
  stream: Stream,
  heap: Int8Array,
  at: Pointer,
  bytes: number,
  position?: number,
) => number;

export interface Glue {
  readonly ENV: Record<string, string | undefined>;
  readonly ERRNO_CODES: Record<string, number> & Record<"EAGAIN" | "EIO" | "ENAMETOOLONG", number>;
  readonly FS: {
    open(...details: unknown[]): Stream;
    getStream(descriptor: number): Stream;
    read: Transfer;
    write: Transfer;
  };
  UTF8ToString(text: Pointer): string;
  stringToUTF8(text: string, destination: Pointer, capacity: number): number;
  setValue(address: Pointer, value: Pointer, type: "*"): void;
  _malloc(bytes: number): Pointer;
  _fflush(stream: Pointer): number;
  _main(count: number, words: Pointer): number;
  /** What imports.js calls. */
  host?: {
    coreCount(): number;
    startWorker(number: number, stackTop: Pointer): void;
    realPath(path: Pointer, resolved: Pointer, capacity: number): number;
  };
}

export type StartGlue = (options: {
  instantiateWasm(
    this: Glue,
    imports: WebAssembly.Imports,
    receive: (instance: WebAssembly.Instance) => void,
  ): void;
  wasmMemory: WebAssembly.Memory;
}) => Promise<Glue>;
