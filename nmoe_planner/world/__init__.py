"""The robot's surroundings: frames, sensors and routes."""
