// SpiderMonkey in the Firefox on PATH: a browser, with a new profile, for each side.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { capture, Failure, which } from "../../../scripts/lib/process.mjs";
import { pageModuleUrl } from "./modules.mjs";
import { quietEnvironment } from "./process.mjs";
import { openSite } from "./site.mjs";

const PREFERENCES = {
  // A new profile would call its makers' servers. The site's own address needs no look-up.
  "network.dns.disabled": true,
  "network.proxy.type": 0,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "app.normandy.enabled": false,
  "app.update.auto": false,
  "extensions.update.enabled": false,
  "datareporting.healthreport.uploadEnabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  // A page waits for its next request for as long as the other side takes.
  "network.http.response.timeout": 3600,
  "dom.max_script_run_time": 0,
};

/** @returns {Promise<import("./host.mjs").Engine>} */
export async function openFirefox() {
  const firefox = which("firefox-esr") ?? which("firefox");
  if (!firefox) {
    throw new Failure("Neither firefox-esr nor firefox is on PATH");
  }
  const name = capture(firefox, ["--version"], { env: quietEnvironment }).replace("Mozilla ", "");
  const site = await openSite();
  return {
    name,
    moduleUrl: pageModuleUrl,
    connect: () => site.connect(async (url) => openBrowser(firefox, url)),
    close: async () => site.close(),
  };
}

/**
 * @param {string} firefox
 * @param {string} url
 * @returns {import("./site.mjs").Tab}
 */
function openBrowser(firefox, url) {
  const profile = mkdtempSync(join(tmpdir(), "weft-firefox-"));
  const lines = Object.entries(PREFERENCES).map(([key, value]) => `user_pref("${key}", ${value});`);
  writeFileSync(join(profile, "user.js"), lines.join("\n"));
  const options = ["--headless", "--no-remote", "--profile", profile, url];
  const browser = spawn(firefox, options, { stdio: "ignore", env: quietEnvironment });
  const exited = once(browser, "exit");
  return {
    lost: exited.then(([code, signal]) => `Firefox exited with ${signal ?? code}`),
    async close() {
      browser.kill();
      await exited;
      rmSync(profile, { recursive: true, force: true, maxRetries: 10 });
    },
  };
}
