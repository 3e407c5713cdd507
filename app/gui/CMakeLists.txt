find_package(glad REQUIRED)
find_package(glfw3 3.4 REQUIRED)
find_package(imgui REQUIRED)
find_package(implot REQUIRED)
find_package(nlohmann_json REQUIRED)

find_file(VOXMILL_FONT_SemiBold IBMPlexSans-SemiBold.ttf REQUIRED
  PATHS ${CMAKE_PREFIX_PATH} /usr/share PATH_SUFFIXES fonts fonts/truetype/ibm-plex)
find_file(VOXMILL_CODE_FONT SourceCodePro-Regular.ttf REQUIRED
  PATHS ${CMAKE_PREFIX_PATH} /usr/share PATH_SUFFIXES fonts fonts/truetype/source-code-pro)
set_property(SOURCE theme.cpp PROPERTY COMPILE_DEFINITIONS
  VOXMILL_BOLD_FONT="${VOXMILL_FONT_SemiBold}" VOXMILL_CODE_FONT="${VOXMILL_CODE_FONT}")
file(GLOB pictures CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/assets/rules/*.png)
voxmill_embed(gallery_pictures.inc ${pictures})
voxmill_embed(glsl.inc ${PROJECT_SOURCE_DIR}/shaders/segment.vert ${PROJECT_SOURCE_DIR}/shaders/hidden_segment.frag)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(voxmill_gui OBJECT ${sources})
target_compile_definitions(voxmill_gui PRIVATE IMGUI_DEFINE_MATH_OPERATORS GLFW_INCLUDE_NONE)
target_include_directories(voxmill_gui PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# Widgets take microseconds however they are compiled, and the first build should be short.
target_compile_options(voxmill_gui PRIVATE -O0)
target_link_libraries(voxmill_gui PUBLIC voxmill_command_line voxmill_live
  glad::glad glfw imgui::imgui implot::implot nlohmann_json::nlohmann_json)
if(VOXMILL_CUDA)
  target_link_libraries(voxmill_gui PUBLIC CUDA::cudart_static)
endif()
voxmill_precompile(voxmill_gui imgui.h)
voxmill_compile_by_folder(voxmill_gui)
add_executable(voxmill-gui)
target_link_libraries(voxmill-gui PRIVATE voxmill_gui)
