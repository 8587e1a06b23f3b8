find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(pictures REQUIRED IMPORTED_TARGET stb libexif)

file(GLOB cli_sources CONFIGURE_DEPENDS *.cpp)
add_executable(ingot_cli ${cli_sources})
set_target_properties(ingot_cli PROPERTIES OUTPUT_NAME ingot)
target_compile_definitions(ingot_cli PRIVATE INGOT_VERSION="${PROJECT_VERSION}")
target_include_directories(ingot_cli PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(ingot_cli PRIVATE
  ingot::ingot ${ingot_abseil} CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::pictures)
