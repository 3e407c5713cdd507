add_subdirectory(cli)
if(VOXMILL_VIEWER)
  add_subdirectory(gui)
endif()
