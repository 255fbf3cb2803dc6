<?xml version="1.0"?>
<package format="3">
  <name>nmoe_planner</name>
  <version>0.1.0</version>
  <description>Learned, certified optimal trajectory planning for ROS 2</description>
  <maintainer email="maintainers@users.noreply.nmoeplanner.example">Nmoeplanner maintainers</maintainer>
  <license file="LICENSE">Apache-2.0</license>

  <exec_depend>nmoe_msgs</exec_depend>
  <exec_depend>action_msgs</exec_depend>
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <!-- setup.py has the whole list of Python libraries; docs/install.md says how to install it. -->
  <exec_depend>casadi-pip</exec_depend>
  <exec_depend>python-control-pip</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <test_depend>python3-pytest</test_depend>
  <!-- At run time, each of these is imported only if the parameters ask for its stack. -->
  <test_depend>ackermann_msgs</test_depend>
  <test_depend>mavros_msgs</test_depend>
  <test_depend>nav2_msgs</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
