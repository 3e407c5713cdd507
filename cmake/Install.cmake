# The component `native` is what `cmake --install` and CPack give. `python` is the wheel's package.
include(CMakePackageConfigHelpers)

set(programs voxmill)
if(VOXMILL_VIEWER)
  list(APPEND programs voxmill-gui)
endif()
set(binaries ${programs})
list(TRANSFORM binaries PREPEND bin/)

# Copies the libraries of build/env that the files need into lib/voxmill, with their licences.
# A build against other libraries goes on using those where they are.
function(voxmill_bundle component)
  if(voxmill_uses_env)
    list(JOIN ARGN " " words)
    install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
      [[${voxmill_env}/bin/python]] -I [[${PROJECT_SOURCE_DIR}/scripts/lib/bundle.py]]
      [[${voxmill_env}]] \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\" ${words})" COMPONENT ${component} ${hidden})
  endif()
endfunction()

install(TARGETS ${programs} DESTINATION bin COMPONENT native)
get_property(plugins GLOBAL PROPERTY voxmill_plugins)
install(TARGETS ${plugins} DESTINATION lib/voxmill COMPONENT native)
install(TARGETS voxmill_library EXPORT voxmill
  LIBRARY DESTINATION lib COMPONENT native FILE_SET HEADERS DESTINATION include COMPONENT native)
install(EXPORT voxmill NAMESPACE voxmill:: FILE voxmill-config.cmake DESTINATION lib/cmake/voxmill
  COMPONENT native)
write_basic_package_version_file(voxmill-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/voxmill-config-version.cmake DESTINATION lib/cmake/voxmill
  COMPONENT native)
install(FILES LICENSE DESTINATION share/licenses/voxmill COMPONENT native)
install(FILES README.md LICENSE DESTINATION share/doc/voxmill COMPONENT native)
install(DIRECTORY docs DESTINATION share/doc/voxmill COMPONENT native)
install(DIRECTORY assets/recipes assets/rules DESTINATION share/doc/voxmill/assets COMPONENT native)
if(VOXMILL_VIEWER)
  install(FILES assets/voxmill.desktop DESTINATION share/applications COMPONENT native)
  install(FILES assets/voxmill.svg DESTINATION share/icons/hicolor/scalable/apps COMPONENT native)
endif()

set(shells bash zsh fish)
set(completions bash-completion/completions/voxmill zsh/site-functions/_voxmill
  fish/vendor_completions.d/voxmill.fish)
foreach(shell completion IN ZIP_LISTS shells completions)
  set(script ${PROJECT_BINARY_DIR}/completions.${shell})
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY OUTPUT_FILE [[${script}]]
    COMMAND [[$<TARGET_FILE:voxmill>]] completions ${shell})" COMPONENT native)
  cmake_path(GET completion PARENT_PATH folder)
  cmake_path(GET completion FILENAME name)
  install(FILES ${script} DESTINATION share/${folder} RENAME ${name} COMPONENT native)
endforeach()
voxmill_bundle(native $<$<BOOL:${VOXMILL_CUDA}>:--cuda> ${binaries} lib/libvoxmill.so.0)

if(VOXMILL_PYTHON)
  set(hidden EXCLUDE_FROM_ALL)
  install(TARGETS ${programs} DESTINATION bin COMPONENT python ${hidden})
  install(TARGETS ${plugins} DESTINATION lib/voxmill COMPONENT python ${hidden})
  install(TARGETS voxmill_python DESTINATION . COMPONENT python ${hidden})
  install(FILES ${voxmill_python_files} DESTINATION . COMPONENT python ${hidden})
  voxmill_bundle(python --wheel ${binaries} $<TARGET_FILE_NAME:voxmill_python>)
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME voxmill-${PROJECT_VERSION}-linux-x86_64)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
