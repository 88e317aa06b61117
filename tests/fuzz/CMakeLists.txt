# libFuzzer programs, fuzz_<name>. The target run_fuzz_<name> runs one for FUZZ_SECONDS from the
# seeds given below, and keeps what it learns, and any input that fails, in the build folder.
set(FUZZ_SECONDS 600 CACHE STRING "How long each run_fuzz_ target runs")

function(add_fuzzer name source)
  add_executable(fuzz_${name} ${source} support/fuzz.c)
  target_link_libraries(fuzz_${name} PRIVATE tir_cli)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  set(corpus ${CMAKE_CURRENT_BINARY_DIR}/${name})
  file(MAKE_DIRECTORY ${corpus})
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE seeds)
  # A kernel may allocate 4 GiB when it runs.
  add_custom_target(run_fuzz_${name} USES_TERMINAL
    COMMAND fuzz_${name} -max_total_time=${FUZZ_SECONDS} -timeout=60 -rss_limit_mb=6144
            -artifact_prefix=${corpus}- ${corpus} ${seeds})
endfunction()

add_fuzzer(tvm_json json.c fixtures/dumps tests/fuzz/seeds/tvm_json)
add_fuzzer(own_json json.c fixtures/ir tests/fuzz/seeds/own_json)
add_fuzzer(script script.c fixtures/explain fixtures/python fixtures/scripts tests/fuzz/seeds/script)
add_fuzzer(npy npy.c fixtures/arrays)
add_fuzzer(options options.c fixtures/config tests/fuzz/seeds/options)
add_fuzzer(contract contract.c tests/fuzz/seeds/contract)
add_fuzzer(server server.c tests/fuzz/seeds/server)
