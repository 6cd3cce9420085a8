"""What features, channels and tools share, and the way of a message does not need."""
