pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_link_libraries(test_support PUBLIC tir_analyzer PkgConfig::CRITERION)
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               BUILD_DIR="${PROJECT_BINARY_DIR}")

# One Criterion program, test_<folder>, from the C files in and below a folder.
function(add_suite folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  if(NOT sources)
    return()
  endif()
  string(REPLACE "/" "_" name test_${folder})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE test_support ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
  # Criterion passes a test that leaks.
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "ERROR: [A-Za-z]+Sanitizer"
                                          ENVIRONMENT LSAN_OPTIONS=print_suppressions=0)
endfunction()

add_suite(ir)
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} analyzer/*)
foreach(folder IN LISTS folders)
  add_suite(${folder})
endforeach()
add_suite(db tir_db)
add_suite(cli tir_db)
add_dependencies(test_cli tirlint build_splines)

add_suite(spline spline_kernels)
add_dependencies(test_spline tirlint build_splines)

# The manual's example of the C API is compiled from the page itself.
set(page ${PROJECT_SOURCE_DIR}/docs/c-api.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} text)
string(REGEX MATCH "```c\n([^`]*)```" text "${text}")
file(CONFIGURE OUTPUT api_example.c CONTENT "@CMAKE_MATCH_1@" @ONLY)
add_executable(api_example ${CMAKE_CURRENT_BINARY_DIR}/api_example.c)
target_link_libraries(api_example PRIVATE tirlint_library)
target_link_libraries(test_analyzer_api PRIVATE tirlint_library)
add_dependencies(test_analyzer_api api_example)

pkg_check_modules(LIBXML REQUIRED IMPORTED_TARGET libxml-2.0)
add_suite(viz tir_viz PkgConfig::LIBXML)
add_dependencies(test_viz tirviz tirlint)
