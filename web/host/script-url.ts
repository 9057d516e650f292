// Stands in for import.meta.url in a classic script. A worker has no way to learn the URL of a
// script that it imported, so there the files are looked for beside the worker's own.
const script = globalThis.document?.currentScript as HTMLScriptElement | null | undefined;

export const scriptUrl = script?.src || globalThis.location?.href;
