file(GLOB_RECURSE sources CONFIGURE_DEPENDS prove/*.c check/*.c exec/*.c lower/*.c report/*.c)
add_library(tir_analyzer STATIC ${sources})
# Z3 is not linked: it is loaded on first use, because starting it costs tens of milliseconds.
target_link_libraries(tir_analyzer PUBLIC tir_ir PkgConfig::ISL Threads::Threads ${CMAKE_DL_LIBS})
