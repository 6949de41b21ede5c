"""A reader or writer for each file format, to and from pieces and labels."""
