"""What the agents' adapters share: a pass over a source, and the vocabulary of its records."""
