cmake_minimum_required(VERSION 3.20)
project(ros2_ipd)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB messages RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES std_msgs)
include(cmake/drop_missing_includes.cmake)

# rosidl installs a Python package of this name with an empty __init__.py. Make its copy ours, so
# that the order of the two installs does not matter.
configure_file(${PROJECT_NAME}/__init__.py rosidl_generator_py/${PROJECT_NAME}/__init__.py COPYONLY)
ament_get_python_install_dir(python_folder)
install(DIRECTORY ${PROJECT_NAME}/ DESTINATION ${python_folder}/${PROJECT_NAME}
  PATTERN "__pycache__" EXCLUDE PATTERN "*.pyc" EXCLUDE PATTERN "*.nb[ci]" EXCLUDE
  PATTERN "msg" EXCLUDE PATTERN "msg/*" EXCLUDE PATTERN "*.so" EXCLUDE)

foreach(node scorer monitor player sim_camera bundled_depth)
  install(PROGRAMS scripts/node DESTINATION lib/${PROJECT_NAME} RENAME ${node})
endforeach()
install(PROGRAMS scripts/ipd DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS scripts/ipd DESTINATION bin)
install(DIRECTORY launch config DESTINATION share/${PROJECT_NAME} PATTERN "__pycache__" EXCLUDE)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
