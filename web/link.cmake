# Links the four web binaries, each with its glue, and copies the binaries to dist/.
file(GLOB binding_sources CONFIGURE_DEPENDS web/*.c)
weft_part(binding ${binding_sources})

function(weft_web_binary name simd threads)
    weft_runtime(${name}-runtime ${simd} ${threads})
    add_executable(${name} $<TARGET_OBJECTS:binding>)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
    target_link_libraries(${name} PRIVATE ${name}-runtime)
    target_link_options(${name} PRIVATE --no-entry -sMODULARIZE -sEXPORT_ES6 -sFILESYSTEM=0
        -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB)
    if(threads)
        target_link_options(${name} PRIVATE -sSHARED_MEMORY -sIMPORTED_MEMORY)
    endif()
    weft_ship(${name} ${name}.wasm)
endfunction()

weft_web_binary(weft plain off)
weft_web_binary(weft-relaxed relaxed off)
weft_web_binary(weft-threads plain on)
weft_web_binary(weft-relaxed-threads relaxed on)
