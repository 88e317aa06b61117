pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_link_libraries(test_support PUBLIC tir_analyzer PkgConfig::CRITERION)
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               BUILD_DIR="${PROJECT_BINARY_DIR}")

# One Criterion program, test_<folder>, from the C files in and below a folder.
function(add_suite folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  string(REPLACE "/" "_" name test_${folder})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE test_support ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_suite(ir)
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} analyzer/*)
foreach(folder IN LISTS folders)
  add_suite(${folder})
endforeach()
add_suite(db tir_db)
add_suite(cli tir_db)
add_dependencies(test_cli tirlint)

add_executable(bench_matmul bench/matmul.c)
target_link_libraries(bench_matmul PRIVATE tir_analyzer)

pkg_check_modules(LIBXML REQUIRED IMPORTED_TARGET libxml-2.0)
add_suite(viz tir_viz PkgConfig::LIBXML)
add_dependencies(test_viz tirviz)
