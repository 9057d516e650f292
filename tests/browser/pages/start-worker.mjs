new Worker(new URL("./direct.mjs", import.meta.url), { type: "module" });
