// A file server on localhost, for the Node and browser suites.
import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join, posix } from "node:path";
import { json } from "node:stream/consumers";
import { contentTypeOf } from "../../../scripts/lib/http.mjs";

export { isolationHeaders } from "../../../scripts/lib/http.mjs";

/**
 * @typedef {object} Site
 * @property {Record<string, string>} [folders] Folders by the URL prefix that leads to them.
 * @property {Record<string, string | Uint8Array | null>} [files] By path. Null gives a 404.
 * @property {Record<string, string>} [headers] For every response.
 */

/**
 * @param {Site} site
 * @param {string} path
 */
function contentOf({ folders = {}, files = {} }, path) {
  if (Object.hasOwn(files, path)) {
    return files[path];
  }
  const file = Object.entries(folders)
    .filter(([prefix]) => path.startsWith(prefix))
    .map(([prefix, folder]) => join(folder, path.slice(prefix.length)))
    .find((candidate) => statSync(candidate, { throwIfNoEntry: false })?.isFile());
  return file && readFileSync(file);
}

/**
 * Serves a site until the test ends. `served` grows by each file that it gives, and `report`
 * resolves to the first JSON that a page posts to any path.
 * @param {import("node:test").TestContext} t
 * @param {Site} site
 */
export async function serve(t, site) {
  /** @type {{ path: string, content: string | Uint8Array }[]} */
  const served = [];
  const server = createServer(async (request, response) => {
    if (request.method === "POST") {
      server.emit("report", await json(request));
      response.end();
      return;
    }
    const { pathname } = new URL(request.url ?? "/", "http://localhost");
    const path = posix.normalize(decodeURIComponent(pathname)).replace(/\/$/, "/index.html");
    const content = contentOf(site, path);
    if (content) {
      served.push({ path, content });
    }
    response.writeHead(content ? 200 : 404, {
      "content-type": contentTypeOf(path),
      "content-length": Buffer.byteLength(content ?? ""),
      ...site.headers,
    });
    response.end(content ?? "");
  });
  /** @type {Promise<unknown>} */
  const report = new Promise((resolve) => server.once("report", resolve));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}`, served, report };
}
