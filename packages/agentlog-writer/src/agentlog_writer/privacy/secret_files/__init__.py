"""Files that hold nothing but secrets, such as `.env` and keys. Their content is never stored."""
