// The imports of binding.c, as a library for Emscripten's linker. engine/load.ts sets `files`.
addToLibrary({
  host_open: (location, size) => Module.files.open(location >>> 0, size >>> 0),
  host_read: (file, offset, length, destination) =>
    Module.files.read(file, offset, length >>> 0, destination >>> 0),
});
