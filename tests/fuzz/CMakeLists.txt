# Every NAME_fuzz.c is a libFuzzer program of that name.
file(GLOB fuzzer_sources CONFIGURE_DEPENDS *_fuzz.c)

include_directories(../unit ../../wasi)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.c$")
add_library(cli_library STATIC ${cli_sources})

foreach(source IN LISTS fuzzer_sources)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source} exercise.c)
    target_link_libraries(${name} PRIVATE -fsanitize=fuzzer cli_library test_support runtime)
endforeach()
