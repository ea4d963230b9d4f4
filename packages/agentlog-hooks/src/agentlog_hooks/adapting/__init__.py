"""What the agents' adapters share: reading a transcript, and building records from it."""
