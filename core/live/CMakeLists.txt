file(GLOB sources CONFIGURE_DEPENDS *.cpp)
voxmill_layer(live SOURCES ${sources} PUBLIC voxmill_figure)
