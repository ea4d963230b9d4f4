"""The reports. A new module here with a `REPORTS` tuple adds to them."""
