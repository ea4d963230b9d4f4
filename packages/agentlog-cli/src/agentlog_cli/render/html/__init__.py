"""Sessions as HTML, for the web page and for the export. Logged text only ever becomes text."""
