file(GLOB sources CONFIGURE_DEPENDS *.cpp)
voxmill_layer(live SOURCES ${sources} CUDA_SOURCES rules.cu PUBLIC voxmill_pipeline)
