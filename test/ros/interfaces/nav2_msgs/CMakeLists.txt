cmake_minimum_required(VERSION 3.16)
project(nav2_msgs)
set(USES nav_msgs std_msgs)
include(../interfaces.cmake)
