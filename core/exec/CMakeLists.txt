file(GLOB sources CONFIGURE_DEPENDS *.cpp)
voxmill_layer(exec SOURCES ${sources} PUBLIC voxmill_ops voxmill_io)
