"""MusicXML: read, annotated, or made from other input."""
