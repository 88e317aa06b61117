pkg_check_modules(GRAPHVIZ REQUIRED IMPORTED_TARGET libgvc libcgraph)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
file(GLOB page CONFIGURE_DEPENDS html/page/*)
add_custom_command(
  OUTPUT page.c
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=page.c -P ${CMAKE_CURRENT_SOURCE_DIR}/html/embed_page.cmake
  DEPENDS ${page} html/embed_page.cmake)
add_library(tir_viz STATIC ${sources} page.c)
target_link_libraries(tir_viz PUBLIC tir_command PkgConfig::GRAPHVIZ)
if(TIRLINT_SELF_CONTAINED)
  pkg_get_variable(graphviz_folder libgvc libdir)
  target_link_directories(tir_viz PUBLIC ${graphviz_folder}/graphviz)
  target_link_libraries(tir_viz PUBLIC gvplugin_core gvplugin_dot_layout)
  set_property(SOURCE draw/plugins.c PROPERTY COMPILE_DEFINITIONS LINKED_PLUGINS)
  set(CMAKE_INSTALL_RPATH $ORIGIN ${graphviz_folder}/graphviz)
endif()

add_executable(tirviz main.c)
target_link_libraries(tirviz PRIVATE tir_viz)

# The pictures in the README and the manual.
set(script ${PROJECT_SOURCE_DIR}/fixtures/pictures/missing_barrier.py)
set(pipeline ${PROJECT_SOURCE_DIR}/fixtures/pictures/released_too_soon.py)
set(images ${PROJECT_SOURCE_DIR}/docs/images)
add_custom_target(pictures
  COMMAND tirviz ${script} -o ${images}/nest.png
  COMMAND tirviz ${script} --view access -o ${images}/access.png
  COMMAND tirviz ${pipeline} --view timeline -o ${images}/timeline.png)
