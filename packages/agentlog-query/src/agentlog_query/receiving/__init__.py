"""Taking in logs from elsewhere, for `import` and `pull`. All of this input is untrusted."""
