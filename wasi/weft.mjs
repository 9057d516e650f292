#!/usr/bin/env node
// `npx weft`. The program is node/main.ts, bundled.
await import(new URL("../dist/node/weft-command.cjs", import.meta.url).href);
