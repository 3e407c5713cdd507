voxmill_layer(expression
  SOURCES builtins.cpp cpu_pass.cpp cuda_source.cpp parser.cpp plan.cpp tokens.cpp tree.cpp
  CUDA_SOURCES cuda_pass.cpp
  PUBLIC voxmill_backend)
