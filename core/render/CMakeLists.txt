file(GLOB sources CONFIGURE_DEPENDS *.cpp)
voxmill_layer(render SOURCES ${sources} CUDA_SOURCES rules.cu PUBLIC voxmill_backend voxmill_shaders)
