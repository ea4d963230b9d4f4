"""What spans hooks and warehouse. Free of click and rich: every view calls it."""
