"""The ROS 2 nodes and their message conversions. Importing this package does not import rclpy; its modules do."""
