"""What may be stored. A record goes in, and a record that is safe to keep comes out."""
