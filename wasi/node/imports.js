// The functions of imports.h, as a library for Emscripten's linker. main.ts sets `host`.
addToLibrary({
  host_core_count: () => Module.host.coreCount(),
  host_start_worker: (number, stackTop) => Module.host.startWorker(number, stackTop >>> 0),
  host_real_path: (path, resolved, capacity) =>
    Module.host.realPath(path >>> 0, resolved >>> 0, capacity),
});
