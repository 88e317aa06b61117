# Each file of check/rules is a rule, and nothing else lists them.
file(GLOB rule_files CONFIGURE_DEPENDS check/rules/*.c)
foreach(file IN LISTS rule_files)
  cmake_path(GET file STEM rule)
  string(TOUPPER ${rule} upper)
  string(APPEND rule_list " X(${upper}, ${rule})")
endforeach()
file(CONFIGURE OUTPUT generated/rule_list.h CONTENT "#define RULES(X)@rule_list@\n" @ONLY)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS prove/*.c check/*.c propose/*.c exec/*.c lower/*.c
     report/*.c run/*.c compare/*.c)
add_library(tir_analyzer STATIC ${sources})
# Their loops are to become vector instructions.
file(GLOB sweeps CONFIGURE_DEPENDS exec/sweep/*.c)
set_source_files_properties(${sweeps} PROPERTIES COMPILE_OPTIONS "-O3;-funroll-loops;-fno-trapping-math")
target_include_directories(tir_analyzer PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/generated)
# Z3 is not linked: it is loaded on first use, because starting it costs tens of milliseconds.
target_link_libraries(tir_analyzer PUBLIC tir_ir PkgConfig::ISL ${CMAKE_DL_LIBS})

# What tirlint and tirviz share: options, the config, files and the terminal.
pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)
file(GLOB sources CONFIGURE_DEPENDS command/*.c)
add_library(tir_command STATIC ${sources})
target_link_libraries(tir_command PUBLIC tir_analyzer PkgConfig::INIH)

pkg_check_modules(XXHASH REQUIRED libxxhash) # only its header is used
set(page_folder ${PROJECT_SOURCE_DIR}/fixtures/explain)
file(GLOB pages CONFIGURE_DEPENDS ${page_folder}/*)
add_custom_command(
  OUTPUT pages.c
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${page_folder} -DOUTPUT=pages.c -P
          ${CMAKE_CURRENT_SOURCE_DIR}/cli/embed_pages.cmake
  DEPENDS ${pages} cli/embed_pages.cmake)

file(GLOB sources CONFIGURE_DEPENDS cli/*.c server/*.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(tir_cli STATIC ${sources} pages.c)
target_include_directories(tir_cli SYSTEM PRIVATE ${XXHASH_INCLUDE_DIRS})
target_link_libraries(tir_cli PUBLIC tir_command tir_db)

add_executable(tirlint cli/main.c)
target_link_libraries(tirlint PRIVATE tir_cli)
target_link_options(tirlint PRIVATE LINKER:--build-id) # the cache's key needs it

# The public C API. Everything else is compiled hidden, so only what tirlint.h declares is exported.
file(GLOB sources CONFIGURE_DEPENDS api/*.c)
add_library(tirlint_library SHARED ${sources})
set_target_properties(tirlint_library PROPERTIES OUTPUT_NAME tirlint VERSION ${PROJECT_VERSION}
                      SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(tirlint_library INTERFACE api)
target_link_libraries(tirlint_library PRIVATE tir_analyzer)
# GCC exports a function that has a clone for each processor, even a hidden one.
target_link_options(tirlint_library PRIVATE LINKER:--exclude-libs,ALL)
