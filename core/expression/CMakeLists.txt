voxmill_layer(expression
  SOURCES builtins.cpp cpu_pass.cpp cuda_source.cpp parser.cpp plan.cpp tokens.cpp tree.cpp
  CUDA_SOURCES cuda_pass.cpp
  PUBLIC voxmill_backend)
if(VOXMILL_CUDA)
  target_link_libraries(voxmill_expression PRIVATE CUDA::cudart_static)
endif()
