"""From Gymnasium's spaces to indices, for environments and simulators alike."""
