// An agent in a cross-origin isolated page, for any browser. The page posts each reply, and the
// response to that is its next request, so no debugger is needed to drive it.
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createReadStream } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { contentTypeOf, isolationHeaders } from "../../../scripts/lib/http.mjs";
import { root } from "../../../scripts/lib/process.mjs";
import { modelsFolder } from "../../models/store.mjs";

/**
 * A page that a browser has opened.
 * @typedef {object} Tab
 * @property {Promise<string>} lost Says what happened, if the page goes.
 * @property {() => Promise<unknown>} close
 */

const LOAD_MILLISECONDS = 120_000;

export async function openSite() {
  const posts = new EventEmitter();
  const server = createServer((request, response) => {
    const { pathname } = new URL(request.url ?? "", "http://localhost");
    if (request.method === "POST") {
      json(request).then(
        (reply) => posts.emit(pathname, reply, response),
        () => response.writeHead(400).end(),
      );
    } else {
      serveFile(pathname, response);
    }
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return {
    /** @param {(url: string) => Promise<Tab>} openTab */
    connect: (openTab) => connect(`http://127.0.0.1:${port}`, posts, openTab),
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/**
 * @param {string} origin
 * @param {EventEmitter} posts
 * @param {(url: string) => Promise<Tab>} openTab
 * @returns {Promise<import("./host.mjs").Line>}
 */
async function connect(origin, posts, openTab) {
  const mailbox = `/agents/${randomUUID()}`;
  const signal = AbortSignal.timeout(LOAD_MILLISECONDS);
  const loaded = once(posts, mailbox, { signal }).catch(() => [{ error: "The page did not load" }]);
  const tab = await openTab(`${origin}/tests/bench/hosts/page.html#${mailbox}`);
  const lost = tab.lost.then((error) => [{ error }]);
  /** @type {any[]} The last reply, and the response that the page waits for, unless it has gone. */
  let post = await Promise.race([loaded, lost]);
  return {
    async ask(request) {
      if (post[1]) {
        post[1].end(JSON.stringify(request));
        post = await Promise.race([once(posts, mailbox), lost]);
      }
      return post[0];
    },
    close: tab.close,
  };
}

/**
 * @param {string} pathname
 * @param {import("node:http").ServerResponse} response
 */
function serveFile(pathname, response) {
  const modelFile = pathname.match(/^\/models\/(.*)/)?.[1];
  const headers = { ...isolationHeaders, "content-type": contentTypeOf(pathname) };
  for (const [name, value] of Object.entries(headers)) {
    response.setHeader(name, value);
  }
  createReadStream(modelFile ? join(modelsFolder, modelFile) : join(root, pathname))
    .on("error", () => response.writeHead(404).end())
    .pipe(response);
}
