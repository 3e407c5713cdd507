# Lowest layer first. A layer links only those above it in this list.
add_subdirectory(base)
add_subdirectory(volume)
add_subdirectory(io)
add_subdirectory(kernels)
add_subdirectory(backend)
add_subdirectory(ops)
add_subdirectory(pipeline)
add_subdirectory(live)
