// Calls into the proxy worker, each a promise.
import type { CrashListener, ProgressListener } from "../engine/engine.ts";
import { crashError } from "../errors.ts";
import type { HostWorker } from "../host/host.ts";
import type { Calls, Reply, Request } from "./protocol.ts";

interface CallOptions {
  transfer?: ArrayBuffer[];
  signal?: AbortSignal | undefined;
  onProgress?: ProgressListener | undefined;
}

interface PendingCall extends CallOptions {
  resolve(result: never): void;
  reject(error: unknown): void;
}

export class Connection {
  /** The id of the latest call. */
  lastId = 0;
  onCrash: CrashListener | undefined;
  readonly #worker: HostWorker<Request, Reply>;
  readonly #pending = new Map<number, PendingCall>();
  #failure: Error | undefined;

  constructor(worker: HostWorker<Request, Reply>) {
    this.#worker = worker;
    worker.onMessage((reply) => this.#receive(reply));
    worker.onError((error) => this.#crash(error));
  }

  /** Only the worker knows whether an abort came in time, so the call waits for its answer. */
  async call<Name extends keyof Calls>(
    name: Name,
    parameters: Parameters<Calls[Name]>,
    options: CallOptions = {},
  ): Promise<ReturnType<Calls[Name]>> {
    if (this.#failure) {
      throw this.#failure;
    }
    options.signal?.throwIfAborted();
    const id = ++this.lastId;
    const abort = () => this.#worker.post({ id, name: "abort" });
    try {
      return await new Promise((resolve, reject) => {
        this.#worker.post({ id, name, parameters }, options.transfer);
        this.#worker.keepAlive(true);
        this.#pending.set(id, { ...options, resolve, reject });
        options.signal?.addEventListener("abort", abort);
      });
    } finally {
      options.signal?.removeEventListener("abort", abort);
      this.#pending.delete(id);
      this.#worker.keepAlive(this.#pending.size > 0);
    }
  }

  /** Ends the worker, and fails every call from now on. */
  end(reason: Error): void {
    this.#failure = reason;
    this.#worker.terminate();
    for (const call of this.#pending.values()) {
      call.reject(reason);
    }
  }

  #crash(cause: unknown): void {
    if (!this.#failure) {
      this.end(crashError(cause));
      this.onCrash?.(cause);
    }
  }

  #receive(reply: Reply): void {
    const call = "id" in reply ? this.#pending.get(reply.id) : undefined;
    if (reply.type === "result") {
      call?.resolve(reply.result as never);
    } else if (reply.type === "progress") {
      call?.onProgress?.(reply.progress);
    } else if (reply.type === "crashed") {
      this.#crash(reply.cause);
    } else {
      call?.reject(reply.type === "error" ? reply.error : call.signal?.reason);
    }
  }
}
