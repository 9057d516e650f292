# wasm32-wasi through `zig cc`, which is clang with wasi-libc and needs no root to install.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR wasm32)
set(WASI ON)

find_program(ZIG zig REQUIRED)
set(CMAKE_C_COMPILER ${ZIG} cc --target=wasm32-wasi)
set(CMAKE_C_ARCHIVE_CREATE "\"${ZIG}\" ar qcs <TARGET> <OBJECTS>")
set(CMAKE_C_ARCHIVE_APPEND "\"${ZIG}\" ar qs <TARGET> <OBJECTS>")
set(CMAKE_C_ARCHIVE_FINISH "")
set(CMAKE_EXECUTABLE_SUFFIX_C .wasm)
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,-z,stack-size=4194304")

# Zig keeps a cache of its own, and its linker writes no dependency file.
set(CMAKE_C_COMPILER_LAUNCHER "")
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
