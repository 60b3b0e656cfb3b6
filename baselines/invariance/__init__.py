"""The parts of the method `invariant`."""
