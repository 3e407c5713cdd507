find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
voxmill_layer(live SOURCES ${sources} PUBLIC voxmill_figure PRIVATE nlohmann_json::nlohmann_json)
