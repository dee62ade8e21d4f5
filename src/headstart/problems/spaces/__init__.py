"""From Gymnasium's spaces to features and to indices, for environments and simulators alike."""
