"""What an output folder keeps of each video, so that nothing has to be measured twice."""
