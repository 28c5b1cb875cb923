# No ROS wheel has these packages, so pip builds the few types that the nodes need. They have the
# standard fields, and so talk to the real packages. colcon never builds them.
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)

file(GLOB messages RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES std_msgs geometry_msgs)
include(${CMAKE_CURRENT_LIST_DIR}/drop_missing_includes.cmake)
ament_package()
