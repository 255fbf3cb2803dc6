cmake_minimum_required(VERSION 3.16)
project(mavros_msgs)
set(USES geometry_msgs std_msgs)
include(../interfaces.cmake)
