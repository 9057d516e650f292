// Aborts an endless Loop from a timer, which fires only if the run lets the page's event loop turn.
import { env, InferenceSession, Tensor } from "weft-onnx";
import { fetchTask, report } from "./exercise.mjs";

report(async () => {
  Object.assign(env.wasm, (await fetchTask()).flags);
  const session = await InferenceSession.create("/loop.onnx", { state: { next: "total" } });
  const trips = (/** @type {bigint} */ count) => ({ trips: new Tensor("int64", [count], []) });
  await session.run(trips(3n));
  const signal = AbortSignal.timeout(50);
  const reason = await session.run(trips(2n ** 62n), { signal }).catch((error) => error);
  const { next } = await session.run(trips(2n), ["next"]);
  return { isSignalsReason: reason === signal.reason, total: next?.data[0] };
});
