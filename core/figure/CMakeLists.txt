find_package(Freetype REQUIRED)
find_file(VOXMILL_FONT_Regular IBMPlexSans-Regular.ttf REQUIRED
  PATHS ${CMAKE_PREFIX_PATH} /usr/share PATH_SUFFIXES fonts fonts/truetype/ibm-plex)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
voxmill_layer(figure SOURCES ${sources} PUBLIC voxmill_batch voxmill_render PRIVATE Freetype::Freetype)
target_compile_definitions(voxmill_figure PRIVATE VOXMILL_FONT="${VOXMILL_FONT_Regular}")
