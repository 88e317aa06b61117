pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)
file(GLOB support CONFIGURE_DEPENDS support/*.c)

# One Criterion program, test_<folder>, from the C files in and below a folder.
function(add_suite folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  if(sources)
    string(REPLACE "/" "_" name test_${folder})
    add_executable(${name} ${sources} ${support})
    target_link_libraries(${name} PRIVATE tir_analyzer PkgConfig::CRITERION ${ARGN})
    target_compile_definitions(${name} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               BUILD_DIR="${PROJECT_BINARY_DIR}")
    add_test(NAME ${name} COMMAND ${name})
  endif()
endfunction()

add_suite(ir)
add_suite(analyzer/prove)
add_suite(analyzer/check)
add_suite(analyzer/exec)
add_suite(analyzer/lower)
add_suite(analyzer/report)
