# The command line: `weft` natively, and weft-cli.wasm for WASI.
file(GLOB cli_sources CONFIGURE_DEPENDS wasi/*.c)
weft_part(cli ${cli_sources})

if(WASI)
    add_executable(weft-cli $<TARGET_OBJECTS:cli>)
    target_link_libraries(weft-cli PRIVATE runtime)
    target_link_options(weft-cli PRIVATE -s)
    weft_ship(weft-cli weft-cli.wasm)

    # Not shipped, as not every engine has relaxed SIMD.
    add_executable(weft-cli-relaxed EXCLUDE_FROM_ALL $<TARGET_OBJECTS:cli>)
    target_link_libraries(weft-cli-relaxed PRIVATE runtime_relaxed)
else()
    add_executable(weft $<TARGET_OBJECTS:cli>)
    target_link_libraries(weft PRIVATE runtime)

    # For tests.
    add_executable(weft-pausing EXCLUDE_FROM_ALL $<TARGET_OBJECTS:cli> tests/support/force_pauses.c)
    target_link_libraries(weft-pausing PRIVATE runtime)
endif()
