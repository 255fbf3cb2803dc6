<?xml version="1.0"?>
<package format="3">
  <name>nav2_msgs</name>
  <version>0.0.0</version>
  <description>Stands in for nav2_msgs in nmoe_planner's tests</description>
  <maintainer email="maintainers@users.noreply.nmoeplanner.example">Nmoeplanner maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
