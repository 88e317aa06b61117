pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(tir_db STATIC ${sources})
target_link_libraries(tir_db PUBLIC PkgConfig::SQLITE Threads::Threads)
