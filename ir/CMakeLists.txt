file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(tir_ir STATIC ${sources})
target_link_libraries(tir_ir PUBLIC PkgConfig::CJSON Threads::Threads m)
