cmake_minimum_required(VERSION 3.16)
project(ackermann_msgs)
set(USES std_msgs)
include(../interfaces.cmake)
