import type { HostWorker } from "../host/host.ts";

/** Waits for a new worker to say that it runs. Some never do, and report no error either. */
export async function firstMessage<Sent, Received>(
  worker: HostWorker<Sent, Received>,
  milliseconds: number,
): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    await new Promise((resolve, reject) => {
      const giveUp = () => reject(new Error(`it did not answer in ${milliseconds} ms`));
      timer = setTimeout(giveUp, milliseconds);
      worker.onMessage(resolve);
      worker.onError(reject);
    });
  } finally {
    clearTimeout(timer);
  }
}
