<?xml version="1.0"?>
<package format="3">
  <name>ackermann_msgs</name>
  <version>0.0.0</version>
  <description>Stands in for ackermann_msgs in nmoe_planner's tests</description>
  <maintainer email="maintainers@users.noreply.nmoeplanner.example">Nmoeplanner maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
