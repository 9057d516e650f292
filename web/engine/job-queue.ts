// Keeps the calls on one context in order while a run that can be aborted takes many turns of the
// event loop. A job that finds the queue empty starts before `add` returns.
import { nextTurn } from "weft:host";

/** Yields wherever the event loop may have a turn. If it is stopped, its `finally` blocks run. */
export type Steps<Result> = Generator<void, Result>;

interface Job {
  /** Takes one step, and says whether that settled the job. */
  step(): boolean;
  stop(reason: unknown): void;
}

export class JobQueue {
  readonly #jobs = new Set<Job>();
  #isDriving = false;

  get isIdle(): boolean {
    return this.#jobs.size === 0;
  }

  /** Calls `action` when its turn comes. */
  async call<Result>(action: () => Result): Promise<Result> {
    return this.isIdle ? action() : this.add(inOneStep(action));
  }

  add<Result>(steps: Steps<Result>, signal?: AbortSignal): Promise<Result> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const onAbort = () => job.stop(signal?.reason);
      const leave = () => {
        this.#jobs.delete(job);
        signal?.removeEventListener("abort", onAbort);
      };
      const job: Job = {
        step() {
          const next = steps.next();
          if (next.done) {
            leave();
            resolve(next.value);
          }
          return next.done === true;
        },
        stop(reason) {
          leave();
          steps.return(undefined as never);
          reject(reason);
        },
      };
      signal?.addEventListener("abort", onAbort);
      this.#jobs.add(job);
      void this.#drive();
    });
  }

  stopAll(reason: unknown): void {
    for (const job of this.#jobs) {
      job.stop(reason);
    }
  }

  async #drive(): Promise<void> {
    if (this.#isDriving) {
      return;
    }
    this.#isDriving = true;
    // A Set's iterator sees later additions and skips removals.
    for (const job of this.#jobs) {
      try {
        while (this.#jobs.has(job) && !job.step()) {
          await nextTurn();
        }
      } catch (error) {
        job.stop(error);
      }
    }
    this.#isDriving = false;
  }
}

// biome-ignore lint/correctness/useYield: a job of one step never pauses.
function* inOneStep<Result>(action: () => Result): Steps<Result> {
  return action();
}
