import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/**
 * A folder that lasts as long as the test. Its name has a space, as users' folders do.
 * @param {import("node:test").TestContext} t
 */
export function temporaryFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), "weft test "));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}
