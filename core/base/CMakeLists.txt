find_package(fmt REQUIRED)
find_package(TBB REQUIRED)

voxmill_layer(base
  SOURCES parallel.cpp size.cpp team.cpp text.cpp
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE TBB::tbb)
