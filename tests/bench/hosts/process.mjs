// An agent in a child process, for Node and for Bun.
import { fork } from "node:child_process";
import { once } from "node:events";

/** The environment of every engine, in which none of them, and no peer, calls its makers. */
export const quietEnvironment = {
  ...process.env,
  DO_NOT_TRACK: "1",
  BUN_ENABLE_CRASH_REPORTING: "0",
  MOZ_CRASHREPORTER_DISABLE: "1",
  ORT_DISABLE_TELEMETRY: "1",
};

/**
 * @param {string} execPath
 * @param {string[]} execArgv
 * @returns {import("./host.mjs").Line}
 */
export function forkAgent(execPath, execArgv) {
  const script = new URL("child.mjs", import.meta.url);
  const child = fork(script, { execPath, execArgv, env: quietEnvironment });
  const exited = once(child, "close");
  const died = exited.then(([code, signal]) => [{ error: `It exited with ${signal ?? code}` }]);
  return {
    async ask(request) {
      // A message that cannot be sent means that the child has gone, which `died` explains.
      child.send(request, () => {});
      const [reply] = await Promise.race([once(child, "message"), died]);
      return reply;
    },
    close() {
      child.kill();
      return exited;
    },
  };
}
