# The ROS wheels lack these stacks' messages. Each package here has the names and fields of its namesake in Jazzy, for
# the few types that the nodes use. They serve development only: a robot has the real ones.
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
foreach(dependency ${USES})
  find_package(${dependency} REQUIRED)
endforeach()

file(GLOB interfaces RELATIVE ${PROJECT_SOURCE_DIR} */*.msg */*.srv */*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${USES})
ament_package()
