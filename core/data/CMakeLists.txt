file(GLOB sources CONFIGURE_DEPENDS *.cpp)
voxmill_layer(data SOURCES ${sources} PUBLIC voxmill_base)
set_source_files_properties(statistics.cpp strided_view.cpp PROPERTIES COMPILE_OPTIONS -O3)
