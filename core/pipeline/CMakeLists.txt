file(GLOB sources CONFIGURE_DEPENDS *.cpp)
voxmill_layer(pipeline SOURCES ${sources} PUBLIC voxmill_ops voxmill_io)
