// The imports of binding.c, as a library for Emscripten's linker. engine/load.ts sets `files`.
addToLibrary({
  // Replaces the decoder behind UTF8ToString, which would drop a byte order mark. Worklets have none.
  $UTF8Decoder: 'globalThis.TextDecoder && new TextDecoder("utf-8", { ignoreBOM: true })',
  // Worklets have no clock, which the core is told by a time of zero.
  emscripten_get_now: () => globalThis.performance?.now() ?? 0,
  host_open: (location, size) => Module.files.open(location >>> 0, size >>> 0),
  host_read: (file, offset, length, destination) =>
    Module.files.read(file, offset, length >>> 0, destination >>> 0),
});
