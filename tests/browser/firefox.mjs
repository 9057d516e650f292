// npm run test:firefox: the page tests, in the Firefox on PATH.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { which } from "../../scripts/lib/process.mjs";
import { testPages } from "./support/page-tests.mjs";

const firefox = which("firefox-esr") ?? which("firefox");
if (!firefox) {
  throw new Error("Neither firefox-esr nor firefox is on PATH");
}

/** A new profile would call its makers' servers. The tests' own address needs no look-up. */
const preferences =
  'user_pref("network.dns.disabled", true);\nuser_pref("network.proxy.type", 0);\n';

testPages(async (t, url) => {
  const profile = mkdtempSync(join(tmpdir(), "weft-firefox-"));
  writeFileSync(join(profile, "user.js"), preferences);
  const options = ["--headless", "--no-remote", "--profile", profile, url];
  const browser = spawn(firefox, options, { stdio: "ignore" });
  const exit = once(browser, "exit");
  t.after(async () => {
    browser.kill();
    await exit;
    rmSync(profile, { recursive: true, maxRetries: 10 });
  });
});
