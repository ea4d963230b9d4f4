"""Writing the warehouse: from session logs to rows. Read commands load it only if needed."""
