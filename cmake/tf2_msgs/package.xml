<?xml version="1.0"?>
<package format="3">
  <name>tf2_msgs</name>
  <version>0.25.0</version>
  <description>The message type of /tf, for installs that lack that package.</description>
  <maintainer email="maintainers@ros2-ipd.invalid">The ros2_ipd maintainers</maintainer>
  <license>AGPL-3.0-only</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>geometry_msgs</depend>
  <depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
