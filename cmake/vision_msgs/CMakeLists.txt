# No ROS wheel has vision_msgs, so pip builds the types that this package needs. They have the
# standard fields, and so talk to any other vision_msgs 4. colcon never builds this.
cmake_minimum_required(VERSION 3.20)
project(vision_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)

file(GLOB messages RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES std_msgs geometry_msgs)
include(../drop_missing_includes.cmake)
ament_package()
