voxmill_layer(volume
  SOURCES
    comparison.cpp dtype.cpp geometry.cpp host_memory.cpp statistics.cpp strided_view.cpp volume.cpp
  PUBLIC voxmill_base)
set_source_files_properties(statistics.cpp strided_view.cpp PROPERTIES COMPILE_OPTIONS -O3)
