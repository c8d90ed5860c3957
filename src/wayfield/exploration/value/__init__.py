"""OPERE's value on the robot: the reward, what the network sees, and online adaptation."""
