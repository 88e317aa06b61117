# Names every missing library by its Debian package, before anything else can fail on it.
# Each line of libraries.txt is a package and its pkg-config module; the Makefile reads it too.
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/libraries.txt libraries)
if(TIRLINT_TESTS)
  list(APPEND libraries "libcriterion-dev criterion" "libxml2-dev libxml-2.0")
endif()

find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  message(FATAL_ERROR "tirlint needs pkg-config. On Debian or Ubuntu:\n"
                      "  sudo apt-get install pkg-config")
endif()

set(missing "")
foreach(library IN LISTS libraries)
  separate_arguments(library)
  list(GET library 0 package)
  list(GET library 1 module)
  execute_process(COMMAND ${PKG_CONFIG_EXECUTABLE} --exists ${module} RESULT_VARIABLE absent)
  if(absent)
    string(APPEND missing " ${package}")
  endif()
endforeach()
if(missing)
  message(FATAL_ERROR "tirlint needs system libraries that are missing. On Debian or Ubuntu:\n"
                      "  sudo apt-get install${missing}")
endif()
