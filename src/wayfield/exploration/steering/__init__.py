"""From a strategy's proposals to a course that the robot holds, gives up or ends."""
