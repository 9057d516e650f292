# Every NAME_test.c is one program and one test, both called NAME_test.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.c)

if(WASI)
    set(CMAKE_CROSSCOMPILING_EMULATOR node --no-warnings ${CMAKE_CURRENT_SOURCE_DIR}/run-wasi.mjs)
endif()

include_directories(.)
add_library(test_support STATIC EXCLUDE_FROM_ALL ${support_sources})

add_custom_target(unit_tests)
add_custom_target(threads_tests)

function(weft_unit_test name source)
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${name} PRIVATE test_support ${ARGN})
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    add_dependencies(unit_tests ${name})
    if(name MATCHES "_threads_test$")
        add_dependencies(threads_tests ${name})
    endif()
endfunction()

# Kernels know nothing of the runtime, so their tests link without it.
foreach(simd IN LISTS simd_forms)
    add_library(kernel_library_${simd} STATIC EXCLUDE_FROM_ALL CMakeLists.txt)
    set_target_properties(kernel_library_${simd} PROPERTIES LINKER_LANGUAGE C)
    target_link_libraries(kernel_library_${simd} PUBLIC base kernels_${simd})
endforeach()

foreach(source IN LISTS test_sources)
    cmake_path(GET source STEM name)
    if(source MATCHES "/tests/unit/kernels/")
        weft_unit_test(${name} ${source} kernel_library_plain)
        if(relaxed IN_LIST simd_forms)
            weft_unit_test(${name}_relaxed ${source} kernel_library_relaxed)
        endif()
    elseif(NOT WASI)
        weft_unit_test(${name} ${source} runtime)
    endif()
endforeach()
